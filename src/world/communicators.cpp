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

Communicators::Communicators(const Placement& placement, Ledger& ledger, Heap& heap)
    : placement_(placement), ledger_(ledger), heap_(heap) {
  std::vector<Rank> everyone(placement.size());
  std::iota(everyone.begin(), everyone.end(), 0);
  add(protocol::world_context, std::make_shared<Membership>(std::move(everyone), placement));
}

void Communicators::add(protocol::Context context, std::shared_ptr<const Membership> members) {
  const std::size_t size = members->ranks.size();
  std::string name = made_ == 0 ? "MPI_COMM_WORLD" : fmt::format("communicator {} of {} ranks", made_, size);
  ++made_;
  by_context_.emplace(context, Communicator{std::move(members), std::move(name), std::vector<std::uint64_t>(size)});
}

void Communicators::declare(Rank rank, protocol::Context context, std::span<const Rank> world_ranks) {
  if (by_context_.contains(context)) return;
  const auto exists = [&](Rank member) { return member >= 0 && member < ledger_.ranks(); };
  require_sane(!world_ranks.empty() && std::ranges::all_of(world_ranks, exists), rank);
  add(context, std::make_shared<Membership>(std::vector(world_ranks.begin(), world_ranks.end()), placement_));
}

void Communicators::duplicate(Rank rank, protocol::Context context, protocol::Context original) {
  if (by_context_.contains(context)) return;
  require_sane(by_context_.contains(original), rank);
  add(context, by_context_.at(original).members);
}

void Communicators::release(protocol::Context context) {
  const auto found = by_context_.find(context);
  if (found != by_context_.end() && ++found->second.releases == found->second.size()) by_context_.erase(found);
}

void Communicators::split(Rank rank, const protocol::Command& command) {
  ledger_.begin(rank, command);
  Communicator& parent = of_member(rank, command.context, command.split.rank);
  parent.applicants.push_back({command.split.colour, command.split.key, command.split.rank, command.ticket});
  if (std::ssize(parent.applicants) < parent.size()) return;

  std::vector<Communicator::Applicant> applicants = std::exchange(parent.applicants, {});
  std::ranges::sort(applicants);
  const protocol::Context family = protocol::derive_context(~command.context, parent.splits++);
  for (auto first = applicants.begin(); first != applicants.end();) {
    const auto last = std::ranges::upper_bound(applicants, first->colour, {}, &Communicator::Applicant::colour);
    std::vector<Rank> ranks;
    for (auto applicant = first; applicant != last; ++applicant)
      ranks.push_back(parent.members->ranks[to_size(applicant->rank)]);
    const protocol::Context context = protocol::derive_context(family, static_cast<std::uint64_t>(first->colour));
    Rope list;
    if (first->colour >= 0) {
      list.push_back(heap_.copy_of(std::as_bytes(std::span(ranks))));
      add(context, std::make_shared<Membership>(ranks, placement_));
    }
    for (const Rank member : ranks) {
      ledger_.finish(member, {.ticket = first++->ticket, .bytes = length_of(list), .handle = context}, list);
    }
  }
}

Communicator& Communicators::of_member(Rank rank, protocol::Context context, Rank member) {
  const auto found = by_context_.find(context);
  require_sane(found != by_context_.end() && member >= 0 && member < found->second.size() &&
                   found->second.members->ranks[to_size(member)] == rank,
               rank);
  return found->second;
}

const Communicator* Communicators::find(protocol::Context context) const {
  const auto found = by_context_.find(context);
  return found == by_context_.end() ? nullptr : &found->second;
}

std::string Communicators::name_of(protocol::Context context) const {
  const Communicator* communicator = find(context);
  return communicator ? communicator->name : "another communicator";
}

}  // namespace tutti::world
