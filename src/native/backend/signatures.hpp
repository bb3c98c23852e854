#pragma once

#include "native/backend/user_call.hpp"

// The arguments of each family of collectives as a UserCall, for counts N of either width.
namespace tutti::native::signatures {

using Type = MPI_Datatype;
using enum Collective;

inline UserCall of_barrier(MPI_Comm comm) { return {barrier, comm}; }

template <typename N>
UserCall of_bcast(void* data, N count, Type type, int root, MPI_Comm comm) {
  return {bcast, comm, {}, {data, count, type}, root};
}

template <typename N>
UserCall of_reduce(const void* in, void* out, N count, Type type, MPI_Op op, int root, MPI_Comm comm) {
  return {reduce, comm, {in, count, type}, {out, count, type}, root, op};
}

template <Collective collective, typename N>
UserCall of_reduction(const void* in, void* out, N count, Type type, MPI_Op op, MPI_Comm comm) {
  return {collective, comm, {in, count, type}, {out, count, type}, 0, op};
}

template <typename N>
UserCall of_reduce_scatter(const void* in, void* out, const N* counts, Type type, MPI_Op op, MPI_Comm comm) {
  return {reduce_scatter, comm, {in, 0, type, counts}, {out, 0, type, counts}, 0, op};
}

template <Collective collective, typename N>
UserCall of_rooted(const void* in, N in_count, Type in_type, void* out, N out_count, Type out_type, int root,
                   MPI_Comm comm) {
  return {collective, comm, {in, in_count, in_type}, {out, out_count, out_type}, root};
}

template <Collective collective, typename N>
UserCall of_unrooted(const void* in, N in_count, Type in_type, void* out, N out_count, Type out_type, MPI_Comm comm) {
  return {collective, comm, {in, in_count, in_type}, {out, out_count, out_type}};
}

template <typename N>
UserCall of_gatherv(const void* in, N in_count, Type in_type, void* out, const N* counts, const N* places,
                    Type out_type, int root, MPI_Comm comm) {
  return {gatherv, comm, {in, in_count, in_type}, {out, 0, out_type, counts, places}, root};
}

template <typename N>
UserCall of_allgatherv(const void* in, N in_count, Type in_type, void* out, const N* counts, const N* places,
                       Type out_type, MPI_Comm comm) {
  return {allgatherv, comm, {in, in_count, in_type}, {out, 0, out_type, counts, places}};
}

template <typename N>
UserCall of_scatterv(const void* in, const N* counts, const N* places, Type in_type, void* out, N out_count,
                     Type out_type, int root, MPI_Comm comm) {
  return {scatterv, comm, {in, 0, in_type, counts, places}, {out, out_count, out_type}, root};
}

template <typename N>
UserCall of_alltoallv(const void* in, const N* in_counts, const N* in_places, Type in_type, void* out,
                      const N* out_counts, const N* out_places, Type out_type, MPI_Comm comm) {
  return {alltoallv, comm, {in, 0, in_type, in_counts, in_places}, {out, 0, out_type, out_counts, out_places}};
}

template <typename N>
UserCall of_alltoallw(const void* in, const N* in_counts, const N* in_places, const Type* in_types, void* out,
                      const N* out_counts, const N* out_places, const Type* out_types, MPI_Comm comm) {
  return {alltoallw,
          comm,
          {in, 0, MPI_DATATYPE_NULL, in_counts, in_places, in_types},
          {out, 0, MPI_DATATYPE_NULL, out_counts, out_places, out_types}};
}

}  // namespace tutti::native::signatures
