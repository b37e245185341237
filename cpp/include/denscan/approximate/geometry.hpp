#pragma once

// Rows under a metric, as the approximate searches see them.

#include <algorithm>
#include <bit>
#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "denscan/approximate/gauge.hpp"
#include "denscan/neighbors/distance_blocks.hpp"
#include "denscan/space/frame.hpp"
#include "denscan/space/space.hpp"

namespace denscan::approximate {

// The estimate that stands for a true distance: its upper 32 bits, which keep the order at any scale.
inline float as_estimate(double reduced) {
  const auto bits = static_cast<std::int32_t>(std::bit_cast<std::uint64_t>(reduced) >> 32);
  constexpr auto least = std::bit_cast<std::int32_t>(least_estimate);
  constexpr auto greatest = std::bit_cast<std::int32_t>(greatest_estimate);
  return std::bit_cast<float>(std::min(std::max(bits, 0), greatest - least) + least);
}

// As a gauge it gives the true distances. All methods are safe to call concurrently.
class Geometry : public Gauge {
 public:
  // The random Fourier features that turn the embedding's distances into angles, if it needs any.
  enum class Waves { unneeded, gaussian, cauchy };

  virtual Index size() const = 0;
  virtual const Metric& metric() const = 0;
  // The reduced distances from one row to others.
  virtual void measure(Index row, std::span<const Index> others, double* out) const = 0;

  // Writes features() values for each row, centred and of about unit size.
  virtual void embed(std::span<const Index> rows, float* out) const = 0;
  virtual std::size_t features() const = 0;
  // Whether Euclidean distances between embedded rows rank pairs about as the metric does.
  virtual bool embeds_distances() const = 0;
  virtual Waves waves() const = 0;

  float between(Index a, Index b) const override {
    double reduced;
    measure(a, {&b, 1}, &reduced);
    return as_estimate(reduced);
  }
};

class SpaceGeometry final : public Geometry {
 public:
  explicit SpaceGeometry(const Space& space) : space_(space), frame_(space) {}

  Index size() const override { return space_.size(); }
  const Metric& metric() const override { return space_.metric(); }
  std::size_t features() const override { return space_.dim(); }
  bool embeds_distances() const override { return metric().norm() == Norm::l2; }

  Waves waves() const override {
    if (metric().kind == MetricKind::cosine) return Waves::unneeded;
    return metric().norm() == Norm::l1 ? Waves::cauchy : Waves::gaussian;
  }

  void measure(Index row, std::span<const Index> others, double* out) const override {
    Buffer<double> point(space_.dim());
    space_.coordinates(row, point.data());
    RowDistances{space_}(point.data(), others, out);
  }

  // A graph search calls this for single pairs, where setting up a kernel would cost more than it saves.
  float between(Index a, Index b) const override {
    constexpr std::size_t small = 64;
    if (space_.dim() > small) return Geometry::between(a, b);
    double first[small], second[small];
    space_.coordinates(a, first), space_.coordinates(b, second);
    return as_estimate(metric().reduced(first, second, space_.dim()));
  }

  void embed(std::span<const Index> rows, float* out) const override {
    Buffer<double> point(space_.dim());
    for (const Index row : rows) {
      space_.coordinates(row, point.data());
      frame_.place(point.data(), out);
      out += space_.dim();
    }
  }

  std::unique_ptr<Panel> panel() const override { return std::make_unique<SpacePanel>(space_); }

 private:
  class SpacePanel final : public Panel {
   public:
    explicit SpacePanel(const Space& space) : space_(space), points_(block_rows * space.dim()) {}

    void pack(std::span<const Index> columns) override {
      const std::size_t dim = space_.dim();
      columns_.resize(round_up(columns.size(), width) * dim);
      for (std::size_t j = 0; j < round_up(columns.size(), panel_lanes); ++j) {
        space_.coordinates(columns[j < columns.size() ? j : 0], &columns_[j / width * width * dim + j % width], width);
      }
    }

    void estimate(std::span<const Index> rows, std::size_t columns, float* out) override {
      const std::size_t dim = space_.dim(), stride = round_up(columns, panel_lanes);
      const double* points[block_rows];
      for (std::size_t i = 0; i < rows.size(); ++i) {
        space_.coordinates(rows[i], &points_[i * dim]);
        points[i] = &points_[i * dim];
      }
      for (std::size_t j = 0; j < stride; j += width) {
        kernels_.block(points, rows.size(), &columns_[j * dim], std::min(width, stride - j), width, dim,
                       space_.metric().p, reduced_ + j, stride);
      }
      std::transform(reduced_, reduced_ + rows.size() * stride, out, as_estimate);
    }

   private:
    static constexpr std::size_t width = 32;

    const Space& space_;
    const DistanceKernels kernels_ = kernels<DistanceKernels>(space_.metric().norm());
    Buffer<double> points_, columns_;
    double reduced_[block_rows * block_columns];
  };

  Space space_;
  Frame frame_;
};

}  // namespace denscan::approximate
