// Every promise of NeighbourSource, for the blocked source, bit for bit against all pairs from Metric::reduced.

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <mutex>
#include <numeric>
#include <random>
#include <string>
#include <tuple>
#include <vector>

#include "denscan/sources/choose.hpp"

using namespace denscan;

namespace {

std::string current;

void require(bool holds, const char* what) {
  if (holds) return;
  std::fprintf(stderr, "%s: wrong %s\n", current.c_str(), what);
  std::exit(1);
}

enum Shape {
  clumps,
  uniform,
  lattice,
  copies,
  near_copies,
  outlier,
  heavy_tails,
  far_origin,
  tiny,
  line,
  cloud,
  shapes
};

std::vector<double> make(Shape shape, std::size_t n, std::size_t dim, std::mt19937& random) {
  std::normal_distribution<double> normal;
  std::vector<double> centres(6 * dim), values(n * dim);
  for (double& value : centres) value = 8 * normal(random);
  for (std::size_t row = 0; row < n; ++row) {
    const double *centre = &centres[random() % 6 * dim], along = normal(random);
    for (std::size_t k = 0; k < dim; ++k) {
      double& value = values[row * dim + k] = centre[k] + normal(random);
      if (shape == uniform) value = normal(random);
      if (shape == cloud) value = row % 8 ? normal(random) : 1 + 1e-9 * normal(random);
      if (shape == lattice) value = k < 7 ? random() % 3 : 0;
      if (shape == copies && row % 3) value = centre[k];
      if (shape == near_copies && row % 4) value = centre[k] + 1e-9 * normal(random);
      if (shape == outlier && row < 3) value *= row == 0 ? 1e9 : 1e100;
      if (shape == heavy_tails) value = normal(random) / normal(random);
      if (shape == far_origin) value += 3e9;
      if (shape == tiny && row > 0) value *= 1e-162;  // The squares of these gaps underflow.
      if (shape == line) value = centres[k] * along;
    }
  }
  return values;
}

using Arcs = std::vector<std::tuple<Index, Index, double>>;

Arcs as_arcs(std::span<const Edge> edges) {
  Arcs arcs;
  for (const Edge& edge : edges) arcs.emplace_back(edge.a, edge.b, edge.weight);
  return arcs;
}

Arcs sorted(Arcs arcs) {
  std::ranges::sort(arcs);
  return arcs;
}

struct Recorder {
  Arcs arcs;
  std::mutex mutex;
  const ArcVisitor visit = [this](std::span<const Edge> batch) {
    const std::lock_guard lock(mutex);
    for (const Edge& arc : batch) arcs.emplace_back(arc.a, arc.b, arc.weight);
  };
};

struct Check {
  const NeighbourSource& source;
  const Executor& executor;
  const Index n = source.size();
  std::vector<std::vector<double>> distance;

  Check(const NeighbourSource& source, const Executor& executor)
      : source(source), executor(executor), distance(n, std::vector<double>(n)) {
    const std::size_t dim = source.space()->dim();
    std::vector<double> points(n * dim);
    for (Index a = 0; a < n; ++a) {
      source.space()->coordinates(source.rows()[a], &points[a * dim]);
      for (Index b = 0; b < a; ++b)
        distance[a][b] = distance[b][a] = source.metric().reduced(&points[a * dim], &points[b * dim], dim);
    }
  }

  Buffer<double> cores(double min_samples, Weights weights) const {
    const Buffer<double> core = source.core_distances(min_samples, weights, executor);
    for (Index a = 0; a < n; ++a) {
      double below = 0, within = 0;
      for (Index b = 0; b < n; ++b) {
        below += weight_of(weights, b) * (distance[a][b] < core[a]),
            within += weight_of(weights, b) * (distance[a][b] <= core[a]);
      }
      require(below < min_samples && (within >= min_samples || core[a] == infinity), "core distance");
    }
    return core;
  }

