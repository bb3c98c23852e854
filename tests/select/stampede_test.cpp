// The MVAPICH2 and Intel MPI selectors. Tests named M1... and I1... cover the calls that SimGrid 3.32 gets wrong.
#include <map>

#include "calls.hpp"
#include "collective/plan.hpp"
#include "support/files.hpp"
#include "support/text.hpp"
#include "verify/check.hpp"

namespace tutti::testing {
namespace {

const RuleSelector& mvapich2() {
  static const RuleSelector selector(load_rules({.selector = "mvapich2"}));
  return selector;
}

const RuleSelector& intel() {
  static const RuleSelector selector(load_rules({.selector = "intel"}));
  return selector;
}

SelectorSettings adjusted(const std::string& name, const std::string& value) {
  return {.selector = "intel", .environment = {{"I_MPI_ADJUST_" + name, value}}};
}

Case job(Collective collective, Rank ranks, Rank per_node, Bytes bytes, Rank root = 0) {
  return {.collective = collective, .ranks = ranks, .spread = {.width = per_node}, .root = root, .count = bytes};
}

Case ordered(Case call) {
  call.commutative = call.builtin_operation = false;
  return call;
}

Case forcing(const std::string& spec, Case call) {
  call.spec = parse_spec(call.collective, spec);
  return call;
}

// Holds the call to the verifier, and to the algorithm that should run.
void expect_right(const Selector& selector, const Case& call, const std::string& spec) {
  SCOPED_TRACE(call.text());
  const NodeTable nodes(call.spread.hosts(call.ranks));
  EXPECT_EQ(Plan(selector, call.shape(nodes.layout()), call.spec).decision().spec.text(),
            parse_spec(call.collective, spec).text());
  const Verdict verdict = check_case(call, selector);
  EXPECT_TRUE(verdict.ran);
  EXPECT_FALSE(verdict.fault);
}

constexpr const char* two_level_gather = "two_level(inter=direct,intra=binomial)";

TEST(Mvapich2, M1ReorderedAllgatherMovesData) {
  expect_right(mvapich2(), job(allgather, 32, 16, 1024), "recursive_doubling_reordered");
}
TEST(Mvapich2, M2AlltoallUsesTheTableOfItsPlacement) {
  expect_right(mvapich2(), job(alltoall, 16, 16, 8), "bruck");
  expect_right(mvapich2(), job(alltoall, 16, 8, 8), "recursive_doubling");
}
TEST(Mvapich2, M3PairwiseAlltoallTakesAnyRankCount) {
  expect_right(mvapich2(), job(alltoall, 3, 1, 262145), "pairwise");
}
TEST(Mvapich2, M4GatherToARootThatIsNoLeader) {
  expect_right(mvapich2(), job(gather, 64, 16, 100, 1), two_level_gather);
}
TEST(Mvapich2, M5GatherFromUnevenNodes) { expect_right(mvapich2(), job(gather, 40, 16, 100), two_level_gather); }
TEST(Mvapich2, M6GatherLooksAtThePlacementItself) {
  const RuleSelector fresh(load_rules({.selector = "mvapich2"}));
  Case call = job(gather, 64, 16, 100);
  expect_right(fresh, call, two_level_gather);
  call.spread = {Spread::Kind::cyclic, 4};
  expect_right(fresh, call, "binomial");
}
TEST(Mvapich2, M7IntraNodeBcastFromAnyRoot) {
  for (const Rank root : {1, 5}) {
    expect_right(mvapich2(), forcing("smpi:mvapich2_intra_node", job(bcast, 8, 4, 20000, root)),
                 "smpi:mvapich2_intra_node");
  }
}
TEST(Mvapich2, M8InterNodeBcastReachesEveryRank) {
  expect_right(mvapich2(), forcing("smpi:mvapich2_inter_node", job(bcast, 8, 4, 100)), "smpi:mvapich2_inter_node");
}
TEST(Mvapich2, M9ALaterCallLeavesAnEarlierOnesPhasesAlone) {
  const Plan small(mvapich2(), call(reduce, 32, 4, 8));
  const Plan large(mvapich2(), call(reduce, 32, 4, 40000));
  EXPECT_EQ(large.full_spec(), parse_spec(reduce, "two_level(inter=binomial,intra=shmem)"));
  EXPECT_EQ(small.full_spec(), parse_spec(reduce, "two_level(inter=knomial,intra=shmem)"));
}
TEST(Mvapich2, M10LongReductionsKeepOperandOrder) {
  expect_right(mvapich2(), ordered(job(allreduce, 8, 1, 2000)), "recursive_doubling");
  expect_right(mvapich2(), ordered(job(reduce, 8, 1, 1048577)), "binomial");
}
TEST(Mvapich2, M11OrderedReduceScatterRunsOneAlgorithm) {
  expect_right(mvapich2(), ordered(job(reduce_scatter, 8, 1, 10)), "permuted_halving");
  expect_right(mvapich2(), ordered(job(reduce_scatter, 7, 1, 10)), "recursive_doubling");
}
// Off the root the step model has no send count at all.
TEST(Mvapich2, M12ScatterReachesEveryRank) { expect_right(mvapich2(), job(scatter, 8, 2, 100), two_level_gather); }
TEST(Mvapich2, M13ScatterInPlaceLeavesTheSendBufferAlone) {
  Case call = job(scatter, 8, 2, 100, 3);
  call.in_place = true;
  expect_right(mvapich2(), call, two_level_gather);
}
TEST(Mvapich2, M14AlltoallInPlaceSwapsWithinItsWindow) {
  Case swapped = job(alltoall, 48, 16, 32768);
  swapped.in_place = true;
  expect_right(mvapich2(), swapped, "in_place_swap");
  EXPECT_THAT(explain(mvapich2(), in_place(call(alltoall, 48, 16, 131072))), Runs("in_place_swap"));
  for (const Bytes outside : {32767, 131073}) {
    EXPECT_THAT(explain(mvapich2(), in_place(call(alltoall, 48, 16, outside))), Runs("pairwise"));
  }
}
TEST(Mvapich2, M15LeadersRunTheEntrysAllgather) {
  expect_right(mvapich2(), job(allgather, 8, 2, 524289), "two_level(inter=ring)");
}
TEST(Mvapich2, M16SizesPast2GiB) {
  const Explanation result = explain(mvapich2(), call(allgatherv, 64, 1, 64 * MiB));
  EXPECT_EQ(result.decision.lookup_bytes, 4 * GiB);
  EXPECT_EQ(result.decision.listed, "ring");
}

TEST(Mvapich2, SubstitutesInsidePhases) {
  const Explanation few = explain(mvapich2(), call(allreduce, 1040, 16, 68));
  EXPECT_THAT(few.phases.at(1), Runs("recursive_doubling"));
  EXPECT_THAT(remarks_on(few), ElementsAre(HasSubstr("inter: not reduce_scatter_allgather: fewer elements")));
  EXPECT_THAT(explain(mvapich2(), call(reduce, 2048, 2, 262140)).phases.at(0), Runs("shmem"));
  EXPECT_THAT(explain(mvapich2(), call(reduce, 2048, 2, 262144)).phases.at(0), Runs("knomial"));
}

TEST(Mvapich2, ScalesAllgathervBoundsWithoutRounding) {
  Shape shape = call(allgatherv, 16, 1, 512);
  EXPECT_THAT(explain(mvapich2(), shape), Runs("recursive_doubling"));
  ++shape.count;
  EXPECT_THAT(explain(mvapich2(), shape), Runs("mvapich2:ring"));
}

TEST(Intel, I1UpperBoundsAreInclusive) {
  EXPECT_EQ(explain(intel(), call(allreduce, 2, 1, 85)).decision.listed, "1:recursive_doubling");
  EXPECT_EQ(explain(intel(), call(allreduce, 2, 1, 86)).decision.listed, "7:shumilin_ring");
}
TEST(Intel, I2EveryListedEntryIsReached) {
  expect_right(intel(), job(reduce_scatter, 16, 2, 100), "intel:3");
  expect_right(intel(), job(reduce_scatter, 16, 2, 5000), "intel:2");
}
TEST(Intel, I3AnyRankCount) {
  expect_right(intel(), job(allreduce, 24, 4, 20000), "intel:2");
  expect_right(intel(), job(alltoall, 12, 1, 100000), "intel:3");
}
TEST(Intel, I4TopologyAwareRingWithOneRankPerNode) {
  expect_right(intel(), job(bcast, 8, 1, 8), "intel:6");
  expect_right(intel(), job(bcast, 2, 1, 30000), "intel:6");
}
TEST(Intel, I5AllreduceKeepsOperandOrder) {
  for (const char* number : {"2", "7", "8"}) {
    const RuleSelector selector(load_rules(adjusted("ALLREDUCE", number)));
    expect_right(selector, ordered(job(allreduce, 8, 2, 20000)), "recursive_doubling");
  }
}
TEST(Intel, I6StandInsAreRightAndNamed) {
  expect_right(intel(), job(gather, 64, 16, 100, 1), "intel:3");
  EXPECT_THAT(remarks_on(explain(intel(), call(gather, 64, 16, 100))), Contains(HasSubstr("Shumilin")));
  EXPECT_THAT(remarks_on(explain(intel(), call(alltoall, 16, 8, 1000))), Contains(HasSubstr("Plum")));
}
TEST(Intel, I7TopologyAwareVariantsUseTheRealNodes) {
  Case cyclic = job(bcast, 12, 1, 256);
  cyclic.spread = {Spread::Kind::cyclic, 3};
  const RuleSelector selector(load_rules(adjusted("BCAST", "4")));
  expect_right(selector, cyclic, "intel:4");
  const NodeTable nodes(cyclic.spread.hosts(12));
  const Explanation result = explain(selector, cyclic.shape(nodes.layout()));
  EXPECT_EQ(result.phases.at(0).shape.size(), 3);
  EXPECT_EQ(result.phases.at(1).shape.size(), 4);
}
TEST(Intel, I8AllgathervWritesOnlyItsBlocks) {
  Case ragged = job(allgatherv, 8, 2, 10);
  ragged.raggedness = 1;
  expect_right(RuleSelector(load_rules(adjusted("ALLGATHERV", "4"))), ragged, "intel:4");
}
TEST(Intel, I9SizesPast2GiBTakeTheLastEntry) {
  const Explanation result = explain(intel(), call(reduce_scatter, 16, 2, GiB));
  EXPECT_EQ(result.decision.lookup_bytes, 16 * GiB);
  EXPECT_EQ(result.decision.listed, "2:pairwise");
}

// What Intel MPI 2021.17 ran on 4 ranks; tests/acceptance/tune_libraries.py asks the library itself.
TEST(Intel, AdjustIsReadAsTheLibraryDoes) {
  const std::pair<const char*, const char*> numbers_by_value[] = {
      {"8:0-512", "88888"},
      {"8:513-4096", "88888"},
      {"8:0-512@16-32", "88888"},
      {"0", "11111"},
      {"2:0-512; 8:513-4096 ;1", "22881"},
      {"2:0-64;8:4097-65536", "28888"},
      {"8:513-4096;2:0-512", "88882"},
      {"2:0-512;8:0-512;1", "88111"},
      {"2:0-512@2-8;8:513-4096@2-8", "88888"},
      {"2:0-512@1-3;8:0-512@4-4;1", "88888"},
      {"1:0-512;5:513-4096@64-256;8", "88888"},
      {"2:0-512@16-32;8:0-512@2-8", "22222"},
      {"2:0-512@2-8;8", "22222"},
      {"8;2", "88888"},
  };
  for (const auto& [value, expected] : numbers_by_value) {
    std::string numbers;
    for (const Bytes bytes : {64, 512, 516, 4096, 4100})
      numbers += listed(adjusted("ALLREDUCE", value), call(allreduce, 4, 1, bytes))[0];
    EXPECT_EQ(numbers, expected) << value;
  }
  EXPECT_EQ(listed(adjusted("ALLREDUCE", ""), call(allreduce, 2, 1, 85)), "1:recursive_doubling");
  EXPECT_EQ(listed(adjusted("ALLGATHERV", "2:0-512;3"), call(allgatherv, 4, 1, 512)), "2:bruck");
  EXPECT_EQ(listed(adjusted("REDUCE_SCATTER", "1:0-512;2"), call(reduce_scatter, 4, 1, 132)), "2:pairwise");
  EXPECT_EQ(listed(adjusted("BARRIER", "1:0-512;2:513-1024"), call(barrier, 4, 1, 0)), "2:recursive_doubling");
}

TEST(Intel, AdjustNamesWhatMisleadsOrIsNotModelled) {
  EXPECT_THAT(warnings_of(adjusted("ALLREDUCE", "1:0-7680;2")), IsEmpty());
  EXPECT_THAT(warnings_of(adjusted("ALLREDUCE", "8:0-512")), HasSubstr("the last rule takes the rest"));
  EXPECT_THAT(remarks_on(explained(adjusted("ALLREDUCE", "12"), call(allreduce, 8, 4, 64))),
              Contains(HasSubstr("is unpublished")));
}

TEST(Intel, AdjustRefusesWhatItCannotRead) {
  EXPECT_THAT(loading(adjusted("BCAST", "23")), refuses_with("I_MPI_ADJUST_BCAST: '23' is not an algorithm's number"));
  EXPECT_THAT(loading(adjusted("BCAST", "1:9-3")), refuses_with("is empty"));
  EXPECT_THAT(loading(adjusted("BCAST", "1:4-")), refuses_with("not a range"));
  EXPECT_THAT(warnings_of(adjusted("IBCAST", "1")), HasSubstr("I_MPI_ADJUST_IBCAST"));
}

// Whether the explanation is the reference's outcome, whose "two_level(X,Y)" has '-' for a phase of one rank.
void expect_outcome(const Explanation& result, const std::string& outcome, const std::string& radix) {
  const Collective collective = result.shape.collective;
  if (!outcome.starts_with("two_level(")) {
    EXPECT_THAT(result, Runs("mvapich2:" + outcome));
    return;
  }
  const std::vector<std::string> levels = trimmed_parts(outcome.substr(10, outcome.size() - 11), ",");
  const Spec& spec = result.decision.spec;
  if (spec.algorithm->name != "two_level") {
    // A broadcast that interleaves its levels.
    EXPECT_EQ(spec.algorithm->name, levels[0] == "-" ? result.decision.listed : levels[0]);
    EXPECT_EQ(parameter_of(spec, "radix"), whole_number(radix).value_or(0));
    return;
  }
  for (const auto& [name, expected] : std::map<std::string, std::string>{{"inter", levels[0]}, {"intra", levels[1]}}) {
    const bool uneven = name == "inter" && collective == gather && !result.shape.layout.uniform();
    const auto phase = std::ranges::find(result.phases, uneven ? "uneven" : name, &Explanation::phase);
    if (collective == barrier && name == "intra") continue;  // checking in is no collective
    ASSERT_EQ(phase == result.phases.end(), expected == "-") << name;
    if (expected == "-") continue;
    if (expected == "selected_gather" || expected == "p2p_reduce") {
      EXPECT_THAT(phase->decision.source, HasSubstr("mvapich2.toml"));
    } else {
      EXPECT_THAT(*phase, Runs(expected == "shmem_reduce" ? "shmem" : expected));
      if (expected == "knomial") {
        EXPECT_EQ(parameter_of(phase->algorithm, "radix"), whole_number(radix));
      }
    }
  }
}

TEST(Reference, EveryRecordedDecisionAgrees) {
  const std::string path = reference_path("selectors/decisions.tsv");
  if (path.empty()) GTEST_SKIP() << "TUTTI_REFERENCE_DATA is not set";
  const std::vector<std::string> lines = trimmed_parts(trimmed(read_text_file(path, "table")), "\n");
  const std::vector<std::string> columns = trimmed_parts(lines[0], "\t");
  for (const std::string& line : std::span(lines).subspan(1)) {
    SCOPED_TRACE(line);
    const std::vector<std::string> cells = trimmed_parts(line, "\t");
    const auto cell = [&](const char* name) {
      return cells.at(to_size(std::ranges::find(columns, name) - columns.begin()));
    };
    Shape shape{.collective = parse_collective(cell("collective")),
                .layout = Layout::in_blocks(std::stoi(cell("ranks")), std::stoi(cell("ranks_per_node")))};
    const Bytes element = std::stol(cell("element_bytes"));
    if (reduces(shape.collective)) shape.element_bytes = element;
    shape.builtin_operation = element <= 8;
    const bool is_intel = cell("selector") == "intel";
    const Explanation result =
        explain(is_intel ? intel() : mvapich2(), with_bytes(shape, std::stol(cell("count")) * element));
    EXPECT_EQ(result.decision.listed, cell("table_algorithm"));
    if (cell("lookup_bytes") != "-") {
      EXPECT_EQ(result.decision.lookup_bytes, std::stol(cell("lookup_bytes")));
    }
    if (is_intel) {
      EXPECT_THAT(result, Runs("intel:" + cell("algorithm")));
    } else {
      expect_outcome(result, cell("algorithm"), cell("radix"));
    }
  }
  EXPECT_GE(lines.size(), 301U);
}

}  // namespace
}  // namespace tutti::testing
