#pragma once

#include <cmath>

#include "denscan/space/metric.hpp"

namespace denscan {

enum class Linkage { single, complete, average, ward };

// A bound and its value sum in different orders. This relative margin covers the rounding.
inline constexpr double bound_margin = 1e-9;

// What a linkage compares, its "value", and the height that a value stands for. Values stay in the Space's scale, and
// weights sum to at most 1, so no sum of them overflows.
//   complete: the largest reduced distance between members
//   average:  the weighted mean of term(reduced distance)
//   ward:     2ab / (a + b) times the squared distance between centroids of weights a and b
class Criterion {
 public:
  // Each weight was multiplied by `weight_scale`, a power of two.
  Criterion(Linkage linkage, const Metric& metric, double weight_scale)
      : linkage_(linkage), metric_(metric), unscaled_{metric.kind, metric.p}, weight_scale_(weight_scale) {}

  Linkage linkage() const { return linkage_; }
  const Metric& metric() const { return metric_; }

  // Whether term() is the square root, or something else that is not the identity.
  bool takes_root() const { return linkage_ == Linkage::average && metric_.kind == MetricKind::euclidean; }
  bool is_curved() const {
    return linkage_ == Linkage::average &&
           (metric_.kind == MetricKind::minkowski || metric_.kind == MetricKind::haversine);
  }

  double term(double reduced) const { return takes_root() || is_curved() ? unscaled_.distance(reduced) : reduced; }
  double reduce(double term) const { return takes_root() || is_curved() ? unscaled_.reduce(term) : term; }

  // Average linkage on values of term(), in place of reduced distances.
  Criterion of_terms() const {
    return takes_root() || is_curved() ? Criterion(linkage_, {MetricKind::precomputed, 2, metric_.scale}, 1) : *this;
  }

  double height(double value) const {
    if (takes_root() || is_curved()) return value / metric_.scale;
    if (linkage_ != Linkage::ward) return metric_.distance(value);
    const double unweighted = value / weight_scale_;
    return unweighted < infinity ? metric_.distance(unweighted) : metric_.distance(value) / std::sqrt(weight_scale_);
  }

 private:
  Linkage linkage_;
  Metric metric_, unscaled_;
  double weight_scale_;
};

}  // namespace denscan
