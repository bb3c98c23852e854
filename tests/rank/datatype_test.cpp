#include <algorithm>
#include <random>

#include "harness/harness.hpp"
#include "rank/objects/region.hpp"

namespace tutti::rank {

void Object::forget_handle() {}  // there is no ABI here

namespace {

// A datatype beside its type map, spelled out.
struct Mapped {
  struct Entry {
    Bytes offset;
    Bytes size;  // which tells the basic types apart
  };
  Ref<Datatype> type;
  std::vector<Entry> map;

  void append(const Mapped& element, Bytes origin, Count count) {
    for (Count i = 0; i < count; ++i) {
      for (const auto& [offset, size] : element.map)
        map.push_back({origin + i * element.type->extent() + offset, size});
    }
  }
};

Mapped basic(Bytes size) {
  const auto sequence = TypeSequence::basic(size == 4 ? "MPI_INT" : "MPI_DOUBLE", to_size(size));
  Mapped mapped{make<Datatype>(size, size, std::nullopt, sequence), {{0, size}}};
  mapped.type->committed = true;
  return mapped;
}

Mapped random_type(std::mt19937& random, int depth) {
  const auto below = [&](unsigned limit) { return static_cast<Count>(random() % limit); };
  if (depth == 0) return basic(4 + 4 * below(2));
  Mapped made;
  std::vector<Datatype::Piece> pieces;
  for (Count left = 1 + below(2); left > 0; --left) {
    const Mapped element = random_type(random, static_cast<int>(below(static_cast<unsigned>(depth))));
    const auto& piece =
        pieces.emplace_back(Datatype::Piece{4 * below(5), 1 + below(2), element.type, 1 + below(2), 4 * below(6) - 4});
    for (Count block = 0; block < piece.blocks; ++block)
      made.append(element, piece.offset + block * piece.stride, piece.length);
  }
  made.type = make<Datatype>(std::move(pieces));
  made.type->committed = true;
  return made;
}

Region region_of(const Mapped& element, Count count) {
  Region region;
  region.append({Address{4096}, count, element.type.get()});
  return region;
}

TEST(Datatype, CountsTheRunsOfItsTypeMap) {
  std::mt19937 random(1);
  for (int trial = 0; trial < 2000; ++trial) {
    const Mapped element = random_type(random, 3);
    const Count count = 1 + trial % 3;
    Mapped all;
    all.append(element, 0, count);
    Count runs = 1;
    for (std::size_t i = 1; i < all.map.size(); ++i)
      runs += all.map[i].offset != all.map[i - 1].offset + all.map[i - 1].size;
    ASSERT_EQ(element.type->runs(count), runs) << trial;
  }
}

TEST(Signature, ConflictsUnlessTheMessageIsAPrefixOfTheBuffer) {
  std::mt19937 random(2);
  int prefixes = 0, others = 0;
  for (int trial = 0; trial < 4000; ++trial) {
    const Mapped sent = random_type(random, 2), element = random_type(random, 2);
    const Region message = region_of(sent, 1);
    const Count count = message.bytes() / element.type->size() + 1;
    Mapped buffer;
    buffer.append(element, 0, count);
    const bool is_prefix =
        std::ranges::mismatch(sent.map, buffer.map, {}, &Mapped::Entry::size, &Mapped::Entry::size).in1 ==
        sent.map.end();
    const protocol::Signature expected = region_of(element, count).signature(message.bytes());
    ASSERT_EQ(message.signature(message.bytes()).conflicts_with(expected), !is_prefix) << trial;
    ++(is_prefix ? prefixes : others);
  }
  EXPECT_GT(std::min(prefixes, others), 500);
}

TEST(Signature, NamesASingleTypeAndLetsBytesMatchAnything) {
  const Mapped bytes{make<Datatype>(1, 1, std::nullopt, TypeSequence::untyped("MPI_BYTE"))};
  bytes.type->committed = true;
  Region region = region_of(basic(4), 3);
  EXPECT_EQ(region.signature(12).name(), "MPI_INT");
  EXPECT_FALSE(region.signature(12).conflicts_with(region_of(bytes, 12).signature(12)));
  region.append({Address{8192}, 1, basic(8).type.get()});
  EXPECT_EQ(region.signature(20).name(), "a mix of types");
}

TEST(Region, KnowsWhenAMessageEndsInsideAnElement) {
  const Mapped spaced{make<Datatype>(std::vector<Datatype::Piece>{{0, 1, basic(8).type, 2, 16}})};
  spaced.type->committed = true;
  EXPECT_TRUE(region_of(spaced, 1).splits_element(11));
  EXPECT_FALSE(region_of(spaced, 1).splits_element(8));
  EXPECT_FALSE(region_of(basic(8), 2).splits_element(11));
}

}  // namespace
}  // namespace tutti::rank
