#include "world/turns.hpp"

#include "support/parallel.hpp"
#include "support/quantity.hpp"
#include "world/failure.hpp"

namespace tutti::world {

using namespace std::chrono_literals;

Turns::Turns(Mailboxes& mailboxes, Processes& processes, const Simulation& simulation)
    : mailboxes_(mailboxes),
      processes_(processes),
      simulation_(simulation),
      ranks_(static_cast<Rank>(simulation.placement().size())),
      cores_(usable_cores()),
      progress_("simulated", 0, Progress::Place::right_margin) {}

// Only while the ranks that run leave a core free.
bool Turns::spin_until(const auto& done) {
  return mailboxes_.header().running < cores_ ? spinner_.spin_until(done) : done();
}

// `running` is how many ranks will have the turn when it is next worth looking.
void Turns::await(const auto& done, Rank running) {
  if (spin_until(done)) return;
  for (;;) {
    running = std::max(0, std::min(running, mailboxes_.header().running - 1));
    if (done()) return;
    if (!mailboxes_.sleep_until(running, 25ms)) look_after_ranks();
    check_alarms();
  }
}

void Turns::await_running_rank(Rank rank) {
  await([&] { return !mailboxes_.has_turn(rank); }, ranks_);
}

void Turns::await_fall_to(Rank running) {
  await([&] { return mailboxes_.header().running <= running; }, running);
}

bool Turns::await_one_of(Rank running) {
  if (spin_until([&] { return mailboxes_.header().running < running; })) return true;
  const bool stopped = mailboxes_.sleep_until(running - 1, running < cores_ ? 200us : 10ms);
  if (!stopped && ++naps_ % 64 == 0) look_after_ranks();
  check_alarms();
  return stopped;
}

void Turns::send_on_errand(Rank rank, protocol::Errand errand) {
  mailboxes_.lines().assign(rank, errand);
  await_rank(rank);
}

void Turns::salvage_output() {
  const auto deadline = std::chrono::steady_clock::now() + 1s;
  for (Rank rank = 0; rank < ranks_; ++rank) {
    if (mailboxes_.has_turn(rank) || !mailboxes_.mailbox(rank).has_output || mailboxes_.record(rank).ended) continue;
    mailboxes_.lines().assign(rank, protocol::Errand::flush_output);
    while (mailboxes_.has_turn(rank) && std::chrono::steady_clock::now() < deadline) usleep(50);
  }
}

void Turns::check_alarms() {
  if (processes_.needs_check() && processes_.check()) fail();
  if (++alerts_ % 16 == 0) progress_.show(readable_seconds(simulation_.now()));
}

void Turns::look_after_ranks() {
  progress_.show(readable_seconds(simulation_.now()));
  if (processes_.check()) fail();
  const Rank running = mailboxes_.header().running;
  if (std::exchange(running_at_last_look_, running) != running) return;
  Rank with_turn = 0;
  for (Rank rank = 0; rank < ranks_; ++rank) {
    if (!mailboxes_.has_turn(rank)) continue;
    ++with_turn;
    mailboxes_.lines().hurry(rank);
  }
  // The count lags for a moment when a rank is caught between its two stores.
  constexpr int most_miscounts = 120;
  miscounts_ = with_turn == 0 && running != 0 ? miscounts_ + 1 : 0;
  if (miscounts_ <= most_miscounts) return;
  if (processes_.any_has_failed()) fail();  // between those stores
  report_stray_write();
}

// Ranks often fail together, and rank 0's last words are the ones that matter, so the rest get a moment.
void Turns::fail() {
  for (Rank rank = 0; rank < ranks_; ++rank) {
    if (mailboxes_.has_turn(rank)) mailboxes_.lines().hurry(rank);  // the one before it in its line may be dead
  }
  const auto deadline = std::chrono::steady_clock::now() + 500ms;
  for (Rank rank = 0; rank < ranks_; ++rank) {
    while (mailboxes_.has_turn(rank) && !mailboxes_.record(rank).ended && std::chrono::steady_clock::now() < deadline) {
      usleep(1000);
      processes_.check();
    }
  }
  processes_.throw_failure();
}

}  // namespace tutti::world
