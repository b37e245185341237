#pragma once

#include <algorithm>
#include <memory>
#include <span>
#include <utility>
#include <vector>

#include "denscan/approximate/geometry.hpp"

namespace denscan::approximate {

// Another geometry's rows in a new order, without a copy. When neighbours have near numbers, whatever is kept per
// point stays in the cache, in the search and in all stages after it.
class Renumbered final : public Geometry {
 public:
  // Point i is the base's row order[i].
  Renumbered(const Geometry& base, Buffer<Index> order, const Executor& executor)
      : base_(base), order_(std::move(order)), number_(order_.size()) {
    executor.for_each(order_.size(), [&](Index point) { number_[order_[point]] = point; });
  }

  std::span<const Index> order() const { return order_; }
  Index number(Index base_row) const { return number_[base_row]; }

  Index size() const override { return base_.size(); }
  const Metric& metric() const override { return base_.metric(); }
  std::size_t features() const override { return base_.features(); }
  bool embeds_distances() const override { return base_.embeds_distances(); }
  Waves waves() const override { return base_.waves(); }

  float between(Index a, Index b) const override { return base_.between(order_[a], order_[b]); }
  void measure(Index row, std::span<const Index> others, double* out) const override {
    std::vector<Index> rows;
    base_.measure(order_[row], base_rows(others, rows), out);
  }
  void embed(std::span<const Index> points, float* out) const override {
    std::vector<Index> rows;
    base_.embed(base_rows(points, rows), out);
  }
  std::unique_ptr<Panel> panel() const override { return std::make_unique<RenumberedPanel>(*this); }

 private:
  struct RenumberedPanel final : Panel {
    explicit RenumberedPanel(const Renumbered& owner) : owner(owner), panel(owner.base_.panel()) {}

    void pack(std::span<const Index> points) override { panel->pack(owner.base_rows(points, packed)); }
    void estimate(std::span<const Index> points, std::size_t columns, float* out) override {
      panel->estimate(owner.base_rows(points, rows), columns, out);
    }

    const Renumbered& owner;
    std::unique_ptr<Panel> panel;
    std::vector<Index> packed, rows;
  };

  std::span<const Index> base_rows(std::span<const Index> points, std::vector<Index>& rows) const {
    rows.resize(points.size());
    std::ranges::transform(points, rows.begin(), [&](Index point) { return order_[point]; });
    return rows;
  }

  const Geometry& base_;
  Buffer<Index> order_, number_;
};

}  // namespace denscan::approximate
