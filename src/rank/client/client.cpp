#include "rank/client/client.hpp"

#include <poll.h>
#include <sys/mman.h>

#include <cstdio>
#include <memory>
#include <set>

#include "rank/client/launch.hpp"
#include "rank/client/poller.hpp"
#include "rank/client/site_finder.hpp"
#include "rank/compute/cache_warmer.hpp"
#include "rank/compute/stopwatch.hpp"
#include "rank/fold/folded_memory.hpp"
#include "rank/threads/own_clock.hpp"

namespace tutti::client {
namespace {

using protocol::Interval;
using protocol::Kind;
using protocol::Until;
using Event = protocol::ThreadFields::Event;
using threads::has_threads;

constexpr std::string_view closed_file_message = "the program closed a file that joins it to `tutti run`";

// What a thread has from its first call on.
struct CallingThread {
  compute::Stopwatch stopwatch;
  Poller poller;
  threads::Arrival arrival{};  // at its present call
  Seconds unreported_work = 0;
  bool is_announced = false;  // the engine knows that this call is the thread's
};

constinit thread_local CallingThread* own = nullptr;

// All that a process has from MPI_Init on.
struct Attachment final : protocol::ConnectionHost {
  Attachment(protocol::Header& header, protocol::Mailbox& mailbox, bool wants_threads)
      : mailbox(mailbox),
        costs(header.config.costs),
        connection(header, mailbox, *this),
        denoiser(compute::make_denoiser(header)),
        turns(connection, record_of(header, launch().process).knock, wants_threads),
        sites(wants_threads),
        first_thread(new_thread()) {}

  CallingThread new_thread() {
    const protocol::LaunchConfig& config = launch().header->config;
    return {{config, mailbox, denoiser}, {connection, turns, windows, config.measures_computation}};
  }

  void on_arena_error(int error) override {
    if (error == EFAULT) abort(1, "passed a buffer that is shorter than its count");
    abort(1, error == 0 || error == EBADF ? closed_file_message : std::strerror(error));
  }

  Seconds apply(Transfer& transfer, const std::byte* left, std::byte* right, Count elements) override {
    return own->stopwatch.time([&] { transfer.apply(left, right, elements); });
  }

  std::span<const std::byte> first_folded(std::span<const std::byte> bytes) override {
    return fold::first_folded(bytes);
  }

