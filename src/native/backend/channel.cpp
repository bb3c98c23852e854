#include "native/backend/channel.hpp"

#include <algorithm>

namespace tutti::native {
namespace {

// How many blocks each buffer has on this rank; none if MPI ignores it.
struct BlockCounts {
  Rank send;
  Rank receive;
};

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

// A user's buffer as the algorithms see it: in elements of the shape, block after block, with no gaps.
class PackedView {
 public:
  PackedView(const UserBuffer& buffer, Rank blocks, Bytes element_bytes, Datatypes& datatypes,
             std::vector<Count>& starts)
      : buffer_(buffer), blocks_(blocks), element_bytes_(element_bytes), datatypes_(datatypes) {
    if (blocks == 0) return;
    if (!buffer.counts) {
      const Datatype type = type_of(0);
      cuts = Blocks::equal(type.size == element_bytes ? buffer.count : buffer.count * type.size / element_bytes);
      is_direct_ = type.dense;
      return;
    }
    starts.assign(1, 0);
    for (Rank block = 0; block < blocks; ++block) {
      const Datatype type = type_of(block);
      const bool adjoins = !buffer.displacements || offset_of(block, type) == starts.back() * element_bytes;
      is_direct_ &= type.size == 0 || (type.dense && adjoins);
      starts.push_back(starts.back() + buffer.counts[block] * type.size / element_bytes);
    }
    cuts = Blocks::starting_at(starts.data());
  }

  // Whether its count and type alone say that it needs no packing.
  bool is_plain() const { return is_direct_ && !buffer_.counts; }

  // The user's own memory if that will do.
  std::byte* place(Count count, Scratch& scratch) {
    return data_ = is_direct_ ? offset_by(buffer_.address, 0) : scratch.take(count * element_bytes_);
  }

  void pack(Slice range, MPI_Comm comm) const {
    each_run(range, [&](const Datatype& type, std::byte* user, Count count, std::byte* packed) {
      type.pack(user, count, packed, comm);
    });
  }

  void unpack(Slice range, MPI_Comm comm) const {
    each_run(range, [&](const Datatype& type, std::byte* user, Count count, std::byte* packed) {
      type.unpack(packed, count, user, comm);
    });
  }

  Blocks cuts;

 private:
  Datatype type_of(Rank block) const {
    const Count count = buffer_.count_of(block);
    if (count < 0) throw MpiError(MPI_ERR_COUNT);
    if (count > 0 && buffer_.type_of(block) == MPI_DATATYPE_NULL) throw MpiError(MPI_ERR_TYPE);
    return count == 0 ? Datatype() : datatypes_(buffer_.type_of(block));
  }

  Bytes offset_of(Rank block, const Datatype& type) const {
    return buffer_.displacements[block] * (buffer_.types ? 1 : type.extent);
  }

  template <typename Move>
  void each_run(Slice range, Move move) const {
    if (is_direct_ || range.empty()) return;
    if (!buffer_.displacements) {
      const Datatype type = datatypes_(buffer_.type);
      const Bytes start = range.offset * element_bytes_;
      return move(type, offset_by(buffer_.address, start / type.size * type.extent),
                  range.count * element_bytes_ / type.size, data_ + start);
    }
    for (Rank block = 0; block < blocks_; ++block) {
      if (!range.overlaps({range.buffer, cuts.start(block), cuts.count(block)})) continue;
      const Datatype type = type_of(block);
      move(type, offset_by(buffer_.address, offset_of(block, type)), buffer_.counts[block],
           data_ + cuts.start(block) * element_bytes_);
    }
  }

  const UserBuffer& buffer_;
  Rank blocks_;
  Bytes element_bytes_;
  Datatypes& datatypes_;
  bool is_direct_ = true;
  std::byte* data_ = nullptr;
};

}  // namespace

// MPI_Comm_dup would run the program's attribute callbacks.
MPI_Comm Channel::open(MPI_Comm comm, OwnedComm& twin) {
  check_mpi(PMPI_Comm_create(comm, GroupOf(comm).get(), twin.out()));
  check_mpi(PMPI_Comm_set_errhandler(twin.get(), MPI_ERRORS_RETURN));
  return twin.get();
}

Channel::Channel(MPI_Comm comm) : rank_(rank_in(comm)), executor_(open(comm, twin_), scratch_) {}

Routine::Buffers Channel::buffers_of(const UserCall& call) const {
  return {call.send.count, call.receive.count, call.send.type, call.receive.type, call.root, call.in_place(rank_)};
}

void Channel::run(Routine& routine, const UserCall& call, Datatypes& datatypes) {
  try {
    if (!routine.script.steps.empty() && routine.buffers == buffers_of(call)) {
      routine.data.input = offset_by(call.send.address, 0);
      routine.data.output = offset_by(call.receive.address, 0);
      routine.data.op = call.op;
      executor_.run(routine.script, routine.plan.shape().element_bytes, routine.data);
    } else {
      stage_and_run(routine, call, datatypes);
    }
  } catch (...) {
    scratch_.end_call();
    throw;
  }
  scratch_.end_call();
}

void Channel::stage_and_run(Routine& routine, const UserCall& call, Datatypes& datatypes) {
  const Plan& plan = routine.plan;
  const Shape& shape = plan.shape();
  const bool in_place = call.in_place(rank_);
  const BlockCounts blocks = block_counts(call.collective, shape.size(), rank_ == call.root, in_place);
  PackedView send(call.send, blocks.send, shape.element_bytes, datatypes, send_starts_);
  PackedView receive(call.receive, blocks.receive, shape.element_bytes, datatypes, receive_starts_);
  const Arguments arguments{rank_, call.root, in_place, blocks.send > 0 ? send.cuts : receive.cuts, receive.cuts};
  // An algorithm trusts the shape, and would run past the end of a buffer that is shorter.
  const bool both_hold_own_block = blocks.send > 0 && blocks.receive > 0;
  if (both_hold_own_block &&
      send.cuts.count(blocks.send > 1 ? rank_ : 0) != receive.cuts.count(blocks.receive > 1 ? rank_ : 0)) {
    throw MpiError(MPI_ERR_TRUNCATE);
  }

  const Operands operands = operands_of(shape, arguments);
  const auto reach_in = [&](Buffer buffer) {
    return std::max(operands.input.buffer == buffer ? operands.input.end() : 0,
                    operands.output.buffer == buffer ? operands.output.end() : 0);
  };
  CallData data{send.place(reach_in(Buffer::input), scratch_), receive.place(reach_in(Buffer::output), scratch_)};
  if (reduces(call.collective) && shape.count > 0) {
    data.type = datatypes(call.receive.type);
    data.op = call.op;
  }

  const bool is_bcast = call.collective == Collective::bcast;
  const bool has_input = !is_bcast || rank_ == call.root;
  const bool has_output = is_bcast ? rank_ != call.root : call.collective != Collective::exscan || rank_ > 0;
  if (has_input) (operands.input.buffer == Buffer::input ? send : receive).pack(operands.input, twin_.get());
  executor_.run(plan, arguments, data);
  if (has_output && operands.output.buffer == Buffer::output) receive.unpack(operands.output, twin_.get());

  if (has_private_counts(call.collective)) return;
  if (std::exchange(routine.has_run, true) || !send.is_plain() || !receive.is_plain()) return;
  routine.script = Script::of(plan, arguments);
  routine.buffers = buffers_of(call);
  routine.data = data;
}

}  // namespace tutti::native
