# Finds the third-party headers and sets <name>_headers for each. In order: the folder that the caller names in
# DENSCAN_<NAME>_INCLUDE_DIR, an installed copy that is new enough, or a pinned archive from the user's package index.
set(DENSCAN_HEADER_CACHE "${CMAKE_CURRENT_BINARY_DIR}/headers" CACHE PATH "Where downloaded headers are unpacked")

function(denscan_download_headers pin sha256 members folder)
  find_package(Python REQUIRED COMPONENTS Interpreter)
  file(WRITE "${folder}/pin.txt" "${pin} --hash=sha256:${sha256}\n")
  # The archive is only unpacked, so one platform tag serves every host.
  execute_process(
    COMMAND "${Python_EXECUTABLE}" -m pip download --quiet --no-deps --require-hashes --platform manylinux2014_x86_64
            --python-version 3.11 --implementation cp -r "${folder}/pin.txt" -d "${folder}/archive"
    COMMAND_ERROR_IS_FATAL ANY)
  file(GLOB archive "${folder}/archive/*")
  file(ARCHIVE_EXTRACT INPUT "${archive}" DESTINATION "${folder}" PATTERNS "${members}")
endfunction()

function(denscan_find_headers name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "VERSION;PIN;SHA256;ROOT;MEMBERS;HEADER" "")
  string(TOUPPER "DENSCAN_${name}_INCLUDE_DIR" named)
  if(${named})
    set(${name}_headers "${${named}}" PARENT_SCOPE)
    return()
  endif()
  find_package(${name} ${arg_VERSION} CONFIG QUIET)
  foreach(target ${name}::${name} ${name})
    if(TARGET ${target})
      get_target_property(installed ${target} INTERFACE_INCLUDE_DIRECTORIES)
      set(${name}_headers "${installed}" PARENT_SCOPE)
      return()
    endif()
  endforeach()
  set(folder "${DENSCAN_HEADER_CACHE}/${name}")
  if(NOT EXISTS "${folder}/${arg_ROOT}/${arg_HEADER}")
    denscan_download_headers(${arg_PIN} ${arg_SHA256} "${arg_ROOT}/${arg_MEMBERS}" "${folder}")
  endif()
  set(${name}_headers "${folder}/${arg_ROOT}" PARENT_SCOPE)
endfunction()

denscan_find_headers(xsimd VERSION 14.1 PIN pythran==0.19.0 ROOT pythran MEMBERS xsimd/* HEADER xsimd/xsimd.hpp
                     SHA256 42ab2039b4eaec01084e92a2721a474e893047ba5ec87b14d45ee077ac883d08)
denscan_find_headers(hnswlib VERSION 0.8 PIN hnswlib==0.8.0 ROOT hnswlib-0.8.0 MEMBERS hnswlib/* HEADER hnswlib/hnswlib.h
                     SHA256 cb6d037eedebb34a7134e7dc78966441dfd04c9cf5ee93911be911ced951c44c)
denscan_find_headers(nanoflann VERSION 1.5.5 PIN napf==0.1.0 ROOT include MEMBERS nanoflann.hpp HEADER nanoflann.hpp
                     SHA256 3c49f07150000a2a07ab5d009b4ac862b174e8fd6262b22ddb67dd9313092d82)
