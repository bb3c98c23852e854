#include "verify/rank_memory.hpp"

#include <fmt/core.h>

#include "verify/fault.hpp"

namespace tutti::inline verify {
namespace {

Fault bad_access(FaultKind kind, Rank rank, std::string_view verb, Slice slice, std::string_view why) {
  return {kind, fmt::format("rank {} {} {}, {}", rank, verb, describe_slice(slice), why)};
}

}  // namespace

std::string describe_slice(Slice slice) {
  const int scratch = static_cast<int>(slice.buffer) - static_cast<int>(Buffer::first_scratch);
  const std::string name = slice.buffer == Buffer::input    ? "input"
                           : slice.buffer == Buffer::output ? "output"
                                                            : fmt::format("scratch{}", scratch);
  return fmt::format("{}[{}:{}]", name, slice.offset, slice.end());
}

RankMemory::RankMemory(Rank rank, const StartingBuffers& start) : rank_(rank), may_write_output_(start.may_write) {
  buffers_.emplace_back(start.in_place ? 0 : start.input.count);
  buffers_.emplace_back(start.receive_size);
  if (start.input.count == 0) return;
  buffer_of({start.in_place ? Buffer::output : Buffer::input}).write(start.input_offset, {&start.input, 1});
}

Buffer RankMemory::allocate(Count count) {
  if (count < 0) throw Fault(FaultKind::invalid_step, fmt::format("rank {} allocates {} elements", rank_, count));
  buffers_.emplace_back(count);
  return static_cast<Buffer>(buffers_.size() - 1);
}

void RankMemory::copy(Slice from, Slice to) {
  if (from.count != to.count || from.empty() || from.overlaps(to)) {
    throw bad_access(FaultKind::invalid_step, rank_, "copies", from,
                     fmt::format("but {} overlaps it or differs in size", describe_slice(to)));
  }
  check_readable(from, "copies");
  check_writable(to, "copies to");
  buffer_of(from).read(from.offset, from.count, result_);
  buffer_of(to).write(to.offset, result_);
}

void RankMemory::reduce(Slice left, Slice right, Slice into, Terms& terms) {
  for (const Slice operand : {left, right}) {
    if (operand.count != into.count || into.empty() || (operand != into && operand.overlaps(into))) {
      throw bad_access(FaultKind::invalid_step, rank_, "reduces", operand,
                       fmt::format("but the target {} partly overlaps it or differs in size", describe_slice(into)));
    }
    check_readable(operand, "reduces");
  }
  check_writable(into, "reduces into");
  buffer_of(left).read(left.offset, left.count, left_);
  buffer_of(right).read(right.offset, right.count, right_);
  result_.clear();
  for (auto a = left_.begin(), b = right_.begin(); a != left_.end();) {
    if (a->element != b->element) {
      throw bad_access(FaultKind::wrong_data, rank_, "reduces into", into,
                       fmt::format("combining element {} with element {}", a->element, b->element));
    }
    const Count count = std::min(a->count, b->count);
    result_.push_back({terms.combine(a->term, b->term), a->element, count});
    *a = a->from(count);
    *b = b->from(count);
    if (a->count == 0) ++a;
    if (b->count == 0) ++b;
  }
  buffer_of(into).write(into.offset, result_);
}

void RankMemory::claim(Slice slice, bool for_sending) {
  if (for_sending) {
    check_readable(slice, "sends");
  } else {
    check_writable(slice, "receives into");
  }
  if (!slice.empty())
    buffer_of(slice).add_claims(slice.offset, slice.count, for_sending ? 1 : SymbolicBuffer::receiving);
}

void RankMemory::release(Slice slice, bool for_sending) {
  if (slice.empty()) return;
  buffer_of(slice).add_claims(slice.offset, slice.count, for_sending ? -1 : -SymbolicBuffer::receiving);
}

void RankMemory::deliver(Slice data, RankMemory& receiver, Slice into) {
  if (data.empty()) return;
  buffer_of(data).read(data.offset, data.count, result_);
  receiver.buffer_of(into).write(into.offset, result_, SymbolicBuffer::receiving);
}

SymbolicBuffer::Condition RankMemory::inspect(Slice slice, std::string_view verb) {
  if (static_cast<std::size_t>(slice.buffer) >= buffers_.size()) {
    throw bad_access(FaultKind::out_of_range, rank_, verb, slice, "but has no such buffer");
  }
  if (slice.empty()) return {};
  const SymbolicBuffer& buffer = buffer_of(slice);
  if (slice.offset < 0 || slice.count < 0 || slice.end() > buffer.size()) {
    throw bad_access(FaultKind::out_of_range, rank_, verb, slice,
                     fmt::format("but that buffer's size is {}", buffer.size()));
  }
  const SymbolicBuffer::Condition condition = buffer.condition(slice.offset, slice.count);
  if (condition.is_receiving) {
    throw bad_access(FaultKind::buffer_in_flight, rank_, verb, slice, "before it has waited for a receive there");
  }
  return condition;
}

void RankMemory::check_readable(Slice slice, std::string_view verb) {
  if (inspect(slice, verb).has_unset)
    throw bad_access(FaultKind::unset_read, rank_, verb, slice, "which is not all set");
}

void RankMemory::check_writable(Slice slice, std::string_view verb) {
  if (!slice.empty() && (slice.buffer == Buffer::input || (slice.buffer == Buffer::output && !may_write_output_))) {
    throw bad_access(FaultKind::stray_write, rank_, verb, slice, "which it must leave unchanged");
  }
  if (inspect(slice, verb).is_sending) {
    throw bad_access(FaultKind::buffer_in_flight, rank_, verb, slice, "before it has waited for a send from there");
  }
}

}  // namespace tutti::inline verify
