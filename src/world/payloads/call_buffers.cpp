#include "world/payloads/call_buffers.hpp"

#include "world/failure.hpp"
#include "world/payloads/deferred_reduction.hpp"

namespace tutti::world {

CallBuffers::CallBuffers(PayloadStore& store, Coalescer& coalescer, const Posted& command, const Operands& operands,
                         Piece input)
    : store_(store),
      coalescer_(coalescer),
      command_(command),
      element_bytes_(command.collective.parameters.element_bytes),
      kernel_(find_kernel(command.collective.op, command.collective.scalar)),
      output_(operands.output) {
  buffers_.emplace_back(store.arena);
  buffers_.emplace_back(store.arena, output_.buffer == Buffer::output ? output_.end() * element_bytes_ : 0);
  if (input.size() > 0) write(operands.input, {std::move(input)});
}

Contents& CallBuffers::contents_of(Buffer buffer) {
  const auto index = static_cast<std::size_t>(buffer);
  while (buffers_.size() <= index) buffers_.emplace_back(store_.arena);
  return buffers_[index];
}

Rope CallBuffers::read(Slice slice) {
  return contents_of(slice.buffer).read(slice.offset * element_bytes_, slice.count * element_bytes_);
}

void CallBuffers::write(Slice slice, const Rope& data) {
  contents_of(slice.buffer).write(slice.offset * element_bytes_, data);
}

Rope CallBuffers::result() {
  Contents& output = buffers_[static_cast<std::size_t>(output_.buffer)];
  Rope rope = output.read_last(output_.offset * element_bytes_, command_.collective.output_bytes);
  const Collective collective = command_.collective.parameters.collective;
  const bool is_alike_everywhere = gathers_to_all(collective) || collective == Collective::allreduce;
  rope = is_alike_everywhere ? coalescer_.coalesce(std::move(rope)) : coalesce_short_pieces(rope, store_.arena);
  std::ranges::transform(rope, rope.begin(), DeferredReduction::in_memory);
  return rope;
}

Payloads::Parcel CallBuffers::pack(Slice data) {
  PayloadStore::Parcel parcel{read(data), command_.rank()};
  if (parcel.data.size() > 1) parcel.data = coalescer_.coalesce(std::move(parcel.data));
  return Parcel{store_.parcels.put(std::move(parcel))};
}

void CallBuffers::unpack(Parcel parcel, Slice into) {
  const auto [data, sender] = store_.parcels.take(static_cast<std::uint32_t>(parcel));
  if (length_of(data) != into.count * element_bytes_) {
    throw RunFailure(fmt::format("mismatched sizes in {}: rank {} sends {} bytes where rank {} expects {}",
                                 command_.call_name, sender, length_of(data), command_.rank(),
                                 into.count * element_bytes_));
  }
  write(into, data);
}

void CallBuffers::copy(Slice from, Slice to) {
  if (from.count != to.count) {
    throw RunFailure(fmt::format("mismatched sizes in {}: rank {} sends itself {} bytes but expects {}",
                                 command_.call_name, command_.rank(), from.count * element_bytes_,
                                 to.count * element_bytes_));
  }
  write(to, read(from));
}

Seconds CallBuffers::reduce(Slice left, Slice right, Slice into) {
  const Piece lower = store_.arena.in_one_piece(read(left));
  const Piece upper = store_.arena.in_one_piece(read(right));
  const bool is_blank = lower.is_blank() || upper.is_blank();
  if (kernel_ && is_blank) return write(into, {Piece::blank(lower.size())}), 0;
  if (kernel_) return write(into, {DeferredReduction::reduce(store_.arena, kernel_, element_bytes_, lower, upper)}), 0;
  Piece result = store_.arena.allocate(lower.size());
  // A user's operation runs even on blanks, since its time counts.
  const Seconds work = store_.user_operations.apply(command_, store_.arena.with_data(lower),
                                                    store_.arena.with_data(upper), result, into.count);
  write(into, {is_blank ? Piece::blank(lower.size()) : std::move(result)});
  return work;
}

}  // namespace tutti::world
