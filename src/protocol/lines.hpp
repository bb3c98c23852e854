#pragma once

#include <utility>

#include "protocol/affinity.hpp"
#include "protocol/shared_memory.hpp"

namespace tutti::protocol {

// Hands out turns. Where lines take turns, each runs one rank at a time on its core: a rank that stops wakes the next
// above it that is due, and after the last the first. Messages tend to flow upwards, so one such sweep carries many
// ranks far. A line with none of its own left borrows from the others.
class Lines {
 public:
  Lines() = default;
  // Keeps its own copy of the header's numbers, which a rank could overwrite.
  explicit Lines(Header& header)
      : header_(&header),
        due_(due_ranks(header, header.ranks)),
        ranks_(header.ranks),
        count_(header.line_count),
        take_turns_(header.lines_take_turns != 0) {}

  int count() const { return count_; }
  int line_of(Rank rank) const { return static_cast<int>(std::int64_t{rank} * count_ / ranks_); }
  // A line ends where the next begins.
  Rank first_of(int line) const { return static_cast<Rank>((std::int64_t{line} * ranks_ + count_ - 1) / count_); }

  // Gives one stopped rank the turn, and no other.
  void assign(Rank rank, Errand errand) const {
    record(rank).errand = errand;
    ++header_->running;
    give_turn(rank);
    start(line_of(rank));
  }

  // For each rank of a batch. The caller must count it as running first, and start() its line afterwards.
  void give_turn(Rank rank) const {
    if (take_turns_) {
      record(rank).turn = Turn::due;
      due_.insert(rank);
    } else if (record(rank).turn.exchange(Turn::rank) == Turn::engine_and_rank_asleep) {
      ring(record(rank).bell);
    }
  }

  void start(int line) const {
    std::atomic<Flag>& is_busy = header_->lines[to_size(line)].is_busy;
    if (take_turns_ && !is_busy && !is_busy.exchange(1)) wake_next(line, first_of(line));
  }

  // As a rank stops.
  void pass_on(Rank rank) const {
    if (!take_turns_) return;
    const int line = record(rank).line % count_;
    wake_next(line, line_of(rank) == line ? rank + 1 : first_of(line));
    if (is_worth_borrowing()) start((line + 1) % count_);
  }

  // Lets a rank that has the turn run now, in case its line is held up or dead, or a stray write made it miss its bell.
  void hurry(Rank rank) const {
    if (!wake_if_due(rank, line_of(rank))) wake_if_next(rank);
  }

 private:
  ProcessRecord& record(Rank rank) const { return process_records(*header_)[rank]; }
  // Moving a rank to another core costs about as much as its turn.
  bool is_worth_borrowing() const { return header_->running > count_ + 1; }

  bool wake_if_due(Rank rank, int line) const {
    due_.erase(rank);
    ProcessRecord& woken = record(rank);
    if (Turn due = Turn::due; !woken.turn.compare_exchange_strong(due, Turn::next)) return false;
    if (std::exchange(woken.line, static_cast<std::uint8_t>(line)) != line)
      keep_to_core(woken.pid, header_->lines[to_size(line)].core);
    wake_if_next(rank);
    return true;
  }

  void wake_if_next(Rank rank) const {
    Turn next = Turn::next;
    record(rank).turn.compare_exchange_strong(next, Turn::rank);
    ring(record(rank).bell);
  }

  bool wake_one_within(Rank from, Rank end, int line) const {
    while ((from = due_.first_within(from, end)) < end) {
      if (wake_if_due(from, line)) return true;
    }
    return false;
  }

  void wake_next(int line, Rank from) const {
    const Rank first = first_of(line);
    const Rank end = first_of(line + 1);
    std::atomic<Flag>& is_busy = header_->lines[to_size(line)].is_busy;
    do {
      if (wake_one_within(from, end, line) || wake_one_within(first, from, line)) return;
      if (is_worth_borrowing() && (wake_one_within(end, ranks_, line) || wake_one_within(0, first, line))) return;
      is_busy = 0;
    } while (due_.first_within(first, end) < end && !is_busy.exchange(1));
  }

  Header* header_ = nullptr;
  RankSet due_;
  Rank ranks_ = 0;
  int count_ = 1;
  bool take_turns_ = false;
};

}  // namespace tutti::protocol
