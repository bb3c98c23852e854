#include "world/call_check.hpp"

#include <algorithm>

#include "world/failure.hpp"

namespace tutti::world {
namespace {

// Beyond any memory, and small enough that sums and products of a few cannot overflow.
constexpr Bytes largest_buffer = Bytes{1} << 46;

bool is_alltoall_with_counts(Collective collective) {
  return is_alltoall(collective) && has_private_counts(collective);
}

// Where ranks list the same counts: allgatherv and reduce_scatter.
const std::vector<Count>& shared_starts(const CallArguments& call) {
  return gathers(call.parameters().collective) ? call.receive_starts : call.send_starts;
}

// `detail` says what one rank passes.
Mismatch mismatch_of(std::string_view what, const CallArguments& first, const CallArguments& second,
                     std::string_view communicator, const auto& detail) {
  const auto [lower, higher] = std::ranges::minmax(first, second, {}, [](auto& call) { return call.command.rank(); });
  return {fmt::format("mismatched {} on {}: rank {} calls {}{}, but rank {} calls {}{}", what, communicator,
                      lower.command.rank(), lower.command.call_name, detail(lower), higher.command.rank(),
                      higher.command.call_name, detail(higher)),
          what == "sizes"};
}

}  // namespace

CallArguments::CallArguments(const Posted& command, Layout layout, const std::vector<Piece>& counts)
    : command(command) {
  const protocol::CollectiveFields& fields = command.collective;
  CallParameters call = fields.parameters;
  const Collective collective = call.collective;
  const auto require = [&](bool condition) { require_sane(condition, command.process); };
  const auto is_size = [](Bytes bytes) { return bytes >= 0 && bytes <= largest_buffer; };
  require(index_of(collective) < all_collectives.size() && call.root >= 0 && call.root < layout.size() &&
          is_size(call.element_bytes) && is_size(fields.output_bytes));
  const Count largest_count = largest_buffer / std::max<Bytes>(1, call.element_bytes);
  require(call.count >= 0 && call.count <= largest_count);
  if (reduces(collective) && fields.op != Operator::user)
    require(find_kernel(fields.op, fields.scalar) != nullptr && size_of(fields.scalar) == call.element_bytes);

  const auto starts_from = [&](bool last_list) {
    require(!counts.empty());
    std::vector<Count> starts = {0};
    starts.reserve(to_size(layout.size()) + 1);
    for (const Count count : (last_list ? counts.back() : counts.front()).as<Count>()) {
      require(count >= 0 && count <= largest_count - starts.back());
      starts.push_back(starts.back() + count);
    }
    require(std::ssize(starts) == layout.size() + 1);
    return starts;
  };
  if (allows_ragged_blocks(collective) && (!has_root(collective) || call.rank == call.root)) {
    if (!gathers(collective)) send_starts = starts_from(false);
    if (gathers(collective) || is_alltoall(collective)) receive_starts = starts_from(true);
  }

  bool equal_blocks = true;
  if (counts_all_blocks(collective)) {
    const std::vector<Count>& starts = shared_starts(*this);
    call.count = starts.back();
    equal_blocks =
        std::ranges::adjacent_find(starts, [&](Count a, Count b) { return b - a != starts[1]; }) == starts.end();
  }
  shape = shape_of(call, layout, equal_blocks);
}

Arguments CallArguments::arguments() const {
  const auto blocks = [](const std::vector<Count>& starts, Bytes only_block) {
    return starts.empty() ? Blocks::equal(only_block) : Blocks::starting_at(starts.data());
  };
  return {parameters().rank, parameters().root, parameters().in_place, blocks(send_starts, command.payload_bytes),
          blocks(receive_starts, command.collective.output_bytes)};
}

Operands CallArguments::checked_operands() const {
  const CallParameters& call = parameters();
  const Operands operands = operands_of(shape, arguments());
  const bool is_root = call.rank == call.root;
  const bool has_input = shape.collective != Collective::bcast || is_root;
  const bool keeps_own_block = scatters_from_root(shape.collective) && is_root && call.in_place;
  const bool has_output = !(shape.collective == Collective::bcast && is_root) &&
                          !(shape.collective == Collective::exscan && call.rank == 0) && !keeps_own_block;
  const auto check = [&](std::string_view buffer, Bytes given, Bytes needed) {
    if (given == needed) return;
    throw RunFailure(fmt::format(
        "mismatched sizes in {}: rank {} gives a {} buffer of {} bytes where its other arguments call for {}",
        command.call_name, command.rank(), buffer, given, needed));
  };
  check("send", command.payload_bytes, has_input ? operands.input.count * call.element_bytes : 0);
  check("receive", command.collective.output_bytes, has_output ? operands.output.count * call.element_bytes : 0);
  return operands;
}

std::string describe_different_calls(const CallArguments& first, const CallArguments& second,
                                     std::string_view communicator) {
  return mismatch_of("collectives", first, second, communicator, [](auto&) { return ""; }).text;
}

std::optional<Mismatch> find_mismatch(const CallArguments& first, const CallArguments& second,
                                      std::string_view communicator) {
  const protocol::CollectiveFields& one = first.command.collective;
  const protocol::CollectiveFields& other = second.command.collective;
  const Collective collective = first.shape.collective;
  const auto differ = [&](std::string_view what, const auto& detail) {
    return mismatch_of(what, first, second, communicator, detail);
  };
  if (collective != second.shape.collective || one.is_internal != other.is_internal)
    return Mismatch{describe_different_calls(first, second, communicator), false};
  if (one.parameters.root != other.parameters.root)
    return differ("roots", [](auto& call) { return fmt::format(" with root {}", call.parameters().root); });
  if (first.shape.bytes() != second.shape.bytes())
    return differ("sizes", [](auto& call) { return fmt::format(" with {} bytes", call.shape.bytes()); });
  if (counts_all_blocks(collective) && shared_starts(first) != shared_starts(second)) {
    const auto block =
        to_size(std::ranges::mismatch(shared_starts(first), shared_starts(second)).in1 - shared_starts(first).begin());
    return differ("sizes", [&](const CallArguments& call) {
      const Count count = shared_starts(call)[block] - shared_starts(call)[block - 1];
      return fmt::format(" with {} bytes for member {}", count * call.shape.element_bytes, block - 1);
    });
  }
  if (first.shape.in_place != second.shape.in_place && is_alltoall(collective))
    return differ("buffers", [](auto& call) { return call.shape.in_place ? " in place" : " with a send buffer"; });
  if (!reduces(collective) || first.shape.count == 0) return std::nullopt;
  if (first.shape.element_bytes != second.shape.element_bytes)
    return differ("datatypes",
                  [](auto& call) { return fmt::format(" on {}-byte elements", call.shape.element_bytes); });
  if (one.op != other.op || first.shape.commutative != second.shape.commutative) {
    return differ("operations", [&](auto& call) {
      return call.command.process == std::min(first.command.process, second.command.process) ? " with one operation"
                                                                                             : " with another";
    });
  }
  if (one.op != Operator::user && one.scalar != other.scalar)
    return differ("datatypes",
                  [](auto& call) { return fmt::format(" on {}", call.command.collective.signature.name()); });
  return std::nullopt;
}

Bytes nominal_bytes(const Shape& shape, Bytes input_of_all_ranks) {
  if (is_alltoall_with_counts(shape.collective)) return input_of_all_ranks / shape.size() / shape.size();
  if (has_private_counts(shape.collective)) return input_of_all_ranks / shape.size();
  return counts_all_blocks(shape.collective) ? shape.bytes() / shape.size() : shape.bytes();
}

}  // namespace tutti::world
