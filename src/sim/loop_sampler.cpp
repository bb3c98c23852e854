#include "sim/loop_sampler.hpp"

#include <algorithm>
#include <cmath>

namespace tutti::inline sim {

// A few more rounds keep the end of the loop out of the last window.
Count LoopSampler::rounds_run() const { return sample_ + 4 + rounds_ % 2; }

Count LoopSampler::begin_loop(Rank rank, Count rounds) {
  if (rounds <= sample_) return rounds;
  lengths_differ_ = lengths_differ_ || (rounds_ != 0 && rounds != rounds_);
  rounds_ = rounds;
  if (rounds < shortest_) return rounds;
  cursors_.resize(to_size(ranks_));
  Cursor& cursor = cursors_[to_size(rank)];
  cursor.round = cursor.next_mark = 0;
  const std::size_t loop = cursor.chain.marks / marks_per_loop;
  if (loop == loops_.size()) loops_.emplace_back().passages.fill(std::vector<Passage>(to_size(ranks_)));
  ++loops_[loop].members;
  return rounds_run();
}

void LoopSampler::mark(Rank rank, Seconds clock) {
  Cursor& cursor = cursors_[to_size(rank)];
  Loop& loop = loops_[cursor.chain.marks / marks_per_loop];
  const auto mark = static_cast<Mark>(cursor.chain.marks % marks_per_loop);
  loop.passages[mark][to_size(rank)] = {clock, cursor.chain.origin};
  if (mark == whole) loop.sends_in_second_half += cursor.sends;
  cursor.sends = 0;
  cursor.chain = {rank, cursor.chain.marks + 1};
  if (mark != whole) cursor.next_mark = round_of(Mark(mark + 1));
}

// The time for each round of a window, by the last rank to pass its two marks.
Seconds LoopSampler::front_pace(const Loop& loop, Mark window_end) const {
  const auto front = [&](Mark mark) { return std::ranges::max(loop.passages[mark], {}, &Passage::time).time; };
  const auto window_start = Mark(window_end - 1);
  return (front(window_end) - front(window_start)) / static_cast<double>(round_of(window_end) - round_of(window_start));
}

// The time for each of the `rounds` after a mark, if the chains of a window repeat.
Seconds LoopSampler::chain_pace(const Loop& loop, Mark window_end, Mark from, Count rounds) const {
  const std::vector<Passage>& starts = loop.passages[window_end - 1];
  const std::vector<Passage>& ends = loop.passages[window_end];
  const Count window = round_of(window_end) - round_of(Mark(window_end - 1));
  std::vector<Seconds> times(ends.size());
  std::ranges::transform(loop.passages[from], times.begin(), &Passage::time);
  const Seconds first_front = std::ranges::max(times);
  Seconds front = first_front;
  Seconds last_gain = 0;
  std::vector<Seconds> next = times;
  for (Count windows = rounds / window; windows > 0; --windows) {
    for (std::size_t rank = 0; rank < ends.size(); ++rank) {
      const auto origin = to_size(ends[rank].origin);
      if (ends[rank].time >= 0) next[rank] = times[origin] + ends[rank].time - starts[origin].time;
    }
    times.swap(next);
    last_gain = std::ranges::max(times) - front;
    front += last_gain;
  }
  front += last_gain * static_cast<double>(rounds % window) / static_cast<double>(window);
  return (front - first_front) / static_cast<double>(rounds);
}

std::optional<Seconds> LoopSampler::steady_pace(const Loop& loop, double tolerance) const {
  const Seconds early_front = front_pace(loop, half);
  const Seconds late_front = front_pace(loop, whole);
  const Seconds early_chains = chain_pace(loop, half, whole, rounds_ - sample_);
  const Seconds late_chains = chain_pace(loop, whole, whole, rounds_ - sample_);
  // A pipeline that took longer than this to fill has not been busy all along its length at once.
  if (front_pace(loop, quarter) > 3 * late_front) return std::nullopt;

  const auto agree = [&](Seconds early, Seconds late) { return std::abs(early - late) <= 0.7 * tolerance * late; };
  const auto keeps_up = [&](Seconds pace) { return pace >= (1 - tolerance) * late_front; };
  // Chains do not show a queue that grows, or a long piece that travels round the ring.
  const bool chains_explain = keeps_up(chain_pace(loop, half, half, sample_ / 2));
  if (chains_explain && agree(early_chains, late_chains)) return late_chains;
  if (agree(early_front, late_front) && (!chains_explain || keeps_up(late_chains))) return late_front;
  return std::nullopt;
}

std::optional<LoopSampler::Remainder> LoopSampler::remainder(double tolerance) const {
  Remainder sum;
  const Count left_out = rounds_ - rounds_run();
  for (const Loop& loop : loops_) {
    // Loops of different ranks may overlap in time, and then their lengths do not add up.
    if (loop.members != loops_.front().members) return std::nullopt;
    const std::optional<Seconds> pace = steady_pace(loop, tolerance);
    if (!pace) return std::nullopt;
    sum.seconds += *pace * static_cast<double>(left_out);
    sum.messages += loop.sends_in_second_half * left_out / (sample_ / 2);
  }
  return sum;
}

}  // namespace tutti::inline sim
