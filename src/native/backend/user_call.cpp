#include "native/backend/user_call.hpp"

namespace tutti {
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
  Shape shape{.collective = collective, .layout = layout};
  if (collective == Collective::barrier) return CallSize{shape, 0};
  if (call.root < 0 || call.root >= layout.size()) return std::nullopt;

  const UserBuffer& buffer = call.sizing_buffer(rank);
  if (needs_counts(collective, rank == call.root) && !buffer.counts) return std::nullopt;
  const Rank blocks = buffer.counts ? layout.size() : 1;
  Bytes bytes = 0;
  Bytes first_block = 0;
  for (Rank block = 0; block < blocks; ++block) {
    const Count count = buffer.count_of(block);
    if (count < 0 || (count > 0 && buffer.type_of(block) == MPI_DATATYPE_NULL)) return std::nullopt;
    const Bytes block_bytes = count == 0 ? 0 : count * datatypes(buffer.type_of(block)).size;
    if (block == 0) first_block = block_bytes;
    shape.equal_blocks &= block_bytes == first_block || has_private_counts(collective);
    bytes += block_bytes;
  }

  if (reduces(collective)) {
    if (call.op == MPI_OP_NULL || call.op == MPI_REPLACE || call.op == MPI_NO_OP) return std::nullopt;
    if (bytes > 0) shape.element_bytes = datatypes(buffer.type).size;
    shape.builtin_operation = is_builtin(call.op);
    shape.commutative = shape.builtin_operation || commutes(call.op);
  }
  if (!has_private_counts(collective)) shape.count = bytes / shape.element_bytes;
  // The scans let each rank decide for itself.
  shape.in_place = !has_root(collective) && collective != Collective::scan && collective != Collective::exscan &&
                   call.in_place(rank);
  return CallSize{shape, bytes / blocks};
}

}  // namespace tutti
