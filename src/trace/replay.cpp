#include "trace/replay.hpp"

#include <absl/strings/ascii.h>

#include <algorithm>
#include <map>
#include <numeric>

#include "collective/steps.hpp"
#include "protocol/send_terms.hpp"
#include "support/progress.hpp"
#include "support/quantity.hpp"
#include "world/world.hpp"

namespace tutti::trace {
namespace {

using protocol::Kind;
using protocol::Ticket;

// Stands in for one rank's process and its MPI library.
class Player {
 public:
  Player(Rank rank, world::World& world, world::Heap& heap, const Simulation& simulation)
      : rank_(rank),
        world_(world),
        heap_(heap),
        model_(simulation.platform().model),
        flops_per_second_(simulation.platform().host(simulation.placement()[to_size(rank)]).flops_per_second) {}

  void start(const std::vector<Action>& actions) { (steps_ = play(actions)).begin(); }

  void resume() {
    clock_ = world_.ledger().settle(rank_);
    for (const world::Completion& completion : world_.ledger().account(rank_).completions) {
      results_[completion.result.ticket] = completion.result;
    }
    world_.note_resumed(rank_);
    waiter_.resume();
  }

 private:
  using Envelope = std::tuple<Rank, Rank, int>;  // source, destination, tag

  struct Pause : std::suspend_always {
    std::coroutine_handle<>* waiter;
    void await_suspend(std::coroutine_handle<> handle) const { *waiter = handle; }
  };

  Steps play(const std::vector<Action>& actions) {
    for (const Action& action : actions) co_await play(action);
    call_ = "MPI_Finalize";
    submit({.kind = Kind::finalize});
  }

  Steps play(const Action& action) {
    using enum Action::Verb;
    const Envelope envelope{action.source, action.destination, action.tag};
    switch (action.verb) {
      case init:
        clock_ += model_.calls.init_seconds;
        break;
      case sleep:
        clock_ += action.amount;
        slept_ += action.amount;
        break;
      case compute:
        break;
      case send:
      case ssend:
        due_.push_back(post_send(action, action.verb == send ? "MPI_Send" : "MPI_Ssend"));
        break;
      case recv:
        due_.push_back(post_receive(action, "MPI_Recv"));
        break;
      case sendrecv:
        due_.push_back(post_receive(action, "MPI_Sendrecv"));
        due_.push_back(post_send(action, "MPI_Sendrecv"));
        break;
      case isend:
      case irecv:
        pending_.emplace(envelope,
                         action.verb == isend ? post_send(action, "MPI_Isend") : post_receive(action, "MPI_Irecv"));
        break;
      case test:
        call_ = "MPI_Test";
        clock_ += model_.calls.test_seconds;
        co_await block(0);
        [[fallthrough]];
      case wait:
        if (const auto oldest = pending_.lower_bound(envelope); oldest != pending_.end() && oldest->first == envelope) {
          if (action.verb == wait) call_ = "MPI_Wait";
          if (action.verb == wait || is_done(oldest->second)) due_.push_back(pending_.extract(oldest).mapped());
        }
        break;
      case waitall:
        call_ = "MPI_Waitall";
        for (const auto& request : std::exchange(pending_, {})) due_.push_back(request.second);
        break;
      case collective:
        due_.push_back(post_collective(action));
        break;
    }
    co_await finish_due();
    if (action.verb == sleep || action.amount == 0) co_return;
    due_.push_back(submit({.kind = Kind::compute, .ticket = new_ticket(), .work = action.amount / flops_per_second_}));
    co_await finish_due();
  }

  Steps finish_due() {
    std::erase(due_, protocol::no_ticket);
    for (const Ticket ticket : due_) {
      if (is_done(ticket)) clock_ += results_[ticket]->overhead;
    }
    if (!std::ranges::all_of(due_, [&](Ticket ticket) { return is_done(ticket); })) co_await block(due_.size());
    free_tickets_.insert(free_tickets_.end(), due_.begin(), due_.end());
    due_.clear();
  }

  Pause block(std::size_t needed) {
    submit({.kind = Kind::wait, .wait = {static_cast<std::uint32_t>(needed)}}, std::as_bytes(std::span(due_)));
    return {{}, &waiter_};
  }

  bool is_done(Ticket ticket) const { return ticket == protocol::no_ticket || results_[ticket]; }

