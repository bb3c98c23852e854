// The Open MPI and MPICH selectors, with their variables and files.
#include "calls.hpp"
#include "support/files.hpp"
#include "support/text.hpp"

namespace tutti::testing {
namespace {

class VendorFiles : public ::testing::Test {
 protected:
  SelectorSettings file(const std::string& text) const { return {.selector = folder_.write("tuned", text)}; }
  SelectorSettings tree(const std::string& collective, const std::string& body) const {
    return file("{\"collective=" + collective + "\": {\n" + body + "}}");
  }
  TemporaryFolder folder_;
};
using OpenMpi = VendorFiles;
using Mpich = VendorFiles;

SelectorSettings tuned(const Variables& parameters, const std::string& selector = "openmpi") {
  SelectorSettings settings{.selector = selector, .mca = {{"coll_tuned_use_dynamic_rules", "1"}}};
  for (const auto& [name, value] : parameters) settings.mca["coll_tuned_" + name] = value;
  return settings;
}

SelectorSettings cvars(const Variables& variables) {
  SelectorSettings settings{.selector = "mpich"};
  for (const auto& [name, value] : variables) settings.environment["MPIR_CVAR_" + name] = value;
  return settings;
}

TEST_F(OpenMpi, FixedDecisionAndItsFallbacks) {
  const SelectorSettings fixed{.selector = "openmpi"};
  EXPECT_THAT(explained(fixed, call(allgather, 32, 1, 1023)), Runs("recursive_doubling"));
  EXPECT_THAT(explained(fixed, call(allgather, 33, 1, 1023)), Runs("bruck"));
  EXPECT_THAT(explained(fixed, call(allgather, 32, 1, 1024)), Runs("neighbor_exchange"));
  EXPECT_THAT(explained(fixed, call(allgather, 33, 1, 1024)), Runs("ring"));
  EXPECT_THAT(explained(fixed, in_place(call(alltoall, 8, 1, 8))), Runs("in_place_swap"));
}

TEST_F(OpenMpi, ForcedAlgorithmsTakeTheirParameters) {
  const auto settings = tuned({{"bcast_algorithm", "chain"},
                               {"bcast_algorithm_segmentsize", "2k"},
                               {"reduce_algorithm", "2"},
                               {"reduce_algorithm_chain_fanout", "99"},
                               {"reduce_algorithm_max_requests", "3"},
                               {"alltoall_algorithm", "linear_sync"},
                               {"alltoall_algorithm_max_requests", "5"}});
  EXPECT_THAT(explained(settings, call(bcast, 8, 1, 8)), Runs("chain(fanout=4,segment=2KiB)"));
  EXPECT_THAT(explained(settings, call(reduce, 8, 1, 8)), Runs("chain(fanout=32,window=3)"));
  EXPECT_THAT(explained(settings, call(alltoall, 8, 1, 8)), Runs("openmpi:4(window=5)"));
  EXPECT_THAT(explained(settings, non_commutative(call(reduce, 8, 1, 8))), Runs("binomial"));
  EXPECT_THAT(warnings_of(settings), IsEmpty());
}

TEST_F(OpenMpi, FallbacksFollowEachOther) {
  const auto settings = tuned({{"allreduce_algorithm", "5"}, {"allreduce_algorithm_segmentsize", "42"}});
  EXPECT_THAT(explained(settings, call(allreduce, 8, 1, 320)), Runs("segmented_ring(segment=42)"));
  EXPECT_THAT(explained(settings, call(allreduce, 8, 1, 316)), Runs("ring"));
  EXPECT_EQ(explained(settings, call(allreduce, 8, 1, 28)).decision.fallbacks.size(), 2U);
  const auto split = tuned({{"bcast_algorithm", "4"}, {"bcast_algorithm_segmentsize", "600"}});
  EXPECT_THAT(explained(split, call(bcast, 8, 1, 1000)), Runs("pipeline(segment=600)"));
  const auto butterfly = tuned({{"reduce_scatter_block_algorithm", "4"}});
  EXPECT_THAT(explained(butterfly, call(reduce_scatter_block, 8, 1, 8)), Runs("permuted_halving"));
  const auto two = tuned({{"alltoall_algorithm", "two_proc"}});
  EXPECT_THAT(remarks_on(explained(two, call(alltoall, 2, 1, 8))), IsEmpty());
  EXPECT_THAT(remarks_on(explained(two, call(alltoall, 3, 1, 8))), ElementsAre(HasSubstr("exactly 2 ranks")));
}

TEST_F(OpenMpi, ParametersComeFromThreeSources) {
  const Shape shape = call(alltoall, 8, 1, 8);
  SelectorSettings settings{.selector = "openmpi"};
  settings.environment["OMPI_MCA_mca_base_param_files"] = folder_.write(
      "site.conf", "# site\r\ncoll_tuned_use_dynamic_rules = true\rcoll_tuned_alltoall_algorithm=\"1\" # x\r\n");
  EXPECT_EQ(listed(settings, shape), "linear");
  settings.environment["OMPI_MCA_coll_tuned_alltoall_algorithm"] = "2";
  EXPECT_EQ(listed(settings, shape), "pairwise");
  settings.mca["coll_tuned_alltoall_algorithm"] = "3";
  EXPECT_EQ(listed(settings, shape), "modified_bruck");
  settings.mca["coll_tuned_use_dynamic_rules"] = "0";
  EXPECT_THAT(explained(settings, shape).decision.source, HasSubstr("openmpi.toml"));
  EXPECT_THAT(warnings_of(settings), HasSubstr("unless coll_tuned_use_dynamic_rules is 1"));
}

TEST_F(OpenMpi, BadParametersAreNamed) {
  EXPECT_THAT(loading(tuned({{"bcast_algorithm", "10"}})), refuses_with("--mca coll_tuned_bcast_algorithm: unknown"));
  EXPECT_THAT(loading(tuned({{"allgather_algorithm", "sparbit"}})), refuses_with("use openmpi5"));
  EXPECT_THAT(explained(tuned({{"allgather_algorithm", "7"}}, "openmpi5"), call(allgather, 6, 1, 8)), Runs("sparbit"));
  EXPECT_THAT(warnings_of(tuned({{"bcast_algoritm", "1"}})), HasSubstr("did you mean 'coll_tuned_bcast_algorithm'"));
}

TEST_F(OpenMpi, EachReleaseHasItsPrecedence) {
  const Variables both = {{"dynamic_rules_filename", folder_.write("rules", "1 3 1 4 2  0 2 0 0  400 0 0 0")},
                          {"alltoall_algorithm", "1"}};
  EXPECT_EQ(listed(tuned(both), call(alltoall, 4, 1, 99)), "pairwise");
  EXPECT_EQ(listed(tuned(both), call(alltoall, 4, 1, 100)), "linear");
  EXPECT_EQ(listed(tuned(both, "openmpi5"), call(alltoall, 4, 1, 99)), "linear");
}

TEST_F(OpenMpi, ClassicFileIsAStreamOfNumbers) {
  const auto settings = file("1 collective\n3 # 7\n3\n4 2  0 2 0 0  0x190 3 0 0\n010 1 0 1 0 0\n16 0\n");
  EXPECT_EQ(listed(settings, call(alltoall, 2, 1, 199)), "pairwise");
  EXPECT_EQ(listed(settings, call(alltoall, 4, 1, 100)), "modified_bruck");
  EXPECT_EQ(explained(settings, call(alltoall, 4, 1, 100)).decision.lookup_bytes, 400);
  EXPECT_EQ(listed(settings, call(alltoall, 8, 1, 100)), "linear");
  EXPECT_THAT(explained(settings, call(alltoall, 16, 1, 100)).decision.source, HasSubstr("openmpi.toml"));
  EXPECT_THAT(warnings_of(settings), HasSubstr(":5: Open MPI reads a number with a leading 0 as octal"));
}

TEST_F(OpenMpi, UnsortedRulesStopAtTheFirstThatIsTooLarge) {
  const auto settings = file("1 7 1 2 3  0 1 0 0  500 3 0 0  100 6 0 0");
  EXPECT_EQ(listed(settings, call(bcast, 4, 1, 499)), "basic_linear");
  EXPECT_EQ(listed(settings, call(bcast, 4, 1, 500)), "binomial");
}

TEST_F(OpenMpi, FilesThatItWouldDropAreRefused) {
  const std::pair<const char*, const char*> faults[] = {
      {"1 3 1 4 1\n8 2 0 0", ":2: Open MPI would silently drop this file: a block's first rule must start at 0"},
      {"1 3 1 4 2\n0 2 0 0", "ends early"},
      {"", "holds no rules"},
      {"```\n{\"collectives\": {}}", "must begin with '{'"},
      {"1 3 1 4 1\n0 2 -1 0", ":2: Open MPI would silently drop this file: a fan-out is negative"},
      {"23", "23 collectives"},
      {"1\n22 0", ":2: Open MPI would silently drop this file: 22 is not a collective's id"},
      {"1 3 1 4 1\n0 9 0 0", ":2: unknown alltoall algorithm '9'"},
      {"\nrule-file-version-2\n0", "at the very start"},
      {"{\"collectives\": {\n\"reducescatter\": []}}", ":2: unknown collective 'reducescatter'"},
      {"{\"collectives\": {\"bcast\": [\n{}]}}", ":2: 'rules' must be given"},
      {"{\"collectives\": {\n,}}", ":2: not valid JSON"},
  };
  for (const auto& [text, message] : faults) EXPECT_THAT(loading(file(text)), refuses_with(message));
  EXPECT_THAT(loading(tuned({{"dynamic_rules_filename", folder_.path("absent")}})), refuses_with("cannot read"));
}

TEST_F(OpenMpi, Version2AddsMaxRequests) {
  auto settings = file("rule-file-version-2\n1 3 1 4 2\n0 4 0 0 8\n400 4 0 0\n");
  settings.mca["coll_tuned_alltoall_algorithm_max_requests"] = "2";
  EXPECT_THAT(explained(settings, call(alltoall, 4, 1, 99)), Runs("openmpi:4(window=8)"));
  EXPECT_THAT(explained(settings, call(alltoall, 4, 1, 100)), Runs("openmpi:4(window=2)"));
}

TEST_F(OpenMpi, JsonTakesTheFirstBlockAndLeavesGaps) {
  const auto settings = file(R"({"rule_file_version": 3, "collectives": {"alltoall": [
    {"comm_size_min": 4, "comm_rank_distribution": "one-per-node",
     "rules": [{"msg_size_max": 399, "alg": "pairwise"}, {"msg_size_min": 800, "msg_size_max": "inf", "alg": 4, "reqs": 8}]},
    {"rules": [{"alg": 3}]}]}})");
  EXPECT_EQ(listed(settings, call(alltoall, 4, 1, 99)), "pairwise");
  EXPECT_THAT(explained(settings, call(alltoall, 4, 1, 100)).decision.source, HasSubstr("openmpi.toml"));
  EXPECT_THAT(explained(settings, call(alltoall, 4, 1, 200)), Runs("openmpi:4(window=8)"));
  EXPECT_EQ(listed(settings, call(alltoall, 4, 2, 100)), "modified_bruck");
  EXPECT_THAT(loading(tuned({{"dynamic_rules_filename", settings.selector}})), refuses_with("4.1 would drop"));
}

