// Today's libraries: Open MPI's han, MPICH's shared-memory layer, MVAPICH 4, MVAPICH2 on Frontera and Intel MPI 2021.
// tests/acceptance/library_choices.py holds the same selectors against the libraries themselves.
#include <absl/strings/str_replace.h>

#include <random>

#include "calls.hpp"
#include "support/files.hpp"
#include "support/text.hpp"

namespace tutti::testing {
namespace {

SelectorSettings with(const std::string& selector, const std::string& prefix, const Variables& variables) {
  SelectorSettings settings{.selector = selector};
  for (const auto& [name, value] : variables) settings.environment[prefix + name] = value;
  return settings;
}
SelectorSettings han(const Variables& variables = {}) { return with("openmpi5", "OMPI_MCA_coll", variables); }
SelectorSettings mpich5(const Variables& variables = {}) { return with("mpich5", "MPIR_CVAR_", variables); }
SelectorSettings frontera(const Variables& variables = {}) { return with("mvapich2-frontera", "MV2_", variables); }

std::string whole_spec(const SelectorSettings& settings, const Shape& shape) {
  return explained(settings, shape).algorithm.text();
}
bool goes_to_han(const SelectorSettings& settings, const Shape& shape) {
  return listed(settings, shape).starts_with("han:");
}

TEST(Han, TakesSevenCollectivesThatSpanSharedNodes) {
  for (const Collective collective : {allgather, allreduce, barrier, bcast, gather, reduce, scatter}) {
    SCOPED_TRACE(name_of(collective));
    EXPECT_TRUE(goes_to_han(han(), call(collective, 8, 4, 64)));
    EXPECT_FALSE(goes_to_han(han(), call(collective, 8, 1, 64)));
    EXPECT_FALSE(goes_to_han(han(), call(collective, 8, 8, 64)));
    EXPECT_EQ(goes_to_han(han(), call(collective, 7, 4, 64)), collective == allreduce || collective == barrier);
  }
  EXPECT_FALSE(goes_to_han(han(), call(alltoall, 8, 4, 64)));
  EXPECT_FALSE(goes_to_han(han(), non_commutative(call(allreduce, 8, 4, 64))));
}

TEST(Han, GivesWayToPrioritiesAndTheListOfComponents) {
  for (const Variables::value_type& off : Variables{{"", "^han,ucc"},
                                                    {"_han_priority", "0"},
                                                    {"_tuned_priority", "90"},
                                                    {"_han_allreduce_dynamic_global_communicator_module", "3"}}) {
    EXPECT_EQ(whole_spec(han({off}), call(allreduce, 8, 4, 64)),
              whole_spec({.selector = "openmpi"}, call(allreduce, 8, 4, 64)));
    EXPECT_THAT(warnings_of(han({off})), IsEmpty());
  }
  EXPECT_FALSE(goes_to_han(han({{"", "tuned,basic,libnbc"}}), call(bcast, 8, 4, 64)));
  EXPECT_TRUE(goes_to_han(han({{"", "^ucc"}}), call(bcast, 8, 4, 64)));
}

TEST(Han, OnlyItsBlockingPhasesObeyTuned) {
  Variables ring = {
      {"_tuned_use_dynamic_rules", "1"}, {"_tuned_allreduce_algorithm", "ring"}, {"_tuned_bcast_algorithm", "3"}};
  const Shape shape = call(allreduce, 16, 4, 4 * KiB);
  EXPECT_THAT(explained(han(ring), shape).phases,
              ElementsAre(::testing::_, Runs("libnbc"), Runs("libnbc"), Runs("openmpi:3")));
  ring["_han_use_allreduce_algorithm"] = "simple";
  EXPECT_THAT(explained(han(ring), shape).phases.at(1), Runs("ring"));
  EXPECT_THAT(explained(han({{"_han_bcast_segsize", "4k"}}), call(bcast, 8, 4, MiB)),
              Runs("pipelined_two_level(segment=4KiB)"));
  EXPECT_THAT(loading(han({{"_han_use_bcast_algorithm", "simpel"}})), refuses_with("did you mean 'simple'"));
}

TEST(Han, FileChoosesAComponentByRanksAndSize) {
  const TemporaryFolder folder;
  const std::string path = folder.write("han",
                                        "\xEF\xBB\xBF"
                                        "1\r\nallreduce 1 # levels\r\nglobal_communicator 2\r\n1 3\r\n0 han "
                                        "@simple\r\n1024 han [8 16]\r\n65536 tuned\r\n16 1 0 tuned\r\n");
  Variables parameters = {{"_han_dynamic_rules_filename", path}};
  EXPECT_THAT(warnings_of(han(parameters)), HasSubstr("unless coll_han_use_dynamic_file_rules is 1"));
  parameters["_han_use_dynamic_file_rules"] = "true";
  for (const SelectorSettings& settings : {han(parameters), SelectorSettings{.selector = path}}) {
    EXPECT_EQ(listed(settings, call(allreduce, 8, 4, 1020)), "han:simple");
    EXPECT_EQ(listed(settings, call(allreduce, 8, 4, 1024)), "han:intra");
    EXPECT_FALSE(goes_to_han(settings, call(allreduce, 8, 4, 65536)));
    EXPECT_FALSE(goes_to_han(settings, call(allreduce, 16, 4, 4)));
  }
  parameters["_han_use_allreduce_algorithm"] = "1";
  EXPECT_EQ(listed(han(parameters), call(allreduce, 8, 4, 4)), "han:intra");
}

TEST(Han, FilesThatItWouldDropAreRefused) {
  const TemporaryFolder folder;
  const std::pair<const char*, const char*> faults[] = {{"1 1\n0 3", ":2: Open MPI would silently drop"},
                                                        {"2 1 0 han", "must be 1"},
                                                        {"1 1 8 han", "start at 0 bytes"},
                                                        {"1 2 0 han", "ends early"},
                                                        {"1 1 0 tuned @ring", "only han takes"},
                                                        {"1 1\n0 han @ring", ":2: unknown han bcast algorithm"}};
  for (const auto& [block, message] : faults) {
    const std::string path = folder.write("han", std::string("1 bcast 1 global_communicator 1 ") + block);
    EXPECT_THAT(loading({.selector = path}), refuses_with(message));
  }
}

TEST(OpenMpi6, EndsEachClassicBlockBelowItsOwnSize) {
  const TemporaryFolder folder;
  const auto reading = [&](const std::string& selector, const std::string& rules) {
    return with(selector, "OMPI_MCA_coll_tuned_",
                {{"use_dynamic_rules", "1"}, {"dynamic_rules_filename", folder.write("rules", rules)}});
  };
  const std::string blocks = "1 2 3  1 1 0 0 0 0  8 1 0 1 0 0  9 1 0 0 0 0";
  for (const Rank ranks : {4, 7, 8, 9}) {
    EXPECT_EQ(listed(reading("openmpi5", blocks), call(allreduce, ranks, 1, 64)) == "basic_linear", ranks == 8);
    EXPECT_EQ(listed(reading("openmpi6", blocks), call(allreduce, ranks, 1, 64)) == "basic_linear", ranks < 8);
  }
  EXPECT_THAT(explained(reading("openmpi6", "1 0 1 1 1 0 2 4 0"), call(allgather, 9, 1, 8)), Runs("bruck(radix=4)"));
  EXPECT_THAT(loading(reading("openmpi6", "1 0 1 1 1 0 2 0 0")), refuses_with("would never end"));
}

TEST(Mpich5, SharedMemoryTakesThePhasesWithinANode) {
  const Variables::value_type ring = {"ALLREDUCE_INTRA_ALGORITHM", "ring"};
  EXPECT_THAT(explained(mpich5({ring}), call(allreduce, 8, 4, 4096)).phases,
              ElementsAre(Runs("heap_tree(radix=2)"), Runs("ring"), Runs("heap_tree(radix=64)")));
  const Shape on_one_node = call(allreduce, 4, 4, 64);
  EXPECT_EQ(listed(mpich5({ring}), on_one_node), "release_gather");
  EXPECT_EQ(listed(mpich5({ring}), non_commutative(on_one_node)), "recursive_doubling");
  for (const Variables::value_type& off : Variables{{"ALLREDUCE_POSIX_INTRA_ALGORITHM", "mpir"},
                                                    {"ALLREDUCE_COMPOSITION", "2"},
                                                    {"ALLREDUCE_DEVICE_COLLECTIVE", "0"},
                                                    {"DEVICE_COLLECTIVES", "none"}}) {
    EXPECT_EQ(listed(mpich5({ring, off}), on_one_node), "ring") << off.first;
  }
  EXPECT_THAT(
      explained(mpich5({{"BCAST_INTRANODE_TREE_KVAL", "3"}, {"BCAST_INTRANODE_NUM_CELLS", "8"}}), call(bcast, 8, 4, 8))
          .phases.at(1),
      Runs("heap_tree(radix=3,segment=4KiB)"));
}

TEST(Mpich5, ASharedMemoryTreeReplacesTheBuiltInOne) {
  const TemporaryFolder folder;
  const std::string path = folder.write("posix.json", R"({"collective=bcast": {
      "avg_msg_size<100": {"algorithm=MPIDI_POSIX_mpi_bcast_release_gather": {}},
      "avg_msg_size=any": {"algorithm=MPIDI_POSIX_mpi_bcast_ipc_read": {}}}})");
  for (const SelectorSettings& settings :
       {mpich5({{"CH4_POSIX_COLL_SELECTION_TUNING_JSON_FILE", path}}), SelectorSettings{.selector = path}}) {
    EXPECT_EQ(explained(settings, call(bcast, 4, 2, 99)).phases.at(1).decision.listed, "release_gather");
    EXPECT_EQ(explained(settings, call(bcast, 4, 2, 100)).phases.at(1).decision.listed, "binomial");
  }
}

