#pragma once

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdint>
#include <memory>
#include <stdexcept>
#include <type_traits>
#include <vector>

#include "denscan/space/metric.hpp"
#include "denscan/support/buffer.hpp"
#include "denscan/support/executor.hpp"

namespace denscan {

// Rows of float32 or float64 values in C order. It does not own them.
class Points {
 public:
  Points(const double* values, std::size_t size, std::size_t dim) : Points(values, nullptr, size, dim) {}
  Points(const float* values, std::size_t size, std::size_t dim) : Points(nullptr, values, size, dim) {}

  Index size() const { return size_; }
  std::size_t dim() const { return dim_; }

  // Calls use(values) with the pointer in its own type.
  template <class Use>
  decltype(auto) visit(Use&& use) const {
    return floats_ ? use(floats_) : use(doubles_);
  }

  // The largest magnitude in rows [begin, end): not finite if some value is not.
  double magnitude(std::size_t begin, std::size_t end) const {
    return visit([&]<class T>(const T* values) -> double {
      // As integers, magnitudes keep their order, NaN is above all, and the loop vectorizes.
      using Bits = std::conditional_t<sizeof(T) == 4, std::int32_t, std::int64_t>;
      Bits top = 0;
      for (std::size_t i = begin * dim_; i < end * dim_; ++i) {
        top = std::max<Bits>(top, std::bit_cast<Bits>(values[i]) & std::numeric_limits<Bits>::max());
      }
      return std::bit_cast<T>(top);
    });
  }

 private:
  Points(const double* doubles, const float* floats, std::size_t size, std::size_t dim)
      : doubles_(doubles), floats_(floats), size_(static_cast<Index>(size)), dim_(dim) {
    if (size > max_points) throw std::invalid_argument("more than 1,000,000,000 rows are not supported");
    if (dim < 1 || dim > max_dimensions) throw std::invalid_argument("points need from 1 to 1,000,000 columns");
  }

  const double* doubles_;
  const float* floats_;
  Index size_;
  std::size_t dim_;
};

// Points under a metric, as float64 coordinates on which a plain norm gives the reduced distance. Extreme scales are
// brought into range by a power of two; cosine rows become unit vectors and haversine rows points on the unit sphere.
// The coordinates are made row by row, so a large float32 input is never copied. Copies of a Space are cheap.
class Space {
 public:
  Space(Points points, Metric metric, const Executor& executor) : points_(points), metric_(metric) {
    if (metric.kind == MetricKind::precomputed) throw std::invalid_argument("precomputed distances have no space");
    if (metric.kind == MetricKind::minkowski && !(metric.p > 0 && metric.p < infinity)) {
      throw std::invalid_argument("p must be positive and finite");
    }
    if (metric.kind == MetricKind::haversine && points.dim() != 2) {
      throw std::invalid_argument("the haversine metric needs two columns: latitude and longitude, in radians");
    }
    const double magnitude = checked_magnitude(executor);
    dim_ = metric.kind == MetricKind::haversine ? 3 : points.dim();
    metric_.scale = 1;
    if (metric.kind == MetricKind::cosine) {
      measure_lengths(executor);
    } else if (metric.kind != MetricKind::haversine && magnitude > 0) {
      choose_scale(magnitude);
    }
  }

  Index size() const { return points_.size(); }
  std::size_t dim() const { return dim_; }
  const Points& points() const { return points_; }
  const Metric& metric() const { return metric_; }

  // Under cosine a zero row is at distance 1 from every other row. An extra axis puts it there, except towards other
  // zero rows, which share its position: the stages correct for that.
  bool has_zero_rows() const { return metric_.kind == MetricKind::cosine && dim_ > points_.dim(); }
  bool is_zero_row(Index row) const { return lengths_ && (*lengths_)[row].length == 0; }

  struct Length {
    double scale, length;  // The row times `scale`, a power of two, has this length.
  };
  // Under cosine only.
  Length length(Index row) const { return (*lengths_)[row]; }