TEST_F(Mpich, CompositionsHandTheirPhasesToTheGenericTree) {
  const Explanation result = explained(cvars({}), call(allreduce, 8, 4, 12));
  EXPECT_THAT(result, Runs("mpich:alpha"));
  EXPECT_THAT(result.phases,
              ElementsAre(Runs("mpich:binomial"), Runs("reduce_scatter_allgather"), Runs("mpich:binomial")));
  EXPECT_EQ(listed(cvars({}), call(allreduce, 4, 4, 8)), "recursive_doubling");
  EXPECT_EQ(listed(cvars({}), call(alltoall, 8, 1, 8)), "scattered");
  EXPECT_EQ(listed(cvars({}), call(alltoall, 9, 1, 8)), "brucks");
}

TEST_F(Mpich, AForcedAlgorithmComesAfterTheDeviceLayer) {
  const Shape shape = call(allreduce, 8, 4, 4096);
  const Variables::value_type forced = {"ALLREDUCE_INTRA_ALGORITHM", "recursive_doubling"};
  EXPECT_THAT(explained(cvars({forced}), shape).phases.at(1), Runs("recursive_doubling"));
  EXPECT_THAT(explained(cvars({forced, {"DEVICE_COLLECTIVES", "none"}}), shape), Runs("recursive_doubling"));
  EXPECT_THAT(explained(cvars({forced, {"ALLREDUCE_DEVICE_COLLECTIVE", "0"}}), shape), Runs("recursive_doubling"));
  EXPECT_THAT(loading(cvars({{"BCAST_INTRA_ALGORITHM", "binomal"}})), refuses_with("did you mean 'binomial'"));
}

