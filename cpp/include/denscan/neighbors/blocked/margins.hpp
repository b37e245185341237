#pragma once

// From the filters' float32 estimates to bounds on the reduced distance, and back.
//
// With u = 2^-24, d coordinates and p axes, and s the sum of two points' lengths in the Frame:
//   - Placing both points, projecting them, and the axes' own rounding move their distance by under (√p (d + 4) + 16) u
//   s.
//   - A squared distance from p-term dot products, summed in any order, is off by under (2p + 8) u s².
//   - Values that the Frame flushes to zero move it by under 2 √d Frame::smallest.
// A further fifth covers the second-order terms up to max_dimensions, and the rounding of these very formulas.

#include <algorithm>
#include <cmath>
#include <limits>

#include "denscan/neighbors/blocked/index.hpp"

namespace denscan::blocked {

class Margins {
 public:
  explicit Margins(const BlockIndex& index)
      : metric_(index.space().metric()),
        dim_(static_cast<double>(index.space().dim())),
        unit_(1 / index.frame().scale() / index.frame().scale()),
        drift_(1.2f * 0x1p-24f * (std::sqrt(index.sketch_dim()) * (dim_ + 4) + 16)),
        cancellation_(1.2f * 0x1p-24f * (2 * index.sketch_dim() + 8)),
        flushed_(4 * std::sqrt(dim_) * Frame::smallest) {
    const double inverse_p = metric_.norm() == Norm::max ? 0 : metric_.norm() == Norm::power ? 1 / metric_.p : 1;
    stretch_ = std::pow(dim_, std::max(0.0, 0.5 - inverse_p)) * index.frame().scale() * (1 + 0x1p-18);
  }

  // Whether intervals say anything: under other norms they are [0, infinity].
  bool informative() const { return metric_.norm() == Norm::l2; }

  // An end of an interval as a reduced distance.
  double reduced(float bound) const { return bound * unit_; }

  // A Euclidean radius, in the Frame, that holds all within a reduced distance.
  float reach(double reduced) const {
    if (metric_.norm() == Norm::l2) reduced = std::sqrt(reduced);
    if (metric_.norm() == Norm::power) {  // Each term may have underflowed.
      reduced = std::pow(reduced + dim_ * std::numeric_limits<double>::min(), 1 / metric_.p);
    }
    return static_cast<float>(std::min(reduced * stretch_, 0x1p60)) + flushed_;
  }

  // The most that a box or a sketch can show, squared, for a point within reach of a query of this length.
  float limit(float reach, float length) const {
    const float lengths = 2 * length + reach, moved = reach + drift_ * lengths;
    return moved * moved + cancellation_ * lengths * lengths;
  }

  Interval of_sketches(float estimate, float lengths) const {
    return around(estimate, cancellation_ * lengths * lengths, drift_ * lengths, lengths >= Frame::largest / 2);
  }

  Interval of_codes(float estimate, const Code& row, const QuantizedKernels::Header& columns, int j) const {
    const float squares = row.squared + columns.squared[j], errors = row.error + columns.error[j];
    return around(estimate, QuantizedRows::rounding * squares, Kernels::error_factor * errors,
                  squares >= Frame::largest * Frame::largest / 2);
  }

 private:
  static constexpr float unbounded = std::numeric_limits<float>::infinity();

  // A point that the Frame clamped may be any distance further.
  Interval around(float estimate, float slack, float error, bool clamped) const {
    if (!informative()) return {0, unbounded};
    const float moved = error + flushed_, longest = std::sqrt(std::abs(estimate) + slack);
    const float width = slack + moved * (2 * longest + moved);
    return {estimate - width, clamped ? unbounded : estimate + width};
  }

  Metric metric_;
  double dim_, unit_, stretch_;
  float drift_, cancellation_, flushed_;
};

}  // namespace denscan::blocked