TEST(Mpich5, CompositionsWithManyLeadersNeedEqualNodesAndShortBlocks) {
  const auto alpha = mpich5({{"ALLTOALL_COMPOSITION", "1"}, {"ALLREDUCE_COMPOSITION", "4"}});
  EXPECT_EQ(listed(alpha, call(alltoall, 8, 4, 4096)), "alpha");
  EXPECT_EQ(listed(alpha, call(alltoall, 8, 4, 4097)), "scattered");
  EXPECT_EQ(listed(alpha, call(alltoall, 7, 4, 8)), "scattered");
  EXPECT_EQ(listed(alpha, call(allreduce, 8, 4, 16)), "delta");
  EXPECT_EQ(listed(alpha, call(allreduce, 8, 4, 12)), "alpha");
}

TEST(Mpich5, TreesTakeTheirTypeAndFlatReachesPhases) {
  const auto tree =
      mpich5({{"ALLREDUCE_INTRA_ALGORITHM", "tree"}, {"ALLREDUCE_TREE_TYPE", "kary"}, {"ALLREDUCE_TREE_KVAL", "3"}});
  EXPECT_THAT(explained(tree, call(allreduce, 9, 1, 8)),
              Runs("reduce_bcast(reduce=heap_tree(radix=3,segment=0),bcast=heap_tree(radix=3,segment=0))"));
  const TemporaryFolder folder;
  const Variables file = {{"COLL_SELECTION_TUNING_JSON_FILE", folder.write("tree.json", R"({"collective=bcast": {
      "comm_hierarchy=flat": {"algorithm=MPIR_Bcast_intra_scatter_ring_allgather": {}}}})")}};
  EXPECT_THAT(explained(mpich5(file), call(bcast, 4, 2, 8)).phases.at(0), Runs("scatter_ring_allgather"));
  EXPECT_THAT(explained(with("mvapich", "MVP_", file), call(bcast, 4, 2, 8)).phases.at(0), Runs("binomial"));
}