  // A spanning tree is minimal if no pair is lighter than the heaviest edge on the path between them.
  Arcs tree(std::span<const double> core) const {
    Recorder ties;
    const TieRequest request{[](double weight) { return weight * 1.001; }, ties.visit};
    const Buffer<Edge> edges = source.spanning_tree(core, &request, executor);
    require(std::ssize(edges) == n - 1, "number of edges");
    const Arcs reported = sorted(ties.arcs);
    const auto weight = [&](Index a, Index b) { return std::max({core[a], core[b], distance[a][b]}); };
    std::vector<std::vector<Index>> members(n);
    for (Index a = 0; a < n; ++a) members[a] = {a};
    UnionFind sets(n);
    Buffer<Edge> in_order = edges;
    std::ranges::sort(in_order, {}, &Edge::weight);
    for (const Edge& edge : in_order) {
      const auto [low, high] = std::minmax({sets.find(edge.a), sets.find(edge.b)});
      require(sets.unite(low, high) && edge.weight == weight(edge.a, edge.b), "edge");
      for (const Index a : members[low]) {
        for (const Index b : members[high]) {
          const double d = distance[a][b];
          require(weight(a, b) >= edge.weight, "tree");
          if (d <= std::max(core[a], core[b]) || d > request.widen(edge.weight)) continue;
          require(std::ranges::binary_search(reported, std::tuple(a, b, d)) ||
                      std::ranges::binary_search(reported, std::tuple(b, a, d)),
                  "ties");
        }
      }
      members[low].insert(members[low].end(), members[high].begin(), members[high].end());
    }
    return as_arcs(edges);
  }

  void balls(Buffer<double> radius) const {
    radius[0] = infinity;
    for (Index a = 1; a < n; a += 3) radius[a] = -1;
    Arcs expected;
    for (Index a = 0; a < n; ++a) {
      const auto before = std::ssize(expected);
      for (Index b = 0; b < n; ++b) {
        if (a != b && distance[a][b] <= radius[a]) expected.emplace_back(a, b, distance[a][b]);
      }
      if (a % 16 != 0) continue;
      std::vector<Edge> arcs;
      source.ball(a, radius[a], arcs);
      require(sorted(as_arcs(arcs)) == Arcs(expected.begin() + before, expected.end()), "single ball");
    }
    Recorder found;
    source.visit_balls(radius, found.visit, executor);
    require(sorted(found.arcs) == expected, "balls");
  }

  void core_graph(double radius, double min_samples, Weights weights) const {
    CoreGraph graph = source.core_graph(radius, min_samples, weights, executor);
    UnionFind sets(n);
    for (Index a = 0; a < n; ++a) {
      double total = 0;
      for (Index b = 0; b < n; ++b) {
        if (distance[a][b] > radius) continue;
        total += weight_of(weights, b);
        if (graph.is_core[a] && graph.is_core[b]) sets.unite(a, b);
      }
      require(graph.is_core[a] == (total >= min_samples), "core point");
    }
    for (Index a = 0; a < n; ++a) require(graph.sets.find(a) == sets.find(a), "component");
    if (radius < infinity) balls(Buffer<double>(n, radius));
  }

