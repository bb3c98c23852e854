#include "world/payloads/deferred_reduction.hpp"

#include <cstring>
#include <random>

#include "harness/harness.hpp"

namespace tutti::testing {
namespace {

using Element = std::array<std::uint32_t, 3>;  // its size divides no block
using Elements = std::vector<Element>;
constexpr Bytes element_bytes = sizeof(Element);

Count elements_combined = 0;

// It neither commutes nor associates, so any other order shows.
Element combine(Element left, Element right) {
  return {3 * left[0] + right[1], left[1] - right[2], 5 * left[2] ^ right[0]};
}

void combine_all(const std::byte* left, const std::byte* right, std::byte* into, Count count) {
  elements_combined += count;
  for (Bytes at = 0; at < count * element_bytes; at += element_bytes) {
    Element a;
    Element b;
    std::memcpy(&a, left + at, sizeof a);
    std::memcpy(&b, right + at, sizeof b);
    const Element result = combine(a, b);
    std::memcpy(into + at, &result, sizeof result);
  }
}

Elements elements_of(const world::Piece& piece) {
  Elements elements(to_size(piece.size() / element_bytes));
  world::copy_out({piece}, reinterpret_cast<std::byte*>(elements.data()));
  return elements;
}

struct Operand {
  world::Piece piece;
  Elements expected;

  Operand part(Count start, Count count) const {
    return {piece.part(start * element_bytes, count * element_bytes),
            {expected.begin() + start, expected.begin() + start + count}};
  }
};

Operand noise(world::PayloadArena& arena, Count count, std::mt19937& random) {
  Elements elements(to_size(count));
  for (Element& element : elements)
    std::ranges::generate(element, [&] { return static_cast<std::uint32_t>(random()); });
  return {arena.copy_of(std::as_bytes(std::span(elements))), elements};
}

Operand reduced(world::PayloadArena& arena, const Operand& left, const Operand& right) {
  Elements expected(left.expected.size());
  std::ranges::transform(left.expected, right.expected, expected.begin(), combine);
  return {world::DeferredReduction::reduce(arena, combine_all, element_bytes, left.piece, right.piece), expected};
}

// Against reducing at once. Operands are shared, cut up, read and dropped at random.
TEST(DeferredReduction, GivesWhatReducingAtOnceWould) {
  world::PayloadArena arena;
  for (unsigned seed = 0; seed < 10; ++seed) {
    std::mt19937 random(seed);
    const auto up_to = [&](Count most) { return std::uniform_int_distribution<Count>(0, most)(random); };
    std::vector<Operand> pool;
    std::generate_n(std::back_inserter(pool), 5, [&] { return noise(arena, 4000, random); });
    for (int step = 0; step < 120; ++step) {
      const Operand& left = pool[to_size(up_to(4))];
      const Operand& right = pool[to_size(up_to(4))];
      const Count common = std::min(std::ssize(left.expected), std::ssize(right.expected));
      const Count count = common - up_to(std::min<Count>(common, 40));
      Operand result = reduced(arena, left.part(up_to(std::ssize(left.expected) - count), count),
                               right.part(up_to(std::ssize(right.expected) - count), count));
      if (up_to(seed * 8) == 0) {
        const Count start = up_to(count);
        const Operand some = result.part(start, up_to(count - start));
        ASSERT_TRUE(elements_of(step % 2 == 0 ? some.piece : world::DeferredReduction::in_memory(some.piece)) ==
                    some.expected);
      }
      pool[to_size(up_to(4))] = std::move(result);
    }
    for (const Operand& operand : pool) ASSERT_TRUE(elements_of(operand.piece) == operand.expected) << "seed " << seed;
  }
}

TEST(DeferredReduction, AChainOfAnyLengthFitsOnTheStack) {
  world::PayloadArena arena;
  std::mt19937 random(1);
  const Operand next = noise(arena, 1500, random);
  Operand sum = next;
  for (int link = 0; link < 1000; ++link) sum = reduced(arena, sum, next);
  EXPECT_TRUE(elements_of(sum.piece) == sum.expected);
}

TEST(DeferredReduction, RecursiveDoublingCombinesEachPairOnce) {
  constexpr std::size_t ranks = 16;
  constexpr Count count = 2000;
  world::PayloadArena arena;
  std::mt19937 random(1);
  std::vector<Operand> sums;
  std::generate_n(std::back_inserter(sums), ranks, [&] { return noise(arena, count, random); });
  elements_combined = 0;
  for (std::size_t bit = 1; bit < ranks; bit *= 2) {
    const std::vector<Operand> before = sums;
    for (std::size_t rank = 0; rank < ranks; ++rank)
      sums[rank] = reduced(arena, before[rank & ~bit], before[rank | bit]);
  }
  for (const Operand& sum : sums)
    EXPECT_TRUE(elements_of(world::DeferredReduction::in_memory(sum.piece)) == sum.expected);
  EXPECT_EQ(elements_combined, (ranks - 1) * count);
}

}  // namespace
}  // namespace tutti::testing
