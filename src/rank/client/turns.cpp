#include "rank/client/turns.hpp"

#include <algorithm>

namespace tutti::client {
namespace {

using protocol::Transfer;
using protocol::Until;
using threads::forever;
using threads::Thread;

// A thread may get so far ahead of the others. Otherwise threads that make many calls would take turns at each.
constexpr Seconds slack = 2e-6;

void set_place(Thread& thread, Thread::Place place) {
  const threads::Table table;
  thread.place = place;
}

}  // namespace

void Turns::take(Thread& thread) {
  holder_ = &thread;
  if (thread.task != first_holder_) are_shared_.store(true, std::memory_order_relaxed);
  is_stalled_ = false;
  stuck_since_ = 0;
}

bool Turns::take_if_alone(bool will_sleep) {
  if (holder_ != nullptr || !parked_.empty() || is_closed_) return false;
  if (threads::find_horizon(
          {.too_soon = std::numeric_limits<Seconds>::max(), .any_may_call = allows_multiple_ || will_sleep})
          .time < forever)
    return false;
  take(*threads::this_thread);
  return true;
}

bool Turns::park(Need need) {
  using namespace std::chrono_literals;
  constexpr std::chrono::nanoseconds shortest_nap = 30us;
  Thread& thread = *threads::this_thread;
  if (holder_ == &thread) holder_ = nullptr;
  Parked own{thread, std::move(need), client_.call_name(), client_.site(), client_.completions(), client_.arrivals()};
  parked_.push_back(&own);
  set_place(thread, Thread::Place::parked);
  // The library does not see every way in which a thread stops, so the parked ones look again now and then.
  for (auto nap = shortest_nap; holder_ != &thread && !is_closed_;) {
    const std::uint32_t rings = thread.bell;
    if (holder_ == nullptr && step()) continue;
    const timespec longest{0, nap.count()};
    nap = std::min<std::chrono::nanoseconds>(2 * nap, std::min(parked(), 500) * 1ms);
    const threads::Unlocked unlocked;
    if (protocol::futex_wait(thread.bell, rings, &longest)) nap = shortest_nap;
  }
  std::erase(parked_, &own);
  set_place(thread, Thread::Place::in_call);
  client_.go_on_with(own.call, own.site);
  return !is_closed_;
}

void Turns::wait(Need need) {
  if (park(std::move(need))) return;
  const threads::Unlocked unlocked;
  for (const std::uint32_t never_rung = 0;;) protocol::futex_wait(never_rung, 0);
}

void Turns::give_up() {
  holder_ = nullptr;
  if (parked_.empty()) return;
  if (Parked& next = earliest(); next.need.time <= client_.clock()) threads::ring(next.thread);
}

void Turns::close() {
  is_closed_ = true;
  for (Parked* parked : parked_) threads::ring(parked->thread);
}

bool Turns::is_over(Parked& parked) {
  Need& need = parked.need;
  if (need.or_else && need.or_else()) return true;
  if (!need.wait) return false;
  const bool has_completions = std::exchange(parked.completions, client_.completions()) != client_.completions();
  if (need.wait->until == Until::news) return has_completions || client_.arrivals() != parked.arrivals;
  if (need.wait->until == Until::any) return has_completions && std::ranges::any_of(need.transfers, &Transfer::done);
  while (!need.transfers.empty() && need.transfers.front()->done) need.transfers = need.transfers.subspan(1);
  return need.transfers.empty();
}

Turns::Parked& Turns::earliest() {
  for (Parked* parked : parked_) {
    if (is_over(*parked)) parked->need = {std::min(parked->need.time, client_.clock())};
  }
  return **std::ranges::min_element(
      parked_, {}, [](const Parked* parked) { return std::pair(parked->need.time, parked->thread.number); });
}

// Says whether there may be more to do at once.
bool Turns::step() {
  knock_ = 0;
  threads::present = client_.clock();
  Parked& next = earliest();
  const Seconds time = next.need.time;
  const bool sleeps = std::ranges::any_of(
      parked_, [](const Parked* parked) { return parked->need.activity == &protocol::Interval::slept; });
  // With computation off the threads get no slack, so that a run repeats.
  const Seconds too_soon = threads::settings().measures_computation ? time - slack : time;
  const threads::Horizon horizon =
      threads::find_horizon({time, std::min(too_soon, client_.clock()), allows_multiple_ || sleeps});
  const bool is_clear = horizon.time > too_soon;
  const Seconds reach = is_clear ? time : std::min(time, horizon.time);

  const bool is_computing = is_clear ? next.need.activity == &protocol::Interval::computed : horizon.is_computing;
  const auto waiter = std::ranges::find_if(parked_, [](const Parked* parked) { return parked->need.wait.has_value(); });
  if (waiter != parked_.end() && std::max(reach, client_.clock()) > engine_time_ + slack)
    return wait_for_engine(**waiter, reach, is_computing);
  if (reach > client_.clock()) client_.spend(next.need.activity, reach - client_.clock());
  threads::present = client_.clock();
  if (!is_clear) return false;
  take(next.thread);
  if (&next.thread != threads::this_thread) threads::ring(next.thread);
  return true;
}

bool Turns::wait_for_engine(Parked& first, Seconds deadline, bool is_computing) {
  protocol::WaitFields how = *first.need.wait;
  protocol::Transfers transfers = first.need.transfers;
  bool depends_on_threads = allows_multiple_;
  awaited_.clear();
  for (const Parked* parked : parked_) {
    if (!parked->need.wait) continue;
    depends_on_threads = depends_on_threads || parked->need.or_else || parked != &first;
    if (!parked->need.transfers.empty()) awaited_.push_back(parked->need.transfers.front());
    if (parked == &first) continue;
    const bool wants_news = how.until == Until::news || parked->need.wait->until == Until::news;
    how = {.until = wants_news ? Until::news : Until::any};
    transfers = awaited_;
  }
  // No other thread may call MPI, so one that wakes again and again must not hide a deadlock.
  constexpr int most_engine_waits = 10'000;
  if (!depends_on_threads && first.need.time == forever && ++first.engine_waits > most_engine_waits) deadline = forever;

  if (how.until == Until::news) how.patience = std::numeric_limits<Seconds>::max();
  if (deadline < forever || parked_.size() > 1) how.lookahead = 0;
  how.deadline = deadline;
  how.has_threads = true;
  how.is_computing = is_computing && deadline < forever && (allows_multiple_ || are_shared_);
  how.is_stalled = is_stalled_ && deadline == forever;
  if (!how.is_stalled) stuck_since_ = 0;
  how.is_stuck = !depends_on_threads || (how.is_stalled && is_stuck());
  if (depends_on_threads && how.is_stuck) describe_waits();

  const auto news = [&] { return std::pair(client_.completions(), client_.arrivals()); };
  const auto before = news();
  holder_ = threads::this_thread;  // a user's operation runs without the lock
  client_.go_on_with(first.call, first.site);
  client_.wait(how, transfers);
  connection_.block();
  holder_ = nullptr;
  threads::present = engine_time_ = client_.clock();
  is_stalled_ = news() == before && client_.clock() < deadline;
  return news() != before || !(is_stalled_ || is_computing) || earliest().need.time <= client_.clock();
}

// A signal, or a thread that has been woken but has not run, could still end it. So it has to last.
bool Turns::is_stuck() {
  constexpr std::int64_t long_enough = 250'000'000;
  const std::int64_t now = protocol::cpu_nanoseconds(CLOCK_MONOTONIC);
  if (!threads::others_are_stuck()) return stuck_since_ = 0, false;
  if (stuck_since_ == 0) stuck_since_ = now;
  return now - stuck_since_ > long_enough;
}

void Turns::describe_waits() {
  const std::vector<threads::StuckThread> outside = threads::stuck_threads();
  if (parked_.size() == 1 && parked_.front()->thread.number == 0 && outside.empty()) return;
  for (const Parked* parked : parked_) {
    client_.go_on_with(parked->call, parked->site);
    client_.report({.event = protocol::ThreadFields::Event::waits, .number = parked->thread.number},
                   parked->need.transfers);
  }
  for (const auto& [number, call] : outside) {
    client_.go_on_with(call != nullptr ? call : "a wait for another thread", {});
    client_.report({.event = protocol::ThreadFields::Event::waits, .number = number});
  }
}

}  // namespace tutti::client
