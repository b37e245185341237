#pragma once

#include <span>
#include <vector>

#include "denscan/neighbors/blocked/search.hpp"
#include "denscan/sources/source.hpp"

namespace denscan::blocked {

// Hands over the arcs within each query's radius. `Scope` is a Goal that says which points count.
template <class Scope = Goal>
class Balls : public Scope {
 public:
  template <class Radius>
  static void visit(Search& search, std::span<const Index> centres, const Radius& radius, const ArcVisitor& visitor,
                    Scope scope = {}) {
    Balls balls(centres, visitor, scope);
    for (Index query = 0; query < search.size(); ++query) {
      search.set_radius(query, balls.radii_.emplace_back(radius(centres[query])));
    }
    search.run(balls);
    balls.flush();
  }

  void measured(Index query, Index point, double distance) {
    if (distance <= radii_[query]) arcs_.push_back({centres_[query], point, distance});
    if (arcs_.size() == 1024) flush();
  }

 private:
  Balls(std::span<const Index> centres, const ArcVisitor& visitor, Scope scope)
      : Scope(scope), centres_(centres), visitor_(visitor) {}

  void flush() {
    if (!arcs_.empty()) visitor_(arcs_);
    arcs_.clear();
  }

  std::span<const Index> centres_;
  const ArcVisitor& visitor_;
  std::vector<double> radii_;
  std::vector<Edge> arcs_;
};

}  // namespace denscan::blocked
