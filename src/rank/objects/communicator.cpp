#include "rank/objects/communicator.hpp"

#include <algorithm>

#include "rank/clock/clock.hpp"
#include "rank/objects/collectives.hpp"
#include "rank/objects/exchange.hpp"

namespace tutti::rank {
namespace {

constinit Communicator* world_communicator = nullptr;
constinit Communicator* self_communicator = nullptr;

// Keeps apart the ways in which contexts descend from one parent.
enum class Lineage : std::uint64_t { self = 0x5e1f'0000'0000, child, subset, everyone };

client::Context descendant(client::Context parent, Lineage lineage, std::uint64_t salt) {
  return derive_context(derive_context(parent, static_cast<std::uint64_t>(lineage)), salt);
}

Communicator* named(const char* name, client::Context context, Rank first, Rank size) {
  const Communicator::Membership membership{context, client::world_rank() - first};
  Communicator* communicator = make_predefined(make<Communicator>(membership, make<Group>(first, size)));
  communicator->name = name;
  return communicator;
}

Communicator::Membership membership_in(const client::Split& split) {
  const auto own = std::ranges::find(split.world_ranks, client::world_rank());
  return {split.context, static_cast<Rank>(own - split.world_ranks.begin())};
}

}  // namespace

Communicator& Communicator::world() {
  if (!world_communicator) {
    const protocol::JobMembership& job = client::job();
    world_communicator = named("MPI_COMM_WORLD", protocol::world_of_job(job.first), job.first, job.size);
  }
  return *world_communicator;
}

Communicator& Communicator::everyone() {
  static Communicator* const communicator =
      named("", descendant(client::Context::world, Lineage::everyone, 0), 0, std::numeric_limits<Rank>::max());
  return *communicator;
}

Communicator& Communicator::self() {
  if (!self_communicator) {
    const Rank own = client::world_rank();
    const client::Context context = descendant(client::Context::world, Lineage::self, to_size(own));
    const ClientUse use("MPI_COMM_SELF");
    if (self_communicator) return *self_communicator;  // another thread has had its turn first
    client::declare_communicator(context, {&own, 1});
    self_communicator = named("MPI_COMM_SELF", context, own, 1);
  }
  return *self_communicator;
}

Communicator* Communicator::self_if_used() { return self_communicator; }

Communicator::Communicator(Membership membership, Ref<Group> group, Ref<Group> remote_group)
    : membership_(membership),
      group_(std::move(group)),
      remote_group_(std::move(remote_group)),
      rank_(is_inter() ? *group_->rank_of(client::world_rank()) : membership.rank) {}

Communicator::~Communicator() {
  if (init_state() != InitState::running) return;
  const ClientUse use("MPI_Comm_free", __builtin_return_address(0));
  client::release_communicator(context());
}

Comparison Communicator::compare(const Communicator& other) const {
  if (this == &other) return Comparison::identical;
  if (is_inter() != other.is_inter()) return Comparison::unequal;
  return std::max({Comparison::congruent, group().compare(other.group()), peers().compare(other.peers())});
}

client::Context Communicator::next_context() { return descendant(context(), Lineage::child, children_++); }

Ref<Communicator> Communicator::child(Membership membership, Ref<Group> group, Ref<Group> remote_group) const {
  auto made = make<Communicator>(membership, std::move(group), std::move(remote_group));
  made->error_handler = error_handler;
  return made;
}

Ref<Communicator> Communicator::duplicate() {
  const client::Context copy = next_context();
  client::declare_duplicate(copy, context());
  return child({copy, rank_in_context()}, group_, remote_group_);
}

Ref<Communicator> Communicator::split(std::optional<int> colour, int key) {
  if (colour) non_negative(*colour, "colour", Fault::argument);
  client::Split part =
      client::split_communicator(context(), rank_in_context(), size_of_context(), colour.value_or(-1), key);
  if (!colour) return {};
  const Membership membership = membership_in(part);
  const auto members = make<Group>(std::move(part.world_ranks));
  if (!is_inter()) return child(membership, members);
  const auto both_sides = child(membership, members->intersected_with(*group_), members->without(*group_));
  return both_sides->peers().size() > 0 ? both_sides : nullptr;
}

Ref<Communicator> Communicator::subset(const Group& members) {
  if (members.without(*group_)->size() > 0) fail(Fault::group, "the group is not a subset of the communicator's");
  const auto own = members.rank_of(client::world_rank());
  if (!own) return split(std::nullopt, 0);
  // Disjoint groups may be given in one call.
  return split(is_inter() ? 0 : members.world_rank(0), *own);
}

Ref<Communicator> Communicator::subset_among(Group& members, int tag) {
  if (members.without(*group_)->size() > 0) fail(Fault::group, "the group is not a subset of the communicator's");
  const auto own = members.rank_of(client::world_rank());
  if (!own) return {};
  const std::vector<Rank> world_ranks = members.world_ranks();
  client::Context digest = descendant(context(), Lineage::subset, to_size(tag));
  for (const Rank member : world_ranks) digest = derive_context(digest, to_size(member));
  const client::Context fresh = descendant(digest, Lineage::child, subsets_made_[digest]++);
  client::declare_communicator(fresh, world_ranks);
  auto made = child({fresh, *own}, &members);
  context_id_allreduce(*made)->run();
  return made;
}

Ref<Communicator> Communicator::connect(Rank leader, Communicator* bridge, Rank remote_leader, int tag) {
  const bool leads = rank_below(size(), leader, "local leader") == rank_;
  if (leads && !bridge) fail(Fault::communicator, "the peer communicator is null, freed or invalid");
  if (leads) rank_below(bridge->peers().size(), remote_leader, "remote leader");
  const auto trade = [&](std::span<const std::byte> ours, std::span<std::byte> theirs) {
    const Buffer into(theirs.data(), std::ssize(theirs));
    if (leads) {
      const auto exchange = Exchange::on(*bridge);
      exchange->add_receive(into, remote_leader, leaders_tag(tag));
      exchange->add_send({ours.data(), std::ssize(ours)}, remote_leader, leaders_tag(tag));
      exchange->run();
    }
    broadcast_internally(*this, into, leader);
  };

  struct Side {
    client::Context context;
    Count size;
  };
  const Side ours{next_context(), size()};
  Side theirs{};
  trade(std::as_bytes(std::span(&ours, 1)), std::as_writable_bytes(std::span(&theirs, 1)));
  const std::vector<Rank> our_members = group_->world_ranks();
  std::vector<Rank> their_members(to_size(theirs.size));
  trade(std::as_bytes(std::span(our_members)), std::as_writable_bytes(std::span(their_members)));

  const auto remote = make<Group>(std::move(their_members));
  const bool we_come_first = ours.context < theirs.context;
  const auto both = we_come_first ? group_->united_with(*remote) : remote->united_with(*group_);
  if (both->size() != size() + remote->size()) fail(Fault::communicator, "the two groups overlap");
  const auto [low, high] = std::minmax(ours.context, theirs.context);
  const client::Context joint = derive_context(low, static_cast<std::uint64_t>(high));
  client::declare_communicator(joint, both->world_ranks());
  return child({joint, we_come_first ? rank_ : remote->size() + rank_}, group_, remote);
}

Ref<Communicator> Communicator::merge(bool high) {
  const bool second_in_a_tie = group_->world_rank(0) > remote_group_->world_rank(0);
  client::Split all =
      client::split_communicator(context(), rank_in_context(), size_of_context(), 0, 2 * high + second_in_a_tie);
  const Membership membership = membership_in(all);
  return child(membership, make<Group>(std::move(all.world_ranks)));
}

}  // namespace tutti::rank
