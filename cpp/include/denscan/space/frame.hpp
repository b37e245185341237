#pragma once

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <vector>

#include "denscan/space/space.hpp"
#include "denscan/support/buffer.hpp"

namespace denscan {

// Row i of a sample of `count` rows, spread over all n without falling in step with a period in the data.
inline Index sampled_row(std::size_t i, std::size_t count, std::size_t n) {
  const std::size_t begin = i * n / count, end = (i + 1) * n / count;
  return static_cast<Index>(begin + ((i + 1) * 0x9e3779b97f4a7c15 >> 32) % (end - begin));
}

// Moves a Space to where float32 can hold it: the bulk of the rows lies around the origin, at a size near 1. Medians
// set the centre and the scale, so outliers and heavy tails cost the other rows no precision.
class Frame {
 public:
  // Larger values are clamped, which never lengthens a distance, and smaller ones become zero. Squares and their sums
  // then neither overflow nor become slow subnormals.
  static constexpr float largest = 0x1p40f, smallest = 0x1p-40f;

  explicit Frame(const Space& space) : centre_(space.dim()) {
    const std::size_t dim = space.dim();
    const std::size_t n = space.size(),
                      count = std::min(n, std::clamp<std::size_t>(std::min(n / 32, (1 << 22) / dim), 9, 127));
    if (count == 0) return;
    Buffer<double> columns(count * dim);
    for (std::size_t i = 0; i < count; ++i) space.coordinates(sampled_row(i, count, n), &columns[i], count);
    std::vector<double> extent(count);
    for (std::size_t k = 0; k < dim; ++k) {
      const double* column = &columns[k * count];
      centre_[k] = median({column, column + count});
      for (std::size_t i = 0; i < count; ++i) extent[i] = std::max(extent[i], std::abs(column[i] - centre_[k]));
    }
    std::erase(extent, 0.0);
    // The floor keeps gaps whose squares underflow in float64 below `smallest`.
    if (!extent.empty()) scale_ = std::ldexp(1.0, -std::max(std::ilogb(median(extent)), -460));
  }

  // The power of two by which lengths grow.
  double scale() const { return scale_; }

  // Takes what Space::coordinates gives.
  void place(const double* coordinates, float* out) const {
    for (std::size_t k = 0; k < centre_.size(); ++k) {
      const float value = static_cast<float>((coordinates[k] - centre_[k]) * scale_);
      // Compared as integers, so that the loop vectorizes.
      const auto bits = std::bit_cast<std::int32_t>(value), magnitude = bits & INT32_MAX;
      const auto kept = std::min(magnitude, std::bit_cast<std::int32_t>(largest)) | (bits & INT32_MIN);
      out[k] = std::bit_cast<float>(magnitude < std::bit_cast<std::int32_t>(smallest) ? 0 : kept);
    }
  }

 private:
  static double median(std::vector<double> values) {
    const auto middle = values.begin() + values.size() / 2;
    std::ranges::nth_element(values, middle);
    return *middle;
  }

  std::vector<double> centre_;
  double scale_ = 1;
};

}  // namespace denscan
