#include "native/backend/argument_check.hpp"

#include <algorithm>

namespace tutti::native {
namespace {

#ifdef OPEN_MPI
constexpr bool is_openmpi = true;
#else
constexpr bool is_openmpi = false;
#endif
// Open MPI checks arguments whatever the counts are, but lets some uncommitted types pass. MPICH checks all that
// concerns a block with data in it.
constexpr bool checks_ignore_counts = is_openmpi;

bool needs_displacements(Collective collective, Rank blocks, bool is_send) {
  using enum Collective;
  if (blocks == 0) return false;
  if (is_alltoall(collective)) return collective != alltoall;
  return is_send ? collective == scatterv : collective == gatherv || collective == allgatherv;
}

bool lacks_arrays(const UserCall& call, const UserBuffer& buffer, Rank blocks) {
  if (call.collective == Collective::reduce_scatter) return !buffer.counts;
  if (!needs_displacements(call.collective, blocks, &buffer == &call.send)) return false;
  return !buffer.counts || !buffer.displacements || (call.collective == Collective::alltoallw && !buffer.types);
}

}  // namespace

// What one buffer's arguments amount to on this rank.
struct ArgumentCheck::Side {
  bool is_used = false;
  bool bad_layout = false;  // a count or a type
  bool bad_address = false;
  bool predefined = true;
  std::optional<MPI_Datatype> doubtful_type;  // no message could have it, yet the collective may let it pass
  Count count = 0;                            // of all blocks
  Bytes begin = 0;                            // the data lie between these offsets, if the types are predefined
  Bytes end = 0;
  Count own_count = 0;  // of this rank's block
  Bytes own_bytes = 0;
  Bytes own_offset = 0;
};

ArgumentCheck::Side ArgumentCheck::inspect(const UserBuffer& buffer, Rank blocks) const {
  Side side{.is_used = blocks > 0};
  std::optional<MPI_Datatype> handle;
  Datatype type;
  bool is_committed = false;
  for (Rank block = 0; block < (buffer.counts ? blocks : std::min(blocks, 1)); ++block) {
    const Count count = buffer.count_of(block);
    if (handle != buffer.type_of(block)) {
      handle = buffer.type_of(block);
      is_committed = datatypes_->remembers(*handle) || library_->accepts(*handle);
      const bool exists =
          is_committed || (checks_ignore_counts && *handle != MPI_DATATYPE_NULL && *handle != MPI_Datatype{});
      type = exists ? (*datatypes_)(*handle) : Datatype();
      side.predefined &= type.predefined;
      if (!is_committed) side.doubtful_type = handle;
    }
    side.bad_layout |= count < 0 || (count > 0 && type.handle == MPI_DATATYPE_NULL);
    if (side.bad_layout) return side;

    const Bytes bytes = count * type.extent;
    const Bytes offset =
        buffer.displacements ? buffer.displacements[block] * (buffer.types ? 1 : type.extent) : side.end;
    if (!buffer.counts || block == rank_) {
      side.own_count = count;
      side.own_bytes = count * type.size;
      side.own_offset = buffer.counts ? offset : blocks > 1 ? rank_ * bytes : 0;
    }
    if (count == 0) continue;
    side.bad_address |= buffer.address == nullptr && offset == 0 && type.size > 0 && type.starts_at_origin();
    side.begin = std::min(side.begin, offset);
    side.end = std::max(side.end, buffer.counts ? offset + bytes : blocks * bytes);
    side.count += count;
  }
  side.bad_address |= side.is_used && buffer.address == MPI_IN_PLACE && (side.count > 0 || checks_ignore_counts);
  return side;
}

bool ArgumentCheck::accepts_types(const UserCall& call, const Side& send, const Side& receive) {
  if (!send.doubtful_type && !receive.doubtful_type) return true;
  std::array<std::byte, 2> unused{};
  const MPI_Datatype other = reduces(call.collective) ? call.receive.type : MPI_BYTE;
  UserCall unshared = call;
  unshared.send.counts = {};
  unshared.send.types = nullptr;
  return library_->accepts(unshared, {&unused[0], 0, send.doubtful_type.value_or(other)},
                           {&unused[1], 0, receive.doubtful_type.value_or(other)});
}

bool ArgumentCheck::accepts_operation(const UserCall& call) {
  const std::pair operation{call.op, call.receive.type};
  if (!reduces(call.collective) || std::ranges::count(accepted_operations_, operation) > 0) return true;
  if (call.op == MPI_REPLACE || call.op == MPI_NO_OP) return false;
  std::array<std::byte, 2> unused{};
  if (!library_->accepts(call, {&unused[0], 0, call.receive.type}, {&unused[1], 0, call.receive.type})) return false;
  if (is_builtin(call.op) && datatypes_->remembers(call.receive.type)) accepted_operations_.push_back(operation);
  return true;
}

// A dry run that is accepted copies the first elements of a block onto themselves.
bool ArgumentCheck::accepts_aliasing(const UserCall& call, const Side& send, const Side& receive) {
  const bool whole_buffers = reduces(call.collective) || is_alltoall(call.collective);
  std::byte* from = offset_by(call.send.address, whole_buffers ? 0 : send.own_offset);
  std::byte* to = offset_by(call.receive.address, whole_buffers ? 0 : receive.own_offset);
  if (from != to || from == nullptr || send.count == 0 || receive.count == 0) return true;
  if (call.send.type != call.receive.type || send.own_count != receive.own_count) return true;
  // Open MPI reports this one fault on MPI_COMM_WORLD, where the program would see the dry run.
  if (is_openmpi && call.collective == Collective::allreduce) return send.count == 1;
  constexpr Count several = 2;
  const Count count = reduces(call.collective) ? send.count : call.send.counts && whole_buffers ? 0 : send.own_count;
  const DryRun::Block block{from, static_cast<int>(std::min(count, several)),
                            call.send.types ? MPI_BYTE : call.send.type};
  return library_->accepts(call, block, block);
}

ArgumentCheck::Verdict ArgumentCheck::judge_faulty_result(UserCall& call, const Side& send, const Side& receive) const {
  const bool collects =
      has_root(call.collective) && rank_ == call.root && (gathers(call.collective) || reduces(call.collective));
  const bool only_root_may =
      scatters_from_root(call.collective) && rank_ != call.root && call.receive.address == MPI_IN_PLACE;
  if (!(collects && send.is_used) && !only_root_may) return Verdict::faulty;
  if (collects && call.collective == Collective::gather) {
    call.receive = {nullptr, call.send.count, call.send.type};
  } else if (receive.bad_layout || receive.doubtful_type) {
    if (call.collective != Collective::gatherv) return Verdict::faulty;
    call.receive = {};
    return Verdict::faulty_result_layout;
  }
  call.staging = Staging::discard_result;
  return Verdict::faulty_result;
}

ArgumentCheck::Finding ArgumentCheck::examine(UserCall& call) {
  const Collective collective = call.collective;
  if (call.root < 0 || call.root >= size_) return {};
  const bool in_place = call.in_place(rank_);
  const BlockCounts blocks = block_counts(collective, size_, rank_ == call.root, in_place);
  if (lacks_arrays(call, call.send, blocks.send) || lacks_arrays(call, call.receive, blocks.receive)) return {};

  const Side send = inspect(call.send, blocks.send);
  if (send.bad_layout || send.bad_address) return {};
  Side receive = inspect(call.receive, blocks.receive);
  if (reduces(collective) && receive.bad_layout) return {};
  if (reduces(collective) && !in_place) {
    // It holds only this rank's share of the result, and may be null if that is nothing.
    const bool gets_nothing = receive.own_count == 0 || (collective == Collective::exscan && rank_ == 0);
    if (gets_nothing && call.receive.address == nullptr) receive.bad_address = false;
    receive.end = receive.own_count == 0 ? 0 : receive.own_count * (*datatypes_)(call.receive.type).extent;
  }
  if (!accepts_types(call, send, {}) || !accepts_operation(call)) return {};
  if (receive.bad_layout || receive.bad_address || !accepts_types(call, {}, receive) ||
      !accepts_aliasing(call, send, receive)) {
    return {judge_faulty_result(call, send, receive)};
  }
  // Without a root, every rank finds the same.
  if (!has_root(collective) && send.is_used && send.own_bytes != receive.own_bytes) return {};

  if (send.doubtful_type && send.count > 0 && !call.send.types) call.send.type = send_type_.of(call.send.type);
  if (receive.doubtful_type && receive.count > 0 && !call.receive.types) {
    call.receive.type = receive_type_.of(call.receive.type);
  }
  const auto is_before = [](const UserBuffer& one, Bytes end, const UserBuffer& other, Bytes begin) {
    return std::less_equal()(offset_by(one.address, end), offset_by(other.address, begin));
  };
  const bool overlap = send.count > 0 && receive.count > 0 &&
                       !is_before(call.send, send.end, call.receive, receive.begin) &&
                       !is_before(call.receive, receive.end, call.send, send.begin);
  if (overlap) call.staging = Staging::copy_input;
  const bool has_arrays = (send.is_used && call.send.counts) || (receive.is_used && call.receive.counts);
  return {Verdict::sound, {send.end, receive.end}, send.predefined && receive.predefined && !has_arrays && !overlap};
}

}  // namespace tutti::native
