#include "world/communicators.hpp"

#include <algorithm>
#include <numeric>

#include "world/failure.hpp"

namespace tutti::world {
namespace {

std::vector<HostId> hosts_of(const std::vector<Rank>& ranks, const Placement& placement) {
  std::vector<HostId> hosts;
  hosts.reserve(ranks.size());
  for (const Rank rank : ranks) hosts.push_back(placement[to_size(rank)]);
  return hosts;
}

}  // namespace

Membership::Membership(std::vector<Rank> world_ranks, const Placement& placement)
    : ranks(std::move(world_ranks)), nodes(hosts_of(ranks, placement)) {}

Communicators::Communicators(const Placement& placement, RequestTable& requests, PayloadArena& arena)
    : placement_(placement), requests_(requests), arena_(arena) {
  add_world(0, static_cast<Rank>(placement.size()));
}

void Communicators::add_world(Rank first, Rank size) {
  std::vector<Rank> ranks(to_size(size));
  std::iota(ranks.begin(), ranks.end(), first);
  const std::string name = first == 0 ? "MPI_COMM_WORLD" : "MPI_COMM_WORLD of " + name_ranks(ranks);
  job_starts_.push_back(first);
  add(protocol::world_of_job(first), std::make_shared<Membership>(std::move(ranks), placement_));
  by_context_.at(protocol::world_of_job(first)).name = name;
}

void Communicators::add(Context context, std::shared_ptr<const Membership> members) {
  const std::size_t size = members->ranks.size();
  std::string name = fmt::format("communicator {} of {} ranks", made_++, size);
  if (job_starts_.size() > 1) {
    std::set<Rank> jobs;
    for (const Rank rank : members->ranks) jobs.insert(*std::prev(std::ranges::upper_bound(job_starts_, rank)));
    if (jobs.size() > 1) connections_.emplace(context, std::move(jobs));
  }
  by_context_.emplace(context,
                      Communicator{std::move(members), std::move(name), decltype(Communicator::calls_entered)(size)});
}

void Communicators::declare(const Posted& command, std::span<const ProcessId> members) {
  if (by_context_.contains(command.context)) return;
  std::vector<Rank> ranks(members.size());
  std::ranges::transform(members, ranks.begin(), protocol::world_rank_of);
  const auto exists = [&](Rank member) { return member >= 0 && member < requests_.processes(); };
  require_sane(!ranks.empty() && std::ranges::all_of(ranks, exists), command.process);
  add(command.context, std::make_shared<Membership>(std::move(ranks), placement_));
}

void Communicators::duplicate(const Posted& command) {
  if (by_context_.contains(command.context)) return;
  require_sane(by_context_.contains(command.original), command.process);
  add(command.context, by_context_.at(command.original).members);
}

bool Communicators::release(Context context) {
  const auto found = by_context_.find(context);
  if (found != by_context_.end() && ++found->second.releases == found->second.size()) by_context_.erase(found);
  return connections_.erase(context) > 0;
}

void Communicators::split(const Posted& command) {
  requests_.begin(command);
  Communicator& parent = of_member(command, command.split.rank);
  parent.split_entries.push_back({command.split.colour, command.split.key, command.split.rank, command.request});
  if (std::ssize(parent.split_entries) < parent.size()) return;

  std::vector<Communicator::SplitEntry> split_entries = std::exchange(parent.split_entries, {});
  std::ranges::sort(split_entries);
  const Context family = derive_context(command.context, ~parent.splits++);
  for (auto first = split_entries.begin(); first != split_entries.end();) {
    const auto last = std::ranges::upper_bound(split_entries, first->colour, {}, &Communicator::SplitEntry::colour);
    std::vector<Rank> ranks;
    for (auto entry = first; entry != last; ++entry) ranks.push_back(parent.members->ranks[to_size(entry->rank)]);
    const Context context = derive_context(family, static_cast<std::uint64_t>(first->colour));
    Rope list;
    if (first->colour >= 0) {
      list.push_back(arena_.copy_of(std::as_bytes(std::span(ranks))));
      add(context, std::make_shared<Membership>(ranks, placement_));
    }
    for (const Rank member : ranks) {
      requests_.complete(protocol::process_of(member),
                         {.request = first++->request, .bytes = length_of(list), .context = context}, list);
    }
  }
}

Communicator& Communicators::of_member(const Posted& command, Rank member) {
  const auto found = by_context_.find(command.context);
  require_sane(found != by_context_.end() && member >= 0 && member < found->second.size() &&
                   found->second.members->ranks[to_size(member)] == command.rank(),
               command.process);
  return found->second;
}

const Communicator* Communicators::find(Context context) const {
  const auto found = by_context_.find(context);
  return found == by_context_.end() ? nullptr : &found->second;
}

std::string Communicators::name_of(Context context) const {
  const Communicator* communicator = find(context);
  return communicator ? communicator->name : "another communicator";
}

}  // namespace tutti::world
