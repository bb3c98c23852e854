#include "collective/arguments.hpp"

namespace tutti::inline collective {

Arguments regular_arguments(const Shape& shape, Bytes bytes, Rank rank, Rank root) {
  const Blocks blocks = Blocks::equal(bytes / shape.element_bytes);
  return {rank, root, shape.in_place, blocks, blocks};
}

Operands operands_of(const Shape& shape, const Arguments& arguments) {
  using enum Collective;
  const Collective collective = shape.collective;
  const Rank rank = arguments.rank;
  const bool is_root = rank == arguments.root;
  const bool own_counts = has_private_counts(collective) || counts_all_blocks(collective);
  const Blocks sent = own_counts ? arguments.send_blocks : Blocks::equal(shape.count);
  const Blocks received = own_counts ? arguments.receive_blocks : Blocks::equal(shape.count);

  Operands operands{
      {Buffer::input, 0, 0}, {Buffer::output, 0, 0}, has_root(collective) ? arguments.root : 0, sent, received};
  Slice& input = operands.input;
  Slice& output = operands.output;
  switch (collective) {
    case barrier:
      return operands;
    case bcast:
      output.count = shape.count;
      input = output;
      return operands;
    case gather:
    case gatherv:
    case allgather:
    case allgatherv: {
      const bool collects = is_root || !has_root(collective);
      input.count = collects ? received.count(rank) : sent.unit;
      output.count = collects ? received.start(shape.size()) : 0;
      if (collects && arguments.in_place) input = received.of(output, rank);
      return operands;
    }
    case scatter:
    case scatterv:
      input.count = is_root ? sent.start(shape.size()) : 0;
      output.count = is_root ? sent.count(rank) : received.unit;
      if (is_root && arguments.in_place) output = sent.of(input, rank);
      return operands;
    case alltoall:
    case alltoallv:
    case alltoallw:
      input.count = sent.start(shape.size());
      output.count = received.start(shape.size());
      break;
    case reduce_scatter:
    case reduce_scatter_block:
      input.count = sent.start(shape.size());
      output.count = sent.count(rank);
      break;
    case reduce:
    case allreduce:
    case scan:
    case exscan:
      input.count = shape.count;
      output.count = collective != reduce || is_root ? shape.count : 0;
      break;
  }
  if (arguments.in_place && (collective != reduce || is_root)) input.buffer = Buffer::output;
  return operands;
}

}  // namespace tutti::inline collective
