#include <nlohmann/json.hpp>
#include <random>

#include "calls.hpp"
#include "select/thresholds.hpp"
#include "select/toml_rules.hpp"

namespace tutti::testing {
namespace {

class OwnRules : public ::testing::Test {
 protected:
  SelectorSettings rules(const std::string& body, const std::string& name = "mine.toml") const {
    return {.selector = folder_.write(name, "version = 1\n" + body)};
  }
  TemporaryFolder folder_;
};

Shape random_call(std::mt19937& random) {
  const auto up_to_power = [&](unsigned bits) { return 1 + random() % (1U << random() % bits); };
  const Rank per_node = std::array{1, 2, 3, 4, 8, 16}[random() % 6];
  const Rank ranks = static_cast<Rank>(up_to_power(8)) * (random() % 4 == 0 ? 1 : per_node);
  Shape shape =
      call(all_collectives[random() % all_collectives.size()], ranks, per_node, static_cast<Bytes>(up_to_power(23)));
  if (reduces(shape.collective) && random() % 4 == 0) shape = non_commutative(shape);
  return !has_root(shape.collective) && random() % 4 == 0 ? in_place(shape) : shape;
}

TEST(Conditions, CompareProductsAndTestFlags) {
  const Shape shape = call(allreduce, 12, 4, 1024);
  for (const char* text : {"", "ranks == 12", "RANKS=12  And\tppn<=4", "bytes >= 1KiB and bytes < 1025", "count != 3",
                           "ranks <= 4 * nodes", "total_bytes == 12 * 1k", "pof2 == 8 and not power_of_two and even"}) {
    EXPECT_TRUE(Condition::parse(text).holds(shape)) << text;
  }
  for (const char* text : {"ranks != 12", "ranks > 12", "uniform and in_place", "1TiB * 1TiB * 1TiB < ranks"}) {
    EXPECT_FALSE(Condition::parse(text).holds(shape)) << text;
  }
}

TEST_F(OwnRules, FirstMatchWinsAndTheRestGoesToTheBase) {
  const auto settings = rules(R"(base = "openmpi"
[[allreduce.rule]]
when = "ranks >= 16"
up_to.64KiB = "ring"
up_to.1KiB = "swing"
[[allreduce.rule]]
when = "ranks >= 8"
use = "circulant"
)");
  EXPECT_THAT(explained(settings, call(allreduce, 16, 1, 1024)), Runs("swing"));
  EXPECT_THAT(explained(settings, call(allreduce, 16, 1, 1025)), Runs("ring"));
  EXPECT_THAT(explained(settings, call(allreduce, 16, 1, 1025)).decision.source, HasSubstr("mine.toml:5"));
  EXPECT_THAT(explained(settings, call(allreduce, 16, 1, 65537)), Runs("circulant"));
  EXPECT_THAT(explained(settings, call(allreduce, 7, 1, 8)).decision.source, HasSubstr("rules/openmpi.toml"));
}

TEST_F(OwnRules, ABaseMayBeAnotherFile) {
  rules("[bcast]\nuse = 'pipeline'", "site.toml");
  EXPECT_THAT(explained(rules("base = 'site.toml'"), call(bcast, 8, 1, 8)), Runs("pipeline"));
  EXPECT_THAT(loading(rules("base = 'mine.toml'")), refuses_with("its own base"));
}

TEST_F(OwnRules, NeedsOfTheCatalogueApplyButNotTheHabitsOfTheBase) {
  const auto settings = rules("base = 'openmpi'\n[allreduce]\nuse = 'ring'");
  EXPECT_THAT(explained(settings, call(allreduce, 16, 1, 8)), Runs("ring"));
  const Explanation ordered = explained(settings, non_commutative(call(allreduce, 16, 1, 8)));
  EXPECT_THAT(ordered, Runs("recursive_doubling"));
  EXPECT_THAT(remarks_on(ordered), ElementsAre(HasSubstr("commutative")));
}

TEST_F(OwnRules, NativeNeedsARealLibraryAndAWholeCall) {
  auto settings = rules("[bcast]\nuse = 'native'\n[allreduce]\nuse = 'reduce_bcast'");
  EXPECT_TRUE(explained(settings, call(bcast, 8, 1, 8)).algorithm.algorithm);
  settings.on_real_mpi = true;
  EXPECT_THAT(explained(settings, call(bcast, 8, 1, 8)), Runs("native"));
  EXPECT_THAT(explained(settings, call(gather, 8, 1, 8)), Runs("native"));
  EXPECT_TRUE(explained(settings, call(allreduce, 8, 1, 8)).phases.at(1).algorithm.algorithm);
  EXPECT_THAT(explained({.on_real_mpi = true}, call(scan, 8, 1, 8)), Runs("native"));
  EXPECT_THAT(loading({.selector = "native"}), refuses_with("real MPI"));
  EXPECT_THAT(loading({.forced = {"bcast=native"}}), refuses_with("real MPI"));
}

TEST_F(OwnRules, FaultsAreNamedWithTheirLines) {
  const std::pair<const char*, const char*> faults[] = {
      {"[alreduce]\nuse = 'ring'", ":2: unknown collective 'alreduce'; did you mean 'allreduce'?"},
      {"[allreduce]\nuse = 'rign'", ":3: unknown allreduce algorithm 'rign'"},
      {"[allreduce]\nuse = 'ring'\nwehn = 'even'", ":4: unknown key 'wehn'"},
      {"[allreduce]\nuse = 'ring'\nwhen = 'rank < 4'", ":4: unknown quantity 'rank'"},
      {"[allreduce]\nuse = 'ring'\nwhen = '2 < ranks < 4'", "joined by 'and'"},
      {"[allreduce]\nuse = 'ring'\nwhen = 'even or uniform'", "one rule for each case"},
      {"[allreduce]\nup_to.big = 'ring'", ":3: 'big' is not a size"},
      {"[allreduce]\nup_to.1.5MiB = 'ring'", "decimal point in quotes"},
      {"[allreduce]\nup_to.1KiB = 'ring'\nup_to.1024 = 'swing'", "the same size"},
      {"[[allreduce]]\nuse = 'ring'", "[[allreduce.rule]]"},
      {"[[allreduce.rule]]\nwhen = 'even'", ":2: this rule names no algorithm"},
      {"[allreduce]\nuse = ring", "mine.toml:3:"},
      {"base = 'openmpy'", "did you mean 'openmpi'?"},
  };
  for (const auto& [body, message] : faults) EXPECT_THAT(loading(rules(body)), refuses_with(message));
  EXPECT_THAT(loading({.selector = folder_.write("new.toml", "version = 2")}), refuses_with("version = 1"));
  EXPECT_THAT(loading({.selector = folder_.write("bare", "[bcast]\nuse = 'linear'")}), refuses_with("version = 1"));
}

TEST_F(OwnRules, DeepKeysAreRefused) {
  std::string key = "a";
  while (std::ssize(key) < MiB) key += ".a";
  EXPECT_THAT(loading(rules(key + " = 1")), refuses_with(":2: a line may have at most"));
  EXPECT_THAT(loading(rules("[bcast]\nuse.use.use = 'linear'")), refuses_with(":3: name the algorithm"));
  EXPECT_NO_THROW(load_rules(rules("# " + std::string(200, '.'))));
}

TEST_F(OwnRules, FingerprintFollowsTheRulesAndNotTheFileName) {
  const auto fingerprint = [](const SelectorSettings& settings) { return fingerprint_of(load_rules(settings)); };
  const std::uint64_t usual = fingerprint(rules("[bcast]\nup_to.1KiB = 'knomial'", "a.toml"));
  EXPECT_EQ(usual, fingerprint(rules("\n[bcast]\nup_to.1024 = 'knomial(radix=4)'", "b.toml")));
  EXPECT_NE(usual, fingerprint(rules("[bcast]\nup_to.1025 = 'knomial'")));
  EXPECT_NE(usual, fingerprint(rules("[bcast]\nup_to.1KiB = 'knomial(radix=3)'")));
  EXPECT_NE(fingerprint({}), fingerprint({.forced = {"bcast=linear"}}));
}

TEST(Forcing, IgnoresTheVendorsHabitsAndGovernsPhases) {
  const SelectorSettings settings{
      .selector = "mvapich2",
      .forced = {"bcast=linear", "allreduce=two_level(inter=reduce_scatter_allgather)", "BCAST=pipeline"}};
  const Explanation result = explained(settings, call(allreduce, 64, 4, 4));
  EXPECT_THAT(result.phases.at(1), Runs("reduce_scatter_allgather"));
  EXPECT_THAT(result.phases.back(), Runs("pipeline"));
  EXPECT_THAT(loading({.forced = {"ring"}}), refuses_with("COLLECTIVE=SPEC"));
}

TEST(Automatic, IsRefusedWithTheCommandsThatTakeIt) {
  EXPECT_THAT(loading({.selector = "automatic"}), refuses_with("tutti bench"));
  EXPECT_THAT(loading({.forced = {"bcast=automatic"}}), refuses_with("tutti bench"));
  EXPECT_THAT([] { parse_spec(bcast, "automatic"); }, refuses_with("use --selector"));
}

TEST(Forcing, LeavesATwoLevelAlgorithmsOwnLevelsToTheSelector) {
  const Explanation result = explained({.selector = "openmpi", .forced = {"bcast=two_level"}}, call(bcast, 64, 4, 64));
  EXPECT_THAT(result.phases.at(0).decision.source, HasSubstr("openmpi.toml"));
  EXPECT_THAT(remarks_on(result), IsEmpty());
}

TEST(Forcing, CanHandOneCollectiveToAnotherSelector) {
  const SelectorSettings settings{.selector = "mvapich2", .forced = {"bcast=smpi:ompi", "reduce=intel"}};
  EXPECT_THAT(explained(settings, call(bcast, 8, 1, 8)).decision.source, HasSubstr("openmpi.toml"));
  EXPECT_THAT(explained(settings, call(reduce, 8, 1, 8)).decision.source, HasSubstr("intel.toml"));
  EXPECT_THAT(explained(settings, call(gather, 8, 1, 8)).decision.source, HasSubstr("mvapich2.toml"));
}

TEST(BuiltInRules, DecideEveryCallAndSurviveWriting) {
  std::mt19937 random(1);
  for (const std::string& name : built_in_selectors()) {
    const RuleSelector original(load_rules({.selector = name}));
    Layers copies;
    for (const RuleSet& layer : original.layers()) copies.push_back(read_toml_rules(write_toml_rules(layer), "copy"));
    const RuleSelector copy(copies);
    for (int i = 0; i < 2000; ++i) {
      const Shape shape = random_call(random);
      const Decision decision = original.decide(shape, {});
      ASSERT_THAT(decision.source, HasSubstr("rules/")) << name << ' ' << name_of(shape.collective);
      ASSERT_EQ(copy.decide(shape, {}).spec.text(), decision.spec.text()) << decision.source;
      ASSERT_EQ(copy.decide(shape, {}).lookup_bytes, decision.lookup_bytes) << decision.source;
    }
  }
}

TEST(BuiltInRules, AreTheSameWhenReadOneCollectiveAtATime) {
  const auto lines_of = [](const RuleSet& layer) {
    std::vector<std::size_t> lines;
    for (const Collective collective : all_collectives) {
      for (const Rule& rule : layer[collective].rules) {
        std::ranges::transform(rule.entries, std::back_inserter(lines), &Entry::line);
      }
    }
    return lines;
  };
  for (const std::string& name : built_in_selectors()) {
    const RuleSet whole = read_toml_rules(built_in_text(name), name);
    EXPECT_EQ(write_toml_rules(built_in_rules(name)), write_toml_rules(whole)) << name;
    EXPECT_EQ(fingerprint_of({built_in_rules(name)}), fingerprint_of({whole})) << name;
    EXPECT_EQ(lines_of(built_in_rules(name)), lines_of(whole)) << name;
  }
}

TEST(BuiltInRules, AreReadOnlyAsFarAsACallNeedsThem) {
  const RuleSelector selector({read_toml_rules_lazily(
      "version = 1\n[barrier]\nuse = 'junk'\n[allreduce]\nuse = 'two_level(inter=ring)'", "lazy.toml")});
  EXPECT_EQ(selector.decide(call(allreduce, 8, 4, 8), {}).source, "lazy.toml:5");
  EXPECT_NO_THROW(explain(selector, call(allreduce, 8, 4, 8)));
  EXPECT_THAT([&] { selector.decide(call(barrier, 8, 4, 0), {}); }, refuses_with("lazy.toml:3: unknown barrier"));
}

TEST(BuiltInRules, HoldTheDefaultsOfOpenMpisParameters) {
  EXPECT_EQ(fingerprint_of(load_rules({.selector = "openmpi"})),
            fingerprint_of(load_rules({.selector = "openmpi", .mca = {{"coll_tuned_use_dynamic_rules", "0"}}})));
}

TEST(Thresholds, AreTheLastValuesBeforeAChange) {
  const Layers layers = {read_toml_rules(R"(version = 1
[[bcast.rule]]
when = "ranks < 8 and ppn == 4"
up_to.7 = "linear"
[[bcast.rule]]
when = "64 >= ranks and total_bytes >= 1600"
up_to.1KiB = "pipeline"
)",
                                         "")};
  EXPECT_THAT(rank_thresholds(layers, bcast), ElementsAre(7, 64));
  EXPECT_THAT(ranks_per_node_thresholds(layers, bcast), ElementsAre(3, 4));
  EXPECT_THAT(count_thresholds(layers, call(bcast, 16, 4, 1)), ElementsAre(99, 1024));
}

TEST(DecisionTable, AgreesWithAskingAboutEachSize) {
  std::mt19937 random(2);
  for (const std::string& name : built_in_selectors()) {
    const std::vector selectors = {RuleSelector(load_rules({.selector = name}))};
    for (int i = 0; i < 15; ++i) {
      const Shape like = random_call(random);
      Bytes next = like.element_bytes;
      for (const SizeRange& row : decision_table(selectors, like, 1, MiB)) {
        ASSERT_EQ(std::exchange(next, row.last + like.element_bytes), row.first);
        for (int j = 0; j < 10; ++j) {
          const Bytes size = j == 0 ? row.last : std::uniform_int_distribution(row.first, row.last)(random);
          ASSERT_EQ(explain(selectors[0], with_bytes(like, size)).algorithm.text(),
                    row.by_selector[0].algorithm.text());
        }
      }
      EXPECT_GT(next, MiB);
    }
  }
}

TEST(ExplainCommand, PrintsOneObjectForOneCall) {
  const Outcome outcome = run_tutti({"explain", "allreduce", "-np", "512", "--ppn", "1000", "--selector", "mvapich2",
                                     "--count", "129", "--type-size", "128", "--json"});
  const auto json = nlohmann::json::parse(outcome.out);
  EXPECT_EQ(json["lookup_bytes"], 16512);
  EXPECT_EQ(json["listed"], "reduce_scatter_allgather");
  EXPECT_EQ(json["algorithm"], "recursive_doubling");
  EXPECT_THAT(json["fallbacks"][0]["reason"].get<std::string>(), HasSubstr("predefined"));
}

TEST(ExplainCommand, TakesTheEmptyArgumentsOfABarrier) {
  const Outcome outcome = run_tutti({"explain", "barrier", "-np", "3", "--ppn", "2", "--selector", "intel", "--count",
                                     "0", "--type-size", "0", "--json"});
  EXPECT_EQ(nlohmann::json::parse(outcome.out)["listed"], "6:topo_binomial_gather_scatter");
}

TEST(ExplainCommand, PutsSelectorsSideBySide) {
  const Outcome outcome = run_tutti(
      {"explain", "alltoall", "-np", "16", "--ppn", "1", "--selector", "mvapich2,mpich", "--bytes", "4..1MiB"});
  EXPECT_THAT(outcome.out, ::testing::ContainsRegex("257 +512 +bruck +scattered"));
}

TEST(ExplainCommand, TakesMcaParametersBeforeTheCollective) {
  const Outcome outcome =
      run_tutti({"explain", "--mca", "coll_tuned_use_dynamic_rules", "1", "-mca", "coll_tuned_bcast_algorithm", "3",
                 "bcast", "-np", "4", "--ppn", "1", "--bytes", "8"});
  EXPECT_THAT(outcome.out, HasSubstr("--mca coll_tuned_bcast_algorithm"));
  EXPECT_EQ(run_tutti({"explain", "bcast", "-np", "4", "--ppn", "1", "--non-commutative"}).status, 2);
}

TEST(ExplainCommand, RefusesABadSizeEvenWhereNoSizeMatters) {
  for (const char* collective : {"barrier", "alltoallv"}) {
    const Outcome outcome = run_tutti({"explain", collective, "-np", "4", "--bytes", "junk"});
    EXPECT_EQ(outcome.status, 2);
    EXPECT_THAT(outcome.err, HasSubstr("'junk' is not a size"));
    EXPECT_EQ(run_tutti({"explain", collective, "-np", "4", "--count", "0", "--type-size", "0"}).status, 0);
  }
}

TEST(ExplainCommand, TakesSelectorsAsPeopleTypeThem) {
  const auto answer = [](const std::string& selector) {
    return run_tutti({"explain", "bcast", "-np", "8", "--bytes", "8", "--selector", selector}).out;
  };
  EXPECT_EQ(answer("Intel,"), answer("intel"));
  EXPECT_EQ(answer("ALL"), answer("all"));
  EXPECT_EQ(run_tutti({"rules", "OpenMPI"}).out, built_in_text("openmpi"));
}

TEST(RulesCommand, ConvertsAVendorsFile) {
  const TemporaryFolder folder;
  const Outcome outcome = run_tutti({"rules", folder.write("tuned.rules", "1 7 1 4 2  0 3 0 0  400 2 3 1024")});
  const SelectorSettings converted{.selector = folder.write("tuned.toml", outcome.out)};
  EXPECT_THAT(explained(converted, call(bcast, 8, 1, 399)), Runs("pipeline(segment=0)"));
  EXPECT_THAT(explained(converted, call(bcast, 8, 1, 400)), Runs("chain(fanout=3,segment=1KiB)"));
}

TEST(RulesCommand, PrintsAnEnormousBoundSoThatItLoadsAgain) {
  const ::tutti::testing::TemporaryFolder folder;
  const std::string file =
      folder.write("huge.rules", "1\n2\n1\n1 4\n0 2 0 0\n8 3 0 0\n66666666666666666666666 4 0 0\n9 1 0 0\n");
  const auto printed = ::tutti::testing::run_tutti({"rules", file});
  EXPECT_THAT(printed.out, HasSubstr("up_to.7 = \"nonoverlapping\"\nup_to.inf = \"recursive_doubling\"\n\n"));
  EXPECT_EQ(::tutti::testing::run_tutti({"rules", folder.write("printed.toml", printed.out)}).status, 0);
}

}  // namespace
}  // namespace tutti::testing
