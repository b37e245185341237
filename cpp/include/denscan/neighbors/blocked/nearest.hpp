#pragma once

#include <algorithm>
#include <functional>
#include <span>
#include <vector>

#include "denscan/neighbors/arcs.hpp"
#include "denscan/neighbors/blocked/search.hpp"
#include "denscan/neighbors/blocked/shortlist.hpp"

namespace denscan::blocked {

// Finds for each query the fewest nearest points, by distance and then number, that are at least `count` and have the
// weight that it needs. Upper bounds shrink the radius, so only the candidates left at the end are measured.
class Nearest : public Goal {
 public:
  struct Neighbour {
    double distance;
    Index point;
    bool operator<(const Neighbour& other) const {
      return distance != other.distance ? distance < other.distance : point < other.point;
    }
  };

  // The count is positive. Without weights it is all that matters.
  Nearest(Search& search, std::size_t count, Weights weights = {})
      : search_(search),
        count_(count),
        ranked_(weights.empty() && count <= max_ranked ? count : 0),
        weights_(weights),
        queries_(search.size()) {
    for (Query& query : queries_) query.room = ranked_ ? 4 * count + leaf_size : count;
  }

  // Long lists of candidates leave room for fewer queries.
  static std::size_t batch_limit(double neighbours) {
    return static_cast<std::size_t>(8 + (1 << 20) / (1 + neighbours));
  }

  void need_weight(Index query, double weight) { queries_[query].weight = weight; }

  // Takes a query's finished shortlist in place of its search.
  void adopt(Index query, Shortlist&& shortlist) {
    queries_[query].shortlist = std::move(shortlist);
    search_.set_radius(query, -1);
  }

  // Call it after the search has run. The result lasts until the next call.
  std::span<const Neighbour> result(Index q) {
    Query& query = queries_[q];
    result_.assign(query.found.begin(), query.found.end());
    if (!ranked_) lower_ceiling(query);
    query.shortlist.prune();
    measure_guesses(q, result_);
    std::sort(result_.begin(), result_.end());
    return std::span(result_).first(std::min(result_.size(), enough(query, result_)));
  }

  Mask screen(Index q, const Hits& hits) {
    Query& query = queries_[q];
    if (!search_.margins().informative() || (query.vague && std::popcount(hits.mask) >= 10)) return hits.mask;
    Shortlist& shortlist = query.shortlist;
    if (shortlist.guesses.empty()) shortlist.guesses.reserve(leaf_size);
    shortlist.add(hits.first, hits.mask, hits.bounds, ranked_, kernels_);
    if (shortlist.guesses.size() >= query.room) make_room(q);
    shrink(q, search_.margins().reduced(shortlist.ceiling));
    return 0;
  }

  void measured(Index q, Index point, double distance) {
    Query& query = queries_[q];
    if (distance > query.radius) return;
    query.found.push_back({distance, point});
    if (query.found.size() >= query.found_room) thin_found(q);
  }

 private:
  struct Query {
    Shortlist shortlist;
    std::vector<Neighbour> found;
    std::size_t room, found_room = 1;  // The sizes at which those two are thinned next.
    double weight = 0, radius = infinity;
    bool vague = false;  // The bounds have failed to tell its candidates apart.
  };

  void shrink(Index q, double radius) {
    if (radius < queries_[q].radius) search_.set_radius(q, queries_[q].radius = radius);
  }

  // How many of the candidates, taken in their order, are enough; more than all if they are not.
  template <class Candidate>
  std::size_t enough(const Query& query, const std::vector<Candidate>& candidates) const {
    std::size_t size = 0;
    for (double held = 0; held < query.weight; held += weights_[candidates[size++].point]) {
      if (size == candidates.size()) return std::max(size + 1, count_);
    }
    return std::max(size, count_);
  }

  // The same, after moving that many of the least to the front, with their greatest last.
  template <class Candidate, class Key>
  std::size_t select(const Query& query, std::vector<Candidate>& candidates, Key key) const {
    if (!weights_.empty()) return std::ranges::sort(candidates, std::less(), key), enough(query, candidates);
    if (count_ <= candidates.size())
      std::ranges::nth_element(candidates, candidates.begin() + (count_ - 1), std::less(), key);
    return count_;
  }

  std::size_t lower_ceiling(Query& query) const {
    Shortlist& list = query.shortlist;
    const std::size_t size =
        select(query, list.guesses, [](const Shortlist::Guess& guess) { return guess.bounds.high; });
    if (size <= list.guesses.size()) list.ceiling = std::min(list.ceiling, list.guesses[size - 1].bounds.high);
    return size;
  }

  void make_room(Index q) {
    Query& query = queries_[q];
    const std::size_t needed = ranked_ ? count_ : lower_ceiling(query);
    query.shortlist.prune();
    if (query.shortlist.guesses.size() > 2 * needed + leaf_size / 2) {
      query.vague = true;
      measure_guesses(q, query.found);
      thin_found(q);
    }
    if (!ranked_) query.room = 2 * std::max(needed, query.shortlist.guesses.size());
  }

  void thin_found(Index q) {
    Query& query = queries_[q];
    if (const std::size_t size = select(query, query.found, std::identity()); size <= query.found.size()) {
      query.found.resize(size);
      shrink(q, query.found.back().distance);
    }
    query.found_room = std::max(2 * query.found.size(), count_);
  }

  void measure_guesses(Index q, std::vector<Neighbour>& found) {
    points_.clear();
    for (const Shortlist::Guess& guess : queries_[q].shortlist.guesses) {
      if (search_.margins().reduced(guess.bounds.low) <= queries_[q].radius) points_.push_back(guess.point);
    }
    queries_[q].shortlist.guesses.clear();
    if (points_.empty()) return;
    distances_.resize(points_.size());
    search_.measure(q, points_, distances_.data());
    for (std::size_t j = 0; j < points_.size(); ++j) found.push_back({distances_[j], points_[j]});
  }

  Search& search_;
  const Kernels kernels_ = kernels<Kernels>();
  std::size_t count_, ranked_;
  Weights weights_;
  std::vector<Query> queries_;
  std::vector<Index> points_;
  std::vector<double> distances_;
  std::vector<Neighbour> result_;
};

}  // namespace denscan::blocked
