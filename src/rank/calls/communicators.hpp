#pragma once

#include <cctype>

#include "rank/calls/entry.hpp"
#include "rank/calls/groups.hpp"
#include "rank/objects/collectives.hpp"
#include "rank/objects/connections.hpp"

namespace tutti::rank {

inline Communicator& intra(Communicator& communicator) {
  if (communicator.is_inter()) fail(Fault::communicator, "this call does not take an intercommunicator");
  return communicator;
}

inline Communicator& inter(Communicator& communicator) {
  if (!communicator.is_inter()) fail(Fault::communicator, "this call needs an intercommunicator");
  return communicator;
}

// Counts a new communicator, if there is one, against the limit.
inline const Ref<Communicator>& counted(const Ref<Communicator>& made) {
  if (made) made->slot.emplace(communicator_limit);
  return made;
}

// The hints of a communicator after `changes`. Only the standard's are kept, and only with a valid value.
inline Ref<Info> hints_in_use(const Info* before, const Info* changes) {
  auto hints = make<Info>();
  for (const char* key : {"mpi_assert_no_any_tag", "mpi_assert_no_any_source", "mpi_assert_exact_length",
                          "mpi_assert_allow_overtaking"}) {
    hints->set(key, "false");
    for (const Info* source : {before, changes}) {
      const auto value = source ? source->value_of(key) : std::nullopt;
      if (value == "true" || value == "false") hints->set(key, *value);
    }
  }
  return hints;
}

inline constexpr std::string_view world_process_set = "mpi://WORLD", self_process_set = "mpi://SELF";
// The node is the only piece of hardware that a simulated cluster has.
inline constexpr std::string_view node_resource = "tutti://node";

inline bool same_name(std::string_view a, std::string_view b) {
  return std::ranges::equal(a, b, [](unsigned char x, unsigned char y) { return std::tolower(x) == std::tolower(y); });
}

// This rank's colour in a split by the hardware or process set that the hints name.
inline std::optional<int> colour_in_resource(const Info* hints) {
  if (!hints) return std::nullopt;
  const auto resource = hints->value_of("mpi_hw_resource_type");
  if (resource == "mpi_shared_memory" || resource == node_resource) return client::host_of(client::world_rank());
  const std::string_view set = hints->value_of("mpi_pset_name").value_or("");
  if (same_name(set, self_process_set)) return client::world_rank();
  return same_name(set, world_process_set) ? std::optional(client::job().first) : std::nullopt;
}

// Returns the part of duplicating that communicates.
inline Ref<Request> begin_duplicate(Communicator& original, const Info* hints, Handles<Communicator> result) {
  result.clear();
  const Ref<Communicator> copy = counted(original.duplicate());
  copy->topology = original.topology;
  if (hints) copy->hints = hints_in_use(nullptr, hints);
  copy->inherit_attributes(original);
  result.set(copy);
  return context_id_allreduce(original);
}

namespace local {

inline void Comm_rank(const Communicator& communicator, int& rank) { rank = communicator.rank(); }
inline void Comm_size(const Communicator& communicator, int& size) { size = communicator.size(); }
inline void Comm_group(const Communicator& communicator, Handles<Group> group) { group.set(&communicator.group()); }
inline void Comm_compare(const Communicator& a, const Communicator& b, int& result) {
  result = from_comparison(a.compare(b));
}
inline void Comm_test_inter(const Communicator& communicator, int& flag) { flag = communicator.is_inter(); }
inline void Comm_remote_size(Communicator& communicator, int& size) { size = inter(communicator).peers().size(); }
inline void Comm_remote_group(Communicator& communicator, Handles<Group> group) {
  group.set(&inter(communicator).peers());
}

inline void Get_hw_resource_info(Handles<Info> result) {
  const auto resources = make<Info>();
  resources->set(node_resource, "true");
  result.set(resources);
}

inline void Comm_set_info(Communicator& communicator, const Info* hints) {
  communicator.hints = hints_in_use(communicator.hints.get(), hints);
}

inline void Comm_get_info(const Communicator& communicator, Handles<Info> hints) {
  hints.set(hints_in_use(communicator.hints.get(), nullptr));
}

inline void Comm_free(Handles<Communicator> handle) {
  Communicator& communicator = handle[0];
  if (communicator.predefined) fail(Fault::communicator, "MPI_COMM_WORLD and MPI_COMM_SELF cannot be freed");
  communicator.erase_attributes();
  forget_if_parent(communicator);
  handle.free();
}

}  // namespace local

namespace communicating {

inline void Comm_dup_with_info(Communicator& original, const Info* hints, Handles<Communicator> result) {
  begin_duplicate(original, hints, result)->run();
}

inline void Comm_idup_with_info(Communicator& original, const Info* hints, Handles<Communicator> result,
                                Handles<Request> request) {
  immediate(begin_duplicate(original, hints, result), request);
}

inline void Comm_dup(Communicator& original, Handles<Communicator> result) {
  Comm_dup_with_info(original, nullptr, result);
}

inline void Comm_idup(Communicator& original, Handles<Communicator> result, Handles<Request> request) {
  Comm_idup_with_info(original, nullptr, result, request);
}

inline void Comm_split(Communicator& parent, int colour, int key, Handles<Communicator> result) {
  result.clear();
  result.set(counted(parent.split(colour == MPI_UNDEFINED ? std::nullopt : std::optional(colour), key)));
}

inline void Comm_split_type(Communicator& parent, int type, int key, Info* hints, Handles<Communicator> result) {
  const bool guided = type == MPI_COMM_TYPE_HW_GUIDED || type == MPI_COMM_TYPE_RESOURCE_GUIDED;
  const bool unguided = type == MPI_COMM_TYPE_HW_UNGUIDED;
  const bool shared = splits_by_node(type);
  if (!shared && !guided && !unguided && type != MPI_UNDEFINED && !is_vendors_split_type(type))
    fail(Fault::argument, "{} is not a split type", type);
  std::optional<int> colour = guided ? colour_in_resource(hints) : std::nullopt;
  if (shared || unguided) colour = client::host_of(client::world_rank());
  result.clear();
  const Ref<Communicator> node = parent.split(colour, key);
  if (!node || (unguided && node->size() == parent.size())) return;
  if (hints) node->hints = hints_in_use(nullptr, hints);
  if (hints && unguided && !hints->predefined) hints->set("mpi_hw_resource_type", node_resource);
  result.set(counted(node));
}

inline void Comm_create(Communicator& parent, const Group& group, Handles<Communicator> result) {
  result.clear();
  result.set(counted(parent.subset(group)));
}

inline void Comm_create_group(Communicator& parent, Group& group, int tag, Handles<Communicator> result) {
  result.clear();
  result.set(counted(intra(parent).subset_among(group, checked_tag(tag))));
}

inline void Intercomm_create(Communicator& side, int leader, Communicator* bridge, int remote_leader, int tag,
                             Handles<Communicator> result) {
  result.clear();
  result.set(counted(intra(side).connect(leader, bridge, remote_leader, side.rank() == leader ? checked_tag(tag) : 0)));
}

inline void Intercomm_merge(Communicator& communicator, int high, Handles<Communicator> result) {
  result.clear();
  result.set(counted(inter(communicator).merge(high != 0)));
}

}  // namespace communicating
}  // namespace tutti::rank
