#include <rapidcheck.h>

#include <numeric>

#include "harness/harness.hpp"
#include "verify/symbolic_buffer.hpp"

namespace tutti {
namespace {

TEST(SymbolicBuffer, AgreesWithACellForEachElement) {
  struct Cell {
    Term term;
    Count element = 0;
    int claims = 0;
  };
  EXPECT_TRUE(rc::check([] {
    const Count size = *rc::gen::inRange<Count>(1, 30);
    SymbolicBuffer buffer(size);
    std::vector<Cell> cells(to_size(size));
    std::vector<tutti::Run> runs;
    for (int step = 0; step < 20; ++step) {
      const Count offset = *rc::gen::inRange<Count>(0, size);
      const Count count = *rc::gen::inRange<Count>(1, size - offset + 1);
      const std::span<Cell> part = std::span(cells).subspan(to_size(offset), to_size(count));
      if (step % 3 == 2) {
        buffer.add_claims(offset, count, 1);
        for (Cell& cell : part) ++cell.claims;
      } else {
        runs.clear();
        for (Cell& cell : part) {
          cell = {Term::of(*rc::gen::inRange(0, 2)), &cell - cells.data() + *rc::gen::inRange(0, 2)};
          runs.push_back({cell.term, cell.element, 1});
        }
        buffer.write(offset, runs);
      }
      for (Count at = 0; at < size; ++at) {
        const Cell& cell = cells[to_size(at)];
        buffer.read(at, 1, runs);
        RC_ASSERT(runs.size() == 1 && runs[0].term == cell.term);
        RC_ASSERT(!cell.term.is_set() || runs[0].element == cell.element);
        RC_ASSERT(buffer.condition(at, 1).is_sending == (cell.claims > 0));
      }
    }
  }));
}

TEST(SymbolicBuffer, JoinsSegmentsIntoOneInterval) {
  SymbolicBuffer buffer(GiB);
  for (const Count quarter : {2, 0, 3, 1}) {
    const tutti::Run segment{Term::of(7), quarter * GiB / 4, GiB / 4};
    buffer.write(segment.element, {&segment, 1});
  }
  std::vector<tutti::Run> runs;
  buffer.read(0, GiB, runs);
  EXPECT_EQ(runs.size(), 1U);
}

TEST(Terms, AgreeWithListsOfOperands) {
  EXPECT_TRUE(rc::check([](bool commutative) {
    const Rank ranks = *rc::gen::inRange(2, 6);
    std::vector<Rank> everyone(to_size(ranks));
    std::iota(everyone.begin(), everyone.end(), 0);
    std::vector<Rank> list = everyone;
    const auto any_place = rc::gen::inRange<std::size_t>(0, list.size());
    std::swap(list[*any_place], list[*any_place]);
    if (*rc::gen::arbitrary<bool>()) list[*any_place] = list[*any_place];

    Terms terms(ranks, commutative);
    std::vector<Term> parts;
    std::ranges::transform(list, std::back_inserter(parts), Term::of);
    while (parts.size() > 1) {
      const auto left = parts.begin() + *rc::gen::inRange<std::ptrdiff_t>(0, std::ssize(parts) - 1);
      *left = terms.combine(left[0], left[1]);
      parts.erase(left + 1);
    }
    if (commutative) std::ranges::sort(list);
    RC_ASSERT(terms.equals(parts[0], {0, ranks - 1}) == (list == everyone));
  }));
}

}  // namespace
}  // namespace tutti