TEST_F(Mpich, AForcedAlgorithmThatDoesNotFitGoesToTheTree) {
  const SelectorSettings settings{
      .selector = "mpich",
      .environment = {{"MPICH_ALLGATHER_INTRA_ALGORITHM", "recursive_doubling"}, {"MPIR_CVAR_ALLTOALL_THROTTLE", "3"}}};
  const Explanation result = explained(settings, call(allgather, 3, 1, 8));
  EXPECT_THAT(result, Runs("bruck"));
  EXPECT_THAT(remarks_on(result), ElementsAre(HasSubstr("not power_of_two")));
  EXPECT_THAT(explained(settings, call(alltoall, 8, 1, 8)), Runs("mpich:scattered(window=3)"));
}

TEST_F(Mpich, LessThanIsInclusiveAfterAConditionOnTheCall) {
  const std::string sizes = R"("comm_size < 8": {"algorithm=MPIR_Alltoall_intra_pairwise": {}},
                               "comm_size=any": {"algorithm=MPIR_Alltoall_intra_brucks": {}})";
  EXPECT_EQ(listed(tree("alltoall", sizes), call(alltoall, 8, 1, 8)), "brucks");
  EXPECT_EQ(listed(tree("alltoall", "\"is_sendbuf_inplace=no\": {" + sizes + "}"), call(alltoall, 8, 1, 8)),
            "pairwise");
}

