#include "trace/replay.hpp"

#include <absl/strings/ascii.h>

#include <algorithm>
#include <numeric>

#include "collective/steps.hpp"
#include "protocol/client.hpp"
#include "support/progress.hpp"
#include "support/quantity.hpp"
#include "trace/profiler.hpp"
#include "world/stop_signals.hpp"

namespace tutti::trace {
namespace {

using protocol::Kind;
using protocol::Transfer;

const char* call_name_of(Collective collective) {
  static const auto names = [] {
    std::vector<std::string> all;
    for (const std::string_view name : collective_names)
      all.push_back(fmt::format("MPI_{}{}", absl::ascii_toupper(static_cast<unsigned char>(name[0])), name.substr(1)));
    return all;
  }();
  return names[index_of(collective)].c_str();
}

// Stands in for one rank's program.
class Player final : protocol::Transport {
 public:
  Player(Rank rank, world::World& world, bool with_computation)
      : rank_(rank), world_(world), client_(*this, platform().model.calls, world.needs_collects()) {
    if (with_computation)
      seconds_per_flop_ = 1 / platform().model.cpu_speed /
                          platform().host(world.simulation().placement()[to_size(rank)]).flops_per_second;
  }

  void start(const std::vector<Action>& actions) { (steps_ = play(actions)).begin(); }

  void resume() {
    const world::World::Resumed resumed = world_.resume(thread());
    for (const world::Completion& completion : resumed.completions) client_.complete(completion.result);
    client_.resume(resumed.resumption);
    waiter_.resume();
  }

 private:
  using Envelope = std::tuple<Rank, Rank, int>;  // source, destination, tag
  using Requests = std::multimap<Envelope, Transfer>;

  struct Block : std::suspend_always {
    std::coroutine_handle<>* waiter;
    void await_suspend(std::coroutine_handle<> handle) const { *waiter = handle; }
  };

  const Platform& platform() const { return world_.simulation().platform(); }
  protocol::ThreadId thread() const { return main_thread_of(protocol::process_of(rank_)); }
  Block block() { return {{}, &waiter_}; }

  void post(const protocol::Command& command, std::span<const std::byte> payload) override {
    world_.submit(thread(), command, world_.arena().copy_of(payload));
  }

  Steps play(const std::vector<Action>& actions) {
    for (const Action& action : actions) {
      if (action.verb == Action::Verb::test) {
        client_.enter("MPI_Test");
        client_.spend(&protocol::Interval::polled, platform().model.calls.test_seconds);
        client_.wait({protocol::Until::now});
        co_await block();
      }
      begin(action);
      if (!due_.empty()) co_await finish_due();
      if (action.verb == Action::Verb::sleep || action.amount * seconds_per_flop_ == 0) continue;
      client_.start(add_due(), {.kind = Kind::compute, .work = action.amount * seconds_per_flop_});
      co_await finish_due();
    }
    client_.enter("MPI_Finalize");
    client_.post({.kind = Kind::finalize});
    co_await block();
  }

  void begin(const Action& action) {
    using enum Action::Verb;
    const Envelope envelope{action.source, action.destination, action.tag};
    switch (action.verb) {
      case init:
      case compute:
        return;
      case sleep:
        return client_.spend(&protocol::Interval::slept, action.amount);
      case send:
      case ssend:
        return post_send(add_due(), action, action.verb == send ? "MPI_Send" : "MPI_Ssend");
      case recv:
        return post_receive(add_due(), action, "MPI_Recv");
      case sendrecv:
        post_receive(add_due(), action, "MPI_Sendrecv");
        return post_send(add_due(), action, "MPI_Sendrecv");
      case isend:
        return post_send(pending_.emplace(envelope, Transfer())->second, action, "MPI_Isend");
      case irecv:
        return post_receive(pending_.emplace(envelope, Transfer())->second, action, "MPI_Irecv");
      case test:
      case wait:
        if (const auto oldest = pending_.lower_bound(envelope); oldest != pending_.end() && oldest->first == envelope) {
          if (action.verb == wait) client_.enter("MPI_Wait");
          if (action.verb == wait || oldest->second.done) due_.insert(pending_.extract(oldest));
        }
        return;
      case waitall:
        client_.enter("MPI_Waitall");
        return due_.merge(pending_);
      case collective:
        return post_collective(action);
    }
  }

