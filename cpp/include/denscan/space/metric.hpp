#pragma once

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdint>
#include <numbers>

#include "denscan/support/types.hpp"

namespace denscan {

enum class MetricKind { euclidean, sqeuclidean, manhattan, chebyshev, minkowski, cosine, haversine, precomputed };
enum class Norm { l2, l1, max, power };

// Every exact path searches on one quantity, the reduced distance: float64 differences of a Space's coordinates,
// accumulated in coordinate order, with no root taken. It grows with the distance, and so does its rounding, so a
// bound from a box needs no margin.
struct Metric {
  MetricKind kind = MetricKind::euclidean;
  double p = 2;      // Minkowski's exponent.
  double scale = 1;  // The power of two by which the Space multiplies the input.

  // Unit vectors are rounded, yet rows with nothing in common must all tie at a cosine distance of exactly 1.
  static constexpr double right_angle_error = 0x1p-44;

  Norm norm() const {
    if (kind == MetricKind::manhattan) return Norm::l1;
    if (kind == MetricKind::chebyshev) return Norm::max;
    return kind == MetricKind::minkowski ? Norm::power : Norm::l2;
  }

  double reduced(const double* a, const double* b, std::size_t dim) const {
    const auto fold = [&](auto step) {
      double total = 0;
      for (std::size_t k = 0; k < dim; ++k) total = step(total, std::abs(a[k] - b[k]));
      return total;
    };
    if (norm() == Norm::l2) return fold([](double total, double gap) { return total + gap * gap; });
    if (norm() == Norm::l1) return fold([](double total, double gap) { return total + gap; });
    if (norm() == Norm::max) return fold([](double total, double gap) { return std::max(total, gap); });
    return fold([&](double total, double gap) { return total + std::pow(gap, p); });
  }

  // The distance in the caller's units.
  double distance(double reduced) const {
    switch (kind) {
      case MetricKind::euclidean:
        return scale == 1 ? std::sqrt(reduced) : std::sqrt(reduced) / scale;
      case MetricKind::sqeuclidean:
        return reduced / scale / scale;
      case MetricKind::minkowski:
        return std::pow(reduced, 1 / p) / scale;
      case MetricKind::cosine:
        return std::abs(reduced - 2) <= right_angle_error ? 1 : reduced / 2;
      case MetricKind::haversine:  // Continued past the antipode, so that every distance has a reduced value.
        return reduced > 4 ? std::numbers::pi + (reduced - 4) : 2 * std::asin(std::sqrt(reduced) / 2);
      default:
        return reduced / scale;
    }
  }

  // A search radius, reduced as scikit-learn's trees reduce it: Euclidean points are in range when d² <= radius².
  double reduce(double radius) const {
    const double scaled = radius * scale;
    switch (kind) {
      case MetricKind::euclidean:
        return scaled * scaled;
      case MetricKind::sqeuclidean:
        return scaled * scale;
      case MetricKind::minkowski:
        return std::pow(scaled, p);
      case MetricKind::cosine:
        return radius == 1 ? 2 + right_angle_error : 2 * radius;
      case MetricKind::haversine:
        return radius > std::numbers::pi ? 4 + (radius - std::numbers::pi) : std::pow(2 * std::sin(radius / 2), 2);
      default:
        return scaled;
    }
  }

  // The largest reduced value r with distance(r) / divisor <= limit.
  double largest_reduced(double limit, double divisor = 1) const {
    if (limit == infinity) return infinity;
    const auto inside = [&](std::int64_t bits) { return distance(std::bit_cast<double>(bits)) / divisor <= limit; };
    constexpr auto top = std::bit_cast<std::int64_t>(infinity);
    std::int64_t low = std::min(std::bit_cast<std::int64_t>(reduce(limit * divisor) + 0.0), top - 1), high = low + 1;
    for (std::uint64_t step = 1; !inside(low); step *= 2) high = low, low -= std::min<std::uint64_t>(step, low);
    for (std::uint64_t step = 1; inside(high); step *= 2) low = high, high += std::min<std::uint64_t>(step, top - high);
    while (high - low > 1) {
      const std::int64_t middle = low + (high - low) / 2;
      (inside(middle) ? low : high) = middle;
    }
    return std::bit_cast<double>(low);
  }
};

}  // namespace denscan
