// The engine's main loop. It may handle an instant only when no running rank can still post something earlier.
// Without measured computation a rank's clock stands still while it runs, so the engine and a batch of ranks take
// turns, and the run repeats exactly. With it, the CPU time that a rank has used tells how far it has got.
#include "world/run.hpp"

#include <sched.h>

#include <algorithm>

#include "support/parallel.hpp"
#include "support/progress.hpp"
#include "support/quantity.hpp"
#include "wire/cpu_clock.hpp"
#include "world/failure.hpp"
#include "world/processes.hpp"
#include "world/world.hpp"

namespace tutti {
namespace {

using namespace std::chrono_literals;

class Engine final : UserOperations {
 public:
  Engine(const Program& program, Simulation& simulation, const Selector& selector, const RunSettings& settings)
      : simulation_(simulation),
        settings_(settings),
        world_(simulation, selector, heap_, this, settings.observers),
        mailboxes_(simulation.platform(), simulation.placement(), settings, heap_),
        processes_(program, mailboxes_, world_.ledger().ranks()),
        receiver_([this](Rank rank, const wire::Command& command, Piece payload) {
          stopped_[to_size(rank)] = command.kind == wire::Kind::wait || command.kind == wire::Kind::finalize;
          world_.submit(rank, command, std::move(payload));
        }),
        stopped_(simulation.placement().size()) {
    for (Rank rank = 0; rank < world_.ledger().ranks(); ++rank) running_.push_back({rank, 0});
  }

  Profile run() try {
    while (!running_.empty() || !simulation_.idle()) {
      const Seconds horizon = settings_.measure_computation ? collect_so_far() : collect_from_all();
      if (!advance_until_ready(horizon) && !running_.empty()) let_ranks_compute();
      resume_ready();
    }
    Profile profile = world_.finish();
    processes_.wait_for_exits();
    return profile;
  } catch (const RunFailure&) {
    salvage_output();
    throw;
  }

 private:
  struct Running {
    Rank rank;
    Seconds reached;  // it will post nothing earlier
  };

  Seconds collect_from_all() {
    await([&] { return mailboxes_.header().running <= 0; }, 0);
    for (const Running& running : running_) collect_until_stopped(running.rank);
    running_.clear();
    return never;
  }

  void collect_until_stopped(Rank rank) {
    await([&] { return !mailboxes_.has_turn(rank); }, mailboxes_.header().running - 1);
    if (!stopped_[to_size(rank)]) mailboxes_.collect(rank, receiver_);
    require_sane(stopped_[to_size(rank)], rank);
  }

  // Returns the time before which no running rank can post anything more.
  Seconds collect_so_far() {
    // With more than enough to keep the cores busy, looking at each would only take time from them.
    const Rank enough = 2 * cores_;
    await([&] { return mailboxes_.header().running <= enough; }, enough);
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
    looks_at_clocks_ = false;
    return horizon;
  }

  // A lower bound on the clock of a rank that is computing. It also takes the commands that came before.
  Seconds progress_of(Rank rank) {
    const wire::Mailbox& box = mailboxes_.mailbox(rank);
    const std::int64_t began = box.burst_nanoseconds;
    const Seconds clock = box.burst_clock;
    clockid_t cpu_clock{};
    if (began < 0 || clock_getcpuclockid(box.pid, &cpu_clock) != 0) return 0;
    const Seconds used =
        static_cast<double>(wire::cpu_nanoseconds(cpu_clock) - began) * 1e-9 / std::max(1.0, box.cores);
    if (box.burst_nanoseconds != began) return 0;
    mailboxes_.collect(rank, receiver_);
    constexpr Seconds timer_error = 5e-6;
    const Seconds surely_charged = used - timer_error - simulation_.platform().model.shortest_burst;
    return clock + std::max(0.0, surely_charged) * box.seconds_per_cpu_second;
  }

  void let_ranks_compute() {
    const auto running = static_cast<Rank>(running_.size());
    const auto one_stopped = [&] { return mailboxes_.header().running < running; };
    if (spin_until(one_stopped)) return;
    // Only a spare core is a reason to watch the ranks' clocks closely.
    looks_at_clocks_ = !mailboxes_.sleep_until(running - 1, running < cores_ ? 200us : 10ms);
    if (looks_at_clocks_ && ++naps_ % 64 == 0) look_after_ranks();
    stop_if_failed();
  }

  // Returns whether anything happened.
  bool advance_until_ready(Seconds horizon) {
    bool advanced = false;
    const std::vector<Rank>& ready = world_.ledger().ready;
    while (simulation_.advance(ready.empty() ? horizon : simulation_.now())) {
      advanced = true;
      if (++instants_ % 256 == 0) show_progress();
      stop_if_failed();
    }
    if (settings_.poll_limit > 0 && world_.futile_polls() > settings_.poll_limit && running_.empty()) {
      throw RunFailure(fmt::format("deadlock: {} polls in a row found nothing (--poll-limit):{}", settings_.poll_limit,
                                   world_.describe_waits()));
    }
    return advanced;
  }

