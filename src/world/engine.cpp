// The engine may handle an instant only when no running thread can still post something earlier. With computation off a
// thread's clock stands still while it runs, so the engine and a batch of threads take turns, and the run repeats
// exactly. With computation measured, the CPU time that a thread has used tells how far it has got.
#include "world/engine.hpp"

#include "protocol/cpu_clock.hpp"
#include "support/progress.hpp"
#include "support/quantity.hpp"

namespace tutti::world {
namespace {

using namespace std::chrono_literals;
using protocol::Reply;
using RealClock = std::chrono::steady_clock;

class Engine final : UserOperations, JobStarter {
 public:
  Engine(World& world, Mailboxes& mailboxes, Supervisor& supervisor, int cores)
      : world_(world),
        mailboxes_(mailboxes),
        supervisor_(supervisor),
        signal_(mailboxes.header().engine),
        cores_(cores),
        measures_(mailboxes.header().config.measures_computation) {
    world.carry_payloads(*this);
    world.jobs().start_with(*this);
    for (Rank rank = 0; rank < world.processes(); ++rank)
      running_.push_back({main_thread_of(protocol::process_of(rank))});
  }

  void run() {
    while (!world_.has_finished()) {
      const Seconds horizon = collect();
      if (std::exchange(listens_for_knocks_, false)) answer_knocks();
      const bool has_advanced = advance_to(horizon);
      if (running_.empty() && world_.ready().empty()) {
        look_around();
        world_.finish();
      }
      const bool is_held_back = !has_advanced && !running_.empty();
      reads_cpu_clocks_ = is_held_back && !await_one_more();
      resume_ready();
      if (!measures_) widen_batch();
    }
  }

 private:
  struct Running {
    ThreadId thread;
    Seconds reached = 0;  // it will post nothing earlier
  };

  void prepare(std::span<Application> applications) override { supervisor_.prepare(applications); }

  void start(const Job& job) override {
    mailboxes_.add(job);
    for (Rank rank = job.first; rank < job.end(); ++rank)
      running_.push_back({main_thread_of(protocol::process_of(rank)), world_.simulation().now()});
    supervisor_.start(job);
  }

  // Stops early where a thread is ready. Says whether anything happened.
  bool advance_to(Seconds horizon) {
    bool has_advanced = false;
    for (; world_.advance(horizon); has_advanced = true) {
      if (++instants_ % 256 == 0) look_around();
    }
    return has_advanced;
  }

  // A thread goes on only after the overheads of its wait, so those whose waits end before that can run beside it.
  void widen_batch() {
    const Simulation& simulation = world_.simulation();
    Seconds horizon = never;
    for (std::size_t counted = 0; counted < running_.size(); resume_ready()) {
      for (; counted < running_.size(); ++counted) horizon = std::min(horizon, running_[counted].reached);
      if (horizon > simulation.now() + simulation.platform().model.precision) advance_to(horizon);
    }
  }

  // Takes the commands of the threads that have blocked. Returns the time before which no other can post anything.
  Seconds collect() {
    // While more than enough run to keep the cores busy, looking at each would only take time from them.
    await_at_most(measures_ ? 2 * cores_ : 0);
    Seconds horizon = never;
    blocked_.clear();
    std::erase_if(running_, [&](Running& running) {
      if (!measures_ || !mailboxes_.is_running(running.thread)) collect_all(running.thread);
      const Seconds reached = reads_cpu_clocks_ ? progress_of(running.thread) : 0;
      if (mailboxes_.collect(running.thread)) return blocked_.push_back(process_of(running.thread)), true;
      horizon = std::min(horizon, running.reached = std::max(running.reached, reached));
      return false;
    });
    if (!blocked_.empty() && supervisor_.relay_output(blocked_)) has_output_ = true;
    return horizon;
  }

