#include "diagnosis/path.hpp"

#include <gtest/gtest.h>
#include <malloc.h>

#include <map>
#include <random>

namespace tutti::diagnosis {
namespace {

// Ranks work, and now and then take over another's path. Plain totals that are copied whole are the oracle.
TEST(Path, KeepsItsTotalsInBoundedMemory) {
  constexpr Rank ranks = 6;
  std::vector<Path> paths(ranks);
  std::vector<std::map<std::pair<Rank, SiteId>, Seconds>> expected(ranks);
  std::minstd_rand random(1);
  const std::size_t memory_before = mallinfo2().uordblks;
  for (int step = 0; step < 100'000; ++step) {
    const std::size_t rank = random() % ranks;
    // The last rank never meets the others.
    if (const std::size_t other = random() % (8 * ranks); other < ranks - 1 && rank < ranks - 1) {
      paths[rank] = paths[other];
      expected[rank] = expected[other];
    }
    const Path::Part part{static_cast<Rank>(rank), static_cast<SiteId>(random() % 3), report::Activity::computing,
                          static_cast<Seconds>(step), static_cast<Seconds>(1 + random() % 9)};
    paths[rank].extend(part);
    expected[rank][{part.rank, part.site}] += part.seconds;
  }
  EXPECT_LT(mallinfo2().uordblks, memory_before + 200'000);
  for (std::size_t rank = 0; rank < ranks; ++rank) {
    std::map<std::pair<Rank, SiteId>, Seconds> totals;
    for (const Path::Part& part : paths[rank].parts()) totals[{part.rank, part.site}] = part.seconds;
    EXPECT_EQ(totals, expected[rank]);
  }
}

}  // namespace
}  // namespace tutti::diagnosis
