#pragma once

#include <random>
#include <vector>

#include "support/units.hpp"

namespace tutti::learn {

// Finds the fastest of a few entrants from noisy times, one call at a time. Entrant 0 is the library's own algorithm,
// and wins unless another beats it beyond the noise. Given the same times, it does the same on every rank.
//
// Heats give every entrant two calls, since the first opens connections and touches memory. A semifinal ranks the best
// challengers. The final holds the leader against the library on fresh times, which its selection has not flattered.
class Race {
 public:
  using Entrant = std::size_t;
  static constexpr Entrant library = 0;
  static constexpr std::size_t most_challengers = 8;

  explicit Race(std::size_t challengers);

  bool is_over() const { return round_.empty(); }
  Entrant next() const { return round_.back(); }
  // The time of next().
  void record(Seconds seconds);

  Entrant winner() const { return winner_; }
  // The median of an entrant's times after its first, which it must have.
  Seconds typical_time(Entrant entrant) const;

 private:
  enum class Stage : std::uint8_t { heats, semifinal, final };

  void begin(Stage stage, std::vector<Entrant> field);
  void begin_round();
  void end_heats();
  void end_semifinal();
  void judge_final();
  Seconds best_time(Entrant entrant) const;

  std::vector<std::vector<Seconds>> times_;  // by entrant
  Stage stage_ = Stage::heats;
  std::vector<Entrant> field_;  // of this stage
  std::size_t rounds_ = 0;      // begun in this stage
  std::vector<Entrant> round_;  // yet to run, from the back
  std::mt19937 random_;         // NOLINT: every rank must draw the same numbers
  Entrant winner_ = library;
};

}  // namespace tutti::learn