  // A thread that was waiting for something outside its process wants to call MPI, while another waits here.
  void answer_knocks() {
    for (Rank rank = 0; rank < world_.processes(); ++rank) {
      const ProcessId process = protocol::process_of(rank);
      if (mailboxes_.record(process).knock != 0) world_.interrupt(main_thread_of(process));
    }
  }

  void collect_all(ThreadId thread) {
    await_blocked(thread);
    require_sane(mailboxes_.collect(thread), process_of(thread));
  }

  // A lower bound on the clock of a thread that is computing.
  Seconds progress_of(ThreadId thread) const {
    const protocol::Mailbox& box = mailboxes_.mailbox(thread);
    const std::int64_t began = box.burst.cpu_nanoseconds;
    const Seconds clock = box.burst.clock;
    const denoise::Floor floor{.usual = box.burst.usual_length};
    clockid_t cpu_clock{};
    if (began < 0 || clock_getcpuclockid(mailboxes_.record(process_of(thread)).pid, &cpu_clock) != 0) return 0;
    const Seconds used =
        static_cast<double>(protocol::cpu_nanoseconds(cpu_clock) - began) * 1e-9 / std::max(1.0, box.cores);
    if (box.burst.cpu_nanoseconds != began) return 0;
    constexpr Seconds timer_error = 5e-6;
    const Seconds surely_used = used - timer_error - world_.simulation().platform().model.shortest_burst;
    return clock + floor.after(std::max(0.0, surely_used)) * box.seconds_per_cpu_second;
  }

  void resume_ready() {
    for (const ThreadId thread : world_.ready()) {
      await_blocked(thread);  // its wait may have been collected a moment before it blocked
      auto [resumption, completions, room, lookahead, is_final] = world_.resume(thread);
      for (Completion& completion : completions) {
        while (!mailboxes_.reply(thread, completion)) exchange(thread);
      }
      resumption.reserved = mailboxes_.reserve(thread, room);
      while (!mailboxes_.reply(thread, {.kind = Reply::Kind::resume, .resumption = resumption})) exchange(thread);
      if (is_final) {
        mailboxes_.dismiss(thread);
        continue;
      }
      mailboxes_.unblock(thread, true);
      running_.push_back({thread, resumption.clock + lookahead});
      // Ranks that share memory would race, and the run would not repeat.
      if (!measures_ && world_.windows().share_memory()) await_blocked(thread);
    }
    world_.ready().clear();
  }

  // Has a blocked thread deal with the replies so far, and returns the time that its upcall took.
  Seconds exchange(ThreadId thread) {
    mailboxes_.unblock(thread, false);
    await_blocked(thread);
    return mailboxes_.take_acknowledgement(thread);
  }

  Seconds apply(const Posted& call, const Piece& left, const Piece& right, const Piece& into, Count elements) override {
    collect_all(call.thread);
    const PayloadArena& arena = world_.arena();
    const protocol::Operands operands{
        call.request, elements, into.size(), arena.offset_of(left), arena.offset_of(right), arena.offset_of(into)};
    mailboxes_.reply(call.thread, {.kind = Reply::Kind::apply_operation, .operands = operands});
    return exchange(call.thread);
  }

  // No wait trusts the ranks: each ends in a RunFailure if one has died or has damaged the shared memory.

  void await_blocked(ThreadId thread) {
    const auto is_blocked = [&] { return !mailboxes_.is_running(thread); };
    if (spin_until(is_blocked)) return;
    for (Rank running = signal_.running; !is_blocked(); running = signal_.running) sleep(running - 1, 25ms);
  }

  void await_at_most(Rank running) {
    if (spin_until([&] { return signal_.running <= running; })) return;
    while (signal_.running > running) {
      // They may all be waiting for an access to their windows.
      if (!sleep(running, 25ms) && measures_ && world_.windows().exist()) return;
    }
  }