TEST_F(Mpich, ANamedFileIsObeyedAndOneInTheVariableComesAfterTheDeviceLayer) {
  const auto named = tree("bcast", R"("algorithm=MPIR_Bcast_intra_scatter_ring_allgather": {})");
  EXPECT_EQ(listed(named, call(bcast, 4, 2, 8)), "scatter_ring_allgather");
  EXPECT_THAT(warnings_of(named), HasSubstr("would abort a call of allgather"));
  const Explanation result =
      explained(cvars({{"COLL_SELECTION_TUNING_JSON_FILE", named.selector}}), call(bcast, 4, 2, 8));
  EXPECT_EQ(result.decision.listed, "alpha");
  EXPECT_THAT(result.phases.at(0), Runs("scatter_ring_allgather"));
}

TEST_F(Mpich, TheNonBlockingBarrierIsDissemination) {
  const auto settings = tree("barrier", R"("algorithm=MPIR_Barrier_allcomm_nb": {})");
  EXPECT_THAT(explained(settings, call(barrier, 8, 4, 0)), Runs("dissemination"));
}

TEST_F(Mpich, FilesThatWouldStopItAreRefused) {
  const std::string ring = R"({"algorithm=MPIR_Allgather_intra_ring": {}})";
  const std::pair<std::string, const char*> faults[] = {
      {"\"total_msg_size<8\": " + ring, ":2: MPICH would abort: nothing follows"},
      {"\"count=any\": " + ring + ", \"comm_size=pow2\": " + ring, "must come last"},
      {"\"avg_msg_size<8\": " + ring, "cannot test avg_msg_size in allgather"},
      {"\"comm_size>8\": " + ring, "comm_size<N"},
      {"\"comm_sise=any\": " + ring, "did you mean 'comm_size'"},
      {R"("algorithm=MPIR_Allgather_intra_rong": {})", ":2: unknown allgather algorithm 'rong'"},
      {R"("algorithm=MPIR_Bcast_intra_binomial": {})", "is not for allgather"},
  };
  for (const auto& [body, message] : faults) EXPECT_THAT(loading(tree("allgather", body)), refuses_with(message));
}

