#pragma once

// An exact index for many dimensions. Points lie in leaves of 64, and a query meets them through a cascade of lower
// bounds on the Euclidean distance, each with a proven margin:
//
//   1. the boxes of groups and leaves, on the leading principal axes;
//   2. float32 dot products of the sketches, which are the coordinates on those axes;
//   3. int8 dot products of whole rows, unless the sketches are complete.
//
// What survives is measured in float64. Other norms use the same bounds through the Euclidean ball around theirs.

#include <algorithm>
#include <cmath>
#include <functional>
#include <limits>
#include <span>
#include <vector>

#include "denscan/neighbors/blocked/order.hpp"

namespace denscan::blocked {

// Writes the coordinates of a numbered point, as the index's Space would.
using Locate = std::function<void(Index, double*)>;

// What the filters know of some points, in the Frame's units.
struct Summaries {
  Locate locate;
  Buffer<float> sketches, lengths;
  QuantizedRows bytes;
};

class BlockIndex {
 public:
  // Indexes the given rows of the space, of which there is at least one. Points are numbered in the index's order.
  BlockIndex(const Space& space, Buffer<Index> rows, const Executor& executor)
      : space_(space),
        frame_(space),
        given_rows_(std::move(rows)),
        axes_(space, frame_, given_rows_, complete() ? space.dim() : partial_sketch_dim, executor),
        summaries_(summarise(
            size(), [this](Index i, double* out) { space_.coordinates(given_rows_[i], out); }, executor)),
        items_(Order::of(summaries_.sketches, sketch_dim(), executor)),
        rows_(size()),
        lengths_(size()),
        panels_(leaves() * panel_size()),
        byte_panels_(complete() ? 0 : leaves(), space.dim()),
        leaf_boxes_(groups() * boxes_size(), far),
        group_boxes_((groups() + fan - 1) / fan * boxes_size(), far) {
    executor.for_each(groups(), [&](Index group) { pack_group(group, executor); }, 1);
  }
  BlockIndex(const BlockIndex&) = delete;

  const Space& space() const { return space_; }
  const Frame& frame() const { return frame_; }
  Index size() const { return static_cast<Index>(given_rows_.size()); }
  std::size_t leaves() const { return (given_rows_.size() + leaf_size - 1) / leaf_size; }
  std::size_t groups() const { return (leaves() + fan - 1) / fan; }
  std::size_t sketch_dim() const { return axes_.count(); }
  bool complete() const { return space_.dim() <= max_sketch_dim; }

  // The input row of each point, and its item in summaries().
  std::span<const Index> rows() const { return rows_; }
  std::span<const Index> items() const { return items_; }
  std::span<const float> lengths() const { return lengths_; }
  const Summaries& summaries() const { return summaries_; }

  std::size_t size_of(std::size_t leaf) const { return std::min(leaf_size, size() - leaf * leaf_size); }
  const float* panel(std::size_t leaf) const { return &panels_[leaf * panel_size()]; }
  const QuantizedPanels& byte_panels() const { return byte_panels_; }
  const float* leaf_boxes(std::size_t group) const { return &leaf_boxes_[group * boxes_size()]; }
  // Those of the `fan` groups from first_group, a multiple of `fan`.
  const float* group_boxes(std::size_t first_group) const { return &group_boxes_[first_group / fan * boxes_size()]; }

  Summaries summarise(std::size_t count, Locate locate, const Executor& executor) const {
    const std::size_t dim = space_.dim(), kept = sketch_dim(), padded = axes_.padded_count(), step = 8;
    Summaries made{std::move(locate), Buffer<float>(count * kept), Buffer<float>(count), {complete() ? 0 : count, dim}};
    executor.for_chunks(count, step * (1 + 8192 / dim), [&](std::size_t begin, std::size_t end) {
      Buffer<double> coordinates(dim);
      Buffer<float> placed(step * dim), projected(step * padded);
      for (; begin < end; begin += step) {
        const std::size_t rows = std::min(step, end - begin);
        for (std::size_t i = 0; i < rows; ++i) {
          float* row = &placed[i * dim];
          made.locate(static_cast<Index>(begin + i), coordinates.data());
          frame_.place(coordinates.data(), row);
          made.lengths[begin + i] = std::sqrt(dot(row, row, dim));
          if (!complete()) made.bytes.set(static_cast<Index>(begin + i), row);
        }
        axes_.project(placed.data(), rows, projected.data());
        for (std::size_t i = 0; i < rows; ++i)
          std::copy_n(&projected[i * padded], kept, &made.sketches[(begin + i) * kept]);
      }
    });
    return made;
  }

