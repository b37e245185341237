#pragma once

// Random projections of panel_lanes rows at a time. A tile holds them side by side: value k of row j is at
// k * panel_lanes + j. So every step is the same on each lane, and the vector width changes no bit.

#include <algorithm>
#include <bit>
#include <cmath>
#include <numbers>
#include <span>
#include <vector>

#include "denscan/approximate/geometry.hpp"
#include "denscan/approximate/random.hpp"

namespace denscan::approximate {

enum class Projection { automatic, gaussian, hadamard };

struct TileKernels {
  static constexpr std::size_t outputs_together = 8;

  // The matrix holds, for each group of outputs, the weights of input 0, then of input 1, and so on.
  void (*multiply)(const float* tile, std::size_t inputs, const float* matrix, std::size_t outputs, float* out);
  // Multiplies by `signs`, then applies the Walsh-Hadamard transform. The size is a power of two, at least 8.
  void (*hadamard)(float* tile, std::size_t size, const float* signs);
  // Subtracts the centre and scales each row to unit length. A row at the centre stays zero.
  void (*normalise)(float* tile, std::size_t size, const float* centre);
  // Replaces `size` phases, in turns, by their cosines and then their sines, each to within 0.001.
  void (*waves)(float* tile, std::size_t size);

  template <SimdLevel>
  static TileKernels build();
};

// A linear map with independent random entries of unit size, or the fast stand-in for a Gaussian one.
class RandomMap {
 public:
  RandomMap(std::size_t inputs, std::size_t outputs, Projection projection, Random random, const Executor& executor)
      : inputs_(inputs), outputs_(outputs), transform_(std::bit_ceil(std::max<std::size_t>(inputs, 8))) {
    // Three rounds on a short row do not pass for Gaussian, and cost log2(size) additions a value each.
    const bool cheaper = 3 * std::bit_width(transform_) * round_up(outputs, transform_) < 2 * inputs * outputs;
    hadamard_ = projection == Projection::hadamard || (projection == Projection::automatic && inputs > 32 && cheaper);
    if (!hadamard_) {
      fill(round_up(outputs, TileKernels::outputs_together) * inputs, &Random::normal, random, executor);
      return;
    }
    // Each round lengthens a row by √size, and the outputs of a unit row should have unit variance.
    weights_.resize(3 * round_up(outputs, transform_));
    for (std::size_t i = 0; i < weights_.size(); ++i) {
      weights_[i] = (random.next() & 1 ? 1.0f : -1.0f) / static_cast<float>(i / transform_ % 3 ? 1 : transform_);
    }
  }

  static RandomMap cauchy(std::size_t inputs, std::size_t outputs, Random random, const Executor& executor) {
    RandomMap map(inputs, 0, Projection::gaussian, random, executor);
    map.outputs_ = outputs;
    map.fill(round_up(outputs, TileKernels::outputs_together) * inputs, &Random::cauchy, random, executor);
    return map;
  }

  std::size_t outputs() const { return outputs_; }

  void apply(const float* tile, Buffer<float>& out) const {
    out.resize(round_up(outputs_, hadamard_ ? transform_ : TileKernels::outputs_together) * panel_lanes);
    if (!hadamard_) return kernels_.multiply(tile, inputs_, weights_.data(), out.size() / panel_lanes, out.data());
    for (std::size_t first = 0; first < outputs_; first += transform_) {
      float* part = &out[first * panel_lanes];
      std::fill(std::copy_n(tile, inputs_ * panel_lanes, part), part + transform_ * panel_lanes, 0.0f);
      for (int round = 0; round < 3; ++round) {
        kernels_.hadamard(part, transform_, &weights_[3 * first + round * transform_]);
      }
    }
  }

 private:
  void fill(std::size_t count, double (Random::*draw)(), Random random, const Executor& executor) {
    weights_.resize(count);
    executor.for_chunks(count, 8192, [&](std::size_t begin, std::size_t end) {
      Random stream = random.fork(begin);
      for (std::size_t i = begin; i < end; ++i) weights_[i] = static_cast<float>((stream.*draw)());
    });
  }

  std::size_t inputs_, outputs_, transform_;
  bool hadamard_;
  Buffer<float> weights_;
  TileKernels kernels_ = kernels<TileKernels>();
};

// Puts rows on the unit sphere, so that near rows are at a small angle, and projects them on random directions.
class Projector {
 public:
  struct Scratch {
    Buffer<float> rows, tile, waves, projections;
  };