  void nearest(const BlockedSource& blocked, std::size_t k) const {
    std::vector<Index> chosen;
    for (Index a = n - 1; a >= 0; a -= 5) chosen.push_back(a);
    Arcs others, all;
    for (Index i = 0; const Index a : chosen) {
      std::vector<Index> order(n);
      std::iota(order.begin(), order.end(), 0);
      std::ranges::stable_sort(order, {}, [&](Index b) { return distance[a][b]; });
      for (std::size_t j = 0; j < k; ++j) all.emplace_back(i, order[j], distance[a][order[j]]);
      std::erase(order, a), ++i;
      for (std::size_t j = 0; j < k; ++j) others.emplace_back(a, order[j], distance[a][order[j]]);
    }
    require(as_arcs(blocked.nearest(chosen, k, executor)) == others, "neighbours");
    const auto locate = [&](Index i, double* out) { source.space()->coordinates(source.rows()[chosen[i]], out); };
    require(as_arcs(blocked.nearest(chosen.size(), locate, k, executor)) == all, "neighbours of new points");
  }
};

// Returns a tree, which must not depend on the threads or the instruction set.
Arcs check_all(const Space& space, const Executor& executor) {
  const auto source = make_source(space, Algorithm::brute, executor);
  const Check check(*source, executor);
  const Index n = check.n;
  Buffer<double> weights(n), signed_weights(n), arbitrary(n);
  const Buffer<double> core = check.cores(std::min(n, 5), {});
  const Arcs tree = check.tree(core);
  check.balls(core);
  for (Index a = 0; a < n; ++a) {
    weights[a] = a % 5 / 2.0, signed_weights[a] = a % 4 - 1;
    arbitrary[a] = a % 7 == 0 ? infinity : a % 7 == 1 ? 0 : core[a * 31 % n];
  }
  check.tree(Buffer<double>(n, 0)), check.tree(arbitrary);
  check.tree(check.cores(n / 3 + 1, {}));
  check.cores(25, {}), check.cores(60, {}), check.cores(n + 1, {}), check.cores(2.5, weights), check.cores(70, weights);
  for (const double radius : {0.0, core[n / 2], infinity}) {
    check.core_graph(radius, 5, {}), check.core_graph(radius, 4, signed_weights);
  }
  const BlockedSource blocked(space, executor);
  const Check with_copies(blocked, executor);
  for (const Index k : {1, 20, 50}) {
    if (k < n) with_copies.nearest(blocked, k);
  }
  return tree;
}

Arcs check_tree(const Space& space, const Executor& executor) {
  const auto source = make_source(space, Algorithm::brute, executor);
  const Check check(*source, executor);
  const Buffer<double> core = check.cores(5, {});
  const Arcs tree = check.tree(core);
  check.core_graph(core[0], 5, {});
  return tree;
}

void run(Shape shape, std::size_t n, std::size_t dim, Metric metric, Arcs check(const Space&, const Executor&)) {
  std::mt19937 random(n + dim);
  const std::vector<double> values = make(shape, n, dim, random);
  const std::vector<float> floats(values.begin(), values.end());
  const bool narrow = shape == clumps || shape == uniform;
  Arcs first;
  for (int level = 0; level <= static_cast<int>(supported_simd_level()); ++level) {
    current = "shape " + std::to_string(shape) + ", " + std::to_string(n) + " x " + std::to_string(dim) + ", metric " +
              std::to_string(static_cast<int>(metric.kind)) + ", level " + std::to_string(level);
    simd_limit = static_cast<SimdLevel>(level);
    const Executor executor(3 - level);
    const Points points = narrow ? Points(floats.data(), n, dim) : Points(values.data(), n, dim);
    const Arcs tree = check(Space(points, metric, executor), executor);
    if (level == 0) first = tree;
    require(tree == first, "choice among equal edges");
  }
}

}  // namespace

int main() {
  for (int shape = 0; shape < shapes; ++shape) {
    for (const std::size_t dim : {13, 70}) run(Shape(shape), 200, dim, {}, check_all);
  }
  for (const std::size_t n : {1, 2, 3, 9, 64, 65}) run(clumps, n, 1, {}, check_all), run(copies, n, 65, {}, check_all);
  const Metric metrics[] = {{MetricKind::manhattan},
                            {MetricKind::chebyshev},
                            {MetricKind::cosine},
                            {MetricKind::minkowski, 3},
                            {MetricKind::minkowski, 0.5}};
  for (const Metric metric : metrics) run(clumps, 150, 67, metric, check_all), run(lattice, 150, 4, metric, check_all);
  run(uniform, 200, 2, {MetricKind::haversine}, check_all);
  // Several groups, and enough points for the symmetric pass.
  for (const Shape shape : {clumps, uniform, cloud}) {
    for (const std::size_t dim : {21, 66}) run(shape, 2100, dim, {}, check_tree);
  }
}