  // A good leaf to start a search from.
  Index nearest_leaf(const Summaries& queries, Index item) const {
    const Kernels kernels = denscan::kernels<Kernels>();
    std::vector<float> distances(groups() + fan);
    const auto nearest = [&](std::size_t count) {
      return std::min_element(&distances[0], &distances[count]) - &distances[0];
    };
    for (std::size_t first = 0; first < groups(); first += fan) {
      kernels.boxes(queries.sketches.data(), sketch_dim(), &item, 1, group_boxes(first), &distances[first]);
    }
    const std::size_t group = nearest(groups());
    kernels.boxes(queries.sketches.data(), sketch_dim(), &item, 1, leaf_boxes(group), distances.data());
    return static_cast<Index>(group * fan + nearest(fan));
  }

 private:
  static constexpr std::size_t partial_sketch_dim = 48;
  static constexpr float far = std::numeric_limits<float>::infinity();

  std::size_t panel_size() const { return (sketch_dim() + 1) * leaf_size; }
  std::size_t boxes_size() const { return 2 * fan * sketch_dim(); }

  void pack_group(std::size_t group, const Executor& executor) {
    const std::size_t dim = sketch_dim(), count = std::min(fan, leaves() - group * fan);
    float* boxes = &leaf_boxes_[group * boxes_size()];
    for (std::size_t place = 0; place < count; ++place) {
      executor.poll();
      const std::size_t leaf = group * fan + place;
      const auto items = std::span(items_).subspan(leaf * leaf_size, size_of(leaf));
      float* panel = &panels_[leaf * panel_size()];
      std::array<float, max_sketch_dim> low, high;
      low.fill(far), high.fill(-far);
      for (std::size_t j = 0; j < leaf_size; ++j) {
        const float* sketch = &summaries_.sketches[items[j < items.size() ? j : 0] * dim];
        panel[j] = dot(sketch, sketch, dim);
        for (std::size_t k = 0; k < dim; ++k) panel[(k + 1) * leaf_size + j] = -2 * sketch[k];
        for (std::size_t k = 0; k < dim; ++k)
          low[k] = std::min(low[k], sketch[k]), high[k] = std::max(high[k], sketch[k]);
      }
      for (std::size_t k = 0; k < dim; ++k)
        boxes[2 * fan * k + place] = low[k], boxes[2 * fan * k + fan + place] = high[k];
      for (std::size_t j = 0; j < items.size(); ++j) {
        rows_[leaf * leaf_size + j] = given_rows_[items[j]];
        lengths_[leaf * leaf_size + j] = summaries_.lengths[items[j]];
      }
      if (!complete()) byte_panels_.pack(leaf, summaries_.bytes, items);
    }
    float* around = &group_boxes_[group / fan * boxes_size() + group % fan];
    for (std::size_t at = 0; at < boxes_size(); at += 2 * fan) {
      around[at] = std::ranges::min(std::span(boxes + at, count));
      around[at + fan] = std::ranges::max(std::span(boxes + at + fan, count));
    }
  }

  Space space_;
  Frame frame_;
  Buffer<Index> given_rows_;
  Axes axes_;
  Summaries summaries_;
  Buffer<Index> items_, rows_;
  Buffer<float> lengths_, panels_;
  QuantizedPanels byte_panels_;
  Buffer<float> leaf_boxes_, group_boxes_;
};

}  // namespace denscan::blocked
