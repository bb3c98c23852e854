// The report of who waits for whom.
#include <algorithm>

#include "world/world.hpp"

namespace tutti::world {

class WaitDescriber {
 public:
  // With `relative`, peers are named by their distance, so that all ranks of a ring or stencil read alike.
  WaitDescriber(const World& world, bool relative) : world_(world), relative_(relative) {}

  std::string describe(Rank rank) {
    const ProcessId id = protocol::process_of(rank);
    const RequestTable::ProcessState& process = world_.requests_.of(id);
    const RequestTable::ThreadState& thread = world_.requests_.of(main_thread_of(id));
    const Posted& wait = thread.wait;
    const bool polls = wait.kind == Kind::wait && ((wait.wait.is_idle && wait.wait.has_polled) || wait.wait.is_stalled);
    if (world_.jobs_.has_left(id)) return "past MPI_Finalize";
    if (wait.call_name.empty()) return "running, and has not waited in MPI yet";
    if (!thread.is_waiting && !polls) return fmt::format("running, after {}", wait.call_name);

    std::vector<std::string> probed;
    if (polls && process.failed_probe) probed.push_back(describe({*process.failed_probe}));
    const bool has_threads = !process.stuck_threads.empty();
    std::string text =
        has_threads ? describe_threads(process) : describe_call(process, wait.call_name, thread.awaited, probed);
    if (wait.kind != Kind::wait) return text;
    if (const auto& unexpected = world_.messages_.unexpected(id); !unexpected.empty()) {
      const PointToPoint::Message& first = unexpected.begin()->second;
      text += fmt::format("{}a message from {} {} is unmatched", has_threads ? "\n    " : "; ",
                          peer(rank, first.sender), envelope(first.result.tag, first.context));
    }
    return text;
  }

 private:
  std::string describe_call(const RequestTable::ProcessState& process, std::string_view call,
                            std::span<const RequestId> requests, std::vector<std::string> awaited = {}) {
    for (const RequestId request : requests) {
      if (process.requests[request].is_pending) awaited.push_back(describe(process.requests[request]));
    }
    std::string text = fmt::format("in {}", call);
    constexpr std::size_t most_named = 2;
    for (std::size_t i = 0; i < std::min(awaited.size(), most_named); ++i)
      text += fmt::format("{} {}", i == 0 ? ", waiting for" : " and", awaited[i]);
    if (awaited.size() > most_named) text += " and more";
    return text;
  }

  std::string describe_threads(const RequestTable::ProcessState& process) {
    constexpr std::size_t most_lines = 6;
    std::vector<RequestTable::StuckThread> threads = process.stuck_threads;
    std::ranges::sort(threads, {}, &RequestTable::StuckThread::number);
    std::string text = "waiting in every thread:";
    for (const auto& [number, call, awaited] : std::span(threads).first(std::min(threads.size(), most_lines)))
      text += fmt::format("\n    thread {} is {}", number, describe_call(process, call, awaited));
    if (threads.size() > most_lines) text += fmt::format("\n    and {} more threads", threads.size() - most_lines);
    return text;
  }

  std::string describe(const RequestTable::Request& request) {
    const Posted& command = request.command;
    const auto message = [&](std::string_view text) {
      return fmt::format(fmt::runtime(text), peer(command.rank(), command.message.peer),
                         envelope(command.message.tag, command.context));
    };
    if (command.kind == Kind::port) return world_.ports_.describe(command);
    if (command.kind == Kind::lock) return describe_lock(command);
    if (const int tag = command.message.tag;
        command.kind == Kind::receive && (tag == protocol::post_tag || tag == protocol::complete_tag)) {
      return fmt::format("{} to call MPI_Win_{} on {}", peer(command.rank(), command.message.peer),
                         tag == protocol::post_tag ? "post" : "complete",
                         world_.communicators_.name_of(command.context));
    }
    if (command.kind == Kind::send) return message("{} to receive its message {}");
    if (command.kind == Kind::receive || command.kind == Kind::probe) return message("a message from {} {}");
    if (command.kind != Kind::collective && command.kind != Kind::split) return std::string(command.call_name);
    const auto [known, is_new] = absent_.try_emplace({command.context, request.place, command.call_name});
    if (is_new) known->second = absent_from(request);
    return fmt::format("{} {} on {}", known->second, command.call_name, world_.communicators_.name_of(command.context));
  }