TEST(Mvapich, ItsPrefixLiesBetweenMpichsTwo) {
  SelectorSettings settings{.selector = "mvapich"};
  const Shape shape = call(scatter, 8, 1, 8);
  EXPECT_EQ(listed(settings, shape), "osu_direct");
  for (const auto& [prefix, name] :
       {std::pair{"MPICH_", "binomial"}, {"MVP_", "osu_direct_block"}, {"MPIR_CVAR_", "binomial"}}) {
    settings.environment[prefix + std::string("SCATTER_INTRA_ALGORITHM")] = name;
    EXPECT_EQ(listed(settings, shape), name);
  }
  EXPECT_THAT(loading(mpich5({{"SCATTER_INTRA_ALGORITHM", "osu_direct"}})), refuses_with("unknown scatter algorithm"));
  const TemporaryFolder folder;
  const std::string path =
      folder.write("tree.json", R"({"collective=gather": {"algorithm=MPIR_Gather_intra_osu_direct": {}}})");
  EXPECT_EQ(listed({.selector = path}, call(gather, 8, 1, 8)), "osu_direct");
}

TEST(Frontera, ShortcutsComeBeforeTheTableOnEqualNodes) {
  EXPECT_EQ(listed(frontera(), call(allreduce, 112, 56, 2048)), "topology_aware");
  EXPECT_THAT(explained(frontera(), call(bcast, 112, 56, 1024)), Runs("zcpy_pipelined_knomial(radix=8)"));
  EXPECT_THAT(explained(frontera(), call(alltoall, 16, 8, 31)), Runs("recursive_doubling"));
  EXPECT_THAT(explained(frontera(), call(alltoall, 16, 8, 32)), Runs("bruck"));
  EXPECT_NE(listed(frontera(), call(bcast, 111, 56, 1024)), "shortcut");
  EXPECT_NE(listed(frontera({{"ENABLE_SKIP_TUNING_TABLE_SEARCH", "0"}}), call(bcast, 112, 56, 1024)), "shortcut");
  EXPECT_EQ(listed(frontera({{"COLL_SKIP_TABLE_THRESHOLD", "4096"}}), call(bcast, 112, 56, 4096)), "shortcut");
}