  Transfer& add_due() { return due_.emplace(Envelope(), Transfer())->second; }

  Steps finish_due() {
    awaited_.clear();
    for (auto& [envelope, transfer] : due_) awaited_.push_back(&transfer);
    if (client_.wait_all(awaited_)) co_await block();
    due_.clear();
  }

  void post_send(Transfer& transfer, const Action& action, const char* call) {
    if (action.destination < 0) return;
    client_.enter(call);
    const bool is_synchronous = action.verb == Action::Verb::ssend;
    const protocol::MessageFields send{protocol::process_of(action.destination), action.tag, rank_,
                                       is_synchronous ? SendMode::synchronous : SendMode::standard,
                                       is_synchronous || action.verb == Action::Verb::send};
    client_.send(transfer, protocol::Context::world, send, protocol::Payload(action.bytes));
  }

  void post_receive(Transfer& transfer, const Action& action, const char* call) {
    client_.enter(call);
    client_.start(transfer, {.kind = Kind::receive, .message = {protocol::process_of(action.source), action.tag}});
  }

  void post_collective(const Action& action) {
    protocol::CollectiveFields fields{
        .parameters = action.call, .is_blocking = true, .output_bytes = action.call.count};
    CallParameters& call = fields.parameters;
    call.rank = rank_;
    // A trace names no operation. Vendors' rules ask only whether it is predefined, and those have small elements.
    const std::array scalars = {Scalar::int8, Scalar::int16, Scalar::int32, Scalar::int64, Scalar::complex64};
    const auto scalar = std::ranges::find(scalars, call.element_bytes, size_of);
    call.builtin_operation = scalar != scalars.end();
    fields.op = call.builtin_operation ? Operator::sum : Operator::user;
    fields.scalar = call.builtin_operation ? *scalar : Scalar::int8;
    Count input =
        action.send_counts.empty() ? call.count : std::reduce(action.send_counts.begin(), action.send_counts.end());
    if ((scatters_from_root(call.collective) || call.collective == Collective::bcast) && rank_ != call.root) input = 0;
    client_.enter(call_name_of(call.collective));
    client_.start_collective(add_due(), {.fields = fields,
                                         .input = protocol::Payload(input * call.element_bytes),
                                         .send_counts = action.send_counts,
                                         .receive_counts = action.receive_counts});
  }

  Rank rank_;
  world::World& world_;
  protocol::Client client_;
  double seconds_per_flop_ = 0;
  Requests pending_;  // non-blocking requests, oldest first
  Requests due_;      // what the current action waits for
  std::vector<Transfer*> awaited_;
  Steps steps_;
  std::coroutine_handle<> waiter_;
};

}  // namespace

void replay(const Trace& trace, world::World& world, bool with_computation) {
  const world::StopSignals signals;
  std::deque<Player> players;
  for (const std::vector<Action>& actions : trace)
    players.emplace_back(static_cast<Rank>(players.size()), world, with_computation).start(actions);
  Progress progress("simulated");
  for (std::uint64_t instants = 1; !world.has_finished(); ++instants) {
    if (!world.advance(never)) world.finish();
    for (const protocol::ThreadId thread : world.ready()) players[to_size(world_rank_of(process_of(thread)))].resume();
    world.ready().clear();
    world::StopSignals::check();
    if (instants % 1024 == 0) progress.show(readable_seconds(world.simulation().now()));
  }
}

void check_replay(const Trace& trace, const Simulation& run, const Selector& selector, Seconds seconds) {
  Simulation simulation(run.platform(), run.placement());
  Profiler profiler(static_cast<Rank>(trace.size()));
  world::World world(simulation, selector, {{&profiler}});
  std::string outcome = "would deadlock";
  try {
    replay(trace, world, true);
    const Seconds replayed = *profiler.profile().simulated_seconds;
    if (std::abs(replayed - seconds) <= 0.005 * seconds + 0.5e-6) return;
    outcome = fmt::format("would take {}, not {}", readable_seconds(replayed), readable_seconds(seconds));
  } catch (const world::RunFailure& failure) {
    if (failure.signal != 0) throw;
  }
  throw world::RunFailure(fmt::format(
      "no trace was written, since its replay {}: the format has no buffered or non-blocking synchronous sends, no "
      "probes, no reductions in place and no cost of packing",
      outcome));
}

}  // namespace tutti::trace
