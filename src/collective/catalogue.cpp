#include "collective/catalogue.hpp"

#include "collective/algorithms/families.hpp"

namespace tutti {

std::span<const Algorithm> algorithms_of(Collective collective) {
  static const auto catalogue = [] {
    std::array<std::vector<Algorithm>, all_collectives.size()> by_collective;
    for (const auto family : {allreduce_algorithms}) {
      for (Algorithm& algorithm : family())
        by_collective[index_of(algorithm.collective)].push_back(std::move(algorithm));
    }
    return by_collective;
  }();
  return catalogue[index_of(collective)];
}

}  // namespace tutti
