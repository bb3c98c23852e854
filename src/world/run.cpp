// The engine's main loop. It may handle an instant only when no running rank can still post something earlier.
// Without measured computation a rank's clock stands still while it runs, so the engine and a batch of ranks take
// turns, and the run repeats exactly. A rank that runs may then wake any other, so none goes on until the whole batch
// has been resumed. With measured computation, the CPU time that a rank has used tells how far it has got.
#include "world/run.hpp"

#include <algorithm>

#include "protocol/cpu_clock.hpp"
#include "world/failure.hpp"
#include "world/turns.hpp"
#include "world/world.hpp"

namespace tutti::world {
namespace {

class Engine final : UserOperations {
 public:
  Engine(const Program& program, Simulation& simulation, const Selector& selector, const RunSettings& settings)
      : simulation_(simulation),
        settings_(settings),
        mailboxes_(simulation.platform(), simulation.placement(), settings, heap_),
        processes_(program, mailboxes_, static_cast<Rank>(simulation.placement().size())),
        turns_(mailboxes_, processes_, simulation),
        world_(simulation, selector, heap_, this, settings.observers),
        stopped_(simulation.placement().size()) {
    for (Rank rank = 0; rank < world_.ledger().ranks(); ++rank) running_.push_back({rank, 0});
  }

  report::Profile run() try {
    while (!running_.empty() || !simulation_.idle()) {
      const Seconds horizon = settings_.measure_computation ? collect_so_far() : collect_from_all();
      const bool is_held_back = !advance_until_ready(horizon) && !running_.empty();
      looks_at_clocks_ = is_held_back && !turns_.await_one_of(static_cast<Rank>(running_.size()));
      resume_ready();
    }
    report::Profile profile = world_.finish();
    processes_.wait_for_exits();
    return profile;
  } catch (const RunFailure&) {
    turns_.salvage_output();
    throw;
  }

 private:
  struct Running {
    Rank rank;
    Seconds reached;  // it will post nothing earlier
  };

  // Both return the time before which no running rank can post anything more.
  Seconds collect_from_all() {
    turns_.await_all_but(0);
    for (const Running& running : running_) mailboxes_.prefetch(running.rank);
    for (const Running& running : running_) collect_until_stopped(running.rank);
    running_.clear();
    return never;
  }

  Seconds collect_so_far() {
    // While more than enough run to keep the cores busy, looking at each would only take time from them.
    turns_.await_all_but(2 * turns_.cores());
    Seconds horizon = never;
    std::erase_if(running_, [&](Running& running) {
      if (!mailboxes_.has_turn(running.rank)) {
        collect_until_stopped(running.rank);
        return true;
      }
      if (looks_at_clocks_) running.reached = std::max(running.reached, progress_of(running.rank));
      horizon = std::min(horizon, running.reached);
      return false;
    });
    return horizon;
  }

  void collect_until_stopped(Rank rank) {
    turns_.await_rank(rank);
    require_sane(collect(rank), rank);
  }

  // Returns whether the last command that it has collected from the rank ends its turn.
  bool collect(Rank rank) {
    protocol::Flag& has_stopped = stopped_[to_size(rank)];
    if (!has_stopped) has_stopped = mailboxes_.collect(rank, world_);
    return has_stopped;
  }

  // A lower bound on the clock of a rank that is computing. It also takes the commands that came before the burst.
  Seconds progress_of(Rank rank) {
    const protocol::Mailbox& box = mailboxes_.mailbox(rank);
    const std::int64_t began = box.burst_nanoseconds;
    const Seconds clock = box.burst_clock;
    clockid_t cpu_clock{};
    if (began < 0 || clock_getcpuclockid(mailboxes_.record(rank).pid, &cpu_clock) != 0) return 0;
    const Seconds used =
        static_cast<double>(protocol::cpu_nanoseconds(cpu_clock) - began) * 1e-9 / std::max(1.0, box.cores);
    if (box.burst_nanoseconds != began) return 0;
    collect(rank);
    constexpr Seconds timer_error = 5e-6;
    const Seconds surely_charged = used - timer_error - simulation_.platform().model.shortest_burst;
    return clock + std::max(0.0, surely_charged) * box.seconds_per_cpu_second;
  }

  // Returns whether anything happened.
  bool advance_until_ready(Seconds horizon) {
    bool advanced = false;
    while (simulation_.advance(world_.ledger().ready.empty() ? horizon : simulation_.now())) {
      advanced = true;
      turns_.stay_alert();
    }
    // Past the limit the polling ranks are held until something happens, if anything still can.
    while (settings_.poll_limit > 0 && world_.ledger().futile_polls > settings_.poll_limit && running_.empty()) {
      turns_.stay_alert();
      if (simulation_.advance()) continue;
      throw RunFailure(fmt::format("deadlock: {} polls in a row found nothing (--poll-limit):{}", settings_.poll_limit,
                                   world_.describe_waits()));
    }
    return advanced;
  }

  void resume_ready() {
    std::vector<Rank>& ready = world_.ledger().ready;
    if (ready.empty()) return;
    for (const Rank rank : ready) mailboxes_.prefetch(rank);
    for (const Rank rank : ready) {
      turns_.await_rank(rank);  // its wait may have been collected a moment before it stopped
      if (mailboxes_.needs_replies(rank) && mailboxes_.mailbox(rank).has_output)
        turns_.send_on_errand(rank, protocol::Errand::flush_output);
    }
    std::erase_if(running_, [&](const Running& running) {
      return stopped_[to_size(running.rank)] && !mailboxes_.has_turn(running.rank);
    });
    for (const Rank rank : ready) {
      const Seconds clock = world_.ledger().settle(rank);
      std::span<Completion> completions = world_.ledger().account(rank).completions;
      while (mailboxes_.needs_replies(rank) && !mailboxes_.write_replies(rank, completions)) {
        turns_.send_on_errand(rank, protocol::Errand::take_replies);
      }
      world_.note_resumed(rank);
      stopped_[to_size(rank)] = false;
      mailboxes_.resume(rank, clock);
      running_.push_back({rank, simulation_.now()});
    }
    mailboxes_.give_turns();
    ready.clear();
  }

  void apply(Rank rank, protocol::Ticket ticket, const Piece& left, const Piece& right, const Piece& into,
             Count elements) override {
    collect_until_stopped(rank);
    if (mailboxes_.record(rank).finalized) {
      throw RunFailure(fmt::format("rank {} called MPI_Finalize with a reduction still in progress", rank));
    }
    mailboxes_.mailbox(rank).operands = {
        ticket, elements, into.size(), heap_.offset_of(left), heap_.offset_of(right), heap_.offset_of(into)};
    turns_.send_on_errand(rank, protocol::Errand::apply_operation);
  }

  Simulation& simulation_;
  const RunSettings& settings_;
  Heap heap_;
  Mailboxes mailboxes_;
  Processes processes_;
  Turns turns_;
  World world_;
  std::vector<Running> running_;
  std::vector<protocol::Flag> stopped_;
  bool looks_at_clocks_ = false;
};

}  // namespace

report::Profile run_program(const Program& program, Simulation& simulation, const Selector& selector,
                            const RunSettings& settings) {
  check_process_limits(static_cast<Rank>(simulation.placement().size()));
  return Engine(program, simulation, selector, settings).run();
}

}  // namespace tutti::world
