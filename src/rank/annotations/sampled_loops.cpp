// Loops of which only the first turns run. Those are charged as any computation is, and each later one their mean.
#include <fmt/core.h>
#include <smpi/annotations.h>

#include <cmath>
#include <map>
#include <memory>
#include <mutex>

#include "protocol/futex.hpp"
#include "rank/clock/clock.hpp"
#include "rank/fold/shared_state.hpp"

namespace tutti::annotations {
namespace {

using protocol::LoopFigures;

constexpr const char* sampled_loop = "a sampled loop";

LoopFigures& local_figures(const std::string& key) {
  static constinit std::mutex mutex;
  static auto* const loops = new std::map<std::string, LoopFigures>;
  const std::scoped_lock lock(mutex);
  return (*loops)[key];
}

// Once the table is full, each rank keeps further loops' figures for itself.
LoopFigures& global_figures(const std::string& key) {
  protocol::FoldingState* const state = fold::shared_state().state;
  const std::uint64_t hash = std::hash<std::string>()(key) | 1U;
  for (std::size_t step = 0; state != nullptr && step < state->global_loops.size(); ++step) {
    LoopFigures& figures = state->global_loops[(hash / 2 + step) % state->global_loops.size()];
    std::uint64_t held = 0;
    if (figures.key.compare_exchange_strong(held, hash) || held == hash) return figures;
  }
  return local_figures(key);
}

class LoopVisit {
 public:
  LoopVisit(LoopFigures& figures, Count enough_turns, double error)
      : figures_(figures), enough_turns_(enough_turns), error_(error) {}

  bool runs_turn() {
    end_turn();
    take_figures();
    if (is_settled()) {
      mean_ = figures_.sum / static_cast<double>(figures_.turns);
      return give_figures(), false;
    }
    const rank::ClientUse use(sampled_loop);
    turn_start_ = client::computed_so_far();
    was_inside_turn_ = client::refuse_communication(true);
    // A rank that shares a core waits for the engine to charge it, and the engine for every rank that waits here.
    if (client::shares_core()) give_figures();
    return true;
  }

  void end(Count skipped) {
    end_turn();
    const rank::ClientUse use(sampled_loop);
    client::compute_for(static_cast<double>(skipped) * mean_ * client::seconds_per_cpu_second());
  }

 private:
  // Ranks time their turns one after another, or all would start the first at once.
  void take_figures() {
    // The turn may be waiting for the engine, in a sleep, and then it must be overtaken.
    constexpr timespec patience{30, 0};
    if (std::exchange(has_figures_, true)) return;
    while (figures_.is_in_use.exchange(1) != 0 && protocol::futex_wait(figures_.is_in_use, 1, &patience)) {
    }
  }

  void give_figures() {
    has_figures_ = false;
    figures_.is_in_use = 0;
    protocol::futex_wake(figures_.is_in_use);
  }

  void end_turn() {
    if (!turn_start_) return;
    Seconds length = 0;
    {
      const rank::ClientUse use(sampled_loop);
      length = (client::computed_so_far() - *std::exchange(turn_start_, {})) / client::seconds_per_cpu_second();
      client::refuse_communication(was_inside_turn_);
    }
    take_figures();
    ++figures_.turns;
    figures_.sum += length;
    figures_.sum_of_squares += length * length;
    give_figures();
  }

  bool is_settled() const {
    const bool has_no_aim = enough_turns_ <= 0 && !(error_ > 0);
    if (figures_.turns > 0 && (has_no_aim || (enough_turns_ > 0 && figures_.turns >= enough_turns_))) return true;
    if (figures_.turns < 2 || !(error_ > 0)) return false;
    const auto turns = static_cast<double>(figures_.turns);
    const double mean = figures_.sum / turns;
    const double variance = std::max(0.0, figures_.sum_of_squares / turns - mean * mean);
    return variance / turns <= error_ * error_ * mean * mean;
  }

  LoopFigures& figures_;
  Count enough_turns_;
  double error_;
  Seconds mean_ = 0;
  std::optional<Seconds> turn_start_;
  bool has_figures_ = false;
  bool was_inside_turn_ = false;
};

}  // namespace
}  // namespace tutti::annotations

tutti_sample tutti_sample_begin(const char* site, const char* tag, int is_global, long turns, double error) {
  using namespace tutti::annotations;
  if (tutti::rank::init_state() != tutti::rank::InitState::running) return {};
  const std::string key = fmt::format("{} {}", site, tag != nullptr ? tag : "");
  return {new LoopVisit(is_global != 0 ? global_figures(key) : local_figures(key), turns, error)};
}

int tutti_sample_runs_turn(tutti_sample* sample) {
  auto* const visit = static_cast<tutti::annotations::LoopVisit*>(sample->timing);
  if (visit != nullptr && !visit->runs_turn()) sample->skips_the_rest = 1;
  return 1 - sample->skips_the_rest;
}

void tutti_sample_end(tutti_sample* sample) {
  const std::unique_ptr<tutti::annotations::LoopVisit> visit(
      static_cast<tutti::annotations::LoopVisit*>(sample->timing));
  if (visit) visit->end(sample->skipped);
}
