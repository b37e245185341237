#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <numeric>
#include <stdexcept>

#include "denscan/neighbors/distance_rows.hpp"

namespace denscan {

// Compressed rows, each with ascending columns.
struct SparseFeatures {
  Buffer<std::int64_t> start;
  Buffer<Index> column;
  Buffer<double> value;
};

// Distances between sparse rows, in the caller's units. Two rows are as far apart as their lengths add up to, less what
// their shared columns save, and an inverted index finds just those. Where that cancels, differences decide.
class SparseRows final : public DistanceRows {
 public:
  // The metric is Euclidean, squared Euclidean, Manhattan or cosine.
  SparseRows(SparseFeatures features, Index columns, MetricKind kind)
      : rows_(std::move(features)), metric_{kind}, length_(size()) {
    const auto inside = [&](Index column) { return column >= 0 && column < columns; };
    if (size() < 1 || rows_.start[0] != 0 || !std::ranges::is_sorted(rows_.start) ||
        rows_.start.back() != std::ssize(rows_.column) || rows_.value.size() != rows_.column.size() ||
        !std::ranges::all_of(rows_.column, inside)) {
      throw std::invalid_argument("the sparse matrix is malformed");
    }
    if (kind == MetricKind::cosine) {
      for (Index row = 0; row < size(); ++row) normalise(row);
    } else {
      metric_.scale = rescale(rows_.value);
    }
    for (Index row = 0; row < size(); ++row) length_[row] = length(row);
    invert(columns);
  }

  Index size() const override { return static_cast<Index>(rows_.start.size()) - 1; }
  Index columns_per_task() const override { return size() + 8; }

  void read(const Block& block, double* out) const override {
    for (Index row = block.first_row; row < block.first_row + block.rows; ++row, out += size()) {
      std::fill_n(out, size(), 0);
      if (metric_.norm() == Norm::l1) {
        add_savings(row, out, [](double a, double b) { return std::abs(a) + std::abs(b) - std::abs(a - b); });
      } else {
        add_savings(row, out, [](double a, double b) { return 2 * (a * b); });
      }
      const bool cosine = metric_.kind == MetricKind::cosine;
      for (Index other = 0, n = size(); other < n; ++other) {
        const double apart = cosine ? 2 : length_[row] + length_[other], reduced = apart - out[other];
        out[other] = metric_.distance(reduced > 0x1p-10 * apart ? reduced : by_differences(row, other));
      }
    }
  }

 private:
  std::span<double> values_of(Index row) {
    return std::span(rows_.value).subspan(rows_.start[row], rows_.start[row + 1] - rows_.start[row]);
  }
  double term(double gap) const { return metric_.norm() == Norm::l1 ? std::abs(gap) : gap * gap; }

  // Brings the largest value near 1, by a power of two that it returns.
  static double rescale(std::span<double> values) {
    double largest = 0;
    for (const double value : values) {
      if (!std::isfinite(value)) throw std::invalid_argument("the points contain NaN or infinity");
      largest = std::max(largest, std::abs(value));
    }
    const double scale = largest > 0 ? std::ldexp(1.0, std::min(-std::ilogb(largest), 1023)) : 1;
    for (double& value : values) value *= scale;
    return scale;
  }

  double length(Index row) {
    double total = 0;
    for (const double value : values_of(row)) total += term(value);
    return total;
  }

  void normalise(Index row) {
    rescale(values_of(row));
    if (const double norm = std::sqrt(length(row)); norm > 0) {
      for (double& value : values_of(row)) value /= norm;
    }
  }

  void invert(std::size_t columns) {
    columns_.start.assign(columns + 2, 0);
    for (const std::size_t column : rows_.column) ++columns_.start[column + 2];
    std::partial_sum(columns_.start.begin(), columns_.start.end(), columns_.start.begin());
    columns_.column.resize(rows_.column.size()), columns_.value.resize(rows_.value.size());
    for (Index row = 0; row < size(); ++row) {
      for (std::int64_t at = rows_.start[row]; at < rows_.start[row + 1]; ++at) {
        const std::int64_t place = columns_.start[rows_.column[at] + 1]++;
        columns_.column[place] = row, columns_.value[place] = rows_.value[at];
      }
    }
  }

  template <class Saving>
  void add_savings(Index row, double* out, Saving saving) const {
    for (std::int64_t at = rows_.start[row]; at < rows_.start[row + 1]; ++at) {
      const double mine = rows_.value[at];
      const std::int64_t* range = &columns_.start[rows_.column[at]];
      for (std::int64_t k = range[0]; k < range[1]; ++k) out[columns_.column[k]] += saving(mine, columns_.value[k]);
    }
  }

  double by_differences(Index a, Index b) const {
    double total = 0;
    const std::int64_t end_a = rows_.start[a + 1], end_b = rows_.start[b + 1];
    for (std::int64_t i = rows_.start[a], j = rows_.start[b]; i < end_a || j < end_b;) {
      const bool from_a = j == end_b || (i < end_a && rows_.column[i] <= rows_.column[j]);
      const bool from_b = i == end_a || (j < end_b && rows_.column[j] <= rows_.column[i]);
      total += term((from_a ? rows_.value[i++] : 0) - (from_b ? rows_.value[j++] : 0));
    }
    return total;
  }

  SparseFeatures rows_, columns_;  // The second is the transpose.
  Metric metric_;
  Buffer<double> length_;
};

}  // namespace denscan
