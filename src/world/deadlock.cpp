#include "world/deadlock.hpp"

#include <algorithm>

#include "world/failure.hpp"

namespace tutti::world {
namespace {

class WaitDescriber {
 public:
  // With `relative`, peers are named by their distance, so that all ranks of a ring or stencil read alike.
  WaitDescriber(const WorldView& world, bool relative) : world_(world), relative_(relative) {}

  std::string describe(Rank rank) {
    const Ledger::Account& account = world_.ledger.account(rank);
    if (account.finalized) return "already past MPI_Finalize";
    std::vector<const Ledger::Operation*> awaited;
    for (const protocol::Ticket ticket : account.awaited) {
      const Ledger::Operation& operation = account.operations[ticket];
      if (operation.unfinished || account.wait.wait.futile_poll) awaited.push_back(&operation);
    }
    std::string text = fmt::format("in {}", account.wait.call_name());
    constexpr std::size_t most_named = 2;
    for (std::size_t i = 0; i < std::min(awaited.size(), most_named); ++i) {
      text += fmt::format("{} {}", i == 0 ? ", waiting for" : " and", describe(rank, *awaited[i]));
    }
    if (awaited.size() > most_named) text += fmt::format(" and {} more", awaited.size() - most_named);
    if (const PointToPoint::Message* unmatched = world_.messages.first_unmatched(rank)) {
      text += fmt::format("; a message from {} {} is unmatched", peer(rank, unmatched->sender),
                          envelope(unmatched->tag, unmatched->context));
    }
    return text;
  }

 private:
  std::string describe(Rank rank, const Ledger::Operation& operation) {
    const protocol::Command& command = operation.command;
    switch (command.kind) {
      case protocol::Kind::send:
        return fmt::format("{} to receive its message {}", peer(rank, command.message.peer),
                           envelope(command.message.tag, command.context));
      case protocol::Kind::receive:
      case protocol::Kind::probe:
        return fmt::format("a message from {} {}", peer(rank, command.message.peer),
                           envelope(command.message.tag, command.context));
      case protocol::Kind::collective:
      case protocol::Kind::split: {
        const auto [known, is_new] = absent_.try_emplace({command.context, operation.place, command.kind});
        if (is_new) known->second = absent_from(operation);
        return fmt::format("{} {} on {}", known->second, command.call_name(),
                           world_.communicators.name_of(command.context));
      }
      default:
        return std::string(command.call_name());
    }
  }

  std::string absent_from(const Ledger::Operation& operation) const {
    const protocol::Command& command = operation.command;
    std::vector<Rank> absent;
    if (command.kind == protocol::Kind::collective) {
      absent = world_.collectives.absent_from(command.context, operation.place);
    } else if (const Communicator* parent = world_.communicators.find(command.context)) {
      absent = parent->members->ranks;
      for (const Communicator::Applicant& applicant : parent->applicants) absent[to_size(applicant.rank)] = -1;
      std::erase(absent, -1);
      std::ranges::sort(absent);
    }
    return absent.empty() ? "data that no rank's counts send in" : name_ranks(absent) + " to call";
  }

  std::string peer(Rank rank, Rank other) const {
    if (other == protocol::any_source) return "any rank";
    if (!relative_) return fmt::format("rank {}", other);
    const Rank ranks = world_.ledger.ranks();
    const Rank ahead = (other - rank + ranks) % ranks;
    if (ahead == 0) return "itself";
    return ahead <= ranks / 2 ? fmt::format("the rank {} above", ahead)
                              : fmt::format("the rank {} below", ranks - ahead);
  }

  std::string envelope(int tag, protocol::Context context) const {
    const std::string label = tag == protocol::any_tag ? "any tag" : tag < 0 ? "internal" : fmt::format("tag {}", tag);
    return fmt::format("({}, {})", label, world_.communicators.name_of(context));
  }

  const WorldView& world_;
  bool relative_;
  std::map<std::tuple<protocol::Context, std::uint64_t, protocol::Kind>, std::string> absent_;
};

struct WaitGroup {
  std::string text;
  std::vector<Rank> ranks;
};

std::vector<WaitGroup> group_waits(const WorldView& world, bool relative) {
  WaitDescriber describer(world, relative);
  std::vector<WaitGroup> groups;
  std::map<std::string, std::size_t> group_of;
  for (Rank rank = 0; rank < world.ledger.ranks(); ++rank) {
    const auto [entry, is_new] = group_of.try_emplace(describer.describe(rank), groups.size());
    if (is_new) groups.push_back({entry->first});
    groups[entry->second].ranks.push_back(rank);
  }
  return groups;
}

}  // namespace

std::string describe_waits(const WorldView& world) {
  constexpr std::size_t most_lines = 12;
  std::vector<WaitGroup> groups = group_waits(world, false);
  if (groups.size() > most_lines) {
    std::vector<WaitGroup> by_distance = group_waits(world, true);
    if (by_distance.size() < groups.size()) groups = std::move(by_distance);
  }
  std::string text;
  std::size_t described = 0;
  for (const WaitGroup& group : std::span(groups).first(std::min(groups.size(), most_lines))) {
    text += fmt::format("\n  {} {} {}", name_ranks(group.ranks), group.ranks.size() == 1 ? "is" : "are", group.text);
    described += group.ranks.size();
  }
  if (groups.size() > most_lines)
    text += fmt::format("\n  and {} more ranks", to_size(world.ledger.ranks()) - described);
  return text;
}

}  // namespace tutti::world
