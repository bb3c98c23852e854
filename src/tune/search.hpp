#pragma once

#include "tune/targets/target.hpp"
#include "tune/timer.hpp"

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

// Looks through a target's algorithms, their parameters and their phases, for the calls of one job. Thread-safe.
class Search {
 public:
  Search(const Target& target, Timer& timer) : target_(target), timer_(timer) {}

  void run(Race& race, const Shape& shape, Bytes bytes) { run(race, shape, bytes, 0); }

 private:
  void run(Race& race, const Shape& shape, Bytes bytes, int depth);
  Bytes shortest_segment(Choice choice, const Shape& shape, int depth) const;
  std::vector<Choice> variants(const Choice& algorithm, const Shape& shape, int depth) const;
  void enter_by_lower_bound(Race& race, const std::vector<Choice>& choices, const Shape& shape, Bytes bytes) const;
  bool fill_phases(Spec& spec, const Shape& shape, Bytes bytes, int depth, Seconds limit);
  std::vector<Timed> best_for_phase(const Shape& phase, Bytes bytes, int depth, Seconds limit);
  std::vector<Choice> other_phases(const Choice& choice, const Shape& shape, Bytes bytes);
  std::vector<Choice> other_parameters(const Choice& choice, const Shape& shape, int depth) const;

  const Target& target_;
  Timer& timer_;
  std::mutex mutex_;
  std::map<std::string, std::vector<Timed>> best_for_parts_;
};

}  // namespace tutti::tune
