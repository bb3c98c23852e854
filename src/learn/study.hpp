#pragma once

#include <bit>
#include <optional>

#include "learn/lesson.hpp"
#include "learn/race.hpp"

namespace tutti::learn {

// One timed call, as all its ranks have agreed it.
struct Trial {
  Seconds seconds = 0;  // of the slowest rank, when all had started together
  Bytes bytes = 0;
  Seconds since_last_trial = 0;
};

// Learning one class of calls on one communicator. It first watches whether they matter, by timing the 8th, the 16th,
// the 32nd and so on. If they do, it asks for challengers, races them on every call, and settles.
// Each rank has its own, and all stay alike because they are told the same.
class Study {
 public:
  explicit Study(const CallClass& calls);

  const CallClass& calls() const { return calls_; }

  // Counts a call of a study that is not settled, and says whether it is to be a trial.
  bool wants_trial() { return (++count_ >= first_watched_call && std::has_single_bit(count_)) || race_.has_value(); }
  Race::Entrant next() const { return race_ ? race_->next() : Race::library; }
  const Spec& algorithm_of(Race::Entrant entrant) const { return entrants_[entrant]; }
  void record(const Trial& trial);

  bool wants_challengers() const { return matters_ && !race_; }
  // Without any, it settles on the library.
  void start_race(const std::vector<Spec>& challengers);
  // Time that has gone into the race, with its calls. Only reports use it, so ranks may differ.
  void charge(Seconds seconds) { spent_ += seconds; }

  bool is_racing() const { return race_ && !race_->is_over(); }
  bool is_settled() const { return race_ && race_->is_over(); }
  const Spec& winner() const { return entrants_[race_ ? race_->winner() : Race::library]; }
  // Of a race that has challengers, settled or not.
  Lesson lesson() const;

 private:
  static constexpr std::uint64_t first_watched_call = 8;

  void watch(const Trial& trial);

  CallClass calls_;
  std::uint64_t count_ = 0;
  Trial last_watched_;
  bool matters_ = false;
  std::vector<Spec> entrants_;
  std::optional<Race> race_;
  std::int64_t trials_ = 0;
  Seconds spent_ = 0;
};

}  // namespace tutti::learn
