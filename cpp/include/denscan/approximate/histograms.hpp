#pragma once

// Non-negative rows, scaled to sum to 1, under the χ² or the Jensen-Shannon distance.

#include <algorithm>
#include <bit>
#include <cmath>
#include <memory>
#include <numbers>
#include <span>
#include <stdexcept>
#include <vector>

#include "denscan/approximate/geometry.hpp"
#include "denscan/approximate/random.hpp"

namespace denscan::approximate {

// chi2 is ½ Σ (x - y)² / (x + y). jensenshannon is SciPy's: the root of the divergence in nats.
enum class Divergence { chi2, jensenshannon };

// Sums run in `period` interleaved parts, whatever the vector width, and `dim` is a multiple of it.
struct HistogramKernels {
  static constexpr std::size_t period = 8;

  void (*scale_floats)(const float* values, std::size_t count, double factor, double* out);
  // Σ (x - y)² / (x + y)
  double (*chi2)(const double* x, const double* y, std::size_t dim);
  // Σ m ln m, where m = (x + y) / 2
  double (*mean_negentropy)(const double* x, const double* y, std::size_t dim);

  template <SimdLevel>
  static HistogramKernels build();
};

// A row of zeros has all its mass in a column of its own, which puts it as far from other rows as a row can be.
class Histograms final : public Geometry {
 public:
  Histograms(Points points, Divergence divergence, const Executor& executor)
      : points_(points),
        divergence_(divergence),
        padded_(round_up(points.dim() + 1, HistogramKernels::period)),
        rows_(points.size()),
        centre_(features(), 0) {
    executor.for_chunks(size(), 1 + 65536 / padded_, [&](std::size_t begin, std::size_t end) {
      Buffer<double> shares(padded_);
      for (std::size_t row = begin; row < end; ++row) prepare(static_cast<Index>(row), shares.data());
    });
    tabulate_map();
    const std::vector<Index> sample = Random(0).sample(size(), 128);
    std::vector<float> mean(features()), mapped(features());
    for (const Index& row : sample) {
      embed({&row, 1}, mapped.data());
      for (std::size_t k = 0; k < mean.size(); ++k) mean[k] += mapped[k] / static_cast<float>(sample.size());
    }
    centre_ = std::move(mean);
  }

  Index size() const override { return points_.size(); }
  const Metric& metric() const override { return metric_; }
  std::size_t features() const override { return 3 * (points_.dim() + 1); }
  bool embeds_distances() const override { return true; }
  Waves waves() const override { return Waves::unneeded; }

  void measure(Index row, std::span<const Index> others, double* out) const override {
    Buffer<double> shares(2 * padded_);
    load(row, shares.data());
    for (const Index other : others) {
      load(other, &shares[padded_]);
      *out++ = distance(row, shares.data(), other, &shares[padded_]);
    }
  }

  void embed(std::span<const Index> rows, float* out) const override {
    Buffer<double> shares(padded_);
    for (const Index row : rows) {
      load(row, shares.data());
      for (std::size_t k = 0; k <= points_.dim(); ++k, out += 3) {
        const auto share = static_cast<float>(shares[k]), root = std::sqrt(share);
        const Turn turn = turns_[std::max(std::bit_cast<std::int32_t>(share) >> dropped_bits, first_turn) - first_turn];
        out[0] = root - centre_[3 * k];
        out[1] = root * turn.cos - centre_[3 * k + 1];
        out[2] = root * turn.sin - centre_[3 * k + 2];
      }
    }
  }

  std::unique_ptr<Panel> panel() const override { return std::make_unique<HistogramPanel>(*this); }

 private:
  struct Row {
    double scale;  // A power of two, unless 1 / sum is safe to form. The shares are values * scale * factor.
    double factor, negentropy;
  };
  struct Turn {
    float cos, sin;
  };

  struct HistogramPanel final : Panel {
    explicit HistogramPanel(const Histograms& owner) : owner(owner), row_shares(owner.padded_) {}

