#pragma once

// The cells of delimited text. CSV libraries hide where each row lies in the file, which is what writing it back
// unchanged needs.

#include <algorithm>
#include <array>
#include <bit>
#include <charconv>
#include <cstdint>
#include <cstring>
#include <limits>
#include <string>
#include <string_view>

#include "denscan/support/xsimd.hpp"

namespace denscan::text {

inline bool is_line_end(char c) { return c == '\n' || c == '\r'; }
inline bool is_digit(char c) { return c >= '0' && c <= '9'; }

inline std::string_view trimmed(std::string_view cell) {
  while (!cell.empty() && (cell.front() == ' ' || cell.front() == '\t')) cell.remove_prefix(1);
  while (!cell.empty() && (cell.back() == ' ' || cell.back() == '\t')) cell.remove_suffix(1);
  return cell;
}

inline bool is_quoted(std::string_view cell) { return cell.size() >= 2 && cell.front() == '"' && cell.back() == '"'; }

// Without the padding and the outer quotes. Inner quotes stay doubled.
inline std::string_view content(std::string_view cell) {
  cell = trimmed(cell);
  return is_quoted(cell) ? trimmed(cell.substr(1, cell.size() - 2)) : cell;
}

inline std::string unescaped(std::string_view cell) {
  const bool quoted = is_quoted(trimmed(cell));
  std::string result;
  cell = content(cell);
  for (std::size_t i = 0; i < cell.size(); ++i) {
    result += cell[i];
    i += quoted && cell[i] == '"';
  }
  return result;
}

// Splits as RFC 4180 does, with any line ending. A quote that does not enclose a whole cell is an ordinary character.
class Splitter {
 public:
  Splitter(std::string_view text, char separator) : end_(text.data() + text.size()), separator_(separator) {}

  const char* cell_end(const char* cell) const {
    const char* p = cell;
    while (p < end_ && *p == ' ' && separator_ != ' ') ++p;
    if (p < end_ && *p == '"') {
      if (const char* close = quoted_end(p)) return close;
    }
    for (; has_batch(p); p += Bytes::size) {
      const Bytes bytes = load(p);
      const auto hits = ((bytes == Bytes(separator_)) | (bytes == Bytes('\n')) | (bytes == Bytes('\r'))).mask();
      if (hits) return p + std::countr_zero(hits);
    }
    while (!ends_cell(p)) ++p;
    return p;
  }

  // Calls visit(column, cell) for each cell of the row, and returns where the row ends, before its line ending.
  template <class Visit>
  const char* split(const char* row, Visit&& visit) const {
    for (std::size_t column = 0;; ++column) {
      const char* stop = cell_end(row);
      visit(column, std::string_view(row, stop));
      if (stop == end_ || *stop != separator_) return stop;
      row = stop + 1;
    }
  }

  struct Outline {
    const char* end;  // Before the line ending.
    std::size_t cells;
    bool empty;
  };

  Outline outline(const char* row) const {
    // Where the row has no quote, its cells need only be counted.
    if (!ends_cell(row) && *row != ' ' && *row != '\t') {
      std::size_t cells = 1;
      for (const char* p = row; has_batch(p); p += Bytes::size) {
        const Bytes bytes = load(p);
        const auto stops = ((bytes == Bytes('"')) | (bytes == Bytes('\n')) | (bytes == Bytes('\r'))).mask();
        const auto before = (stops - 1) & ~stops;
        cells += std::popcount((bytes == Bytes(separator_)).mask() & before);
        if (!stops) continue;
        p += std::countr_zero(stops);
        if (*p == '"') break;
        return {p, cells, false};
      }
    }
    Outline result{nullptr, 0, true};
    result.end = split(row, [&](std::size_t, std::string_view cell) {
      ++result.cells;
      result.empty = result.empty && content(cell).empty();
    });
    return result;
  }

  bool ends_cell(const char* p) const { return p == end_ || *p == separator_ || is_line_end(*p); }

  const char* next_line(const char* row_end) const {
    if (row_end == end_) return end_;
    return row_end + 1 + (row_end[0] == '\r' && row_end + 1 < end_ && row_end[1] == '\n');
  }

 private:
  using Bytes = xsimd::batch<std::uint8_t>;
  bool has_batch(const char* p) const { return end_ - p >= static_cast<std::ptrdiff_t>(Bytes::size); }
  static Bytes load(const char* p) { return Bytes::load_unaligned(reinterpret_cast<const std::uint8_t*>(p)); }