TEST_F(Mpich, VariablesSetUpAForcedAlgorithmOrComposition) {
  const auto radix_3 = cvars({{"ALLREDUCE_INTRA_ALGORITHM", "recexch"}, {"ALLREDUCE_RECEXCH_KVAL", "3"}});
  EXPECT_THAT(explained(radix_3, call(allreduce, 9, 1, 64)), Runs("recursive_multiplying(radix=3)"));
  const auto tree = cvars({{"BCAST_INTRA_ALGORITHM", "pipelined_tree"},
                           {"BCAST_TREE_KVAL", "5"},
                           {"BCAST_TREE_PIPELINE_CHUNK_SIZE", "100"}});
  EXPECT_THAT(explained(tree, call(bcast, 9, 1, 640)), Runs("heap_tree(radix=5,segment=100)"));
  EXPECT_THAT(warnings_of(radix_3) + warnings_of(tree), IsEmpty());
  EXPECT_EQ(listed(cvars({{"BCAST_COMPOSITION", "2"}}), call(bcast, 4, 2, 8)), "beta");
  EXPECT_EQ(listed(cvars({{"BCAST_COMPOSITION", "2"}}), call(bcast, 4, 1, 8)), "binomial");
  EXPECT_EQ(listed(cvars({{"ALLREDUCE_COMPOSITION", "2"}}), call(allreduce, 4, 2, 8)), "recursive_doubling");
}

TEST_F(Mpich, TheDeviceTreesOfLaterReleasesAreRead) {
  EXPECT_EQ(
      listed(tree("alltoall", R"("composition=MPIDI_Alltoall_intra_composition_beta": {})"), call(alltoall, 8, 2, 8)),
      "scattered");
  const auto posix = tree("bcast", R"("is_multi_threaded=no": {"algorithm=MPIDI_POSIX_mpi_bcast_release_gather": {}})");
  EXPECT_THAT(warnings_of(posix), IsEmpty());
  EXPECT_EQ(listed(posix, call(bcast, 4, 2, 8)), "alpha");
}

TEST(VendorSettings, EachIsObeyedOrNamedOnce) {
  const Variables settings = {{"OMPI_MCA_coll_han_bcast_up_module", "1"},
                              {"OMPI_MCA_coll_hcoll_enable", "1"},
                              {"OMPI_MCA_coll", "basic"},
                              {"OMPI_MCA_coll_tuned_alltoall_large_msg", "9"},
                              {"I_MPI_TUNING_BIN", "x"},
                              {"I_MPI_ADJUST_SCAN", "1"},
                              {"MV2_USE_SHMEM_COLL", "0"},
                              {"MV2_INTER_ALLREDUCE_TUNING", "3"},
                              {"MVP_BCAST_TOPO_OVERHEAD", "9"},
                              {"MPIR_CVAR_BCAST_TREE_TYPE", "kary"},
                              {"MPICH_ALLREDUCE_SHM_PER_LEADER", "8"},
                              {"MPIR_CVAR_BCAST_RECV_PRE_POST", "1"}};
  for (const std::string& selector : built_in_selectors()) {
    for (const auto& [name, value] : settings) {
      const std::string warnings = warnings_of({.selector = selector, .environment = {{name, value}}});
      EXPECT_THAT(warnings, AllOf(HasSubstr(name), HasSubstr("not modelled"))) << selector;
      EXPECT_EQ(std::ranges::count(warnings, '\n'), 1) << selector << warnings;
    }
  }
  EXPECT_THAT(warnings_of({.selector = "intel", .environment = {{"I_MPI_FABRICS", "shm"}}}),
              HasSubstr("I_MPI_FABRICS"));
  EXPECT_THAT(
      warnings_of({.forced = {"bcast=intel"}, .environment = {{"I_MPI_ADJUST_BCAST", "1"}, {"I_MPI_ROOT", "/opt"}}}),
      IsEmpty());
  EXPECT_THAT(warnings_of({.selector = "openmpi5", .environment = {{"OMPI_MCA_coll", "^han"}}}), IsEmpty());
}

