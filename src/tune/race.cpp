#include "tune/race.hpp"

#include <algorithm>

namespace tutti::tune {
namespace {

// A candidate this close to the best may yet win at the next size.
constexpr double within_reach = 1.2;

}  // namespace

Seconds Race::enter(const Candidate& candidate) {
  const auto known = std::ranges::find(entrants_, candidate, &Timed::candidate);
  if (known != entrants_.end()) return known->seconds;
  return entrants_.emplace_back(candidate, judge_(candidate, limit())).seconds;
}

Seconds Race::limit() const {
  return entrants_.empty()
             ? limit_
             : std::min(limit_, within_reach * std::ranges::min_element(entrants_, {}, &Timed::seconds)->seconds);
}

std::vector<Timed> Race::leaders(std::size_t count, std::ptrdiff_t per_algorithm) const {
  std::vector<Timed> field = entrants_;
  std::ranges::stable_sort(field, {},
                           [](const Timed& one) { return std::pair(one.seconds, one.candidate.label.size()); });
  const auto algorithm_of = [](const Timed& one) { return one.candidate.choice.spec.algorithm; };
  std::vector<Timed> leaders;
  for (Timed& next : field) {
    if (next.seconds == never || next.seconds > limit() || leaders.size() == count) break;
    if (std::ranges::count(leaders, algorithm_of(next), algorithm_of) < per_algorithm)
      leaders.push_back(std::move(next));
  }
  return leaders;
}

}  // namespace tutti::tune
