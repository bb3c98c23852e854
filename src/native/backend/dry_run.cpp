#include "native/backend/dry_run.hpp"

namespace tutti::native {

bool DryRun::accepts(MPI_Datatype type) const {
  const std::byte unread{};
  return PMPI_Send(&unread, 1, type, MPI_PROC_NULL, 0, comm()) == MPI_SUCCESS;
}

bool DryRun::accepts(const UserCall& call, Block send, Block receive) {
  const std::lock_guard lock(mutex_);
  return call_library(call, send, receive) == MPI_SUCCESS;
}

int DryRun::call_library(const UserCall& call, Block send, Block receive) const {
  using enum Collective;
  const auto& [in, in_count, in_type] = send;
  const auto& [out, count, type] = receive;
  const int place = 0;
  // MPICH takes shared arrays as the sign of aliased buffers.
  const int* in_counts = call.send.counts == call.receive.counts ? &count : &in_count;
  const MPI_Datatype* in_types = call.send.types == call.receive.types ? &type : &in_type;
  switch (call.collective) {
    case allgather:
      return PMPI_Allgather(in, in_count, in_type, out, count, type, comm());
    case allgatherv:
      return PMPI_Allgatherv(in, in_count, in_type, out, &count, &place, type, comm());
    case allreduce:
      return PMPI_Allreduce(in, out, count, type, call.op, comm());
    case alltoall:
      return PMPI_Alltoall(in, in_count, in_type, out, count, type, comm());
    case alltoallv:
      return PMPI_Alltoallv(in, in_counts, &place, in_type, out, &count, &place, type, comm());
    case alltoallw:
      return PMPI_Alltoallw(in, in_counts, &place, in_types, out, &count, &place, &type, comm());
    case bcast:
      return PMPI_Bcast(out, count, type, 0, comm());
    case exscan:
      return PMPI_Exscan(in, out, count, type, call.op, comm());
    case gather:
      return PMPI_Gather(in, in_count, in_type, out, count, type, 0, comm());
    case gatherv:
      return PMPI_Gatherv(in, in_count, in_type, out, &count, &place, type, 0, comm());
    case reduce:
      return PMPI_Reduce(in, out, count, type, call.op, 0, comm());
    case reduce_scatter:
      return PMPI_Reduce_scatter(in, out, &count, type, call.op, comm());
    case reduce_scatter_block:
      return PMPI_Reduce_scatter_block(in, out, count, type, call.op, comm());
    case scan:
      return PMPI_Scan(in, out, count, type, call.op, comm());
    case scatter:
      return PMPI_Scatter(in, in_count, in_type, out, count, type, 0, comm());
    case scatterv:
      return PMPI_Scatterv(in, &in_count, &place, in_type, out, count, type, 0, comm());
    default:
      return MPI_SUCCESS;
  }
}

}  // namespace tutti::native
