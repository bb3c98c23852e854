#include "native/backend/user_call.hpp"

#include "collective/call_parameters.hpp"

namespace tutti::native {
namespace {

bool needs_counts(Collective collective, bool is_root) {
  if (counts_all_blocks(collective)) return true;
  return has_private_counts(collective) && (is_root || !has_root(collective));
}

bool commutes(MPI_Op op) {
  int commutative = 0;
  check_mpi(PMPI_Op_commutative(op, &commutative));
  return commutative != 0;
}

}  // namespace

bool is_symmetric(MPI_Op op) {
  return op == MPI_SUM || op == MPI_PROD || op == MPI_LAND || op == MPI_LOR || op == MPI_LXOR || op == MPI_BAND ||
         op == MPI_BOR || op == MPI_BXOR;
}

bool is_builtin(MPI_Op op) {
  return is_symmetric(op) || op == MPI_MAX || op == MPI_MIN || op == MPI_MAXLOC || op == MPI_MINLOC;
}

std::optional<CallSize> size_up(const UserCall& call, Layout layout, Rank rank, Datatypes& datatypes) {
  const Collective collective = call.collective;
  CallParameters parameters{.collective = collective};
  if (collective == Collective::barrier) return CallSize{shape_of(parameters, layout), 0};
  if (call.root < 0 || call.root >= layout.size()) return std::nullopt;

  const UserBuffer& buffer = call.sizing_buffer(rank);
  if (needs_counts(collective, rank == call.root) && !buffer.counts) return std::nullopt;
  const Rank blocks = buffer.counts ? layout.size() : 1;
  Bytes bytes = 0;
  Bytes first_block = 0;
  bool equal_blocks = true;
  for (Rank block = 0; block < blocks; ++block) {
    const Count count = buffer.count_of(block);
    if (count < 0 || (count > 0 && buffer.type_of(block) == MPI_DATATYPE_NULL)) return std::nullopt;
    const Bytes block_bytes = count == 0 ? 0 : count * datatypes(buffer.type_of(block)).size;
    if (block == 0) first_block = block_bytes;
    equal_blocks &= block_bytes == first_block;
    bytes += block_bytes;
  }

  if (reduces(collective)) {
    if (call.op == MPI_OP_NULL || call.op == MPI_REPLACE || call.op == MPI_NO_OP) return std::nullopt;
    if (bytes > 0) parameters.element_bytes = datatypes(buffer.type).size;
    parameters.builtin_operation = is_builtin(call.op);
    parameters.commutative = parameters.builtin_operation || commutes(call.op);
  }
  parameters.count = bytes / parameters.element_bytes;
  parameters.in_place = call.in_place(rank);
  return CallSize{shape_of(parameters, layout, equal_blocks), bytes / blocks};
}

}  // namespace tutti::native