TEST(Mvapich2Variables, OneNumberReplacesTheTable) {
  for (const char* selector : {"mvapich2", "mvapich2-frontera"}) {
    const auto ring = with(selector, "MV2_", {{"INTER_ALLREDUCE_TUNING", "9"}, {"ALLTOALL_TUNING", "0"}});
    EXPECT_THAT(explained(ring, call(allreduce, 8, 4, 64)), Runs("ring"));
    EXPECT_THAT(explained(ring, call(allreduce, 8, 4, 8)), Runs("recursive_doubling"));
    EXPECT_THAT(explained(ring, call(alltoall, 8, 4, MiB)), Runs("bruck"));
    EXPECT_THAT(warnings_of(ring), IsEmpty());
  }
  EXPECT_THAT(explained(frontera({{"INTER_REDUCE_TUNING", "2"},
                                  {"INTER_REDUCE_TUNING_TWO_LEVEL", "1"},
                                  {"INTRA_REDUCE_TUNING", "4"}}),
                        call(reduce, 8, 4, 64)),
              Runs("two_level(inter=knomial,intra=shmem)"));
  EXPECT_THAT(loading(frontera({{"INTER_ALLREDUCE_TUNING", "7"}})), refuses_with("9 ring"));
  EXPECT_THAT(warnings_of(frontera({{"INTER_ALLREDUCE_TUNING", "1:0-1024,2:1024-+"}})), HasSubstr("write one number"));
}

TEST(Intel2021, EveryNumberRunsAndKeepsTheOrderOfOperands) {
  for (int number = 0; number <= 32; ++number) {
    const auto settings = with("intel", "I_MPI_ADJUST_", {{"ALLREDUCE", std::to_string(number)}});
    const Explanation result = explained(settings, non_commutative(call(allreduce, 8, 4, 4096)));
    EXPECT_EQ(result.decision.source, "I_MPI_ADJUST_ALLREDUCE");
    EXPECT_THAT(result, Runs(number == 3 ? "reduce_bcast" : "recursive_doubling")) << number;
  }
  EXPECT_THAT(loading(with("intel", "I_MPI_ADJUST_", {{"BCAST", std::string(253, ';') + '1'}})),
              refuses_with("over 253 characters"));
}

// Calls check(row) for each row of a table of the reference data, with its cells by column.
void for_each_row(const std::string& file,
                  const std::function<void(const std::map<std::string, std::string>&)>& check) {
  std::vector<std::string> columns;
  for (const std::string& line : split_fields(read_text_file(reference_path("selectors/" + file), "table"), "\n")) {
    if (line.starts_with('#')) continue;
    const std::vector<std::string> cells = trimmed_parts(line, "\t");
    std::map<std::string, std::string> row;
    for (std::size_t i = 0; i < columns.size(); ++i) row[columns[i]] = cells.at(i);
    columns.empty() ? void(columns = cells) : check(row);
  }
}

