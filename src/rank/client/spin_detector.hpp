#pragma once

#include <array>
#include <optional>

#include "support/units.hpp"

namespace tutti::client {

// Finds out whether a loop around MPI calls is a pure spin: whether the program's registers and memory are the same
// after some rounds as before. Only a message, the clock or the kernel can end such a loop. It looks at a few rounds
// now and then, at points that depend only on their count, so that a run repeats exactly.
class SpinDetector {
 public:
  enum class Verdict : std::uint8_t { undecided, repeats, changes };

  void restart() { first_round_ = 256; }
  bool is_due(std::int64_t round) const { return round >= first_round_; }
  // For each round that is due, from inside the MPI call. Other threads would change the memory, so unless the
  // caller `is_alone` only its registers and the top of its stack are compared.
  Verdict observe(std::int64_t round, Seconds clock, bool is_alone);

  // After a verdict: the time from one repeat to the next, or else of a mean round.
  Seconds period() const { return period_; }
  // After a verdict: whether this call comes from where one of the observed rounds did.
  bool is_in_same_loop() const;

 private:
  Verdict conclude(Verdict verdict, Seconds period);

  std::int64_t first_round_ = 0;
  std::size_t first_state_ = 0;
  std::optional<std::size_t> memory_;
  Seconds clock_ = 0;
  Seconds period_ = 0;
  std::array<std::size_t, 16> callers_{};
  std::size_t caller_count_ = 0;
};

}  // namespace tutti::client
