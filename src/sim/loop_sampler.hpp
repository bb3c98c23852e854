#pragma once

#include <array>
#include <optional>
#include <vector>

#include "sim/pool.hpp"
#include "support/units.hpp"

namespace tutti::inline sim {

// Shortens the long loops of one call, such as rings and pipelines, to a sample of their rounds, and tells from that
// what the other rounds would add.
//
// Two windows of the sample, its second quarter and its second half, each give the pace of the loop; they must agree.
// A window's pace is not simply that of the last rank. A delay may stay in one place and hold up every round, or travel
// round the ring and meet each slow link once. So the sampler notes where the chain of messages that each rank waited
// for began the window, and follows those chains through all the rounds that are left.
class LoopSampler {
 public:
  struct Remainder {
    Seconds seconds = 0;
    std::int64_t messages = 0;
  };

  // Loops of at least `shortest` rounds are cut to about `sample`, a multiple of 8.
  LoopSampler(Rank ranks, Count sample, Count shortest) : ranks_(ranks), sample_(sample), shortest_(shortest) {}

  // Returns the rounds to run. The rest of this group is only for ranks in a loop that it has shortened.
  Count begin_loop(Rank rank, Count rounds);
  void begin_round(Rank rank, Seconds clock) {
    if (Cursor& cursor = cursors_[to_size(rank)]; cursor.round++ == cursor.next_mark) mark(rank, clock);
  }
  void count_send(Rank rank) { ++cursors_[to_size(rank)].sends; }
  // The rank's post is the one that lets the message start.
  void note_start(Index message, Rank rank) {
    if (message >= causes_.size()) causes_.resize(2 * std::size_t{message} + 1);
    causes_[message] = {rank, cursors_[to_size(rank)].chain};
  }
  // The rank has been idle until the message arrived.
  void note_wait(Index message, Rank rank) {
    if (message >= causes_.size()) return;
    const Cause& cause = causes_[message];
    Chain& chain = cursors_[to_size(rank)].chain;
    chain.origin = cause.chain.marks == chain.marks ? cause.chain.origin : cause.rank;
  }

  bool has_shortened() const { return !loops_.empty(); }
  // Whether loops of different lengths have met, so that the shortened steps may not even match.
  bool is_spoilt() const { return has_shortened() && lengths_differ_; }
  // Of a call that has run to its end. Nothing if a loop's pace is not steady within the tolerance.
  std::optional<Remainder> remainder(double tolerance) const;

 private:
  enum Mark : std::uint8_t { entry, quarter, half, whole, marks_per_loop };

  struct Chain {
    Rank origin = 0;
    Index marks = 0;  // that the rank has passed, in all loops
  };
  struct Cause {
    Rank rank = 0;
    Chain chain;
  };
  struct Cursor {
    Count round = 0;
    Count next_mark = 0;
    std::int64_t sends = 0;  // since the last mark
    Chain chain;
  };
  // A rank at one mark. Its time is negative if it takes no part.
  struct Passage {
    Seconds time = -1;
    Rank origin = 0;
  };
  struct Loop {
    std::array<std::vector<Passage>, marks_per_loop> passages;  // by rank
    Rank members = 0;
    std::int64_t sends_in_second_half = 0;
  };

  Count round_of(Mark mark) const { return mark == entry ? 0 : sample_ >> (whole - mark); }
  Count rounds_run() const;
  void mark(Rank rank, Seconds clock);
  Seconds front_pace(const Loop& loop, Mark window_end) const;
  Seconds chain_pace(const Loop& loop, Mark window_end, Mark from, Count rounds) const;
  std::optional<Seconds> steady_pace(const Loop& loop, double tolerance) const;

  Rank ranks_;
  Count sample_;
  Count shortest_;
  Count rounds_ = 0;  // of the loops that are longer than the sample
  bool lengths_differ_ = false;
  std::vector<Cursor> cursors_;  // by rank
  std::vector<Cause> causes_;    // by message
  std::vector<Loop> loops_;
};

}  // namespace tutti::inline sim