  std::string describe_lock(const Posted& command) const {
    const protocol::LockFields& lock = command.lock;
    const std::vector<Rank> holders = world_.windows_.holders_against(command);
    return fmt::format("{} lock on {} in {}{}", lock.is_exclusive ? "an exclusive" : "a shared",
                       lock.target == protocol::all_targets ? "all ranks" : peer(command.rank(), lock.target),
                       world_.communicators_.name_of(command.context),
                       holders.empty() ? "" : ", which is locked by " + name_ranks(holders));
  }

  std::string absent_from(const RequestTable::Request& request) const {
    std::vector<Rank> absent;
    if (request.command.kind == Kind::collective) {
      absent = world_.collectives_.absent_from(request);
    } else if (const Communicator* parent = world_.communicators_.find(request.command.context)) {
      absent = parent->members->ranks;
      for (const Communicator::SplitEntry& entry : parent->split_entries) absent[to_size(entry.rank)] = -1;
      std::erase(absent, -1);
      std::ranges::sort(absent);
    }
    return absent.empty() ? "the other ranks' data in" : name_ranks(absent) + " to call";
  }

  std::string peer(Rank rank, ProcessId process) const {
    if (process == protocol::any_source) return "any rank";
    const Rank other = world_rank_of(process);
    if (!relative_) return fmt::format("rank {}", other);
    const Rank ranks = world_.processes();
    const Rank ahead = (other - rank + ranks) % ranks;
    if (ahead == 0) return "itself";
    return ahead <= ranks / 2 ? fmt::format("the rank {} above", ahead)
                              : fmt::format("the rank {} below", ranks - ahead);
  }

  std::string envelope(int tag, Context context) const {
    const std::string label = tag == protocol::any_tag ? "any tag" : tag < 0 ? "internal" : fmt::format("tag {}", tag);
    return fmt::format("({}, {})", label, world_.communicators_.name_of(context));
  }

  const World& world_;
  bool relative_;
  std::map<std::tuple<Context, std::uint64_t, std::string_view>, std::string> absent_;
};

namespace {

struct WaitGroup {
  std::string text;
  std::vector<Rank> ranks;
};

std::vector<WaitGroup> group_waits(const World& world, bool relative) {
  WaitDescriber describer(world, relative);
  std::vector<WaitGroup> groups;
  std::map<std::string, std::size_t> group_of;
  for (Rank rank = 0; rank < world.processes(); ++rank) {
    const auto [entry, is_new] = group_of.try_emplace(describer.describe(rank), groups.size());
    if (is_new) groups.push_back({entry->first});
    groups[entry->second].ranks.push_back(rank);
  }
  return groups;
}

}  // namespace

std::string World::describe_waits() const {
  constexpr std::size_t most_lines = 12;
  std::vector<WaitGroup> groups = group_waits(*this, false);
  if (groups.size() > most_lines) {
    std::vector<WaitGroup> by_distance = group_waits(*this, true);
    if (by_distance.size() < groups.size()) groups = std::move(by_distance);
  }
  std::string text;
  std::size_t described = 0;
  for (const WaitGroup& group : std::span(groups).first(std::min(groups.size(), most_lines))) {
    text += fmt::format("\n  {} {} {}", name_ranks(group.ranks), group.ranks.size() == 1 ? "is" : "are", group.text);
    described += group.ranks.size();
  }
  if (groups.size() > most_lines) text += fmt::format("\n  and {} more ranks", to_size(processes()) - described);
  return text;
}

}  // namespace tutti::world
