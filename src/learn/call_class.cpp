#include "learn/call_class.hpp"

#include <fmt/core.h>

#include <bit>

#include "support/quantity.hpp"

namespace tutti::learn {
namespace {

bool has_agreed_size(Collective collective) {
  return collective != Collective::barrier && !has_private_counts(collective);
}

Bytes agreed_size(const Shape& shape) {
  static const Product bytes = Product::parse("bytes");
  return bytes.of(shape);
}

}  // namespace

CallClass class_of(const Shape& shape) {
  return {.collective = shape.collective,
          .ranks = shape.size(),
          .nodes = shape.layout.nodes(),
          .ranks_per_node = shape.layout.most_per_node(),
          .most_bytes = agreed_size(shape) == 0 ? 0 : static_cast<Bytes>(std::bit_ceil(to_size(agreed_size(shape)))),
          .blocked = shape.layout.blocked(),
          .commutative = shape.commutative,
          .in_place = shape.in_place && is_alltoall(shape.collective)};
}

Condition condition_of(const CallClass& calls) {
  std::string text =
      fmt::format("ranks == {} and nodes == {} and ppn == {}", calls.ranks, calls.nodes, calls.ranks_per_node);
  if (has_agreed_size(calls.collective)) {
    text += fmt::format(" and bytes > {} and bytes <= {}", exact_bytes(calls.most_bytes / 2),
                        exact_bytes(calls.most_bytes));
  }
  const auto add_flag = [&](std::string_view name, bool holds) {
    text += fmt::format(" and {}{}", holds ? "" : "not ", name);
  };
  if (calls.nodes > 1 && calls.ranks_per_node > 1) add_flag("blocked", calls.blocked);
  if (reduces(calls.collective)) add_flag("commutative", calls.commutative);
  if (is_alltoall(calls.collective)) add_flag("in_place", calls.in_place);
  add_flag("phase", false);
  return Condition::parse(text);
}

bool communicates(const Shape& shape) {
  return shape.size() > 1 && (!has_agreed_size(shape.collective) || agreed_size(shape) > 0);
}

}  // namespace tutti::learn