  void resume_ready() {
    std::vector<Rank>& ready = world_.ledger().ready;
    if (ready.empty()) return;
    for (const Rank rank : ready)
      collect_until_stopped(rank);  // its wait may have been seen a moment before it stopped
    std::erase_if(running_, [&](const Running& running) { return stopped_[to_size(running.rank)]; });
    for (const Rank rank : ready) flush_output(rank);
    for (const Rank rank : ready) {
      std::span<Completion> completions = world_.ledger().account(rank).completions;
      while (!mailboxes_.write_replies(rank, completions)) send_on_errand(rank, wire::Errand::take_replies);
      world_.note_resumed(rank);
      stopped_[to_size(rank)] = false;
      mailboxes_.resume(rank, simulation_.now());
      running_.push_back({rank, simulation_.now()});
    }
    ready.clear();
  }

  void apply(Rank rank, wire::Ticket ticket, const Piece& left, const Piece& right, const Piece& into,
             Count elements) override {
    collect_until_stopped(rank);
    if (mailboxes_.record(rank).finalized) {
      throw RunFailure(fmt::format("rank {} called MPI_Finalize with a reduction still in progress", rank));
    }
    mailboxes_.mailbox(rank).operands = {
        ticket, elements, into.size(), heap_.offset_of(left), heap_.offset_of(right), heap_.offset_of(into)};
    send_on_errand(rank, wire::Errand::apply_operation);
  }

  void send_on_errand(Rank rank, wire::Errand errand) {
    mailboxes_.give_turn(rank, errand);
    await([&] { return !mailboxes_.has_turn(rank); }, mailboxes_.header().running - 1);
  }

  void flush_output(Rank rank) {
    if (mailboxes_.mailbox(rank).has_output) send_on_errand(rank, wire::Errand::flush_output);
  }

  // What the ranks have printed often explains a failure, and would die with them.
  void salvage_output() {
    const auto deadline = std::chrono::steady_clock::now() + 1s;
    for (Rank rank = 0; rank < world_.ledger().ranks(); ++rank) {
      if (mailboxes_.has_turn(rank) || !mailboxes_.mailbox(rank).has_output || mailboxes_.record(rank).ended) continue;
      mailboxes_.give_turn(rank, wire::Errand::flush_output);
      while (mailboxes_.has_turn(rank) && std::chrono::steady_clock::now() < deadline) usleep(50);
    }
  }

  // Spinning saves a sleep and a wake-up when the ranks that run have cores of their own.
  bool spin_until(const auto& done) {
    constexpr int spins = 100;
    for (int spin = 0; spin < spins && mailboxes_.header().running < cores_; ++spin) {
      if (done()) return true;
      sched_yield();
    }
    return done();
  }

  // `running` is how many ranks will have the turn when it is next worth looking.
  void await(const auto& done, Rank running) {
    if (done() || spin_until(done)) return;
    while (!done()) {
      running = std::max(0, std::min(running, mailboxes_.header().running - 1));
      if (!mailboxes_.sleep_until(running, 100ms)) look_after_ranks();
      stop_if_failed();
    }
  }

  // Nothing in shared memory is taken on trust for longer than one sleep.
  void look_after_ranks() {
    show_progress();
    if (processes_.check()) fail();
    const Rank counted = mailboxes_.header().running;
    Rank with_turn = 0;
    for (Rank rank = 0; rank < world_.ledger().ranks(); ++rank) with_turn += mailboxes_.has_turn(rank) ? 1 : 0;
    miscounts_ = with_turn == 0 && counted != 0 ? miscounts_ + 1 : 0;
    if (miscounts_ > 50) throw RunFailure("a rank overwrote the memory of its MPI library; look for a stray write");
  }

  void stop_if_failed() {
    if (processes_.needs_check() && processes_.check()) fail();
  }

  // Ranks often fail together, and rank 0's last words are the ones that matter, so give the rest a moment.
  [[noreturn]] void fail() {
    const auto deadline = std::chrono::steady_clock::now() + 500ms;
    const auto is_active = [&](const Running& running) {
      return mailboxes_.has_turn(running.rank) && !mailboxes_.record(running.rank).ended;
    };
    while (std::ranges::any_of(running_, is_active) && processes_.supervised() &&
           std::chrono::steady_clock::now() < deadline)
      usleep(1000);
    processes_.check();
    processes_.throw_failure();
  }

  void show_progress() { progress_.show(readable_seconds(simulation_.now())); }

  Simulation& simulation_;
  const RunSettings& settings_;
  Heap heap_;
  World world_;
  Mailboxes mailboxes_;
  Processes processes_;
  Mailboxes::Receiver receiver_;
  std::vector<Running> running_;
  std::vector<bool> stopped_;  // whether the last command collected from each rank ends its turn
  Progress progress_{"simulated time:"};
  const Rank cores_ = usable_cores();
  bool looks_at_clocks_ = false;
  std::uint64_t instants_ = 0;
  std::uint64_t naps_ = 0;
  int miscounts_ = 0;
};

}  // namespace

Profile run_program(const Program& program, Simulation& simulation, const Selector& selector,
                    const RunSettings& settings) {
  check_process_limits(static_cast<Rank>(simulation.placement().size()));
  return Engine(program, simulation, selector, settings).run();
}

}  // namespace tutti
