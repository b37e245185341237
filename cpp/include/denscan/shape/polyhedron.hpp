#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <span>
#include <vector>

#include "denscan/shape/polygon.hpp"
#include "denscan/support/executor.hpp"

namespace denscan {

// The volume of a convex hull by Quickhull (Barber, Dobkin and Huhdanpaa 1996). Positions are rounded to 40 bits of
// their extent and every side test is exact in integers, so coplanar and repeated points cannot tangle the surface.
// One object serves many hulls and keeps its memory.
class ConvexPolyhedron {
 public:
  double volume(std::span<const std::array<double, 3>> points, const Executor& executor) {
    double extent = 0;
    for (const auto& p : points) {
      for (int k = 0; k < 3; ++k) extent = std::max(extent, std::abs(p[k] - points[0][k]));
    }
    if (points.size() < 4 || !std::isnormal(extent)) return 0;
    const int shift = 39 - std::ilogb(extent);
    const double scale = std::ldexp(1.0, shift);
    if (!std::isfinite(scale)) return 0;
    points_.resize(points.size());
    for (std::size_t i = 0; i < points.size(); ++i) {
      for (int k = 0; k < 3; ++k) points_[i][k] = static_cast<std::int64_t>((points[i][k] - points[0][k]) * scale);
    }
    if (!start()) return 0;
    for (std::size_t f = 0; f < faces_.size(); ++f) {
      if (f % 4096 == 4095) executor.poll();
      if (faces_[f].alive && faces_[f].outside != none) add_farthest(static_cast<Index>(f));
    }
    double total = 0;
    for (const Face& face : faces_) total -= face.alive ? static_cast<double>(height(face, 0)) : 0;
    return std::ldexp(total / 6, -3 * shift);
  }

 private:
  __extension__ using Wide = __int128;
  using Normal = std::array<Wide, 3>;

  struct Face {
    std::array<Index, 3> corner;    // Anticlockwise from outside.
    std::array<Index, 3> adjacent;  // Across the edge from corner[k] to corner[k + 1].
    Normal normal;
    Index outside = none;  // A list through next_, with the farthest point first.
    Wide farthest = 0;
    bool alive = true;
  };

  Normal normal(Index a, Index b, Index c) const {
    Normal result;
    for (int k = 0; k < 3; ++k) {
      const int i = (k + 1) % 3, j = (k + 2) % 3;
      result[k] = Wide{points_[b][i] - points_[a][i]} * (points_[c][j] - points_[a][j]) -
                  Wide{points_[b][j] - points_[a][j]} * (points_[c][i] - points_[a][i]);
    }
    return result;
  }

  static double length(const Normal& n) {
    const double x = static_cast<double>(n[0]), y = static_cast<double>(n[1]), z = static_cast<double>(n[2]);
    return std::sqrt(x * x + y * y + z * z);
  }

  Wide height(const Face& face, Index point) const {
    Wide sum = 0;
    for (int k = 0; k < 3; ++k) sum += face.normal[k] * (points_[point][k] - points_[face.corner[0]][k]);
    return sum;
  }

  Face face(Index a, Index b, Index c, std::array<Index, 3> adjacent = {}) const {
    return {{a, b, c}, adjacent, normal(a, b, c)};
  }

  template <class Score>
  Index best_point(const Score& score) const {
    Index best = 0;
    double top = -1;
    for (Index i = 0; i < static_cast<Index>(points_.size()); ++i) {
      if (const double value = score(i); value > top) top = value, best = i;
    }
    return best;
  }

  // Makes the first tetrahedron, unless the points are flat.
  bool start() {
    const auto farthest_from = [&](Index from) {
      return best_point([&](Index i) {
        double sum = 0;
        for (int k = 0; k < 3; ++k) sum += std::abs(static_cast<double>(points_[i][k] - points_[from][k]));
        return sum;
      });
    };
    const Index a = farthest_from(0);
    Index b = farthest_from(a), c = best_point([&](Index i) { return length(normal(a, b, i)); });
    const Face base = face(a, b, c);
    const Index d = best_point([&](Index i) { return std::abs(static_cast<double>(height(base, i))); });
    if (std::abs(static_cast<double>(height(base, d))) <= flatness * 0x1p40 * length(base.normal)) return false;
    if (height(base, d) > 0) std::swap(b, c);
    faces_ = {face(a, b, c, {1, 2, 3}), face(b, a, d, {0, 3, 2}), face(c, b, d, {0, 1, 3}), face(a, c, d, {0, 2, 1})};
    next_.resize(points_.size());
    face_from_.resize(points_.size());
    for (Index i = 0; i < static_cast<Index>(points_.size()); ++i) assign(i, 0);
    return true;
  }

  // Lists the point with the first face from `first` on that it is outside of.
  void assign(Index point, std::size_t first) {
    for (Face& face : std::span(faces_).subspan(first)) {
      const Wide above = height(face, point);
      if (above <= 0) continue;
      Index& link = above > face.farthest ? face.outside : next_[face.outside];
      face.farthest = std::max(face.farthest, above);
      next_[point] = std::exchange(link, point);
      return;
    }
  }

  // Replaces the faces that the point sees with a cone from their horizon.
  void add_farthest(Index seen) {
    const Index apex = faces_[seen].outside;
    const std::size_t cone = faces_.size();
    faces_[seen].alive = false;
    visible_.assign(1, seen);
    for (std::size_t v = 0; v < visible_.size(); ++v) {
      for (int k = 0; k < 3; ++k) {
        const Index inner = visible_[v], outer = faces_[inner].adjacent[k];
        if (!faces_[outer].alive) continue;
        if (height(faces_[outer], apex) > 0) {
          faces_[outer].alive = false;
          visible_.push_back(outer);
          continue;
        }
        const Index a = faces_[inner].corner[k], b = faces_[inner].corner[(k + 1) % 3];
        const auto edge = std::ranges::find(faces_[outer].corner, b) - faces_[outer].corner.begin();
        face_from_[a] = faces_[outer].adjacent[edge] = static_cast<Index>(faces_.size());
        faces_.push_back(face(a, b, apex, {outer}));
      }
    }
    for (std::size_t f = cone; f < faces_.size(); ++f) {
      const Index following = faces_[f].adjacent[1] = face_from_[faces_[f].corner[1]];
      faces_[following].adjacent[2] = static_cast<Index>(f);
    }
    for (const Index gone : visible_) {
      for (Index point = faces_[gone].outside; point != none;) assign(std::exchange(point, next_[point]), cone);
    }
  }

  std::vector<std::array<std::int64_t, 3>> points_;
  std::vector<Face> faces_;
  std::vector<Index> next_, face_from_, visible_;
};

}  // namespace denscan
