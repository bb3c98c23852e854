#include "verify/case.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "collective/call_parameters.hpp"

namespace tutti::inline verify {
namespace {

Count scrambled_below(Count bound, std::uint64_t seed, Rank index) {
  return static_cast<Count>(mixed_bits((seed << 32) + to_size(index)) % to_size(bound));
}

template <typename Item>
std::string first_few(Rank count, Item item) {
  constexpr Rank most = 24;
  std::vector<Count> items;
  items.reserve(most);
  for (Rank i = 0; i < std::min(count, most); ++i) items.push_back(item(i));
  return fmt::format("{}{}", fmt::join(items, " "), count > most ? " ..." : "");
}

std::string describe_placement(const Case& c) {
  if (c.spread.kind == Spread::Kind::blocked) {
    return c.spread.width >= c.ranks ? " on one node" : fmt::format(", {} per node", c.spread.width);
  }
  const NodeTable table(c.spread.hosts(c.ranks));
  return " on nodes " + first_few(c.ranks, [&](Rank rank) { return table.layout().node_of(rank); });
}

std::string describe_sizes(const Case& c) {
  const std::string_view plural = c.count == 1 && c.raggedness == 0 ? "" : "s";
  const std::string unit = c.element_bytes == 1 ? fmt::format("byte{}", plural)
                                                : fmt::format("element{} of {} bytes", plural, c.element_bytes);
  if (c.raggedness == 0)
    return fmt::format("{}{} {}", counts_a_vector(c.collective) ? "" : "blocks of ", c.count, unit);
  if (!is_alltoall(c.collective)) {
    return fmt::format("blocks of {} {}", first_few(c.ranks, [&](Rank rank) { return c.block(rank); }), unit);
  }
  const auto pair = [&](Rank index) { return c.block(index / c.ranks, index % c.ranks); };
  return fmt::format("blocks of {} {} (sender by sender)", first_few(c.ranks * c.ranks, pair), unit);
}

}  // namespace

std::vector<std::int32_t> Spread::hosts(Rank ranks) const {
  std::vector<std::int32_t> hosts;
  const auto pick = [&](Rank index) { return static_cast<Rank>(scrambled_below(width, to_size(width), index)); };
  for (Rank i = 0; std::ssize(hosts) < ranks; ++i) {
    if (kind == Kind::uneven) {
      hosts.insert(hosts.end(), to_size(1 + pick(i)), i);
    } else {
      hosts.push_back(kind == Kind::blocked ? i / width : kind == Kind::cyclic ? i % width : pick(i));
    }
  }
  hosts.resize(to_size(ranks));
  return hosts;
}

Count Case::block(Rank rank) const {
  if (raggedness == 0) return count;
  const Count fifths_empty = 1 + raggedness % 3;
  if (count == 0 || scrambled_below(5, ~raggedness, rank) < fifths_empty) return 0;
  return 1 + scrambled_below(2 * count, raggedness, rank);
}

Count Case::block(Rank from, Rank to) const {
  if (in_place && from > to) std::swap(from, to);  // each block is replaced by one of its own size
  return block(from * ranks + to);
}

Shape Case::shape(Layout layout) const {
  CallParameters call{collective, in_place, commutative, builtin_operation, 0, root, count, element_bytes};
  bool equal_blocks = true;
  if (counts_all_blocks(collective)) {
    call.count = 0;
    for (Rank rank = 0; rank < ranks; ++rank) {
      call.count += block(rank);
      equal_blocks = equal_blocks && block(rank) == block(0);
    }
  }
  return shape_of(call, layout, equal_blocks);
}

std::string Case::text() const {
  std::string text = fmt::format("{} rank{}{}", ranks, ranks == 1 ? "" : "s", describe_placement(*this));
  if (has_root(collective)) text += fmt::format(", root {}", root);
  if (collective != Collective::barrier) text += ", " + describe_sizes(*this);
  if (in_place) text += ", in place";
  if (!commutative) return text + ", non-commutative operation";
  return builtin_operation ? text : text + ", user-defined operation";
}

}  // namespace tutti::inline verify