// The table's conditions in Tutti's words.
Condition condition_of(const std::string& keys) {
  return Condition::parse(
      absl::StrReplaceAll(keys == "-" ? "" : keys, {{"&", "and"},
                                                    {"comm_hierarchy=parent", "parent"},
                                                    {"comm_size=pow2", "power_of_two"},
                                                    {"comm_size", "ranks"},
                                                    {"avg_msg_size", "bytes"},
                                                    {"total_msg_size", "total_bytes"},
                                                    {"pow2", "pof2"},
                                                    {"is_commutative=yes", "commutative"},
                                                    {"is_commutative=no", "not commutative"},
                                                    {"is_op_built_in=yes", "builtin_operation"},
                                                    {"is_op_built_in=no", "not builtin_operation"},
                                                    {"is_sendbuf_inplace=yes", "in_place"},
                                                    {"is_sendbuf_inplace=no", "not in_place"},
                                                    {"is_block_regular=yes", "equal_blocks"},
                                                    {"is_block_regular=no", "not equal_blocks"},
                                                    {"is_node_consecutive=yes", "node_consecutive"},
                                                    {"is_node_consecutive=no", "not node_consecutive"}}));
}

TEST(CurrentReference, MvapichAgreesWithItsTableOnSeededCalls) {
  if (reference_path("").empty()) GTEST_SKIP() << "TUTTI_REFERENCE_DATA is not set";
  std::map<Collective, std::vector<std::pair<Condition, std::string>>> table;
  for_each_row("mvapich4-default.tsv", [&](const auto& row) {
    if (row.at("layer") != "mpir") return;
    table[parse_collective(row.at("collective"))].emplace_back(condition_of(row.at("conditions")), row.at("choice"));
  });
  const RuleSelector selector(load_rules(with("mvapich", "MVP_", {{"DEVICE_COLLECTIVES", "none"}})));
  std::mt19937 random(1);
  const auto near_a_power = [&](unsigned most) { return (2 << random() % most) + static_cast<int>(random() % 3) - 1; };
  for (const auto& [collective, rows] : table) {
    for (int i = 0; i < 1000; ++i) {
      Shape shape = call(collective, near_a_power(13), 1 + i % 2, near_a_power(22) - 1);
      if (i % 5 == 0) shape = in_place(non_commutative(shape));
      const std::string& expected =
          std::ranges::find_if(rows, [&](const auto& row) { return row.first.holds(shape); })->second;
      ASSERT_EQ(selector.decide(shape, {}).listed, expected.substr(0, expected.find('(')))
          << name_of(collective) << ' ' << shape.size() << ' ' << shape.bytes();
    }
  }
}

TEST(CurrentReference, FronteraAgreesAtBothEndsOfEveryEntry) {
  if (reference_path("").empty()) GTEST_SKIP() << "TUTTI_REFERENCE_DATA is not set";
  const RuleSelector selector(
      load_rules(frontera({{"ENABLE_SKIP_TUNING_TABLE_SEARCH", "0"}, {"USE_TOPO_AWARE_ALLREDUCE", "0"}})));
  int corners = 0;
  for_each_row("mvapich2-frontera.tsv", [&](const auto& row) {
    const auto per_node = static_cast<Rank>(*whole_number(row.at("ppn_config")));
    const auto nodes = static_cast<Rank>(whole_number(row.at("row_max_ranks")).value_or(20000) / per_node);
    if (row.at("level") != "inter" || row.at("from_bytes") == "-" || row.at("collective") == "gather" || nodes == 0)
      return;
    for (const std::string& bytes : {row.at("from_bytes"), row.at("to_bytes")}) {
      Shape shape = call(parse_collective(row.at("collective")), nodes * per_node, per_node, 1);
      shape.count = whole_number(bytes).value_or(GiB);
      EXPECT_EQ(selector.decide(shape, {}).listed, row.at("algorithm"))
          << row.at("collective") << ' ' << shape.size() << '/' << per_node << ' ' << bytes;
      ++corners;
    }
  });
  EXPECT_GT(corners, 4000);
}

}  // namespace
}  // namespace tutti::testing