  Ticket post_send(const Action& action, const char* call) {
    if (action.destination < 0) return protocol::no_ticket;
    call_ = call;
    const bool synchronous = action.verb == Action::Verb::ssend;
    const protocol::MessageFields send{
        action.destination, action.tag, rank_, synchronous, 0, synchronous || action.verb == Action::Verb::send};
    const auto [at_once, overhead] = protocol::terms_of_send(model_, send, action.count);
    clock_ += overhead;
    return submit({.kind = Kind::send,
                   .ticket = at_once ? protocol::no_ticket : new_ticket(),
                   .payload_bytes = action.count,
                   .message = send});
  }

  Ticket post_receive(const Action& action, const char* call) {
    call_ = call;
    return submit(
        {.kind = Kind::receive, .ticket = new_ticket(), .message = {.peer = action.source, .tag = action.tag}});
  }

  Ticket post_collective(const Action& action) {
    call_ = "MPI_" + std::string(name_of(action.collective));
    call_[4] = absl::ascii_toupper(static_cast<unsigned char>(call_[4]));
    for (const std::vector<Count>* counts : {&action.send_counts, &action.receive_counts}) {
      if (!counts->empty()) submit({.kind = Kind::counts}, std::as_bytes(std::span(*counts)));
    }
    // A trace names no operation. Vendors' rules ask only whether it is predefined, and those have small elements.
    const Bytes bytes = action.element_bytes;
    const Scalar scalar = bytes == 1   ? Scalar::int8
                          : bytes == 2 ? Scalar::int16
                          : bytes == 4 ? Scalar::int32
                          : bytes == 8 ? Scalar::int64
                                       : Scalar::complex64;
    const Bytes input =
        action.send_counts.empty() ? action.count : std::reduce(action.send_counts.begin(), action.send_counts.end());
    return submit({.kind = Kind::collective,
                   .ticket = new_ticket(),
                   .payload_bytes = action.collective == Collective::scatterv && rank_ != action.source ? 0 : input,
                   .collective = {action.collective, size_of(scalar) == bytes ? Operator::sum : Operator::user, scalar,
                                  0, 1, 0, rank_, action.source, action.count, bytes, action.count}});
  }

  Ticket new_ticket() {
    if (free_tickets_.empty()) {
      results_.emplace_back();
      return static_cast<Ticket>(results_.size() - 1);
    }
    const Ticket ticket = free_tickets_.back();
    free_tickets_.pop_back();
    results_[ticket] = {};
    return ticket;
  }

  Ticket submit(protocol::Command command, std::span<const std::byte> payload = {}) {
    command.time = clock_;
    command.slept = std::exchange(slept_, 0);
    command.context = protocol::world_context;
    call_.copy(command.call.data(), command.call.size());
    world_.submit(rank_, command, heap_.copy_of(payload));
    return command.ticket;
  }

  Rank rank_;
  world::World& world_;
  world::Heap& heap_;
  const CostModel& model_;
  double flops_per_second_;
  Seconds clock_ = 0;
  Seconds slept_ = 0;
  std::string call_;
  std::vector<std::optional<protocol::Result>> results_;  // by ticket
  std::vector<Ticket> free_tickets_;
  std::multimap<Envelope, Ticket> pending_;  // non-blocking requests, oldest first
  std::vector<Ticket> due_;                  // what the current action waits for
  Steps steps_;
  std::coroutine_handle<> waiter_;
};

}  // namespace

report::Profile replay(const Trace& trace, Simulation& simulation, const Selector& selector,
                       const std::vector<world::RunObserver*>& observers) {
  world::Heap heap;
  world::World world(simulation, selector, heap, nullptr, observers);
  std::deque<Player> players;
  for (const std::vector<Action>& actions : trace) {
    players.emplace_back(static_cast<Rank>(players.size()), world, heap, simulation).start(actions);
  }
  Progress progress("simulated");
  for (std::uint64_t instants = 1; simulation.advance(); ++instants) {
    for (const Rank rank : world.ledger().ready) players[to_size(rank)].resume();
    world.ledger().ready.clear();
    if (instants % 1024 == 0) progress.show(readable_seconds(simulation.now()));
  }
  return world.finish();
}

}  // namespace tutti::trace
