#pragma once

#include <chrono>

#include "protocol/lines.hpp"
#include "world/run.hpp"
#include "world/world.hpp"

namespace tutti::world {

// The engine's end of the memory that it shares with the ranks: takes their commands, and gives them their turns.
class Mailboxes {
 public:
  Mailboxes(const Platform& platform, const Placement& placement, const RunSettings& settings, Heap& heap);

  int descriptor() const { return file_.descriptor(); }
  protocol::Header& header() const { return *reinterpret_cast<protocol::Header*>(file_.data()); }
  protocol::ProcessRecord& record(Rank rank) const { return protocol::process_records(header())[rank]; }
  protocol::Mailbox& mailbox(Rank rank) const { return first_mailbox_[rank]; }
  const protocol::Lines& lines() const { return lines_; }
  bool has_turn(Rank rank) const { return record(rank).turn <= protocol::Turn::due; }

  // The ranks' work has pushed it out of the caches, and many misses at once cost little more than one.
  void prefetch(Rank rank) const {
    const auto* first = reinterpret_cast<const char*>(&mailbox(rank).command_bytes);
    for (int line = 0; line < 6; ++line) __builtin_prefetch(first + 64 * line, 1);
  }

  // Passes on the commands that the rank has written since the last time, even while it runs, as far as its next wait.
  // Says whether it came to that, or to the rank's end.
  bool collect(Rank rank, World& world);

  // Whether the rank has stopped at the wait that was collected last, and does not know how it will end.
  bool needs_replies(Rank rank) const { return has_stopped_at_its_wait(rank) && !mailbox(rank).needs_only_time; }
  // Writes as many of the completions as fit, consuming their data, and says whether that was all.
  bool write_replies(Rank rank, std::span<Completion>& completions);

  // Ends its wait. Unless it has run ahead, it gets the turn at give_turns().
  void resume(Rank rank, Seconds clock);
  void give_turns();

  // Whether the rank has passed a wait that has not ended yet, and is running or waits only to hear the time.
  bool is_ahead(Rank rank) const;
  // For a rank that has died while ahead: stops it as if it had asked the time, so that the engine can catch up.
  void stop_in_its_place(Rank rank);

  // Sleeps until at most `running` ranks have the turn, an alarm is raised, a signal comes, or the time is up.
  // Returns false in the last case.
  bool sleep_until(Rank running, std::chrono::microseconds longest);

 private:
  struct Private {
    std::uint32_t collected_bytes = 0;
    Seconds clock = 0;  // at the end of its last wait
    Piece reserved;
    Rope being_read;
  };

  bool has_stopped_at_its_wait(Rank rank) const {
    return mailbox(rank).stopped_at <= private_[to_size(rank)].collected_bytes;
  }

  Heap& heap_;
  Rank ranks_;
  SharedFile file_;
  protocol::Mailbox* first_mailbox_;
  protocol::Lines lines_;
  std::vector<Private> private_;
  std::vector<Rank> due_;  // those resumed, who do not have the turn yet
  std::uint32_t alarms_heard_ = 0;
};

}  // namespace tutti::world
