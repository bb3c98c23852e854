#include "rank/objects/topology.hpp"

#include <algorithm>

#include "rank/objects/error.hpp"

namespace tutti::rank {
namespace {

// Tries every non-increasing factorisation, and keeps one whose largest and smallest factors differ least. Of several,
// MPICH gives the one whose smallest factors are largest.
class FactorSearch {
 public:
  FactorSearch(int product, int factors) : trial_(to_size(factors), 1) {
    for (int divisor = 1; divisor <= product / divisor; ++divisor) {
      if (product % divisor != 0) continue;
      divisors_.push_back(divisor);
      if (divisor != product / divisor) divisors_.push_back(product / divisor);
    }
    std::ranges::sort(divisors_);
    extend(0, product);
  }

  std::vector<int> best;

 private:
  static int spread(const std::vector<int>& factors) { return factors.front() - factors.back(); }

  bool trial_is_better() const {
    if (spread(trial_) != spread(best)) return spread(trial_) < spread(best);
    return std::lexicographical_compare(best.rbegin(), best.rend(), trial_.rbegin(), trial_.rend());
  }

  void extend(std::size_t chosen, int rest) {
    if (rest == 1) {
      if (best.empty() || trial_is_better()) best = trial_;
      return;
    }
    if (chosen == trial_.size()) return;
    for (const int divisor : std::span(divisors_).subspan(1)) {
      if (divisor > rest || (chosen > 0 && divisor > trial_[chosen - 1])) break;
      if (rest % divisor != 0) continue;
      if (chosen > 0 && !best.empty() && trial_[0] - divisor > spread(best)) continue;
      trial_[chosen] = divisor;
      extend(chosen + 1, rest / divisor);
    }
    trial_[chosen] = 1;
  }

  std::vector<int> divisors_;
  std::vector<int> trial_;
};

}  // namespace

Rank Grid::size(Rank available) const {
  Count ranks = 1;
  for (const Dimension& dimension : dimensions) {
    if (dimension.size < 1) fail(Fault::dimensions, "a dimension is {}, and must be positive", dimension.size);
    ranks *= dimension.size;
    if (ranks > available) fail(Fault::argument, "the grid is larger than the communicator's {} ranks", available);
  }
  return static_cast<Rank>(ranks);
}

std::vector<int> Grid::coordinates_of(Rank rank) const {
  std::vector<int> coordinates(dimensions.size());
  for (std::size_t i = dimensions.size(); i-- > 0; rank /= dimensions[i].size)
    coordinates[i] = rank % dimensions[i].size;
  return coordinates;
}

Rank Grid::rank_at(std::span<const int> coordinates) const {
  Rank rank = 0;
  for (std::size_t i = 0; i < dimensions.size(); ++i) {
    const auto [size, periodic] = dimensions[i];
    const int wrapped = (coordinates[i] % size + size) % size;
    if (!periodic && wrapped != coordinates[i]) return no_process;
    rank = rank * size + wrapped;
  }
  return rank;
}

Rank Grid::shifted(Rank rank, int dimension, Count distance) const {
  const auto [size, periodic] = dimensions[to_size(dimension)];
  if (!periodic && std::abs(distance) >= size) return no_process;
  std::vector<int> coordinates = coordinates_of(rank);
  coordinates[to_size(dimension)] += static_cast<int>(distance % size);
  return rank_at(coordinates);
}

void Graph::check(Rank available) const {
  if (size() > available) fail(Fault::argument, "the graph is larger than the communicator's {} ranks", available);
  if (!std::ranges::is_sorted(ends) || (!ends.empty() && ends[0] < 0)) {
    fail(Fault::argument, "the index of a graph must hold running totals of its degrees");
  }
  for (const Rank end : edges) rank_below(size(), end, "end of an edge");
}

std::span<const Rank> Graph::neighbours_of(Rank rank) const {
  const std::size_t node = to_size(rank_below(size(), rank, "rank"));
  return std::span(edges).first(to_size(ends[node])).subspan(node == 0 ? 0 : to_size(ends[node - 1]));
}

Topology::Topology(Grid whole, Rank rank) : kind(Kind::cartesian), grid(std::move(whole)) {
  for (int dimension = 0; dimension < std::ssize(grid.dimensions); ++dimension) {
    for (const int distance : {-1, 1}) sources.push_back(grid.shifted(rank, dimension, distance));
  }
  destinations = sources;
}

Topology::Topology(Graph whole, Rank rank) : kind(Kind::graph), graph(std::move(whole)) {
  const auto neighbours = graph.neighbours_of(rank);
  sources.assign(neighbours.begin(), neighbours.end());
  destinations = sources;
}

std::vector<int> balanced_factors(int product, int factors) { return FactorSearch(product, factors).best; }

}  // namespace tutti::rank
