#include "rank/client/poller.hpp"

#include <cmath>

#include "rank/interposing.hpp"

namespace tutti::client {
namespace {

using protocol::Interval;
using protocol::Until;

// A long loop notices a message, or the end of its time, late by at most this part of its length.
constexpr double lateness = 1.0 / 1024;
// A loop that counts its rounds cannot be told from one that ends by itself, but few of those are this long.
constexpr std::int64_t most_polls_of_bounded_loop = 1 << 22;
constexpr std::int64_t most_reads_of_bounded_loop = 1 << 24;
constexpr Seconds longest_fast_forward = 24 * 3600;

}  // namespace

void Poller::count_round() {
  if (loop_.period > 0 && !detector_.is_in_same_loop()) reset();
  if (loop_.rounds++ == 0) {
    loop_.began = client_.clock();
    detector_.restart();
  }
  if (loop_.period == 0 && detector_.is_due(loop_.rounds) && is_spinning()) {
    loop_.period = detector_.period();
    // The program may have read the clock only before the loop.
    loop_.reads_clock = loop_.last_clock_round > loop_.rounds / 2;
  }
}

bool Poller::is_spinning() {
  const SpinDetector::Verdict verdict = detector_.observe(loop_.rounds, client_.clock(), is_alone_);
  const std::int64_t most_rounds = loop_.has_polled ? most_polls_of_bounded_loop : most_reads_of_bounded_loop;
  const bool is_endless = verdict == SpinDetector::Verdict::changes && loop_.rounds > most_rounds && is_tight();
  const bool works = !is_alone_ && loop_.work > 10e-6 * static_cast<double>(loop_.rounds);
  return (verdict == SpinDetector::Verdict::repeats && !works) || is_endless;
}

void Poller::ask_engine(Until until, protocol::Transfers transfers) {
  const std::uint32_t polls = std::exchange(loop_.unreported_polls, 0);
  const std::uint64_t completions = client_.completions();
  client_.wait({.until = until,
                .is_idle = true,
                .has_polled = loop_.has_polled,
                .polls = is_alone_ && is_tight() && !loop_.reads_clock ? polls : 0,
                .patience = elapsed()},
               transfers);
  connection_.block();
  loop_.next_look = client_.clock() + std::max(std::min(elapsed() / 64, 100e-6), elapsed() * lateness);
  if (client_.completions() != completions) loop_.period = 0;
  if (windows_.has_changed()) reset();
}

// The rounds up to then would all fail, so only their time is spent.
void Poller::await_news(protocol::Transfers transfers) {
  const Seconds from = client_.clock();
  const Seconds end_of_patience = from + elapsed();
  const Seconds period = loop_.period;
  ask_engine(Until::news, transfers);
  if (client_.clock() < end_of_patience) loop_.period = 0;
  const Seconds waited = client_.clock() - from;
  client_.spend(&Interval::polled, std::max(0.0, std::ceil(waited / period) * period - waited));
}

// A store to shared memory is no news to the engine, so the loop has to look for itself now and then.
void Poller::skip_to_next_look(protocol::Transfers transfers) {
  client_.spend(&Interval::polled, std::max(0.0, loop_.next_look - client_.clock()));
  ask_engine(Until::now, transfers);
}

// Beside other threads a spin cannot be proved, so its rounds only grow longer, and slowly.
void Poller::make_way(protocol::Transfers transfers) {
  constexpr Seconds growth_of_round = 0.1e-9;
  const Seconds round = std::min(elapsed() / 64, growth_of_round * static_cast<double>(loop_.rounds));
  const protocol::WaitFields how{.until = Until::news, .is_idle = true, .has_polled = true};
  turns_.wait({client_.clock() + round, &Interval::polled, how, transfers});
}

void Poller::spin(Seconds limit) {
  constexpr Seconds one_round = 10e-9;
  if (loop_.rounds == 0) count_round();
  if (elapsed() > limit) return;
  loop_.has_polled = true;
  ++loop_.unreported_polls;
  client_.spend(&Interval::polled, one_round);
  windows_.has_shared_memory() ? skip_to_next_look({}) : ask_engine(Until::news, {});
}

void Poller::poll(protocol::Transfers transfers) {
  count_round();
  loop_.has_polled = true;
  ++loop_.unreported_polls;
  if (loop_.period > 0 && !is_alone_) return make_way(transfers);
  if (loop_.period > 0 && !loop_.reads_clock && elapsed() < longest_fast_forward)
    return windows_.has_shared_memory() ? skip_to_next_look(transfers) : await_news(transfers);
  if (client_.clock() >= loop_.next_look) ask_engine(Until::now, transfers);
}

void Poller::sleep() {
  count_round();
  // It may be sleeping until another rank has done something outside MPI.
  if (client_.clock() >= loop_.next_look) ask_engine(Until::now, {});
}

bool Poller::read_clock() {
  count_round();
  loop_.reads_clock = true;
  loop_.last_clock_round = loop_.rounds;
  if (loop_.period > 0 && elapsed() < longest_fast_forward) client_.spend(&Interval::polled, elapsed() * lateness);
  constexpr std::int64_t least_rounds = 8;
  // It may be waiting for an access to its window, with a time limit.
  if (windows_.has_windows() && loop_.rounds >= least_rounds && client_.clock() >= loop_.next_look)
    ask_engine(Until::now, {});
  if (measures_computation_ || loop_.has_polled || loop_.rounds < least_rounds) return false;
  const time_t now = TUTTI_REAL(time)(nullptr);
  if (loop_.real_start == 0) loop_.real_start = now;
  if (now - loop_.real_start < 3 || elapsed() > 0.01) return false;
  loop_.real_start = std::numeric_limits<time_t>::max();
  return true;
}

}  // namespace tutti::client