  // Writes the row's dim() coordinates to out[0], out[stride], ...
  void coordinates(Index row, double* out, std::size_t stride = 1) const {
    points_.visit([&](const auto* values) {
      const std::size_t columns = points_.dim();
      const auto* in = values + row * columns;
      if (metric_.kind == MetricKind::haversine) {
        const double latitude = in[0], longitude = in[1], ring = std::cos(latitude);
        out[0] = ring * std::cos(longitude), out[stride] = ring * std::sin(longitude);
        out[2 * stride] = std::sin(latitude);
      } else if (metric_.kind == MetricKind::cosine) {
        const auto [scale, length] = (*lengths_)[row];
        const double divisor = length == 0 ? 1 : length;
        for (std::size_t k = 0; k < columns; ++k) out[k * stride] = in[k] * scale / divisor;
        if (has_zero_rows()) out[columns * stride] = length == 0;
      } else {
        const double scale = metric_.scale;
        for (std::size_t k = 0; k < columns; ++k) out[k * stride] = in[k] * scale;
      }
    });
  }

 private:
  std::size_t rows_per_chunk() const { return 1 + 131072 / points_.dim(); }

  static double power_of_two(int exponent) { return std::ldexp(1.0, std::clamp(exponent, -1022, 1023)); }

  double checked_magnitude(const Executor& executor) const {
    const std::size_t chunk = rows_per_chunk();
    std::vector<double> largest(size() / chunk + 1);
    executor.for_chunks(size(), chunk, [&](std::size_t begin, std::size_t end) {
      if (!std::isfinite(largest[begin / chunk] = points_.magnitude(begin, end))) {
        throw std::invalid_argument("the points contain NaN or infinity");
      }
    });
    return std::ranges::max(largest);
  }

  // Ordinary data keeps its bits. Huge data is scaled no further than needed, which leaves room for its small gaps.
  void choose_scale(double magnitude) {
    const int exponent = std::ilogb(magnitude);
    const double power = metric_.kind == MetricKind::minkowski ? std::max(metric_.p, 2.0) : 2;
    const int highest = static_cast<int>(960 / power) - 2;
    if (exponent > highest) metric_.scale = power_of_two(highest - exponent);
    if (exponent < -std::min(36, highest / 4)) metric_.scale = power_of_two(std::min(0, highest) - exponent);
    if (metric_.kind == MetricKind::sqeuclidean && std::abs(exponent) > highest) {
      throw std::invalid_argument("squared distances at this scale do not fit in float64: use the euclidean metric");
    }
  }

  void measure_lengths(const Executor& executor) {
    auto lengths = std::make_shared<Buffer<Length>>(size());
    const std::size_t columns = points_.dim();
    const auto measure = [&](Index row) {
      const double magnitude = points_.magnitude(row, row + 1);
      const double scale = magnitude > 0 ? power_of_two(-std::ilogb(magnitude)) : 1;
      double sums[4] = {};
      points_.visit([&](const auto* values) {
        const auto* in = values + row * columns;
        std::size_t k = 0;
        for (; k + 4 <= columns; k += 4) {
          for (int lane = 0; lane < 4; ++lane) sums[lane] += (in[k + lane] * scale) * (in[k + lane] * scale);
        }
        for (; k < columns; ++k) sums[0] += (in[k] * scale) * (in[k] * scale);
      });
      (*lengths)[row] = {scale, std::sqrt((sums[0] + sums[1]) + (sums[2] + sums[3]))};
    };
    executor.for_each(size(), measure, rows_per_chunk());
    dim_ += std::ranges::any_of(*lengths, [](const Length& row) { return row.length == 0; });
    lengths_ = std::move(lengths);
  }

  Points points_;
  Metric metric_;
  std::size_t dim_;
  std::shared_ptr<const Buffer<Length>> lengths_;
};

}  // namespace denscan
