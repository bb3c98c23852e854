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
  int lines() const { return lines_; }
  int line_of(Rank rank) const { return wire::line_of(rank, lines_); }
  bool has_turn(Rank rank) const { return mailbox(rank).turn.load(std::memory_order_acquire) == wire::Turn::rank; }

  // The ranks' work has pushed it out of the caches, and many misses at once cost little more than one.
  void prefetch(Rank rank) const {
    const auto* first = reinterpret_cast<const char*>(&mailbox(rank).turn);
    for (int line = 0; line < 6; ++line) __builtin_prefetch(first + 64 * line, 1);
  }

  // Passes on the commands that the rank has written since the last time, even while it runs, as far as its next wait.
  void collect(Rank rank, const Receiver& receiver);

  // Whether the rank has stopped at the wait that was collected last, and does not know how it will end.
  bool needs_replies(Rank rank) const { return has_stopped_at_its_wait(rank) && !mailbox(rank).needs_only_time; }
  // Writes as many of the completions as fit, consuming their data, and says whether that was all.
  bool write_replies(Rank rank, std::span<Completion>& completions);

  // These three take effect at give_turns().
  void assign(Rank rank, wire::Errand errand);
  // Ends its wait. It gets the turn unless it has run ahead.
  void resume(Rank rank, Seconds clock);
  // If any rank is to run, so are those that may get on without the engine.
  void let_the_others_listen();
  void give_turns();
  // In case the one before it in its line is held up, or a stray write made it miss its turn.
  void wake(Rank rank) const;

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
    bool is_due = false;
    Piece reserved;
    Rope being_read;
  };

  bool has_stopped_at_its_wait(Rank rank) const {
    return mailbox(rank).stopped_at <= private_[to_size(rank)].collected_bytes;
  }

  Heap& heap_;
  Rank ranks_;
  int lines_ = 1;
  SharedFile file_;
  std::vector<Private> private_;
  std::vector<Rank> due_;  // those with an errand, who do not have the turn yet
  std::vector<Rank> first_in_line_;
  std::uint32_t alarms_heard_ = 0;
};

}  // namespace tutti