class LibraryReference : public ::testing::Test {
 protected:
  void SetUp() override {
    if (reference_path("").empty()) GTEST_SKIP() << "TUTTI_REFERENCE_DATA is not set";
  }
  static std::string sample(const std::string& name) { return reference_path("selectors/samples/" + name); }
};

TEST_F(LibraryReference, OpenMpiAgreesAtEveryCornerOfItsTable) {
  const RuleSelector selector(load_rules({.selector = "openmpi"}));
  int corners = 0;
  for (const std::string& line :
       trimmed_parts(read_text_file(reference_path("selectors/openmpi-fixed.tsv"), "table"), "\n")) {
    const std::vector<std::string> cells = trimmed_parts(line, "\t");
    if (cells.size() < 8 || cells[0] == "collective") continue;
    for (const std::string& ranks : {cells[2], cells[3]}) {
      for (const std::string& bytes : {cells[4], cells[5]}) {
        Shape shape = call(parse_collective(cells[0]), static_cast<Rank>(whole_number(ranks).value_or(20000)), 1, 1);
        shape.count = whole_number(bytes).value_or(GiB) * (shape.collective == allgatherv ? shape.size() : 1);
        shape.commutative = cells[1] != "noncommutative";
        EXPECT_EQ(selector.decide(shape, {}).listed, cells[7]) << line;
        ++corners;
      }
    }
  }
  EXPECT_EQ(corners, 1620);
}

TEST_F(LibraryReference, MpichAgreesWithItsOwnFiles) {
  const RuleSelector built_in(load_rules(cvars({})));
  const RuleSelector from_files(
      load_rules(cvars({{"COLL_SELECTION_TUNING_JSON_FILE", sample("mpich-4.0.2-mpir.json")},
                        {"CH4_COLL_SELECTION_TUNING_JSON_FILE", sample("mpich-4.0.2-ch4.json")}})));
  const auto compare = [&](Shape shape) {
    for (const Bytes edge : {1, 8, 256, 2048, 12288, 32768, 81920 / shape.size(), 524288 / shape.size(), 524288}) {
      for (const Bytes bytes : {edge - 1, edge, edge + 1}) {
        shape = with_bytes(shape, bytes);
        const Decision expected = from_files.decide(shape, {});
        ASSERT_THAT(expected.source, HasSubstr(".json"));
        ASSERT_EQ(built_in.decide(shape, {}).listed, expected.listed) << expected.source << ' ' << bytes;
      }
    }
  };
  for (const Collective collective : all_collectives) {
    for (const Rank ranks : {2, 7, 8, 9, 16, 20}) {
      for (const Rank per_node : {1, 4, 16}) {
        Shape shape = call(collective, ranks, per_node, 1);
        compare(shape);
        compare(in_place(non_commutative(shape)));
        shape.scope = per_node == 1 ? Scope::leaders : Scope::everyone;
        compare(shape);
      }
    }
  }
}

TEST_F(LibraryReference, EachSampleLoadsOrIsRefusedWithTheCause) {
  EXPECT_EQ(listed({.selector = sample("ompi-pico.rules")}, call(barrier, 5, 1, 0)), "recursive_doubling");
  EXPECT_THAT(warnings_of({.selector = sample("ompi-swing.rules")}), IsEmpty());
  EXPECT_THAT(loading({.selector = sample("ompi-tuning-example.rules")}),
              AllOf(refuses_with("would silently drop"), refuses_with("line 5 announces 11 rules")));
  EXPECT_THAT(warnings_of({.selector = sample("mpich-4.0.2-mpir.json")}), IsEmpty());
  EXPECT_EQ(listed({.selector = sample("mpich-4.0.2-ch4.json")}, call(bcast, 8, 2, 20000)), "beta");
  const SelectorSettings aurora{.selector = sample("mpich-aurora-mpir.json")};
  EXPECT_THAT(warnings_of(cvars({{"COLL_SELECTION_TUNING_JSON_FILE", aurora.selector}})),
              HasSubstr("MPICH 4.0 would abort: allreduce recexch"));
  EXPECT_THAT(explained(aurora, call(allreduce, 36, 1, 1024)), Runs("mpich:recexch(radix=6)"));
}

}  // namespace
}  // namespace tutti::testing