    void pack(std::span<const Index> chosen) override {
      columns = chosen;
      shares.resize(columns.size() * owner.padded_);
      for (std::size_t j = 0; j < columns.size(); ++j) owner.load(columns[j], &shares[j * owner.padded_]);
    }
    void estimate(std::span<const Index> rows, std::size_t count, float* out) override {
      for (const Index row : rows) {
        owner.load(row, row_shares.data());
        for (std::size_t j = 0; j < round_up(count, panel_lanes); ++j) {
          *out++ = j < count
                       ? as_estimate(owner.distance(row, row_shares.data(), columns[j], &shares[j * owner.padded_]))
                       : greatest_estimate;
        }
      }
    }

    const Histograms& owner;
    std::span<const Index> columns;
    Buffer<double> shares, row_shares;
  };

  void prepare(Index row, double* shares) {
    const double largest = points_.magnitude(row, row + 1);
    if (!std::isfinite(largest)) throw std::invalid_argument("the points contain NaN or infinity");
    const int exponent = largest > 0 ? std::ilogb(largest) : 0;
    const double scale = std::abs(exponent) > 900 ? std::ldexp(1.0, exponent > 0 ? -500 : 500) : 1;
    double sum = 0, least = 0;
    points_.visit([&](const auto* values) {
      for (const double value : std::span(values + row * points_.dim(), points_.dim())) {
        sum += value * scale, least = std::min(least, value);
      }
    });
    if (least < 0) throw std::invalid_argument("Negative values in data: chi2 and jensenshannon compare histograms");
    rows_[row] = {scale, sum > 0 ? 1 / sum : 0, 0};
    if (divergence_ != Divergence::jensenshannon) return;
    load(row, shares);
    rows_[row].negentropy = kernels_.mean_negentropy(shares, shares, padded_);
  }

  void load(Index row, double* shares) const {
    const std::size_t dim = points_.dim();
    const double scale = rows_[row].scale, factor = rows_[row].factor;
    points_.visit([&]<class T>(const T* values) {
      if constexpr (sizeof(T) == 4) {
        kernels_.scale_floats(values + row * dim, dim, factor, shares);
      } else {
        for (std::size_t k = 0; k < dim; ++k) shares[k] = values[row * dim + k] * scale * factor;
      }
    });
    std::fill(shares + dim, shares + padded_, 0);
    shares[dim] = factor == 0;
  }

  double distance(Index a, const double* x, Index b, const double* y) const {
    if (divergence_ == Divergence::chi2) return kernels_.chi2(x, y, padded_) / 2;
    const double own = (rows_[a].negentropy + rows_[b].negentropy) / 2;
    return std::sqrt(std::max(own - kernels_.mean_negentropy(x, y, padded_), 0.0));
  }

  // The homogeneous kernel map of Vedaldi and Zisserman (2012) with one frequency, L: a share x becomes √x times
  // (1, b cos(L ln x), b sin(L ln x)). The phases are tabulated by the leading bits of x.
  void tabulate_map() {
    const bool chi2 = divergence_ == Divergence::chi2;
    const double frequency = chi2 ? 0.66 : 0.45, sech = 1 / std::cosh(std::numbers::pi * frequency);
    const double spectrum = chi2 ? sech : sech / (1 + 4 * frequency * frequency);
    const double amplitude = std::sqrt(2 * spectrum);
    for (std::int32_t bits = first_turn; bits <= std::bit_cast<std::int32_t>(1.0f) >> dropped_bits; ++bits) {
      const double phase = frequency * std::log(double{std::bit_cast<float>(bits << dropped_bits)});
      turns_.push_back(
          {static_cast<float>(amplitude * std::cos(phase)), static_cast<float>(amplitude * std::sin(phase))});
    }
  }

  static constexpr int dropped_bits = 17;
  static constexpr std::int32_t first_turn = std::bit_cast<std::int32_t>(0x1p-32f) >> dropped_bits;

  const HistogramKernels kernels_ = kernels<HistogramKernels>();
  const Metric metric_{MetricKind::precomputed};
  const Points points_;
  const Divergence divergence_;
  const std::size_t padded_;
  Buffer<Row> rows_;
  std::vector<Turn> turns_;
  std::vector<float> centre_;
};

}  // namespace denscan::approximate

#ifndef DENSCAN_SEPARATE_KERNELS
#include "denscan/approximate/histograms_simd.hpp"
#endif