  Projector(const Geometry& geometry, std::size_t directions, Projection projection, Random random,
            const Executor& executor)
      : geometry_(geometry),
        frequencies_(frequencies(directions, projection, random.fork(0), executor)),
        centre_(frequencies_.outputs() ? 2 * frequencies_.outputs() : geometry.features(), 0),
        directions_(centre_.size(), directions, projection, random.fork(1), executor) {
    std::vector<Index> sample = random.sample(geometry.size(), 8 * panel_lanes);
    if (frequencies_.outputs()) choose_width(sample, directions);
    // The embedding has about unit size, so the limit only keeps outliers from moving the centre.
    Scratch scratch;
    for (std::size_t i = 0; i < sample.size(); i += panel_lanes) {
      const auto rows = slice(std::span<const Index>(sample), i, panel_lanes);
      const float* tile = features(rows, scratch);
      for (std::size_t k = 0; k < centre_.size(); ++k) {
        for (std::size_t j = 0; j < rows.size(); ++j) centre_[k] += std::clamp(tile[k * panel_lanes + j], -8.0f, 8.0f);
      }
    }
    for (float& sum : centre_) sum /= static_cast<float>(sample.size());
  }

  // A tile of the projections of up to panel_lanes rows. They have about unit variance.
  const float* project(std::span<const Index> rows, Scratch& scratch) const {
    float* tile = features(rows, scratch);
    kernels_.normalise(tile, centre_.size(), centre_.data());
    directions_.apply(tile, scratch.projections);
    return scratch.projections.data();
  }

 private:
  // Random Fourier features (Rahimi and Recht 2007), for the Gaussian or the Laplacian kernel.
  RandomMap frequencies(std::size_t directions, Projection projection, Random random, const Executor& executor) const {
    const std::size_t inputs = geometry_.features(), count = std::clamp<std::size_t>(directions / 2, 64, 512);
    if (geometry_.waves() == Geometry::Waves::cauchy) return RandomMap::cauchy(inputs, count, random, executor);
    return {inputs, geometry_.waves() == Geometry::Waves::gaussian ? count : 0, projection, random, executor};
  }

  // The kernel should tell apart the rows that share a direction from the rest. So its width follows the distance
  // within which a typical row finds that share of the sample.
  void choose_width(std::span<const Index> sample, std::size_t directions) {
    const std::size_t dim = geometry_.features(), count = std::min<std::size_t>(sample.size(), 16);
    const std::size_t rank = std::min(sample.size() - 1, 1 + sample.size() / directions);
    const bool manhattan = geometry_.waves() == Geometry::Waves::cauchy;
    const Metric metric{manhattan ? MetricKind::manhattan : MetricKind::euclidean};
    Buffer<float> embedded(sample.size() * dim);
    geometry_.embed(sample, embedded.data());
    const std::vector<double> rows(embedded.begin(), embedded.end());
    std::vector<double> reaches(count), gaps(sample.size());
    for (std::size_t i = 0; i < count; ++i) {
      const double* row = &rows[i * sample.size() / count * dim];
      for (std::size_t j = 0; j < gaps.size(); ++j) gaps[j] = metric.reduced(row, &rows[j * dim], dim);
      std::ranges::sort(gaps);
      reaches[i] = metric.distance(gaps[rank]);
    }
    std::ranges::sort(reaches);
    const double width = (manhattan ? 4 : 2) * std::max(reaches[count / 2], 1e-9);
    turns_per_unit_ = static_cast<float>(1 / (2 * std::numbers::pi * width));
  }

  float* features(std::span<const Index> rows, Scratch& scratch) const {
    const std::size_t dim = geometry_.features();
    scratch.rows.resize(dim * panel_lanes), scratch.tile.resize(dim * panel_lanes);
    geometry_.embed(rows, scratch.rows.data());
    std::fill(scratch.rows.begin() + rows.size() * dim, scratch.rows.end(), 0.0f);
    for (std::size_t k = 0; k < dim; ++k) {
      for (std::size_t j = 0; j < panel_lanes; ++j) {
        scratch.tile[k * panel_lanes + j] = scratch.rows[j * dim + k] * turns_per_unit_;
      }
    }
    if (!frequencies_.outputs()) return scratch.tile.data();
    frequencies_.apply(scratch.tile.data(), scratch.waves);
    scratch.waves.resize(centre_.size() * panel_lanes);
    kernels_.waves(scratch.waves.data(), frequencies_.outputs());
    return scratch.waves.data();
  }

  const TileKernels kernels_ = kernels<TileKernels>();
  const Geometry& geometry_;
  const RandomMap frequencies_;
  std::vector<float> centre_;
  const RandomMap directions_;
  float turns_per_unit_ = 1;
};

}  // namespace denscan::approximate

#ifndef DENSCAN_SEPARATE_KERNELS
#include "denscan/approximate/projections_simd.hpp"
#endif