  // Gives up after a moment, shorter if a core is spare, and then returns false.
  bool await_one_more() {
    const auto running = static_cast<Rank>(running_.size());
    return spin_until([&] { return signal_.running < running; }) || sleep(running - 1, running < cores_ ? 200us : 10ms);
  }

  // Only while the threads that run leave a core free.
  bool spin_until(const auto& done) {
    if (signal_.running >= cores_) return done();
    const auto is_elsewhere = [&, own = sched_getcpu()](const Running& running) {
      return mailboxes_.mailbox(running.thread).core != own;
    };
    return spinner_.spin_until(done, std::ssize(running_) < cores_ && std::ranges::all_of(running_, is_elsewhere));
  }

  bool sleep(Rank running, std::chrono::microseconds longest) {
    // A rank that prints a lot would otherwise stand at its full pipe.
    const bool in_time = sleep_until(signal_, running, alarms_seen_, has_output_ ? std::min(longest, 200us) : longest);
    if (!in_time) has_output_ = supervisor_.relay_output(running_so_far());
    if (!in_time || signal_.alarms != alarms_seen_) look_around();
    return in_time;
  }

  // Up to the first that has not blocked. So lines come in one order, whichever rank the machine runs first.
  std::vector<ProcessId> running_so_far() const {
    std::vector<ProcessId> processes;
    for (const Running& running : running_) {
      processes.push_back(process_of(running.thread));
      if (mailboxes_.is_running(running.thread)) break;
    }
    return processes;
  }

  void look_around() {
    if (mailboxes_.header().signature != protocol::layout_signature) report_stray_write();
    alarms_seen_ = signal_.alarms;
    const RealClock::time_point now = RealClock::now();
    const bool thorough = now > next_look_;
    supervisor_.check(thorough);
    if (!thorough) return;
    listens_for_knocks_ = true;
    next_look_ = now + 20ms + 10us * world_.processes();
    progress_.show(readable_seconds(world_.simulation().now()));

    Rank running = 0;
    for (Rank rank = 0; rank < world_.processes(); ++rank)
      running += mailboxes_.is_running(main_thread_of(protocol::process_of(rank))) ? 1 : 0;
    // The count is wrong for a moment whenever a thread is caught between its two stores.
    miscounts_ = signal_.running != running && std::exchange(last_count_, signal_.running) == signal_.running
                     ? miscounts_ + 1
                     : 0;
    constexpr int most_miscounts = 500;
    if (miscounts_ > most_miscounts) report_stray_write();

    if (std::exchange(activity_, world_.activity()) != activity_ || !world_.only_polls()) {
      note_polling_at_ = now + 2s;
    } else if (now > note_polling_at_) {
      note_polling_at_ = RealClock::time_point::max();
      fmt::print(stderr,
                 "tutti: note: for 2 s ranks have only polled, and no message has moved. The run goes on, but this may "
                 "be a deadlock:{}\n",
                 world_.describe_waits());
    }
  }

  World& world_;
  Mailboxes& mailboxes_;
  Supervisor& supervisor_;
  protocol::EngineSignal& signal_;
  const int cores_;
  const bool measures_;
  std::vector<Running> running_;  // in the order in which they were resumed
  std::vector<ProcessId> blocked_;
  bool reads_cpu_clocks_ = false;
  bool has_output_ = false;
  bool listens_for_knocks_ = false;
  protocol::Spinner spinner_;
  Progress progress_{"simulated", 0, Progress::Place::right_margin};
  std::uint64_t instants_ = 0;
  std::uint32_t alarms_seen_ = 0;
  std::uint64_t activity_ = 0;
  RealClock::time_point next_look_;
  Rank last_count_ = 0;
  int miscounts_ = 0;
  RealClock::time_point note_polling_at_ = RealClock::now() + 2s;
};

}  // namespace

void run_engine(World& world, Mailboxes& mailboxes, Supervisor& supervisor, int cores) {
  Engine(world, mailboxes, supervisor, cores).run();
}

}  // namespace tutti::world
