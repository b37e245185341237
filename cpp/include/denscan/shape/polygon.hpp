#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <vector>

namespace denscan {

// A hull thinner than this share of its length is flat: what is left of its width is rounding.
inline constexpr double flatness = 1e-9;

struct Polygon {
  double area = 0, perimeter = 0;
};

// The convex hull by Andrew's monotone chain (1979). It reorders and thins `points`.
inline Polygon convex_polygon(std::vector<std::array<double, 2>>& points) {
  using Point = std::array<double, 2>;
  const auto turn = [](const Point& a, const Point& b, const Point& c) {
    return (b[0] - a[0]) * (c[1] - a[1]) - (b[1] - a[1]) * (c[0] - a[0]);
  };
  if (points.size() < 2) return {};

  // Most points lie inside the quadrilateral of the four extremes, and need no sorting (Akl and Toussaint 1978).
  const auto [left, right] = std::ranges::minmax(points, {}, [](const Point& p) { return p[0]; });
  const auto [bottom, top] = std::ranges::minmax(points, {}, [](const Point& p) { return p[1]; });
  const Point corners[5] = {left, bottom, right, top, left};
  std::erase_if(points, [&](const Point& p) {
    bool inside = true;
    for (int side = 0; side < 4; ++side) inside &= turn(corners[side], corners[side + 1], p) > 0;
    return inside;
  });
  std::ranges::sort(points);

  std::vector<Point> hull;
  hull.reserve(points.size() + 2);
  const auto extend = [&](const Point& p, std::size_t fixed) {
    while (hull.size() > fixed && turn(hull[hull.size() - 2], hull.back(), p) <= 0) hull.pop_back();
    hull.push_back(p);
  };
  for (const Point& p : points) extend(p, 1);
  const std::size_t lower = hull.size();
  for (std::size_t i = points.size() - 1; i-- > 0;) extend(points[i], lower);

  Polygon polygon;
  for (std::size_t i = 1; i < hull.size(); ++i) {
    const double dx = hull[i][0] - hull[i - 1][0], dy = hull[i][1] - hull[i - 1][1];
    polygon.area += turn(hull[0], hull[i - 1], hull[i]) / 2;
    polygon.perimeter += std::sqrt(dx * dx + dy * dy);
  }
  if (polygon.area <= flatness * polygon.perimeter * polygon.perimeter / 4) polygon.area = 0;
  return polygon;
}

}  // namespace denscan
