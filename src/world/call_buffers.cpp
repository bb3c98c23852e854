#include "world/call_buffers.hpp"

#include "world/failure.hpp"
#include "world/recipe.hpp"

namespace tutti::world {

CallBuffers::CallBuffers(PayloadStore& store, Joiner& joiner, Rank rank, const protocol::Command& command,
                         const Operands& operands, Piece input)
    : store_(store),
      joiner_(joiner),
      rank_(rank),
      command_(command),
      element_bytes_(command.collective.element_bytes),
      kernel_(find_kernel(command.collective.op, command.collective.scalar)),
      output_(operands.output) {
  buffers_.emplace_back(store.heap);
  buffers_.emplace_back(store.heap, output_.buffer == Buffer::output ? output_.end() * element_bytes_ : 0);
  if (input.size() > 0) write(operands.input, {std::move(input)});
}

Contents& CallBuffers::contents_of(Buffer buffer) {
  const auto index = static_cast<std::size_t>(buffer);
  while (buffers_.size() <= index) buffers_.emplace_back(store_.heap);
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
  using enum Collective;
  const Collective collective = command_.collective.collective;
  const bool is_alike_everywhere = collective == allgather || collective == allgatherv || collective == allreduce;
  rope = is_alike_everywhere ? joiner_.join(std::move(rope)) : join_short_pieces(rope, store_.heap);
  std::ranges::transform(rope, rope.begin(), Recipe::in_memory);
  return rope;
}

Payloads::Parcel CallBuffers::pack(Slice data) {
  PayloadStore::Parcel parcel{read(data), rank_};
  if (parcel.data.size() > 1) parcel.data = joiner_.join(std::move(parcel.data));
  return Parcel{store_.parcels.put(std::move(parcel))};
}

void CallBuffers::unpack(Parcel parcel, Slice into) {
  const auto [data, sender] = store_.parcels.take(static_cast<std::uint32_t>(parcel));
  if (length_of(data) != into.count * element_bytes_) {
    throw RunFailure(fmt::format("mismatched sizes in {}: rank {} sends {} bytes where rank {} expects {}",
                                 command_.call_name(), sender, length_of(data), rank_, into.count * element_bytes_));
  }
  write(into, data);
}

void CallBuffers::copy(Slice from, Slice to) {
  if (from.count != to.count) {
    throw RunFailure(fmt::format("mismatched sizes in {}: rank {} sends itself {} bytes but expects {}",
                                 command_.call_name(), rank_, from.count * element_bytes_, to.count * element_bytes_));
  }
  write(to, read(from));
}

void CallBuffers::reduce(Slice left, Slice right, Slice into) {
  const Piece lower = store_.heap.in_one_piece(read(left));
  const Piece upper = store_.heap.in_one_piece(read(right));
  if (kernel_) return write(into, {Recipe::reduce(store_.heap, kernel_, element_bytes_, lower, upper)});
  Piece result = store_.heap.allocate(lower.size());
  store_.user_operations.apply(rank_, command_.ticket, lower, upper, result, into.count);
  write(into, {std::move(result)});
}

}  // namespace tutti::world
