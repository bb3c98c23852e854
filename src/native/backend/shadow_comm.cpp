#include "native/backend/shadow_comm.hpp"

#include <algorithm>
#include <utility>

namespace tutti::native {
namespace {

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

  // From now on the algorithm works on a copy.
  void stage(bool in_host_memory) {
    is_direct_ = false;
    in_host_memory_ = in_host_memory;
  }

  // The user's own memory if that will do.
  std::byte* place(Count count, Scratch& scratch) {
    return data_ = is_direct_ ? offset_by(buffer_.address, 0) : scratch.take(count * element_bytes_);
  }

  void pack(Slice range, const Route& route) const {
    each_run(range, [&](const Datatype& type, std::byte* user, Count count, std::byte* packed) {
      type.pack(user, count, packed, route);
    });
  }

  void unpack(Slice range, const Route& route) const {
    each_run(range, [&](const Datatype& type, std::byte* user, Count count, std::byte* packed) {
      type.unpack(packed, count, user, route);
    });
  }

  Blocks cuts;

 private:
  Datatype type_of(Rank block) const { return buffer_.count_of(block) == 0 ? Datatype() : type_in(block); }

  Datatype type_in(Rank block) const {
    Datatype type = datatypes_(buffer_.type_of(block));
    type.in_host_memory = in_host_memory_;
    return type;
  }

  Bytes offset_of(Rank block, const Datatype& type) const {
    return buffer_.displacements[block] * (buffer_.types ? 1 : type.extent);
  }

  template <typename Move>
  void each_run(Slice range, Move move) const {
    if (is_direct_ || range.empty()) return;
    if (!buffer_.displacements) {
      const Datatype type = type_in(0);
      const Bytes start = range.offset * element_bytes_;
      return move(type, offset_by(buffer_.address, start / type.size * type.extent),
                  range.count * element_bytes_ / type.size, data_ + start);
    }
    for (Rank block = 0; block < blocks_; ++block) {
      if (!range.overlaps({range.buffer, cuts.start(block), cuts.count(block)})) continue;
      const Datatype type = type_of(block);
      if (type.size == 0) continue;
      move(type, offset_by(buffer_.address, offset_of(block, type)), buffer_.counts[block],
           data_ + cuts.start(block) * element_bytes_);
    }
  }

  const UserBuffer& buffer_;
  Rank blocks_;
  Bytes element_bytes_;
  Datatypes& datatypes_;
  bool is_direct_ = true;
  bool in_host_memory_ = true;
  std::byte* data_ = nullptr;
};

Route route_on_copy(MPI_Comm comm, OwnedComm& copy) {
  Route route{make_private_copy(comm, copy), {rank_in(comm)}};
  for (Rank rank = 0; rank < size_of(comm); ++rank) route.peers.push_back({rank});
  return route;
}

}  // namespace

ShadowComm::ShadowComm(MPI_Comm comm) : route_(route_on_copy(comm, copy_)), rank_(rank_in(comm)) {}

ShadowComm::ShadowComm(Route route, Rank rank) : route_(std::move(route)), rank_(rank) {}

CachedPlan::Buffers ShadowComm::buffers_of(const UserCall& call) const {
  return {call.send.count, call.receive.count, call.send.type, call.receive.type, call.root, call.in_place(rank_)};
}

void ShadowComm::run(CachedPlan& cached, const UserCall& call, Datatypes& datatypes) {
  try {
    if (!cached.list.steps.empty() && call.staging == Staging::none && cached.buffers == buffers_of(call)) {
      cached.data.input = offset_by(call.send.address, 0);
      cached.data.output = offset_by(call.receive.address, 0);
      cached.data.op = call.op;
      executor_.run(cached.list, cached.plan.shape().element_bytes, cached.data);
    } else {
      stage_and_run(cached, call, datatypes);
    }
  } catch (...) {
    scratch_.end_call();
    throw;
  }
  scratch_.end_call();
}

void ShadowComm::stage_and_run(CachedPlan& cached, const UserCall& call, Datatypes& datatypes) {
  const Plan& plan = cached.plan;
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

  if (call.staging != Staging::none) send.stage(call.staging != Staging::through_library);
  if (call.staging != Staging::none && call.staging != Staging::copy_input) {
    receive.stage(call.staging != Staging::through_library);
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
  if (has_input) (operands.input.buffer == Buffer::input ? send : receive).pack(operands.input, route_);
  executor_.run(plan, arguments, data);
  if (has_output && operands.output.buffer == Buffer::output && call.staging != Staging::discard_result) {
    receive.unpack(operands.output, route_);
  }

  if (has_private_counts(call.collective)) return;
  if (std::exchange(cached.has_run, true) || !send.is_plain() || !receive.is_plain()) return;
  cached.list = StepList::of(plan, arguments);
  cached.buffers = buffers_of(call);
  cached.data = data;
}

}  // namespace tutti::native
