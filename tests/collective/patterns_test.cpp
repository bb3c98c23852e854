#include <numeric>
#include <set>

#include "collective/patterns/grid.hpp"
#include "collective/patterns/halving.hpp"
#include "collective/patterns/pairs.hpp"
#include "collective/patterns/segments.hpp"
#include "collective/patterns/trees.hpp"
#include "harness/harness.hpp"

namespace tutti {
namespace {

using ::testing::ElementsAre;
using TreePattern = std::function<Tree(Rank v, Rank size)>;

// The numbers below v, each after its children, as a reduction meets them.
std::vector<Rank> climb(const TreePattern& pattern, Rank v, Rank size) {
  std::vector<Rank> met;
  for (const Rank child : pattern(v, size).children) {
    EXPECT_EQ(pattern(child, size).parent, v);
    for (const Rank below : climb(pattern, child, size)) met.push_back(below);
  }
  met.push_back(v);
  return met;
}

std::vector<Rank> numbers_below(Rank size) {
  std::vector<Rank> numbers(to_size(size));
  std::iota(numbers.begin(), numbers.end(), 0);
  return numbers;
}

TEST(Trees, ReachEveryNumberOnce) {
  const std::vector<TreePattern> patterns = {
      flat_tree,
      doubling_tree,
      interleaved_binary_tree,
      [](Rank v, Rank size) { return knomial_tree(v, size, 3); },
      [](Rank v, Rank size) { return heap_tree(v, size, 3); },
      [](Rank v, Rank size) { return chain_tree(v, size, 4); },
      [](Rank v, Rank size) { return twin_tree(v, size, 0); },
      [](Rank v, Rank size) { return twin_tree(v, size, 1); },
      [](Rank v, Rank size) { return tree_of_nodes(Layout::in_blocks(size, 3), v, doubling_tree, flat_tree); }};
  for (const TreePattern& pattern : patterns) {
    for (Rank size = 1; size <= 40; ++size) {
      std::vector<Rank> met = climb(pattern, 0, size);
      std::ranges::sort(met);
      ASSERT_EQ(met, numbers_below(size));
      ASSERT_FALSE(pattern(0, size).parent);
    }
  }
}

TEST(Trees, HaveTheirPublishedChildren) {
  EXPECT_THAT(knomial_tree(0, 12, 2).children, ElementsAre(8, 4, 2, 1));
  EXPECT_THAT(knomial_tree(0, 20, 4).children, ElementsAre(16, 12, 8, 4, 3, 2, 1));
  EXPECT_THAT(doubling_tree(1, 12).children, ElementsAre(3, 5, 9));
  EXPECT_THAT(interleaved_binary_tree(3, 12).children, ElementsAre(7, 11));
  EXPECT_THAT(chain_tree(0, 11, 4).children, ElementsAre(1, 4, 7, 9));
}

TEST(Trees, InOrderMeetsTheNumbersInOrder) {
  for (Rank size = 1; size <= 40; ++size) ASSERT_EQ(climb(in_order_tree, size - 1, size), numbers_below(size));
}

TEST(Trees, TwinsShareNoInnerNumber) {
  for (Rank size = 2; size <= 70; ++size) {
    for (Rank v = 1; v < size; ++v)
      ASSERT_TRUE(twin_tree(v, size, 0).children.empty() || twin_tree(v, size, 1).children.empty());
  }
}

TEST(Trees, KnowTheSizesOfKnomialSubtrees) {
  const TreePattern ternary = [](Rank v, Rank size) { return knomial_tree(v, size, 3); };
  for (Rank v = 0; v < 32; ++v) EXPECT_EQ(knomial_subtree_size(v, 32, 3), std::ssize(climb(ternary, v, 32)));
}

std::vector<Count> counts_of(const auto& pieces, Rank count) {
  std::vector<Count> counts;
  counts.reserve(to_size(count));
  for (Rank piece = 0; piece < count; ++piece) counts.push_back(pieces.start(piece + 1) - pieces.start(piece));
  return counts;
}

TEST(Pieces, PlaceTheRemainderInThreeWays) {
  EXPECT_THAT(counts_of(Blocks::even(10, 4), 4), ElementsAre(3, 3, 2, 2));
  EXPECT_THAT(counts_of(Blocks::rounded_down(10, 4), 4), ElementsAre(2, 2, 2, 4));
  EXPECT_THAT(counts_of(Blocks::rounded_up(5, 4), 4), ElementsAre(2, 2, 1, 0));
}

TEST(Pieces, CanBeHalvedFoldedAndTurned) {
  EXPECT_THAT(counts_of(RepeatedHalves{10, 4}, 4), ElementsAre(2, 3, 2, 3));
  EXPECT_THAT(counts_of(FoldedBlocks{Blocks::equal(5), Fold(6)}, 4), ElementsAre(10, 10, 5, 5));
  EXPECT_THAT(counts_of(RotatedBlocks{Blocks::even(10, 4), {4, 3}}, 4), ElementsAre(2, 3, 3, 2));
}

TEST(Segments, RoundToWholeElements) {
  EXPECT_EQ(Segments(100, 10, 4).length(), 2);
  EXPECT_EQ(Segments(100, 11, 4).length(), 3);
  EXPECT_EQ(Segments(100, 3, 4).count(), 1);
  EXPECT_EQ(Segments(10, 16, 4)[2], (Span{8, 2}));
  EXPECT_EQ(Segments(0, 16, 4).count(), 1);
}

TEST(Fold, KeepsTheOrderOfRanks) {
  const Fold fold(7, Fold::even);
  std::vector<Rank> staying;
  for (const Rank rank : numbers_below(7)) {
    if (!fold.sits_out(rank)) staying.push_back(fold.rank(fold.member(rank)));
  }
  EXPECT_THAT(staying, ElementsAre(0, 2, 4, 6));
}

template <typename Pairing>
void expect_partners_to_agree(Rank members) {
  const auto rounds_of = [&](Rank member) { return halving<Pairing>(Fold(members), member, Blocks::equal(1)); };
  std::set<Count> final_pieces;
  for (Rank member = 0; member < members; ++member) {
    std::size_t round = 0;
    for (const Split& split : rounds_of(member)) {
      const Split theirs = rounds_of(split.partner)[round++];
      ASSERT_EQ(theirs.partner, member);
      ASSERT_EQ(theirs.kept, split.given);
    }
    final_pieces.insert(rounds_of(member).back().kept.start);
  }
  EXPECT_EQ(std::ssize(final_pieces), members);
}

TEST(Halving, PartnersKeepWhatTheOtherGives) {
  for (Rank members = 2; members <= 256; members *= 2) {
    expect_partners_to_agree<NearFirst>(members);
    expect_partners_to_agree<FarFirst>(members);
    expect_partners_to_agree<Swing>(members);
  }
}

TEST(Halving, SwingsFromSideToSide) {
  std::vector<Rank> partners;
  for (const Split& split : halving<Swing>(Fold(32), 0, Blocks::equal(1))) partners.push_back(split.partner);
  EXPECT_THAT(partners, ElementsAre(1, 32 - 1, 3, 32 - 5, 11));
}

TEST(Rounds, PairRanksMutuallyOnlyForAPowerOfTwo) {
  EXPECT_EQ(Rounds::pairwise(8, 5)[3].to, 6);
  EXPECT_EQ(Rounds::pairwise(8, 5)[3].from, 6);
  EXPECT_EQ(Rounds::pairwise(7, 5)[3].to, 1);
  EXPECT_EQ(Rounds::pairwise(7, 5)[3].from, 2);
}

TEST(Grids, FitTheirRanks) {
  EXPECT_THAT(mesh_sides(12, 2), ElementsAre(4, 3));
  EXPECT_THAT(mesh_sides(12, 3), ElementsAre(2, 2, 3));
  EXPECT_THAT(mesh_sides(7, 3), ElementsAre(7, 1));
  EXPECT_THAT(radix_sides(40, 4), ElementsAre(4, 4, 2));
  for (Rank size = 2; size < 300; ++size) {
    ASSERT_EQ(volume(mesh_sides(size, 3)), size);
    ASSERT_THAT(volume(radix_sides(size, 5)), ::testing::AllOf(::testing::Le(size), ::testing::Gt(size / 2)));
  }
}

}  // namespace
}  // namespace tutti
