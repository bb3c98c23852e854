#pragma once

#include <chrono>
#include <functional>

#include "wire/shared_memory.hpp"
#include "world/ledger.hpp"
#include "world/run.hpp"

namespace tutti {

// The engine's end of the memory that it shares with the ranks: takes their commands, and gives them their turns.
class Mailboxes {
 public:
  using Receiver = std::function<void(Rank, const wire::Command&, Piece payload)>;

  Mailboxes(const Platform& platform, const Placement& placement, const RunSettings& settings, Heap& heap);

  int descriptor() const { return file_.descriptor(); }
  wire::Header& header() const { return *reinterpret_cast<wire::Header*>(file_.data()); }
  wire::ProcessRecord& record(Rank rank) const { return wire::process_records(header())[rank]; }
  wire::Mailbox& mailbox(Rank rank) const {
    return *reinterpret_cast<wire::Mailbox*>(file_.data() + wire::mailbox_offset(ranks_, rank));
  }
  bool has_turn(Rank rank) const { return mailbox(rank).turn.load(std::memory_order_acquire) == wire::Turn::rank; }

  // The ranks' work has pushed it out of the caches, and many misses at once cost little more than one.
  void prefetch(Rank rank) const {
    const auto* first = reinterpret_cast<const char*>(&mailbox(rank).turn);
    for (int line = 0; line < 6; ++line) __builtin_prefetch(first + 64 * line, 1);
  }

  // Passes on the commands that the rank has written since the last time, even while it runs.
  void collect(Rank rank, const Receiver& receiver);

  // Writes as many of the completions as fit, consuming their data, and says whether that was all.
  bool write_replies(Rank rank, std::span<Completion>& completions);
  // Neither wakes the rank yet.
  void give_turn(Rank rank, wire::Errand errand);
  void resume(Rank rank, Seconds now);
  void wake_those_with_the_turn();
  // In case a stray write made it miss its turn.
  void wake_again(Rank rank) const;

  // Sleeps until at most `running` ranks have the turn, an alarm is raised, a signal comes, or the time is up.
  // Returns false in the last case.
  bool sleep_until(Rank running, std::chrono::microseconds longest);

 private:
  struct Private {
    std::uint32_t collected_bytes = 0;
    Piece reserved;
    Rope being_read;
  };

  Heap& heap_;
  Rank ranks_;
  SharedFile file_;
  std::vector<Private> private_;
  std::vector<std::uint32_t> sleepers_;  // by bell: the bits of those to wake
  std::vector<std::size_t> bells_to_ring_;
  std::uint32_t alarms_heard_ = 0;
};

}  // namespace tutti
