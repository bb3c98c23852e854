#include "world/request_table.hpp"

#include "world/failure.hpp"

namespace tutti::world {

using protocol::Until;

RequestTable::RequestTable(const Simulation& simulation, const Observers& observers)
    : simulation_(simulation),
      observers_(observers),
      processes_(simulation.placement().size()),
      threads_(simulation.placement().size()) {}

void RequestTable::grow_to(Rank processes) {
  processes_.resize(to_size(processes));
  threads_.resize(to_size(processes));
}

RequestTable::Request& RequestTable::begin(const Posted& command) {
  auto& requests = processes_[command.process].requests;
  if (static_cast<std::size_t>(command.request) == requests.size()) requests.emplace_back();
  require_sane(requests.has(command.request) && !requests[command.request].is_pending, command.process);
  return requests[command.request] = {
             .command = command, .is_pending = true, .computed_before = processes_[command.process].computed};
}

void RequestTable::complete(ProcessId process, const protocol::Result& result, Rope data, Seconds cpu_seconds) {
  Request& request = processes_[process].requests[result.request];
  request.is_pending = false;
  observers_.tell(&RunObserver::on_complete, request.command, result, simulation_.now());
  processes_[process].completions.push_back({result, simulation_.now(), std::move(data), cpu_seconds});
  if (result.ending != protocol::Ending::nothing_found && request.command.kind != Kind::compute) ++completed;
  const ThreadId thread = main_thread_of(process);
  if (request.is_awaited || threads_[thread].wait.wait.until != Until::all) count_event(thread);
}

void RequestTable::answer(const Posted& command, PayloadArena& arena, std::string_view text, protocol::Ending ending) {
  text = text.substr(0, protocol::longest_answer);
  complete(command.process, {.request = command.request, .ending = ending, .bytes = std::ssize(text)},
           text.empty() ? Rope() : Rope{arena.copy_of(std::as_bytes(std::span(text)))});
}

Callback RequestTable::completer(const Posted& command) {
  const std::uint64_t number = to_size(command.rank()) << 32U | static_cast<std::uint32_t>(command.request);
  return Callback::to<&RequestTable::complete_numbered>(this, number);
}

void RequestTable::complete_numbered(std::uint64_t process_and_request) {
  complete(static_cast<ProcessId>(process_and_request >> 32U), {static_cast<RequestId>(process_and_request)});
}

void RequestTable::note_arrival(ProcessId receiver) {
  ++processes_[receiver].arrivals;
  if (threads_[main_thread_of(receiver)].wait.wait.until == Until::news) count_event(main_thread_of(receiver));
}

void RequestTable::count_event(ThreadId thread) {
  ThreadState& state = threads_[thread];
  if (state.missing == 0 || --state.missing > 0) return;
  if (state.wait.wait.until == Until::news) waits_for_news_.erase({state.wait.time + state.wait.wait.patience, thread});
  if (state.wait.wait.has_threads) deadlines_.erase({state.wait.wait.deadline, thread});
  ready.push_back(thread);
}

void RequestTable::wait(const Posted& command, std::span<const RequestId> requests) {
  ProcessState& process = processes_[command.process];
  ThreadState& thread = threads_[command.thread];
  const Until until = command.kind == Kind::wait ? command.wait.until : Until::now;
  const auto exists = [&](RequestId request) { return process.requests.has(request); };
  require_sane(!thread.is_waiting && until <= Until::news && std::ranges::all_of(requests, exists), command.process);
  thread.wait = command;
  thread.awaited.assign(requests.begin(), requests.end());
  thread.is_waiting = true;
  if (command.kind == Kind::finalize) return;

  if (until == Until::all) {
    for (const RequestId id : requests) {
      Request& request = process.requests[id];
      if (!std::exchange(request.is_awaited, true) && request.is_pending) ++thread.missing;
    }
  } else if (until != Until::now && process.completions.empty()) {
    thread.missing = until == Until::any || process.arrivals == process.arrivals_told ? 1 : 0;
  }
  if (thread.missing == 0) return ready.push_back(command.thread);
  if (command.wait.has_threads) {
    require_sane(command.wait.deadline >= 0, command.process);
    if (command.wait.deadline < never) deadlines_.emplace(command.wait.deadline, command.thread);
  }
  if (until != Until::news) return;
  require_sane(command.wait.patience >= 0, command.process);
  waits_for_news_.emplace(command.time + command.wait.patience, command.thread);
}

bool RequestTable::end_waits_for_news(Seconds time) {
  const std::size_t before = ready.size();
  while (!waits_for_news_.empty() && waits_for_news_.begin()->first <= time)
    count_event(waits_for_news_.begin()->second);
  return ready.size() > before;
}

void RequestTable::note_stuck_thread(const Posted& command, std::span<const RequestId> requests) {
  ProcessState& process = processes_[command.process];
  require_sane(std::ranges::all_of(requests, [&](RequestId id) { return process.requests.has(id); }), command.process);
  process.stuck_threads.push_back({command.caller.number, command.call_name, {requests.begin(), requests.end()}});
}

void RequestTable::reach_next_deadline() {
  for (const Seconds deadline = next_deadline(); next_deadline() == deadline;) {
    const ThreadId thread = deadlines_.begin()->second;
    threads_[thread].ended_at = deadline;
    interrupt(thread);
  }
}

void RequestTable::interrupt(ThreadId thread) {
  ThreadState& state = threads_[thread];
  if (state.missing == 0 || !state.wait.wait.has_threads) return;
  state.missing = 1;
  state.wait.wait.lookahead = 0;
  count_event(thread);
}

bool RequestTable::interrupt_those_not_stuck() {
  for (const ThreadState& thread : threads_) {
    if (thread.missing > 0 && !thread.wait.wait.is_stuck) interrupt(thread.wait.thread);
  }
  return !ready.empty();
}

// Results come in the order in which they ended, so paying for one overlaps with waiting for the next.
Seconds RequestTable::settle(ThreadId id) {
  ThreadState& thread = threads_[id];
  ProcessState& process = processes_[thread.wait.process];
  Seconds clock = thread.wait.time;
  for (Completion& completion : process.completions) {
    const Request& request = process.requests[completion.result.request];
    if (completion.cpu_seconds > 0 && process.computed > request.computed_before) {
      // A non-blocking collective's steps need the core that the program has computed on.
      const Seconds spare = std::max(thread.wait.time, simulation_.now()) - request.command.time -
                            (process.computed - request.computed_before);
      completion.result.overhead += std::clamp(completion.cpu_seconds - spare, 0.0, completion.cpu_seconds);
    }
    if (request.is_awaited) clock = std::max(clock, completion.time) + std::exchange(completion.result.overhead, 0);
  }
  for (const RequestId request : thread.awaited) process.requests[request].is_awaited = false;
  thread.is_waiting = false;
  process.stuck_threads.clear();
  return std::max({clock, simulation_.now(), thread.ended_at});
}

}  // namespace tutti::world
