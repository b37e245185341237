// HDBSCAN, DBSCAN and OPTICS on the trees with threads, against the plain pass over all pairs on one thread.

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <random>
#include <stdexcept>
#include <vector>

#include "denscan/cluster/dbscan.hpp"
#include "denscan/cluster/hdbscan.hpp"
#include "denscan/cluster/optics.hpp"
#include "denscan/neighbors/formula_rows.hpp"
#include "denscan/sources/pivot_source.hpp"

using namespace denscan;

namespace {

void require(bool holds, const char* what, unsigned seed) {
  if (holds) return;
  std::fprintf(stderr, "seed %u: %s differs\n", seed, what);
  std::exit(1);
}

// Clumps of unequal spread; on a lattice if there is a step.
std::vector<double> make_points(std::size_t n, std::size_t dim, double step, std::mt19937& random) {
  std::normal_distribution<double> normal;
  std::vector<double> values(n * dim);
  for (std::size_t row = 0; row < n; ++row) {
    const unsigned clump = random() % 7;
    for (std::size_t k = 0; k < dim; ++k) {
      const double value = 10 * std::sin(clump * (k + 1.0)) + normal(random) * (0.2 + 0.2 * clump);
      values[row * dim + k] = step > 0 ? std::round(value / step) * step : value;
    }
  }
  return values;
}

void compare(const NeighbourSource& ours, const NeighbourSource& reference, double eps, std::mt19937& random,
             unsigned seed) {
  const Executor threads(3), one(1);
  const Index n = ours.size();
  const double min_samples = std::min<Index>(n, 1 + random() % (seed % 5 ? 12 : 100));
  std::vector<double> weights(seed % 4 == 1 ? n : 0);
  for (double& weight : weights) weight = 1 + random() % 3;

  const Selection selection{.min_cluster_size = 2.0 + random() % 20, .leaf = seed % 3 == 0, .halo_trim_frac = 0.1};
  const auto flat = [&](const NeighbourSource& source, const Executor& executor) {
    const SpanningTree tree = mutual_reachability_tree(source, min_samples, 1, weights, executor);
    return extract_clusters(tree.view(), n, selection, executor).flat;
  };
  const FlatClusters found = flat(ours, threads), expected = flat(reference, one);
  require(found.labels == expected.labels && found.probabilities == expected.probabilities, "HDBSCAN", seed);

  require(dbscan(ours, eps, min_samples, weights, threads).labels ==
              dbscan(reference, eps, min_samples, weights, one).labels,
          "DBSCAN", seed);

  const OpticsOptions options{.min_samples = min_samples, .max_eps = seed % 2 ? infinity : eps};
  const Ordering a = optics(ours, options, weights, {}, threads), b = optics(reference, options, weights, {}, one);
  require(a.ordering == b.ordering && a.reachability == b.reachability && a.predecessor == b.predecessor, "OPTICS",
          seed);
  require(cut_by_xi(a.ordering, a.reachability, a.predecessor, {}, threads).labels ==
              cut_by_xi(b.ordering, b.reachability, b.predecessor, {}, one).labels,
          "the cut by xi", seed);
}

void check_pivots(Formula formula, std::size_t dim, double eps, unsigned seed) {
  const Executor executor(3);
  std::mt19937 random(seed);
  const std::size_t n = 520 + random() % 200;
  const std::vector<double> values = make_points(n, dim, 0.5, random);
  const auto rows = [&] {
    return std::make_unique<FormulaRows>(Points(values.data(), n, dim), formula, std::span<const double>(), executor);
  };
  compare(PivotSource(rows(), executor), RowSource(rows(), true), eps, random, seed);
}

void check_cancellation() {
  const Executor executor(3, [](const char*, double) { throw std::runtime_error("cancelled"); });
  try {
    executor.for_each(
        3,
        [&](Index) {
          while (true) executor.poll();
        },
        1);
  } catch (const std::runtime_error&) {
    return;
  }
  require(false, "cancellation", 0);
}

}  // namespace

// The argument is the number of seeds.
int main(int count, char** arguments) {
  constexpr MetricKind kinds[] = {MetricKind::euclidean, MetricKind::manhattan, MetricKind::euclidean,
                                  MetricKind::chebyshev, MetricKind::cosine};
  const Executor executor(3);
  for (unsigned seed = 0, seeds = count > 1 ? std::atoi(arguments[1]) : 60; seed < seeds; ++seed) {
    std::mt19937 random(seed);
    const std::size_t n = 1 + random() % (seed % 6 ? 150 : 1300), dim = 1 + random() % 5;
    const std::vector<double> values = make_points(n, dim, seed % 3 * 0.5, random);
    const MetricKind kind = kinds[random() % 5];
    const Space space({values.data(), n, dim}, {kind}, executor);
    compare(TreeSource(space, executor), RowSource(space, executor), kind == MetricKind::cosine ? 0.001 : 0.5, random,
            seed);
  }
  // Large enough for every loop to reach the threads.
  std::mt19937 random(0);
  const std::vector<double> values = make_points(70'000, 2, 0.01, random);
  const Space space({values.data(), 70'000, 2}, {}, executor);
  compare(TreeSource(space, executor), TreeSource(space, Executor(1)), 0.03, random, 7);
  check_pivots(Formula::canberra, 3, 0.03, 1);
  check_pivots(Formula::jaccard, 70, 0.02, 2);
  check_cancellation();
}
