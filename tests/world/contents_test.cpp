#include "world/payloads/contents.hpp"

#include <random>

#include "harness/harness.hpp"
#include "world/payloads/coalescer.hpp"

namespace tutti::testing {
namespace {

std::vector<std::byte> bytes_of(const world::Rope& rope) {
  std::vector<std::byte> bytes(to_size(world::length_of(rope)));
  world::copy_out(rope, bytes.data());
  return bytes;
}

// Against a plain array. Long writes keep the contents as views, and short ones turn them into plain memory.
TEST(Contents, BehaveLikeAnArrayAndNeverChangeWhatWasRead) {
  world::PayloadArena arena;
  for (unsigned seed = 0; seed < 40; ++seed) {
    std::mt19937 random(seed);
    const auto between = [&](Bytes least, Bytes most) {
      return std::uniform_int_distribution<Bytes>(least, most)(random);
    };
    const auto noise = [&](Bytes length) {
      world::Piece piece = arena.allocate(length);
      std::generate_n(piece.data(), length, [&] { return static_cast<std::byte>(random()); });
      return world::Rope{piece};
    };
    constexpr Bytes size = 8000;
    world::Contents contents(arena);
    const world::Rope first = noise(size);
    std::vector<std::byte> expected = bytes_of(first);
    contents.write(0, first);
    const world::Rope early = contents.read(0, size);
    const std::vector<std::byte> early_bytes = expected;

    Bytes last_offset = 0;
    Bytes last_end = 0;
    for (int step = 0; step < 60; ++step) {
      const Bytes length = between(seed % 2 == 0 ? 600 : 1, 1500);
      world::Rope data = step % 3 == 0 ? noise(length) : contents.read(between(0, size - length), length);
      if (step % 2 == 0) data = world::Coalescer(arena).coalesce(data);
      const std::array places = {between(0, size - length), last_end, last_offset - length, last_offset};
      const Bytes offset = std::clamp<Bytes>(places[to_size(between(0, 3))], 0, size - length);
      last_offset = offset;
      last_end = offset + length;
      std::ranges::copy(bytes_of(data), expected.begin() + offset);
      contents.write(offset, data);
      const Bytes start = step % 5 == 0 ? 0 : offset + between(0, length - 1);
      const Bytes end = step % 5 == 0 ? size : last_end;
      ASSERT_TRUE(std::ranges::equal(bytes_of(contents.read(start, end - start)),
                                     std::span(expected).subspan(to_size(start), to_size(end - start))))
          << "seed " << seed << ", step " << step;
    }
    EXPECT_TRUE(bytes_of(early) == early_bytes);
    EXPECT_TRUE(bytes_of(contents.read_last(0, size)) == expected);
  }
}

TEST(Coalescer, SharesOneCopyOfTheSamePieces) {
  world::PayloadArena arena;
  world::Coalescer coalescer(arena);
  const world::Rope rope = {arena.allocate(100), arena.allocate(200)};
  const world::Rope coalesced = coalescer.coalesce(rope);
  ASSERT_EQ(coalesced.size(), 1);
  EXPECT_EQ(coalescer.coalesce(rope).front().data(), coalesced.front().data());
  EXPECT_NE(coalescer.coalesce({rope[1], rope[0]}).front().data(), coalesced.front().data());
}

TEST(PayloadArena, ReusesAChunkOnlyOnceItsLastViewIsGone) {
  world::PayloadArena arena;
  world::Piece whole = arena.allocate(1000);
  const std::byte* address = whole.data();
  world::Piece part = whole.part(10, 20);
  whole = {};
  EXPECT_NE(arena.allocate(1000).data(), address);
  part = {};
  EXPECT_EQ(arena.allocate(1000).data(), address);
}

}  // namespace
}  // namespace tutti::testing
