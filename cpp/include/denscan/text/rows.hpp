#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <stdexcept>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "denscan/support/buffer.hpp"
#include "denscan/support/executor.hpp"
#include "denscan/text/cells.hpp"

namespace denscan::text {

// For each Spelling, the first row of a column that has it, or `none`.
using FirstRows = std::array<Index, static_cast<std::size_t>(Spelling::grouped) + 1>;

struct Categories {
  std::vector<std::string> values;  // In order of first appearance.
  Buffer<Index> codes;
};

// The rows of delimited text from the offset `body` on, without the empty ones. It does not own the text.
class Rows {
 public:
  Rows(std::string_view text, std::size_t body, char separator, std::size_t width, const Executor& executor)
      : text_(text), splitter_(text, separator), separator_(separator), width_(width) {
    const std::vector<const char*> cuts = pieces(text.substr(body));
    std::vector<Piece> found(cuts.size() - 1);
    executor.for_each(found.size(), [&](Index i) { found[i] = scan(cuts[i], cuts[i + 1], executor); }, 1);
    std::size_t total = 0;
    for (const Piece& piece : found) {
      if (piece.ragged) {
        throw std::invalid_argument("line " + std::to_string(line_at(piece.ragged)) + " has " +
                                    std::to_string(piece.cells) + (piece.cells == 1 ? " cell" : " cells") +
                                    " where the table has " + std::to_string(width));
      }
      total += piece.rows.size();
    }
    if (total > max_points) throw std::invalid_argument("more than 1,000,000,000 rows are not supported");
    rows_.reserve(total);
    for (const Piece& piece : found) rows_.insert(rows_.end(), piece.rows.begin(), piece.rows.end());
    body_ = cuts.front();
  }

  Index size() const { return static_cast<Index>(rows_.size()); }
  std::size_t width() const { return width_; }
  std::size_t line(Index row) const { return line_at(rows_.at(row).data()); }
  std::string_view row(Index row) const { return rows_.at(row); }

  std::string_view cell(Index row, std::size_t column) const {
    const char* p = rows_[row].data();
    for (; column > 0; --column) p = splitter_.cell_end(p) + 1;
    return {p, splitter_.cell_end(p)};
  }

  // Writes the distinct `columns` to `out`, one whole column after another, with NaN for what is no number.
  std::vector<FirstRows> numbers(std::span<const std::size_t> columns, double* out, const Executor& executor) const {
    std::vector<Index> slot;
    for (std::size_t k = 0; k < columns.size(); ++k) {
      slot.resize(std::max(slot.size(), columns[k] + 1), none);
      slot[columns[k]] = static_cast<Index>(k);
    }
    FirstRows unseen;
    unseen.fill(none);
    std::vector<FirstRows> first(columns.size(), unseen);
    std::mutex mutex;
    executor.for_chunks(size(), 16 + 65536 / width_, [&](std::size_t begin, std::size_t end) {
      std::vector<FirstRows> seen(columns.size(), unseen);
      for (std::size_t row = begin; row < end; ++row) {
        const char* p = rows_[row].data();
        for (std::size_t column = 0; column < slot.size(); ++column) {
          const char* stop;
          if (const Index k = slot[column]; k == none) {
            stop = splitter_.cell_end(p);
          } else {
            const auto [spelling, value] = number_at(p, stop);
            out[k * rows_.size() + row] = value;
            if (Index& at = seen[k][static_cast<std::size_t>(spelling)]; at == none) at = static_cast<Index>(row);
          }
          p = stop + (column + 1 < slot.size());
        }
      }
      const std::lock_guard lock(mutex);
      for (std::size_t k = 0; k < columns.size(); ++k) {
        for (std::size_t s = 0; s < unseen.size(); ++s) {
          if (seen[k][s] != none && (first[k][s] == none || seen[k][s] < first[k][s])) first[k][s] = seen[k][s];
        }
      }
    });
    return first;
  }

  Categories categories(std::size_t column, const Executor& executor) const {
    Categories result{{}, Buffer<Index>(size())};
    std::unordered_map<std::string_view, Index> known;
    executor.in_order(size(), [&](Index row) {
      const std::string_view text = cell(row, column);
      const auto [entry, is_new] = known.try_emplace(content(text), static_cast<Index>(result.values.size()));
      if (is_new) result.values.push_back(unescaped(text));
      result.codes[row] = entry->second;
    });
    return result;
  }

  // The text of rows [begin, end), each with its label as one more cell and without the cell of the column `dropped`.
  // The empty rows among them stay, and the last row brings those that follow it. `keep` may be empty, for all rows.
  std::string labelled(Index begin, Index end, std::span<const std::int64_t> labels, std::span<const bool> keep,
                       Index dropped) const {
    const char* from = begin ? splitter_.next_line(stop(begin - 1)) : body_;
    const char* const to = end < size() ? splitter_.next_line(stop(end - 1)) : text_.data() + text_.size();
    std::string out;
    out.reserve(to - from + std::size_t{8} * (end - begin));
    for (Index row = begin; row < end; ++row) {
      if (!keep.empty() && !keep[row]) {
        out.append(from, rows_[row].data());
        from = splitter_.next_line(stop(row));
        continue;
      }
      if (dropped != none) {
        const std::string_view old = cell(row, dropped);
        out.append(from, old.data() - (dropped > 0));
        from = old.data() + old.size() + (dropped == 0);
      }
      out.append(from, stop(row));
      char label[24] = {separator_};
      out.append(label, std::to_chars(label + 1, std::end(label), labels[row]).ptr);
      from = stop(row);
    }
    return out.append(from, to), out;
  }

 private:
  struct Piece {
    std::vector<std::string_view> rows;
    const char* ragged = nullptr;
    std::size_t cells = 0;
  };

  const char* stop(Index row) const { return rows_[row].data() + rows_[row].size(); }

  // Also sets `end` to where the cell ends.
  Number number_at(const char* cell, const char*& end) const {
    Number number;
    end = past_plain_number(cell, text_.data() + text_.size(), number);
    if (end && splitter_.ends_cell(end)) return number;
    end = splitter_.cell_end(cell);
    return parse_number({cell, end});
  }

  // Cuts at line ends. Past the first quote, a line end may lie inside a cell, so the rest is one piece.
  static std::vector<const char*> pieces(std::string_view body) {
    constexpr std::size_t length = 1 << 20;
    const std::size_t plain = std::min(body.find('"'), body.size());
    std::vector<const char*> cuts = {body.data()};
    for (std::size_t at = length; (at = body.find_first_of("\r\n", at)) < plain; at += length) {
      cuts.push_back(body.data() + at + 1);
    }
    cuts.push_back(body.data() + body.size());
    return cuts;
  }

  Piece scan(const char* p, const char* end, const Executor& executor) const {
    Piece piece;
    for (std::size_t step = 1; p < end; ++step) {
      if (step % 16384 == 0) executor.poll();
      const auto [row_end, cells, empty] = splitter_.outline(p);
      if (!empty && cells != width_) return {{}, p, cells};
      if (!empty) piece.rows.emplace_back(p, row_end);
      p = splitter_.next_line(row_end);
    }
    return piece;
  }

  std::size_t line_at(const char* place) const {
    std::size_t line = 1;
    for (const char* p = text_.data(); p < place; ++p) line += *p == '\n' || (*p == '\r' && p[1] != '\n');
    return line;
  }

  std::string_view text_;
  Splitter splitter_;
  char separator_;
  std::size_t width_;
  const char* body_;
  Buffer<std::string_view> rows_;
};

}  // namespace denscan::text