  protocol::Mailbox& mailbox;
  const CallCosts costs;
  protocol::Connection connection;
  protocol::Client& client = connection.client();
  denoise::Denoiser denoiser;
  Turns turns;
  WindowWatch windows;
  SiteFinder sites;
  CallingThread first_thread;
  int most_threads = 1;              // that have computed at once
  std::set<Envelope> failed_probes;  // would fail again while no more messages have come than `arrivals`
  std::uint64_t arrivals = 0;
  Seconds computed = 0;
  bool refuses_communication = false;
  bool has_finalized = false;
  bool has_counted = false;  // in a spin
};

// Never destroyed, since programs call MPI_Finalize from exit handlers; and not on the heap, which the poller compares.
alignas(Attachment) constinit std::array<std::byte, sizeof(Attachment)> attachment_memory{};
constinit Attachment* self = nullptr;
constinit thread_local int call_depth = 0;

protocol::ProcessRecord& own_record() { return record_of(*launch().header, launch().process); }

void add_calling_thread() {
  static const pthread_key_t at_exit = [] {
    pthread_key_t key{};
    pthread_key_create(&key, [](void* /*thread*/) {
      threads::own_burst = {};
      delete std::exchange(own, nullptr);
    });
    return key;
  }();
  own = new CallingThread(self->new_thread());
  pthread_setspecific(at_exit, own);
}

void report(protocol::ThreadFields fields) {
  if (!has_threads() || !self->turns.are_shared()) return;
  fields.number = threads::this_thread->number;
  self->client.report(fields);
  own->is_announced = true;
}

// A call that only polls goes unreported.
void announce() {
  if (own->is_announced || !self->turns.are_shared()) return;
  const threads::Moment& time = own->arrival.time;
  report({.event = Event::enters,
          .since = time.since,
          .computed = time.computed,
          .own_work = std::exchange(own->unreported_work, 0)});
}

// For a command that ends any loop of polls.
protocol::Client& active_client() {
  if (self->refuses_communication)
    abort(1, std::string(current_call()) + " was called in a sampled loop, whose later turns do not run; move it out");
  own->poller.reset();
  announce();
  return self->client;
}

// For a wait that the engine ends without letting time pass, so that the other threads lose nothing.
void ask_engine(protocol::WaitFields how, protocol::Transfers transfers = {}) {
  self->client.wait(how, transfers);
  self->connection.block();
}

void await(protocol::WaitFields how, protocol::Transfers transfers, std::function<bool()> or_else = {}) {
  if (threads::this_thread == nullptr) return ask_engine(how, transfers);
  if (!how.is_idle) announce();
  self->turns.wait({.wait = how, .transfers = transfers, .or_else = std::move(or_else)});
  if (!how.is_idle) report({.event = Event::goes_on});
}

void wait_for(Transfer& transfer, protocol::WaitFields how = {Until::all}) {
  Transfer* const one = &transfer;
  await(how, {&one, 1});
}

void charge(Seconds work) {
  self->computed += work;
  own->poller.note_work(work);
  if (self->mailbox.cores >= 1 || work == 0) return self->client.spend(&Interval::computed, work);
  Transfer computed;  // only the engine knows who else wants the core
  self->client.start(computed, {.kind = Kind::compute, .work = work});
  wait_for(computed, {.until = Until::all, .is_idle = true, .has_polled = own->poller.has_polled()});
}

// Brings the rank's clock to the thread's. Says whether the thread has got the turn.
bool take_turn(const char* call, const void* site, Seconds work, InCall::Need need) {
  own->arrival = threads::arrive(work, own->stopwatch.has_blocked());
  const auto& [time, own_work, workers] = own->arrival;
  if (self->turns.are_shared() || own != &self->first_thread) own->unreported_work += own_work;
  self->most_threads = std::max({self->most_threads, workers + 1, self->turns.parked() + 1});
  const bool is_alone = self->turns.take_if_alone(need == InCall::Need::turn_unless_finalized);
  own->poller.set_alone(is_alone);
  if (!is_alone) {
    self->computed += own_work;
    own->poller.note_work(own_work);
    if (need == InCall::Need::turn_if_alone) return false;
    if (need == InCall::Need::turn) self->turns.wait({time.clock});
    if (need == InCall::Need::turn_unless_finalized && !self->turns.park({time.clock})) return false;
  }
  self->client.enter(call, self->sites.find(call, site));
  if (is_alone) charge(std::max(0.0, time.clock - self->client.clock()));
  return true;
}

void start_burst(bool has_turn) {
  const Seconds now = self->client.clock();
  if (has_turn) threads::present.store(now, std::memory_order_relaxed);
  if (threads::this_thread == nullptr) return own->stopwatch.start(now, true);
  threads::Moment time = own->arrival.time;
  if (has_turn) {
    if (own->is_announced) report({.event = Event::leaves});
    const bool has_only_polled = !std::exchange(own->is_announced, false) && self->turns.are_shared();
    time = has_only_polled ? threads::Moment{now, time.since, time.computed} : threads::Moment{now, now};
    self->turns.give_up();
  }
  own->stopwatch.start(time.clock, has_turn && own->poller.is_alone() && !self->turns.are_shared());
  threads::depart(time);
}

bool is_known_to_fail(const Envelope& envelope) {
  constexpr std::size_t most_remembered = 1 << 16;
  if (std::exchange(self->arrivals, self->client.arrivals()) != self->arrivals ||
      self->failed_probes.size() > most_remembered) {
    self->failed_probes.clear();
  }
  return self->failed_probes.contains(envelope);
}

Answer ask(const protocol::Command& command, std::string_view text) {
  Transfer transfer;
  std::string answer(protocol::longest_answer, '\0');
  active_client().start(transfer, command, std::as_bytes(std::span(text)), std::as_writable_bytes(std::span(answer)));
  wait_for(transfer);
  // The wait for a failure stays in a recording as time that has passed.
  if (transfer.result.ending == protocol::Ending::done) collect(transfer);
  answer.resize(to_size(transfer.result.bytes));
  return {transfer.result, std::move(answer)};
}

}  // namespace

bool launched() { return is_rank(launch()); }

void attach(bool wants_threads) {
  if (!launched()) abort(1, "this MPI library works only under `tutti run`");
  refuse_foreign_mpi();
  tie_to_engine();
  unbuffer_output();
  if (own_record().pid.exchange(getpid()) != 0) abort(1, "a second process of this rank called MPI_Init");
  void* memory = mmap(nullptr, sizeof(protocol::Mailbox), PROT_READ | PROT_WRITE, MAP_SHARED, launch().control_file,
                      mailbox_offset(launch().header->config.processes, main_thread_of(launch().process)));
  if (memory == MAP_FAILED) abort(1, closed_file_message);
  self = new (attachment_memory.data())
      Attachment(*launch().header, *static_cast<protocol::Mailbox*>(memory), wants_threads);
  own = &self->first_thread;
  threads::LibraryLock::knock_on(own_record().knock);
  const threads::InLibrary in_library;
  if (has_threads()) threads::own_thread().takes_turns = true;
  threads::start_clocks({measures_computation(), self->mailbox.seconds_per_cpu_second,
                         std::max(1.0, self->mailbox.cores), &self->mailbox.burst.cpu_nanoseconds},
                        self->client.clock());
  if (call_depth == 0) start_burst(true);
}

void allow_threads() { self->turns.allow_multiple(); }

void finalize() {
  const denoise::Denoiser& denoiser = self->denoiser;
  const Seconds cold = compute::CacheWarmer::can_warm_heap() ? 0 : denoiser.cold();
  active_client().post(
      {.kind = Kind::finalize, .computation = {denoiser.measured(), denoiser.discounted(), cold, self->most_threads}});
  self->connection.block();
  self->has_finalized = true;
  own_record().has_finalized = 1;
  threads::stop_clocks();
  self->turns.close();
}

void abort(int status, std::string_view message) {
  std::fflush(nullptr);
  if (self == nullptr || self->has_finalized) {
    std::fprintf(stderr, "tutti: %.*s\n", static_cast<int>(message.size()), message.data());
    _exit(status % 256 == 0 ? 1 : status);
  }
  protocol::Mailbox& mailbox = self->mailbox;
  mailbox.abort_status = status;
  mailbox.abort_message[message.copy(mailbox.abort_message.data(), mailbox.abort_message.size() - 1)] = '\0';
  own_record().has_aborted = 1;
  raise_alarm(launch().header->engine);
  _exit(status);
}

void warn(std::string_view text, bool is_urgent) {
  self->client.post({.kind = Kind::warn, .is_urgent = is_urgent}, std::as_bytes(std::span(text)));
  if (is_urgent) catch_up();
}

void catch_up() { ask_engine({Until::now}); }

Rank world_rank() { return world_rank_of(launch().process); }
const protocol::JobMembership& job() { return own_record().job; }
Rank universe_size() { return launch().header->config.universe_size; }
pid_t engine_pid() { return launch().header->config.engine; }
std::int32_t host_of(Rank world_rank) { return record_of(*launch().header, protocol::process_of(world_rank)).host; }
std::string_view host_name() { return self->mailbox.host_name.data(); }
bool measures_computation() { return launch().header->config.measures_computation; }

InCall::InCall(const char* name, const void* site, Need need) {
  if (call_depth++ > 0 || self == nullptr) {
    threads::LibraryLock::acquire();
    return;
  }
  const bool is_one_of_many = has_threads() || threads::this_thread != nullptr;
  if (is_one_of_many) threads::stop_computing();
  if (own == nullptr) add_calling_thread();
  own->stopwatch.stop(name, site);
  threads::LibraryLock::acquire();
  const Seconds work = own->stopwatch.charge();
  if (is_one_of_many) {
    has_turn_ = take_turn(name, site, work, need);
  } else {
    self->client.enter(name, self->sites.find(name, site));
    charge(work);
  }
}

InCall::~InCall() {
  if (--call_depth == 0 && self != nullptr && !self->has_finalized) start_burst(has_turn_);
  threads::LibraryLock::release();
}

const char* current_call() { return self->client.call_name(); }

// A clock must not wait for another thread's MPI call.
Seconds read_clock() {
  if (own == &self->first_thread && threads::LibraryLock::try_acquire()) {
    const InCall call("MPI_Wtime", nullptr, InCall::Need::turn_if_alone);
    threads::LibraryLock::release();
    if (call.has_turn()) {
      const Seconds now = self->client.clock();
      self->client.spend(&Interval::polled, self->costs.wtime_seconds);
      if (own->poller.read_clock())
        warn("the program watches the clock, which computation does not advance under --compute off", true);
      return now;
    }
  }
  return threads::read_own_clock(self->costs.wtime_seconds);
}

Seconds present_clock() { return self->client.clock(); }

bool has_several_callers() { return self->turns.are_shared(); }

Seconds sleep(Seconds duration) {
  const InCall call("sleep", nullptr, InCall::Need::turn_unless_finalized);
  if (!call.has_turn()) return duration;
  const Seconds began = self->client.clock();
  announce();
  if (own->poller.is_alone()) {
    self->client.spend(&Interval::slept, duration);
  } else {
    const auto is_cancelled = [thread = threads::this_thread] { return thread->is_cancelled.exchange(false); };
    if (!self->turns.park({.time = began + duration, .activity = &Interval::slept, .or_else = is_cancelled}))
      return std::max(0.0, began + duration - self->client.clock());
  }
  report({.event = Event::wakes, .since = began, .slept = std::min(duration, self->client.clock() - began)});
  own->poller.sleep();
  return 0;
}

void await_input(int descriptor) {
  if (!own->poller.is_alone()) return;  // the other threads take the rank's time on
  const Seconds began = self->client.clock();
  pollfd input{descriptor, POLLIN};
  // It waits in reality only while nothing else happens.
  for (int milliseconds = 0; ::poll(&input, 1, milliseconds) == 0;) {
    const Seconds before = self->client.clock();
    active_client().wait({.until = Until::news, .is_idle = true, .patience = std::max(1e-6, (before - began) / 64)});
    self->connection.block();
    milliseconds = self->client.clock() > before ? 0 : 1;
  }
}

void compute_for(Seconds duration) {
  own->arrival.time.computed += duration;
  if (self->turns.are_shared()) own->unreported_work += duration;
  if (own->poller.is_alone()) return charge(duration);
  self->computed += duration;
  self->turns.wait({self->client.clock() + duration});
}

Seconds computed_so_far() { return self->computed; }
void charge_cpu_time(bool charges) { own->stopwatch.turn(charges && measures_computation()); }
double seconds_per_cpu_second() { return self->mailbox.seconds_per_cpu_second; }
bool shares_core() { return self->mailbox.cores < 1; }
bool refuse_communication(bool refuses) { return std::exchange(self->refuses_communication, refuses); }

void declare_communicator(Context context, std::span<const Rank> world_ranks) {
  std::vector<protocol::ProcessId> members(world_ranks.size());
  std::ranges::transform(world_ranks, members.begin(), [](Rank rank) { return protocol::process_of(rank); });
  active_client().post({.kind = Kind::declare, .context = context}, std::as_bytes(std::span(members)));
}

void declare_duplicate(Context context, Context original) {
  active_client().post({.kind = Kind::duplicate, .context = context, .original = original});
}

void release_communicator(Context context) { active_client().post({.kind = Kind::release, .context = context}); }

Split split_communicator(Context parent, Rank rank, Rank size, int colour, int key) {
  const auto members = std::make_unique_for_overwrite<Rank[]>(to_size(size));
  Transfer transfer;
  active_client().start(transfer, {.kind = Kind::split, .context = parent, .split = {rank, colour, key}}, {},
                        std::as_writable_bytes(std::span(members.get(), to_size(size))));
  wait_for(transfer);
  collect(transfer);
  Split split{transfer.result.context, {members.get(), members.get() + to_size(transfer.result.bytes) / sizeof(Rank)}};
  post_collective(transfer, {parent, {.parameters = {.rank = rank}, .is_blocking = true, .is_internal = true}});
  wait_for(transfer);
  collect(transfer);
  return split;
}

Answer spawn(std::string_view applications) { return ask({.kind = Kind::spawn, .spawn = {}}, applications); }

// It is never free, or a loop that waits for a name to be published would keep the clock still.
Answer use_port(const protocol::PortFields& use, std::string_view names) {
  constexpr Seconds name_server_round_trip = 50e-6;
  self->client.spend(&Interval::polled, name_server_round_trip);
  return ask({.kind = Kind::port, .port = use}, names);
}

void post_send(Transfer& transfer, Context context, const protocol::MessageFields& message,
               std::span<const std::byte> data) {
  active_client().send(transfer, context, message, data);
}

void post_receive(Transfer& transfer, const Envelope& envelope, std::span<std::byte> into) {
  const protocol::MessageFields message{.peer = envelope.peer, .tag = envelope.tag, .room = std::ssize(into)};
  active_client().start(transfer, {.kind = Kind::receive, .context = envelope.context, .message = message}, {}, into);
}

void post_claimed_receive(Transfer& transfer, protocol::OperationId claim, std::span<std::byte> into) {
  const protocol::MessageFields message{.room = std::ssize(into), .claim = claim};
  active_client().start(transfer, {.kind = Kind::receive_claimed, .message = message}, {}, into);
}

void post_collective(Transfer& transfer, const CollectiveCall& call) {
  active_client().start_collective(transfer, call);
}

void announce_direct_collective(Context context, const protocol::DirectFields& call) {
  active_client().post({.kind = Kind::direct, .context = context, .direct = call});
}

void post_storage(Transfer& transfer, Context file, const protocol::StorageFields& access) {
  active_client().start(transfer, {.kind = Kind::storage, .context = file, .storage = access});
}

Count use_storage(Context file, const protocol::StorageFields& access) {
  Transfer transfer;
  post_storage(transfer, file, access);
  wait_for(transfer);
  collect(transfer);
  return transfer.result.bytes;
}

void cancel(Transfer& transfer) {
  if (!transfer.done) active_client().post({.kind = Kind::cancel, .request = transfer.result.request});
}

void wait_all(protocol::Transfers transfers) {
  for (Transfer* transfer : transfers) collect(*transfer);
  if (!std::ranges::all_of(transfers, &Transfer::done))
    await({.until = Until::all, .lookahead = own->poller.is_alone() ? own->stopwatch.promise() : 0}, transfers);
}

void wait_any(protocol::Transfers transfers, std::function<bool()> or_else) {
  active_client();
  await({Until::any}, transfers, std::move(or_else));
}

void poll(protocol::Transfers transfers) {
  self->client.spend(&Interval::polled, self->costs.test_seconds);
  own->poller.poll(transfers);
}

// The time of a call covers a short array.
void pay_for_scan(std::size_t requests) {
  constexpr std::size_t short_array = 64;
  constexpr Seconds each = 4e-9;
  if (requests > short_array) self->client.spend(&Interval::polled, each * static_cast<double>(requests - short_array));
}

void pay_for_packing(Count runs, Bytes bytes) { self->client.pay_for_packing(runs, bytes); }

void collect(Transfer& transfer) { active_client().collect(transfer); }

void change_window(Context window, const protocol::WindowFields& change, std::span<const std::byte> layout) {
  active_client().post({.kind = Kind::window, .context = window, .window = change}, layout);
}

void post_access(Transfer& transfer, Context window, const protocol::AccessFields& access,
                 std::span<const std::byte> data, std::span<std::byte> into) {
  self->client.pay_for_one_sided(access.target == launch().process, std::ssize(data));
  active_client().start(transfer, {.kind = Kind::access, .context = window, .access = access}, data, into);
}

void post_lock(Transfer& transfer, Context window, const protocol::LockFields& lock) {
  self->client.pay_for_one_sided(lock.target == launch().process, 0);
  active_client().start(transfer, {.kind = Kind::lock, .context = window, .lock = lock});
}

bool is_sent_at_once(Bytes bytes) { return self->costs.completes_at_once(bytes, SendMode::standard); }
void watch_window(std::span<const std::byte> shared) { self->windows.add(shared); }
void unwatch_window(std::span<const std::byte> shared) { self->windows.remove(shared); }

void spin(std::optional<Seconds> limit) {
  if (!own->poller.is_alone()) return catch_up();
  if (limit && measures_computation()) {  // its time has been charged, so the engine need only catch up
    return ask_engine({.until = Until::now, .is_idle = true});
  }
  if (limit && !std::exchange(self->has_counted, true)) {
    warn(
        "a loop that only counts has run for 1 s, and is taken to be waiting for a window to change. "
        "If it is only a delay, the run may not repeat");
  }
  own->poller.spin(limit.value_or(std::numeric_limits<Seconds>::max()));
}

std::optional<protocol::Result> probe(const Envelope& envelope, bool block, bool claim) {
  if (!block) self->client.spend(&Interval::polled, self->costs.iprobe_seconds);
  if (!block && is_known_to_fail(envelope)) own->poller.poll({});
  if (!block && is_known_to_fail(envelope)) return std::nullopt;
  Transfer transfer;
  const protocol::MessageFields message{
      .peer = envelope.peer, .tag = envelope.tag, .is_blocking = block, .claims = claim};
  if (block) announce();
  self->client.start(transfer, {.kind = Kind::probe, .context = envelope.context, .message = message});
  Transfer* const one = &transfer;
  block ? wait_for(transfer) : ask_engine({.until = Until::all, .is_idle = true, .has_polled = true}, {&one, 1});
  if (transfer.result.ending == protocol::Ending::done) return collect(transfer), transfer.result;
  if (!is_known_to_fail(envelope)) self->failed_probes.insert(envelope);
  return std::nullopt;
}

}  // namespace tutti::client
