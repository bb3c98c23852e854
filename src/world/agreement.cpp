#include "world/agreement.hpp"

#include <algorithm>

#include "world/failure.hpp"

namespace tutti::world {
namespace {

// Beyond any memory, and small enough that sums and products of a few cannot overflow.
constexpr Bytes largest_buffer = Bytes{1} << 46;

bool is_alltoall_with_counts(Collective collective) {
  return collective == Collective::alltoallv || collective == Collective::alltoallw;
}

// Where ranks list the same counts: allgatherv and reduce_scatter.
const std::vector<Count>& shared_starts(const CallArguments& call) {
  return call.shape.collective == Collective::allgatherv ? call.receive_starts : call.send_starts;
}

}  // namespace

CallArguments::CallArguments(Rank rank, const protocol::Command& command, Layout layout,
                             const std::vector<Piece>& counts)
    : rank(rank), command(command) {
  const protocol::CollectiveFields& fields = command.collective;
  const Collective collective = fields.collective;
  require_sane(index_of(collective) < all_collectives.size() && fields.root >= 0 && fields.root < layout.size() &&
                   fields.element_bytes >= 0 && fields.element_bytes <= largest_buffer && fields.output_bytes >= 0 &&
                   fields.output_bytes <= largest_buffer,
               rank);
  const Count largest_count = largest_buffer / std::max<Bytes>(1, fields.element_bytes);
  require_sane(fields.count >= 0 && fields.count <= largest_count, rank);
  if (reduces(collective) && fields.op != Operator::user) {
    require_sane(find_kernel(fields.op, fields.scalar) != nullptr && size_of(fields.scalar) == fields.element_bytes,
                 rank);
  }

  const auto starts_from = [&](bool last_list) {
    require_sane(!counts.empty(), rank);
    std::vector<Count> starts = {0};
    starts.reserve(to_size(layout.size()) + 1);
    for (const Count count : (last_list ? counts.back() : counts.front()).as<Count>()) {
      require_sane(count >= 0 && count <= largest_count - starts.back(), rank);
      starts.push_back(starts.back() + count);
    }
    require_sane(std::ssize(starts) == layout.size() + 1, rank);
    return starts;
  };
  const bool is_root = fields.rank == fields.root;
  if (is_alltoall_with_counts(collective) || collective == Collective::reduce_scatter ||
      (collective == Collective::scatterv && is_root)) {
    send_starts = starts_from(false);
  }
  if (is_alltoall_with_counts(collective) || collective == Collective::allgatherv ||
      (collective == Collective::gatherv && is_root)) {
    receive_starts = starts_from(true);
  }

  shape = {.collective = collective,
           .layout = layout,
           .count = collective == Collective::barrier || has_private_counts(collective) ? 0 : fields.count,
           .element_bytes = std::max<Bytes>(1, fields.element_bytes),
           .commutative = !reduces(collective) || fields.commutative,
           .builtin_operation = !reduces(collective) || fields.op != Operator::user,
           .in_place = fields.in_place && !has_root(collective)};
  if (counts_all_blocks(collective)) {
    const std::vector<Count>& starts = shared_starts(*this);
    shape.count = starts.back();
    shape.equal_blocks =
        std::ranges::adjacent_find(starts, [&](Count a, Count b) { return b - a != starts[1]; }) == starts.end();
  }
  if (fields.element_bytes == 0) shape.count = 0;
}

Arguments CallArguments::arguments() const {
  const protocol::CollectiveFields& fields = command.collective;
  const auto blocks = [](const std::vector<Count>& starts, Bytes only_block) {
    return starts.empty() ? Blocks::equal(only_block) : Blocks::starting_at(starts.data());
  };
  return {fields.rank, fields.root, fields.in_place != 0, blocks(send_starts, command.payload_bytes),
          blocks(receive_starts, fields.output_bytes)};
}

Operands CallArguments::checked_operands() const {
  const protocol::CollectiveFields& fields = command.collective;
  const Operands operands = operands_of(shape, arguments());
  const bool is_root = fields.rank == fields.root;
  const bool has_input = shape.collective != Collective::bcast || is_root;
  const bool keeps_own_block = (shape.collective == Collective::scatter || shape.collective == Collective::scatterv) &&
                               is_root && fields.in_place;
  const bool has_output = !(shape.collective == Collective::bcast && is_root) &&
                          !(shape.collective == Collective::exscan && fields.rank == 0) && !keeps_own_block;
  const auto check = [&](std::string_view buffer, Bytes given, Bytes needed) {
    if (given == needed) return;
    throw RunFailure(fmt::format(
        "mismatched sizes in {}: rank {} gives a {} buffer of {} bytes where its other arguments call for {}",
        command.call_name(), rank, buffer, given, needed));
  };
  check("send", command.payload_bytes, has_input ? operands.input.count * fields.element_bytes : 0);
  check("receive", fields.output_bytes, has_output ? operands.output.count * fields.element_bytes : 0);
  return operands;
}

void check_agreement(const CallArguments& first, const CallArguments& second, std::string_view communicator) {
  const protocol::CollectiveFields& one = first.command.collective;
  const protocol::CollectiveFields& other = second.command.collective;
  const auto differ = [&](std::string_view what, auto describe) {
    const auto [lower, higher] =
        std::minmax(first, second, [](const auto& a, const auto& b) { return a.rank < b.rank; });
    throw RunFailure(fmt::format("mismatched {} on {}: rank {} calls {}{}, but rank {} calls {}{}", what, communicator,
                                 lower.rank, lower.command.call_name(), describe(lower), higher.rank,
                                 higher.command.call_name(), describe(higher)));
  };
  if (one.collective != other.collective || one.internal != other.internal) {
    differ("collectives", [](const CallArguments&) { return ""; });
  }
  if (one.root != other.root) {
    differ("roots",
           [](const CallArguments& call) { return fmt::format(" with root {}", call.command.collective.root); });
  }
  if (first.shape.bytes() != second.shape.bytes()) {
    differ("sizes", [](const CallArguments& call) { return fmt::format(" with {} bytes", call.shape.bytes()); });
  }
  if (counts_all_blocks(one.collective) && shared_starts(first) != shared_starts(second)) {
    const auto block =
        to_size(std::ranges::mismatch(shared_starts(first), shared_starts(second)).in1 - shared_starts(first).begin());
    differ("sizes", [&](const CallArguments& call) {
      const Count count = shared_starts(call)[block] - shared_starts(call)[block - 1];
      return fmt::format(" with {} bytes for member {}", count * call.shape.element_bytes, block - 1);
    });
  }
  if (first.shape.in_place != second.shape.in_place &&
      (one.collective == Collective::alltoall || is_alltoall_with_counts(one.collective))) {
    differ("buffers",
           [](const CallArguments& call) { return call.shape.in_place ? " in place" : " with a send buffer"; });
  }
  if (!reduces(one.collective) || first.shape.count == 0) return;
  if (one.element_bytes != other.element_bytes) {
    differ("datatypes",
           [](const CallArguments& call) { return fmt::format(" on {}-byte elements", call.shape.element_bytes); });
  }
  if (one.op != other.op || first.shape.commutative != second.shape.commutative) {
    differ("operations", [&](const CallArguments& call) {
      return call.rank == std::min(first.rank, second.rank) ? " with one operation" : " with another";
    });
  }
}

Bytes nominal_bytes(const Shape& shape, Bytes input_of_all_ranks) {
  if (is_alltoall_with_counts(shape.collective)) return input_of_all_ranks / shape.size() / shape.size();
  if (has_private_counts(shape.collective)) return input_of_all_ranks / shape.size();
  return counts_all_blocks(shape.collective) ? shape.bytes() / shape.size() : shape.bytes();
}

}  // namespace tutti::world
