#pragma once

#include <functional>

#include "tune/outcome.hpp"

namespace tutti::tune {

// The time of a candidate, or `never` if that is above the limit.
using Judge = std::function<Seconds(const Candidate&, Seconds limit)>;

// Times candidates for one call, giving up on each as soon as it is clearly slower than the best so far.
class Race {
 public:
  explicit Race(Judge judge, Seconds limit = never) : judge_(std::move(judge)), limit_(limit) {}

  Seconds enter(const Candidate& candidate);
  // What a candidate must stay below to be of interest.
  Seconds limit() const;
  // The quickest first; at most `per_algorithm` settings of each algorithm.
  std::vector<Timed> leaders(std::size_t count, std::ptrdiff_t per_algorithm = 2) const;

 private:
  Judge judge_;
  Seconds limit_;
  std::vector<Timed> entrants_;
};

}  // namespace tutti::tune
