#pragma once

#include "denscan/mst/boruvka.hpp"
#include "denscan/neighbors/kd_cores.hpp"
#include "denscan/neighbors/kd_tree.hpp"
#include "denscan/sources/source.hpp"

namespace denscan {

class TreeSource final : public NeighbourSource {
 public:
  TreeSource(const Space& space, const Executor& executor) : space_(space), tree_(space, executor) {}

  std::string name() const override { return "kd_tree"; }
  const Metric& metric() const override { return space_.metric(); }
  std::span<const Index> rows() const override { return tree_.rows(); }
  const Space* space() const override { return &space_; }
  const KdTree& tree() const { return tree_; }

  Buffer<double> core_distances(double min_samples, Weights weights, const Executor& executor) const override {
    return tree_.core_distances(min_samples, weights, executor);
  }

  Buffer<Edge> spanning_tree(std::span<const double> core, const TieRequest* ties,
                             const Executor& executor) const override {
    return Boruvka::run(tree_, core, ties, executor);
  }

  void visit_balls(std::span<const double> radius, const ArcVisitor& visit, const Executor& executor) const override {
    tree_.for_leaves(executor, [&](Index begin, Index end) {
      tree_.visit_balls(begin, end, [&](Index point) { return radius[point]; }, nullptr, visit);
    });
  }

  void ball(Index centre, double radius, std::vector<Edge>& arcs) const override {
    tree_.visit_balls(
        centre / 8, centre / 8 + 1, [&](Index point) { return point == centre ? radius : -1; }, nullptr,
        [&](std::span<const Edge> found) { arcs.insert(arcs.end(), found.begin(), found.end()); });
  }

  CoreGraph core_graph(double radius, double min_samples, Weights weights, const Executor& executor) const override {
    return KdCores::run(tree_, radius, min_samples, weights, executor);
  }

 private:
  Space space_;
  KdTree tree_;
};

}  // namespace denscan