  const char* quoted_end(const char* p) const {
    do {
      p = static_cast<const char*>(std::memchr(p + 1, '"', end_ - p - 1));
      if (!p) return nullptr;
    } while (++p < end_ && *p == '"');
    while (!ends_cell(p) && *p == ' ') ++p;
    return ends_cell(p) ? p : nullptr;
  }

  const char* end_;
  char separator_;
};

enum class Spelling {
  empty,
  missing,     // NA, null and the like.
  word,        // Not a number.
  integer,     // Digits alone.
  identifier,  // Digits that a double would not give back: 007, or more than 15 of them.
  real,        // A number without a decimal mark: 1e5, NaN, Infinity.
  point,       // 1.5
  comma,       // 1,5
  grouped,     // 1,500: a decimal comma, or a comma between thousands.
};

struct Number {
  Spelling spelling;
  double value = std::numeric_limits<double>::quiet_NaN();
};

namespace detail {

inline bool parse_whole(std::string_view cell, double& value) {
  const auto [stop, error] = std::from_chars(cell.data(), cell.data() + cell.size(), value);
  return error == std::errc{} && stop == cell.data() + cell.size();
}

inline bool means_missing(std::string_view cell) {
  constexpr std::array<std::string_view, 6> words = {"na", "n/a", "#n/a", "<na>", "null", "none"};
  const auto same = [](char a, char b) { return (a >= 'A' && a <= 'Z' ? a - 'A' + 'a' : a) == b; };
  return std::ranges::any_of(words, [&](std::string_view word) { return std::ranges::equal(cell, word, same); });
}

}  // namespace detail

// Reads the commonest kind of number, such as 12 or -3.25, and returns where it ends, or null if there is none at `p`.
// Up to 15 digits and their power of ten are exact, so one division rounds correctly (Clinger 1990).
inline const char* past_plain_number(const char* p, const char* end, Number& number) {
  static constexpr double tens[] = {1, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14};
  const bool negative = p < end && *p == '-';
  p += negative;
  std::uint64_t mantissa = 0;
  const auto take_digits = [&] {
    const char* const from = p;
    for (; p < end && is_digit(*p); ++p) mantissa = 10 * mantissa + (*p - '0');
    return p - from;
  };
  const char* const first = p;
  const auto whole = take_digits();
  const bool point = p < end && *p == '.';
  p += point;
  const auto decimals = take_digits();
  if (whole == 0 || whole + decimals > 15) return nullptr;
  const double magnitude = static_cast<double>(static_cast<std::int64_t>(mantissa)) / tens[decimals];
  number.value = negative ? -magnitude : magnitude;
  number.spelling = point ? Spelling::point : whole > 1 && *first == '0' ? Spelling::identifier : Spelling::integer;
  return p;
}

inline Number parse_number(std::string_view cell) {
  cell = content(cell);
  if (cell.empty()) return {Spelling::empty};
  if (cell.size() > 1 && cell[0] == '+' && cell[1] != '-') cell.remove_prefix(1);
  const char* const end = cell.data() + cell.size();
  if (Number number; past_plain_number(cell.data(), end, number) == end) return number;
  const std::size_t first = cell[0] == '-';
  const std::size_t mark = std::find_if_not(cell.begin() + first, cell.end(), is_digit) - cell.begin();
  const std::size_t digits = mark - first;

  double value;
  if (mark < cell.size() && cell[mark] == ',') {
    std::array<char, 64> copy;
    if (cell.size() > copy.size()) return {Spelling::word};
    std::ranges::copy(cell, copy.begin());
    copy[mark] = '.';
    if (!detail::parse_whole({copy.data(), cell.size()}, value)) return {Spelling::word};
    const bool grouped = digits >= 1 && digits <= 3 && cell[first] != '0' && cell.size() == mark + 4;
    return {grouped ? Spelling::grouped : Spelling::comma, value};
  }
  if (!detail::parse_whole(cell, value)) return {detail::means_missing(cell) ? Spelling::missing : Spelling::word};
  if (mark < cell.size()) return {cell[mark] == '.' ? Spelling::point : Spelling::real, value};
  return {Spelling::identifier, value};
}

}  // namespace denscan::text
