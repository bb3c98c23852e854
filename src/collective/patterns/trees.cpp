#include "collective/patterns/trees.hpp"

#include <bit>

#include "collective/patterns/fold.hpp"
#include "collective/slice.hpp"

namespace tutti::inline collective {
namespace {

// The weight of v's lowest non-zero digit; for 0, of the first digit that no number below `size` has.
Count lowest_digit_weight(Rank v, Rank size, Rank radix) {
  Count weight = 1;
  while (weight < size && v / weight % radix == 0) weight *= radix;
  return weight;
}

void add_child_below(Tree& tree, Count child, Rank size) {
  if (child < size) tree.children.push_back(static_cast<Rank>(child));
}

// The search tree over 1 ... last whose leaves include all the odd numbers, hanging from 0.
Tree search_tree(Rank v, Rank last) {
  const auto below = [&](Rank at, bool right) {
    Rank step = (at & -at) / 2;
    while (right && at + step > last) step /= 2;
    return right ? at + step : at - step;
  };
  if (v == 0) return {std::nullopt, {power_of_two_within(last)}};
  Tree tree{0};
  for (Rank at = power_of_two_within(last); at != v; at = below(at, v > at)) tree.parent = at;
  for (const bool right : {false, true}) {
    if (below(v, right) != v) tree.children.push_back(below(v, right));
  }
  return tree;
}

}  // namespace

Tree Tree::hoisted(Rank rank, Rank root, Rank top) && {
  if (root == top) return std::move(*this);
  std::erase(children, root);
  if (rank == top) parent = root;
  if (rank == root) {
    parent.reset();
    children.insert(children.begin(), top);
  }
  return std::move(*this);
}

Tree flat_tree(Rank v, Rank size) { return heap_tree(v, size, size); }

Tree knomial_tree(Rank v, Rank size, Rank radix) {
  const Count lowest = lowest_digit_weight(v, size, radix);
  Tree tree;
  if (v != 0) tree.parent = static_cast<Rank>(v - v % (lowest * radix));
  for (Count weight = lowest / radix; weight > 0; weight /= radix) {
    for (Count digit = std::min<Count>(radix - 1, size); digit > 0; --digit)
      add_child_below(tree, v + digit * weight, size);
  }
  return tree;
}

Rank knomial_subtree_size(Rank v, Rank size, Rank radix) {
  return static_cast<Rank>(std::min<Count>(lowest_digit_weight(v, size, radix), size - v));
}

Tree doubling_tree(Rank v, Rank size) {
  const Rank highest = power_of_two_within(v);
  Tree tree;
  if (v != 0) tree.parent = v - highest;
  for (Count bit = std::max<Count>(1, Count{2} * highest); bit < size; bit *= 2) add_child_below(tree, v + bit, size);
  return tree;
}

Tree heap_tree(Rank v, Rank size, Rank radix) {
  Tree tree;
  if (v != 0) tree.parent = (v - 1) / radix;
  const Count first = Count{v} * radix + 1;
  for (Count child = first; child < std::min<Count>(first + radix, size); ++child) add_child_below(tree, child, size);
  return tree;
}

Tree interleaved_binary_tree(Rank v, Rank size) {
  const Rank level_width = power_of_two_within(v + 1);
  Tree tree;
  if (v != 0) tree.parent = v + 1 - level_width < level_width / 2 ? v - level_width / 2 : v - level_width;
  add_child_below(tree, Count{v} + level_width, size);
  add_child_below(tree, v + Count{2} * level_width, size);
  return tree;
}

Tree chain_tree(Rank v, Rank size, Rank fanout) {
  const Blocks chains = Blocks::even(size - 1, fanout);
  Tree tree;
  if (v != 0) tree = {v - 1, {v + 1}};
  for (Rank chain = 0; chain < fanout && chains.count(chain) > 0; ++chain) {
    if (v == 0) add_child_below(tree, 1 + chains.start(chain), size);
    if (v == 1 + chains.start(chain)) tree.parent = 0;
    if (v == chains.start(chain + 1)) tree.children.clear();
  }
  return tree;
}

Tree twin_tree(Rank v, Rank size, int which) {
  const Rank last = size - 1;
  if (last == 0) return {};
  const auto shifted = [&](Rank number, Rank by) { return number == 0 ? 0 : (number - 1 + by) % last + 1; };
  return search_tree(shifted(v, which), last).renamed([&](Rank number) { return shifted(number, last - which); });
}

Tree in_order_tree(Rank v, Rank size) {
  Tree tree;
  Rank first = 0;
  Rank top = size - 1;
  const auto middle = [&] { return first + (top - first + 1) / 2; };
  while (top != v) {
    tree.parent = top;
    const Rank upper_first = middle();
    top = v < upper_first ? upper_first - 1 : top - 1;
    if (v >= upper_first) first = upper_first;
  }
  if (middle() > first) tree.children.push_back(middle() - 1);
  if (middle() < top) tree.children.push_back(top - 1);
  return tree;
}

}  // namespace tutti::inline collective
