#include "native/backend/user_call.hpp"

#include "collective/call_parameters.hpp"

namespace tutti::native {
namespace {

bool commutes(MPI_Op op) {
  int commutative = 0;
  check_mpi(PMPI_Op_commutative(op, &commutative));
  return commutative != 0;
}

}  // namespace

BlockCounts block_counts(Collective collective, Rank size, bool is_root, bool in_place) {
  using enum Collective;
  const Rank own = in_place ? 0 : 1;
  switch (collective) {
    case barrier:
      return {0, 0};
    case bcast:
      return {0, 1};
    case reduce:
      return {own, is_root ? 1 : 0};
    case allreduce:
    case scan:
    case exscan:
      return {own, 1};
    case gather:
    case gatherv:
      return {own, is_root ? size : 0};
    case scatter:
    case scatterv:
      return {is_root ? size : 0, own};
    case allgather:
    case allgatherv:
      return {own, size};
    default:  // the receive buffer of a reduce_scatter is read as far as the operands reach
      return {own * size, size};
  }
}

CallSize size_up(const UserCall& call, Layout layout, Rank rank, Datatypes& datatypes) {
  const Collective collective = call.collective;
  CallParameters parameters{.collective = collective};
  if (collective == Collective::barrier) return CallSize{shape_of(parameters, layout), 0};

  const UserBuffer& buffer = call.sizing_buffer(rank);
  const Rank blocks = buffer.counts ? layout.size() : 1;
  Bytes bytes = 0;
  Bytes first_block = 0;
  bool equal_blocks = true;
  for (Rank block = 0; block < blocks; ++block) {
    const Count count = buffer.count_of(block);
    const Bytes block_bytes = count == 0 ? 0 : count * datatypes(buffer.type_of(block)).size;
    if (block == 0) first_block = block_bytes;
    equal_blocks &= block_bytes == first_block;
    bytes += block_bytes;
  }

  if (reduces(collective)) {
    if (bytes > 0) parameters.element_bytes = datatypes(buffer.type).size;
    parameters.builtin_operation = is_builtin(call.op);
    parameters.commutative = parameters.builtin_operation || commutes(call.op);
  }
  parameters.count = bytes / parameters.element_bytes;
  parameters.in_place = call.in_place(rank);
  return CallSize{shape_of(parameters, layout, equal_blocks), bytes / blocks};
}

}  // namespace tutti::native
