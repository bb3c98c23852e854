#pragma once

#include "rank/calls/arguments.hpp"
#include "rank/objects/collectives.hpp"

namespace tutti::rank {

inline Blocks regular(const void* address, Count count, Datatype* type) {
  return {address_of(address), address == MPI_IN_PLACE, count, type};
}

inline Blocks varying(const void* address, Integers counts, Integers displacements, Datatype* type) {
  return {address_of(address), address == MPI_IN_PLACE, 0, type, counts, displacements};
}

inline Blocks typed(const void* address, Integers counts, Integers displacements, Datatypes types) {
  return {address_of(address), address == MPI_IN_PLACE, 0, nullptr, counts, displacements, types};
}

// A collective and its neighbourhood form take the same arguments, so each list of arguments is written once, for a
// Pattern that is one or the other.
template <Collective collective>
Ref<Request> among_all(Communicator& communicator, const Blocks& send, const Blocks& receive) {
  return collective_request({collective, communicator, send, receive});
}

template <Collective collective>
Ref<Request> among_neighbours(Communicator& communicator, const Blocks& send, const Blocks& receive) {
  return neighbourhood_request(communicator, send, receive, gathers_to_all(collective));
}

using Pattern = Ref<Request>(Communicator&, const Blocks&, const Blocks&);

template <Pattern pattern>
Ref<Request> with_regular_blocks(const void* from, Count send_count, Datatype* send_type, void* into,
                                 Count receive_count, Datatype* receive_type, Communicator& communicator) {
  return pattern(communicator, regular(from, send_count, send_type), regular(into, receive_count, receive_type));
}

template <Pattern pattern>
Ref<Request> with_varying_results(const void* from, Count send_count, Datatype* send_type, void* into, Integers counts,
                                  Integers displacements, Datatype* receive_type, Communicator& communicator) {
  return pattern(communicator, regular(from, send_count, send_type),
                 varying(into, counts, displacements, receive_type));
}

template <Pattern pattern, class Types, Blocks blocks(const void*, Integers, Integers, Types)>
Ref<Request> with_varying_blocks(const void* from, Integers send_counts, Integers send_displacements, Types send_types,
                                 void* into, Integers receive_counts, Integers receive_displacements,
                                 Types receive_types, Communicator& communicator) {
  return pattern(communicator, blocks(from, send_counts, send_displacements, send_types),
                 blocks(into, receive_counts, receive_displacements, receive_types));
}

template <Collective collective>
Ref<Request> rooted(const void* from, Count send_count, Datatype* send_type, void* into, Count receive_count,
                    Datatype* receive_type, int root, Communicator& communicator) {
  return collective_request({collective, communicator, regular(from, send_count, send_type),
                             regular(into, receive_count, receive_type), to_rank(root)});
}

template <Collective collective>
Ref<Request> reducing(const void* from, void* into, Count count, Datatype* type, Operation& operation,
                      Communicator& communicator) {
  return collective_request(
      {collective, communicator, regular(from, count, type), regular(into, count, type), 0, &operation});
}

namespace described {

using enum Collective;

inline constexpr auto& Allgather = with_regular_blocks<among_all<allgather>>;
inline constexpr auto& Allgatherv = with_varying_results<among_all<allgatherv>>;
inline constexpr auto& Alltoall = with_regular_blocks<among_all<alltoall>>;
inline constexpr auto& Alltoallv = with_varying_blocks<among_all<alltoallv>, Datatype*, varying>;
inline constexpr auto& Alltoallw = with_varying_blocks<among_all<alltoallw>, Datatypes, typed>;

inline constexpr auto& Neighbor_allgather = with_regular_blocks<among_neighbours<allgather>>;
inline constexpr auto& Neighbor_allgatherv = with_varying_results<among_neighbours<allgatherv>>;
inline constexpr auto& Neighbor_alltoall = with_regular_blocks<among_neighbours<alltoall>>;
inline constexpr auto& Neighbor_alltoallv = with_varying_blocks<among_neighbours<alltoallv>, Datatype*, varying>;
inline constexpr auto& Neighbor_alltoallw = with_varying_blocks<among_neighbours<alltoallw>, Datatypes, typed>;

inline constexpr auto& Gather = rooted<gather>;
inline constexpr auto& Scatter = rooted<scatter>;

inline constexpr auto& Allreduce = reducing<allreduce>;
inline constexpr auto& Reduce_scatter_block = reducing<reduce_scatter_block>;
inline constexpr auto& Scan = reducing<scan>;
inline constexpr auto& Exscan = reducing<exscan>;

inline Ref<Request> Barrier(Communicator& communicator) { return collective_request({barrier, communicator}); }

inline Ref<Request> Bcast(void* address, Count count, Datatype* type, int root, Communicator& communicator) {
  return rooted<bcast>(address, count, type, address, count, type, root, communicator);
}

inline Ref<Request> Gatherv(const void* from, Count send_count, Datatype* send_type, void* into, Integers counts,
                            Integers displacements, Datatype* receive_type, int root, Communicator& communicator) {
  return collective_request({gatherv, communicator, regular(from, send_count, send_type),
                             varying(into, counts, displacements, receive_type), to_rank(root)});
}

inline Ref<Request> Scatterv(const void* from, Integers counts, Integers displacements, Datatype* send_type, void* into,
                             Count receive_count, Datatype* receive_type, int root, Communicator& communicator) {
  return collective_request({scatterv, communicator, varying(from, counts, displacements, send_type),
                             regular(into, receive_count, receive_type), to_rank(root)});
}

inline Ref<Request> Reduce(const void* from, void* into, Count count, Datatype* type, Operation& operation, int root,
                           Communicator& communicator) {
  return collective_request(
      {reduce, communicator, regular(from, count, type), regular(into, count, type), to_rank(root), &operation});
}

inline Ref<Request> Reduce_scatter(const void* from, void* into, Integers counts, Datatype* type, Operation& operation,
                                   Communicator& communicator) {
  return collective_request(
      {reduce_scatter, communicator, regular(from, 0, type), varying(into, counts, {}, type), 0, &operation});
}

}  // namespace described
}  // namespace tutti::rank
