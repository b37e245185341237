// Delimited text: splitting it, reading its numbers, and writing rows.

#include <pybind11/native_enum.h>

#include <deque>

#include "common.hpp"
#include "denscan/text/format.hpp"
#include "denscan/text/rows.hpp"

namespace denscan::bindings {
namespace {

using namespace denscan::text;

// One letter per cell: empty, missing, word, identifier or number.
char kind_of(std::string_view cell) { return "emwninnnn"[static_cast<int>(parse_number(cell).spelling)]; }

py::list first_rows(const py::bytes& bytes, std::size_t start, char separator, std::size_t count) {
  const std::string_view text = bytes;
  const Splitter splitter(text, separator);
  py::list rows;
  for (const char* p = text.substr(start).data(); p < text.data() + text.size() && rows.size() < count;) {
    std::string kinds;
    const char* end = splitter.split(p, [&](std::size_t, std::string_view cell) { kinds += kind_of(cell); });
    const char* next = splitter.next_line(end);
    if (kinds.find_first_not_of('e') != std::string::npos) {
      rows.append(py::make_tuple(kinds, p - text.data(), end - text.data(), next - text.data()));
    }
    p = next;
  }
  return rows;
}

py::list split_row(const py::bytes& bytes, char separator, bool raw) {
  const std::string_view row = bytes;
  py::list cells;
  Splitter(row, separator).split(row.data(), [&](std::size_t, std::string_view cell) {
    cells.append(raw ? py::bytes(cell) : py::bytes(unescaped(cell)));
  });
  return cells;
}

void check_column(const Rows& rows, std::size_t column) {
  if (column >= rows.width()) throw py::index_error("no such column");
}

// Passes make(begin, end) for consecutive ranges of [0, n) to `write`, making a few at a time in parallel.
template <class Make>
void stream(std::size_t n, std::size_t chunk, const py::function& write, const Runtime& runtime, const Make& make) {
  without_gil(runtime, [&](const Executor& executor) {
    std::vector<std::string> texts(2 * executor.threads());
    const std::size_t chunks = std::max<std::size_t>(1, (n + chunk - 1) / chunk);
    for (std::size_t first = 0; first < chunks; first += texts.size()) {
      const std::size_t count = std::min(texts.size(), chunks - first);
      const auto fill = [&](Index k) { texts[k] = make((first + k) * chunk, std::min(n, (first + k + 1) * chunk)); };
      executor.for_each(count, fill, 1);
      const py::gil_scoped_acquire acquire;
      for (std::size_t k = 0; k < count; ++k) write(py::memoryview::from_memory(std::string_view(texts[k])));
    }
  });
}

void write_rows(const py::list& list, std::size_t n, const py::function& write, const Runtime& runtime) {
  std::vector<Column> columns;
  std::deque<std::vector<std::string>> strings;
  for (const py::handle column : list) {
    if (py::isinstance<Array<double>>(column)) {
      columns.emplace_back(view(column.cast<Array<double>>(), n));
    } else if (py::isinstance<Array<float>>(column)) {
      columns.emplace_back(view(column.cast<Array<float>>(), n));
    } else if (py::isinstance<Array<std::int64_t>>(column)) {
      columns.emplace_back(view(column.cast<Array<std::int64_t>>(), n));
    } else {
      columns.emplace_back(strings.emplace_back(column.cast<std::vector<std::string>>()));
      if (strings.back().size() != n) throw py::value_error("a column has the wrong length");
    }
  }
  stream(n, 1 + 32768 / (1 + columns.size()), write, runtime,
         [&](std::size_t begin, std::size_t end) { return format_rows(columns, begin, end); });
}

const Unit unit("text", [](py::module_& m) {
  py::native_enum<Spelling>(m, "Spelling", "enum.IntEnum")
      .value("empty", Spelling::empty)
      .value("missing", Spelling::missing)
      .value("word", Spelling::word)
      .value("integer", Spelling::integer)
      .value("identifier", Spelling::identifier)
      .value("real", Spelling::real)
      .value("point", Spelling::point)
      .value("comma", Spelling::comma)
      .value("grouped", Spelling::grouped)
      .finalize();
  m.def("first_rows", first_rows);
  m.def("split_row", split_row);
  m.def("write_rows", write_rows);

  py::class_<Rows>(m, "Rows")
      .def(py::init(
               [](const py::bytes& bytes, std::size_t body, char separator, std::size_t width, const Runtime& runtime) {
                 if (width == 0) throw py::value_error("a table needs a column");
                 const std::string_view text = bytes;
                 return without_gil(
                     runtime, [&](const Executor& executor) { return Rows(text, body, separator, width, executor); });
               }),
           py::keep_alive<1, 2>())
      .def("__len__", &Rows::size)
      .def("line", &Rows::line)
      .def("row", [](const Rows& rows, Index row) { return py::bytes(rows.row(row)); })
      .def("numbers",
           [](const Rows& rows, const std::vector<std::size_t>& columns, const Runtime& runtime) {
             for (const std::size_t column : columns) check_column(rows, column);
             Array<double> values({columns.size(), static_cast<std::size_t>(rows.size())});
             double* out = values.mutable_data();
             const auto first =
                 without_gil(runtime, [&](const Executor& executor) { return rows.numbers(columns, out, executor); });
             return py::make_tuple(values, first);
           })
      .def("categories",
           [](const Rows& rows, std::size_t column, const Runtime& runtime) {
             check_column(rows, column);
             Categories found =
                 without_gil(runtime, [&](const Executor& executor) { return rows.categories(column, executor); });
             py::list values;
             for (const std::string& value : found.values) values.append(py::bytes(value));
             return py::make_tuple(values, to_numpy(std::move(found.codes)));
           })
      .def("write_labelled",
           [](const Rows& rows, const Array<std::int64_t>& label_array, const std::optional<Array<bool>>& keep_array,
              std::optional<Index> dropped, const py::function& write, const Runtime& runtime) {
             if (dropped) check_column(rows, *dropped);
             if (dropped && rows.width() == 1) throw py::value_error("the only column cannot be dropped");
             const auto labels = view(label_array, rows.size());
             const auto keep = view(keep_array, rows.size());
             stream(rows.size(), 1 + 65536 / rows.width(), write, runtime, [&](std::size_t begin, std::size_t end) {
               return rows.labelled(static_cast<Index>(begin), static_cast<Index>(end), labels, keep,
                                    dropped.value_or(none));
             });
           });
});

}  // namespace
}  // namespace denscan::bindings
