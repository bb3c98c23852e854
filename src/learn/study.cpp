#include "learn/study.hpp"

#include <algorithm>

namespace tutti::learn {
namespace {

// Below either, a race costs more than it is likely to gain.
constexpr Seconds least_total_time = 0.01;
constexpr double least_share_of_time = 0.01;

// A message of about this size takes twice the time of an empty one.
constexpr Bytes half_power_bytes = 8 * KiB;

}  // namespace

Study::Study(const CallClass& calls) : calls_(calls), entrants_{parse_spec(calls.collective, "native")} {}

void Study::record(const Trial& trial) {
  if (!race_) return watch(trial);
  ++trials_;
  // Sizes differ within a class. Scaling removes most of that noise, and the race's random order any bias.
  race_->record(trial.seconds * static_cast<double>(last_watched_.bytes + half_power_bytes) /
                static_cast<double>(trial.bytes + half_power_bytes));
}

// It takes two slow calls in a row, since one may have been interrupted.
void Study::watch(const Trial& trial) {
  const Seconds total = std::min(trial.seconds, last_watched_.seconds) * static_cast<double>(count_);
  matters_ = total >= least_total_time && total / 2 >= least_share_of_time * trial.since_last_trial;
  last_watched_ = trial;
}

void Study::start_race(const std::vector<Spec>& challengers) {
  entrants_.insert(entrants_.end(), challengers.begin(), challengers.end());
  race_.emplace(challengers.size());
}

Lesson Study::lesson() const {
  if (!race_ || !race_->is_over()) return {.calls = calls_};
  const Seconds library_seconds = race_->typical_time(Race::library);
  return {.calls = calls_,
          .algorithm = winner().text(),
          .seconds = race_->typical_time(race_->winner()),
          .library_seconds = library_seconds,
          .calls_made = static_cast<std::int64_t>(count_),
          .cost = spent_ - static_cast<double>(trials_) * library_seconds};
}

}  // namespace tutti::learn
