#pragma once

#include <charconv>
#include <cmath>
#include <cstdint>
#include <span>
#include <string>
#include <type_traits>
#include <variant>
#include <vector>

namespace denscan::text {

// Strings are written as they are: the caller quotes them.
using Column = std::variant<std::span<const double>, std::span<const float>, std::span<const std::int64_t>,
                            std::span<const std::string>>;

// The shortest digits that read back to the same value, spelled as ThunderSTORM's importer needs and pandas accepts:
// NaN, Infinity, and no exponent. A whole float keeps its ".0", so that its column is read as floats again.
template <class T>
void append_cell(std::string& out, const T& value) {
  if constexpr (std::is_same_v<T, std::string>) {
    out += value;
  } else if constexpr (std::is_integral_v<T>) {
    char digits[24];
    out.append(digits, std::to_chars(digits, std::end(digits), value).ptr);
  } else if (std::isfinite(value)) {
    char digits[400];
    out.append(digits, std::to_chars(digits, std::end(digits), value, std::chars_format::fixed).ptr);
    if (value == std::trunc(value)) out += ".0";
  } else {
    out += std::isnan(value) ? "NaN" : value > 0 ? "Infinity" : "-Infinity";
  }
}

// Rows [begin, end) as comma-separated lines.
inline std::string format_rows(std::span<const Column> columns, std::size_t begin, std::size_t end) {
  std::string out;
  for (std::size_t row = begin; row < end; ++row) {
    for (const Column& column : columns) {
      std::visit([&](auto values) { append_cell(out, values[row]); }, column);
      out += &column == &columns.back() ? '\n' : ',';
    }
  }
  return out;
}

}  // namespace denscan::text
