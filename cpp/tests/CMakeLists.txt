# Each file is a program that uses the headers alone, without Python, and fails by its exit status.
file(GLOB sources CONFIGURE_DEPENDS *.cpp)
foreach(source IN LISTS sources)
  get_filename_component(name "${source}" NAME_WE)
  add_executable(test_${name} "${source}")
  target_link_libraries(test_${name} PRIVATE denscan::denscan denscan_options)
  add_test(NAME ${name} COMMAND test_${name})
endforeach()
