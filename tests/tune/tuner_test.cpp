#include "tune/tuner.hpp"

#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "harness/harness.hpp"
#include "select/explanation.hpp"
#include "select/load.hpp"
#include "select/vendors/mpich/mpich.hpp"
#include "support/files.hpp"
#include "support/text.hpp"
#include "tune/bands.hpp"
#include "tune/library.hpp"
#include "tune/page.hpp"
#include "tune/summary.hpp"
#include "tune/timer.hpp"

namespace tutti::tune {
namespace {

using enum Collective;
using ::testing::HasSubstr;
using ::testing::Not;

Timer timer_for(Job job, const std::string& platform = "") { return Timer(load_job({.platform = platform}, job)); }

Candidate own(Collective collective, const std::string& spec) {
  return candidate_of("", {parse_spec(collective, spec)});
}

TEST(Search, ComesCloseToTryingEverything) {
  const Job job{12, 4};
  Timer timer = timer_for(job);
  const Tuning tuning = tune({.collectives = {allreduce, bcast, alltoall}, .jobs = {job}, .sizes = {8, 4 * KiB, MiB}});
  ASSERT_EQ(tuning.calls.size(), 9U);
  for (const auto& [tuning_case, bytes, pick, defaults, basis, is_estimated] : tuning.calls) {
    EXPECT_DOUBLE_EQ(pick.seconds, timer.time(tuning_case, own(tuning_case.collective, pick.candidate.label), bytes));
    for (const Algorithm& entry : algorithms_of(tuning_case.collective)) {
      EXPECT_LE(pick.seconds, 1.03 * timer.time(tuning_case, candidate_of("", {Spec(entry)}), bytes))
          << entry.name << bytes;
    }
  }
}

TEST(Search, RegularFormsTakeTheSameTime) {
  for (const Collective collective : all_collectives) {
    for (const Algorithm& entry : algorithms_of(collective)) {
      const Collective regular = regular_form(collective);
      if (regular == collective || !entry.phases.empty()) continue;
      const auto alone = [&](Collective kind) {
        return timer_for({6, 2}).time({kind, {6, 2}}, own(kind, std::string(entry.name)), 20 * KiB);
      };
      EXPECT_DOUBLE_EQ(alone(collective), alone(regular)) << name_of(collective) << ' ' << entry.name;
    }
  }
}

// Two straight lines that cross at 1000 bytes, and a third that is best by a hair at one size.
TEST(Bands, LocateTheCrossoverAndIgnoreABlip) {
  const std::vector<Candidate> field = {own(bcast, "binomial"), own(bcast, "chain"), own(bcast, "linear")};
  Preferences preferences{.tolerance = 0.02};
  preferences.seconds = [&](const Candidate& candidate, Bytes bytes, Seconds) {
    const auto size = static_cast<double>(bytes);
    return candidate == field[0] ? 100 + size : candidate == field[1] ? 600 + size / 2 : bytes == 256 ? 355 : 1e9;
  };
  std::vector<Finding> findings;
  for (Bytes bytes = 64; bytes <= 4096; bytes *= 2) {
    std::vector<Timed>& finalists = findings.emplace_back(bytes).finalists;
    for (const Candidate& candidate : field)
      finalists.push_back({candidate, preferences.seconds(candidate, bytes, never)});
    std::ranges::sort(finalists, {}, &Timed::seconds);
  }
  pick_by_size(findings, preferences);
  const std::vector<Band> bands = bands_of(findings, preferences);
  ASSERT_EQ(bands.size(), 2U);
  EXPECT_EQ(bands[0].candidate.label, "binomial");
  EXPECT_NEAR(static_cast<double>(bands[0].up_to), 1000, 64);
}

// The "real" machine is the Ethernet platform, and the tuner is given the InfiniBand one or none.
TEST(Measurements, CorrectTheModelBetweenAndBeyondTheirSizes) {
  const Job job{8, 1};
  const std::vector<std::string> names = {"recursive_doubling", "ring", "rabenseifner"};
  Timer truth = timer_for(job, "ethernet");
  const auto real = [&](const std::string& name, Bytes bytes) {
    return truth.time({allreduce, job}, own(allreduce, name), bytes) * (name == "rabenseifner" ? 3 : 1);
  };
  TuneRequest request{.sizes = {256, 64 * KiB, 2 * MiB, 16 * MiB}};
  for (const std::string& name : names) {
    for (const Bytes bytes : {Bytes{32}, 8 * KiB, 4 * MiB}) {
      if (name != "ring" || bytes > 32)
        request.measurements.push_back({allreduce, name, 8, 1, bytes, real(name, bytes)});
    }
  }
  for (const char* platform : {"", "infiniband"}) {
    request.cluster.platform = platform;
    request.candidates = names;
    for (const auto& [tuning_case, bytes, pick, defaults, basis, is_estimated] : tune(request).calls) {
      for (const std::string& name : names) EXPECT_LE(real(pick.candidate.label, bytes), 1.1 * real(name, bytes));
      EXPECT_NEAR(pick.seconds / real(pick.candidate.label, bytes), 1, 0.3) << platform << bytes;
    }
  }
}

TEST(Measurements, TheDefaultStaysUnlessBeatenByMoreThanTheNoise) {
  const auto pick_with = [](const std::vector<Seconds>& rival) {
    TuneRequest request{.cluster = {.platform = "ethernet"}, .candidates = {"native", "native:openmpi:6"}};
    for (const Seconds seconds : rival) {
      request.measurements.push_back({bcast, "native", 4, 1, KiB, seconds / 0.9});
      request.measurements.push_back({bcast, "native:openmpi:6", 4, 1, KiB, seconds});
    }
    return tune(request).calls.at(0).pick.candidate.label;
  };
  EXPECT_EQ(pick_with({1e-3, 1.01e-3, 0.99e-3}), "native:openmpi:6");
  EXPECT_EQ(pick_with({1e-3, 1.2e-3, 0.8e-3}), "native");
}

TEST(Measurements, ADefaultThatWasNotTimedStaysOnlyWithAClearLead) {
  const auto call_with = [](const std::string& rival) {
    TuneRequest request{.target = "openmpi"};
    request.measurements = {{bcast, rival, 16, 1, 64 * KiB, 1e-4}};
    return tune(request).calls.at(0);
  };
  EXPECT_EQ(call_with("native:openmpi:6").pick.candidate.label, "native:openmpi:6");  // which the default runs there
  EXPECT_EQ(call_with("native:openmpi:1").pick.candidate.label, "native");
}

// A target's export, as the readers of its format understand it.
class ReadBack {
 public:
  explicit ReadBack(TuneRequest request) {
    request.wants_rules = true;
    tuning = tune(request);
    const std::string path = folder_.path("rules");
    exported =
        make_target(request.target, request.promises)->write(tuning.outcomes, {path, "test", "", request.everywhere});
    write_file(path, exported.file);
    for (const auto& [companion, text] : exported.companions) write_file(companion, text);
    const bool is_exported = request.target != "tutti" && request.target != "openmpi";
    SelectorSettings settings{.selector = is_exported ? request.target : path};
    settings.warn = [](const std::string& warning) { ADD_FAILURE() << warning; };
    const std::string exports = exported.usage.substr(0, exported.usage.rfind('\n') + 1);
    std::istringstream variables(testing::run_command({"env", "-i", "sh", "-c", exports + "env"}).out);
    for (std::string name, value; std::getline(variables, name, '=') && std::getline(variables, value);) {
      settings.environment[name] = value;
    }
    selector = load_selector(settings).selector;
  }

  Tuning tuning;
  Export exported;
  std::unique_ptr<Selector> selector;

 private:
  testing::TemporaryFolder folder_;
};

// Calls of every kind, on rank counts inside and outside those tuned.
void for_each_call(const std::function<void(const Shape&)>& check) {
  for (const Collective collective : all_collectives) {
    for (const Rank ranks : {2, 3, 4, 5, 6, 8, 9, 12, 16}) {
      for (const Bytes bytes : {Bytes{4}, Bytes{600}, 64 * KiB, MiB}) {
        for (int flags = 0; flags < 8; ++flags) {
          Shape shape = regular_shape(collective, Layout::in_blocks(ranks, flags / 4 + 1), bytes);
          shape.commutative = shape.builtin_operation = flags % 2 == 0 || !reduces(collective);
          shape.in_place = flags / 2 % 2 == 1 && !has_root(collective);
          check(shape);
        }
      }
    }
  }
}

TuneRequest broad_request(const std::string& target) {
  return {.jobs = {{4, 2}, {8, 2}},
          .sizes = {4, 256, 16 * KiB, MiB},
          .cluster = {.platform = "ethernet"},
          .target = target};
}

TEST(Export, EveryTargetRunsWhatWasPicked) {
  for (const char* target : {"tutti", "openmpi", "mpich", "mvapich", "mvapich2", "intel"}) {
    TuneRequest request = broad_request(target);
    request.collectives = {allgather, allreduce, alltoall, barrier, bcast, gather, reduce_scatter, scan};
    if (request.target == "intel" || request.target == "mvapich2") {
      request.collectives.pop_back();
      request.jobs = {{8, 2}};
    }
    if (request.target == "mvapich2") std::erase(request.collectives, barrier);
    request.promises = {true, true};
    const ReadBack file(request);
    int changed = 0;
    for (const auto& [tuning_case, bytes, pick, defaults, basis, is_estimated] : file.tuning.calls) {
      if (pick.candidate.is_default()) continue;
      const Shape shape = regular_shape(tuning_case.collective, Layout::in_blocks(tuning_case.job.ranks, 2), bytes);
      EXPECT_EQ(Plan(*file.selector, shape).decision().spec.text(),
                plan_of(pick.candidate, shape)->decision().spec.text())
          << target << ' ' << name_of(tuning_case.collective) << ' ' << bytes;
      ++changed;
    }
    EXPECT_GT(changed, 3) << target;
  }
}

TEST(Export, OpenMpiRulesAreSafeAndLeaveOtherRankCountsAlone) {
  const ReadBack file(broad_request("openmpi"));
  const auto fixed = load_selector({.selector = "openmpi"}).selector;
  for_each_call([&](const Shape& shape) {
    const Decision decision = file.selector->decide(shape, {});
    if (decision.source == fixed->decide(shape, {}).source) return;
    SCOPED_TRACE(fmt::format("{} {} on {}", name_of(shape.collective), decision.listed, shape.size()));
    EXPECT_TRUE(shape.size() >= 4 && shape.size() <= 8);
    EXPECT_NE(decision.listed, "two_proc");
    EXPECT_NE(decision.listed, "modified_bruck");
    EXPECT_TRUE(shape.commutative || !needs_commutativity(decision.spec));
    EXPECT_TRUE(reduces(shape.collective) || parameter_of(decision.spec, "segment") == 0);
    if (shape.collective == gather || shape.collective == scatter) {
      EXPECT_EQ(decision.listed, file.selector->decide(regular_shape(shape.collective, shape.layout, 0), {}).listed);
    }
  });
}

TEST(Export, MpichTreeHasAllCollectivesAndEveryCondition) {
  TuneRequest request = broad_request("mpich");
  request.everywhere = true;
  const ReadBack file(request);
  EXPECT_EQ(nlohmann::json::parse(file.exported.file).size(), 44U);
  for_each_call([&](const Shape& shape) {
    const Decision decision = file.selector->decide(shape, {});
    SCOPED_TRACE(fmt::format("{} {} on {}", name_of(shape.collective), decision.listed, shape.size()));
    EXPECT_THAT(decision.source, Not(HasSubstr("mpich-generic")));
    const MpichAlgorithm* algorithm = find_mpich_algorithm(shape.collective, decision.listed);
    if (shape.collective == barrier || shape.collective == scan || decision.listed == "alpha" ||
        decision.listed == "beta")
      return;
    ASSERT_NE(algorithm, nullptr);
    for (const std::string_view unfit : algorithm->unfit_when)
      EXPECT_FALSE(Condition::parse(unfit).holds(shape)) << unfit;
  });
}

TEST(Export, MpichAndMvapichDecideUntunedCallsAsBefore) {
  for (const char* target : {"mpich", "mpich5", "mvapich"}) {
    const ReadBack file({.collectives = {allreduce},
                         .jobs = {{4, 2}},
                         .sizes = {64 * KiB},
                         .candidates = {"mpich:recursive_doubling"},
                         .target = target});
    const auto built_in = load_selector({.selector = target}).selector;
    for_each_call([&](const Shape& shape) {
      const bool is_tuned =
          shape.collective == allreduce && shape.size() == 4 && shape.layout.nodes() == 2 && shape.bytes() == 64 * KiB;
      const std::string runs = explain(*file.selector, shape).algorithm.text();
      EXPECT_EQ(runs, is_tuned ? "recursive_doubling" : explain(*built_in, shape).algorithm.text())
          << target << ' ' << name_of(shape.collective) << shape.size();
    });
  }
}

TEST(Export, OpenMpi5And6RunThePickOnTheTunedCallsAlone) {
  const testing::TemporaryFolder folder;
  const std::string path = folder.path("rules");
  const Tuning tuning = tune({.collectives = {allgather},
                              .jobs = {{8, 2}},
                              .sizes = {KiB},
                              .candidates = {"openmpi:bruck"},
                              .target = "openmpi",
                              .wants_rules = true});
  const Export exported = make_target("openmpi", {})->write(tuning.outcomes, {path, "test"});
  write_file(path, exported.file);
  write_file(path + ".han", exported.companions.at(path + ".han"));
  const Variables mca = {{"coll_tuned_use_dynamic_rules", "1"},
                         {"coll_tuned_dynamic_rules_filename", path},
                         {"coll_han_use_dynamic_file_rules", "1"},
                         {"coll_han_dynamic_rules_filename", path + ".han"}};
  for (const char* release : {"openmpi5", "openmpi6"}) {
    const auto tuned = load_selector({.selector = release, .mca = mca}).selector;
    const auto stock = load_selector({.selector = release}).selector;
    for (const Rank ranks : {6, 7, 8, 9, 10}) {
      for (const Bytes bytes : {Bytes{8}, KiB, MiB}) {
        const Shape shape = regular_shape(allgather, Layout::in_blocks(ranks, 2), bytes);
        EXPECT_EQ(explain(*tuned, shape).algorithm.text(),
                  ranks == 8 && bytes == KiB ? "bruck" : explain(*stock, shape).algorithm.text())
            << release << ' ' << ranks << ' ' << bytes;
      }
    }
  }
}

TEST(Export, OpenMpi6FindsTheSameBlocksAndHanKeepsTheRest) {
  const ReadBack file({.collectives = {allgather},
                       .jobs = {{8, 2}},
                       .sizes = {KiB},
                       .candidates = {"openmpi:bruck"},
                       .target = "openmpi"});
  const auto words_of = [](const std::string& text) {
    std::vector<std::string> words;
    for (const std::string& line : trimmed_parts(text, "\n")) {
      std::ranges::move(split_fields(line.substr(0, line.find('#')), " "), std::back_inserter(words));
    }
    return fmt::format("{}", fmt::join(words, " "));
  };
  // A block serves the rank counts from its own on in release 5, and those below its own in release 6.
  const std::string tuned = "3 0 0 0 0 4097 2 2 0 16377 0 0 0";
  EXPECT_EQ(words_of(file.exported.file), fmt::format("1 0 5 1 {0} 8 {0} 8 {1} 9 {1} 9 {0}", "1 0 0 0 0", tuned));
  ASSERT_EQ(file.exported.companions.size(), 1U);
  EXPECT_EQ(words_of(file.exported.companions.begin()->second),
            "1 allgather 1 global_communicator 3 1 1 0 han 8 3 0 han 513 tuned 2048 han 9 1 0 han");
  EXPECT_THAT(file.exported.usage, Not(HasSubstr("^han")));
}

TEST(Export, IntelIsSetForAllSizesOrNotAtAll) {
  const auto usage_with = [](Seconds at_large_size) {
    TuneRequest request{.sizes = {KiB},
                        .cluster = {.platform = "ethernet"},
                        .candidates = {"native", "native:intel:1"},
                        .target = "intel"};
    for (const Bytes bytes : {Bytes{4}, KiB, 4 * MiB}) {
      request.measurements.push_back({allreduce, "native", 4, 1, bytes, bytes > KiB ? 0.1 : 2e-4});
      request.measurements.push_back({allreduce, "native:intel:1", 4, 1, bytes, bytes > KiB ? at_large_size : 1e-4});
    }
    return ReadBack(request).exported.usage;
  };
  EXPECT_THAT(usage_with(0.03), HasSubstr("I_MPI_ADJUST_ALLREDUCE=1\n"));
  EXPECT_THAT(usage_with(0.12), Not(HasSubstr("I_MPI_ADJUST")));
}

TEST(Gains, HaveAFigureOnlyAgainstADefaultThatIsModelled) {
  const auto basis = [](const std::string& target, Collective collective, Job job, const std::string& selector = "") {
    const Tuning tuning = tune({.collectives = {collective},
                                .jobs = {job},
                                .sizes = {KiB},
                                .target = target,
                                .selector = selector,
                                .wants_gains = true});
    const bool has_figure = tuning_table(tuning).find("times as fast") != std::string::npos;
    EXPECT_EQ(has_figure, tuning.calls.at(0).basis != Basis::none);
    EXPECT_EQ(has_figure, nlohmann::json::parse(tuning_json(tuning))[0].contains("default_seconds"));
    return tuning.calls.at(0).basis;
  };
  EXPECT_EQ(basis("openmpi", allreduce, {8, 4}), Basis::predicted);
  EXPECT_EQ(basis("openmpi", allreduce, {8, 4}, "openmpi"), Basis::predicted);
  EXPECT_EQ(basis("openmpi", allreduce, {8, 1}), Basis::predicted);
  EXPECT_EQ(basis("openmpi", alltoall, {8, 4}), Basis::predicted);
  EXPECT_EQ(basis("mpich", bcast, {4, 2}), Basis::predicted);
  EXPECT_EQ(basis("mpich", bcast, {4, 1}), Basis::predicted);
  EXPECT_EQ(basis("intel", bcast, {4, 1}), Basis::none);
  EXPECT_EQ(basis("mvapich2", bcast, {4, 1}), Basis::none);
  EXPECT_EQ(basis("mvapich2-frontera", bcast, {4, 1}), Basis::predicted);
}

TEST(Gains, AreAgainstTodaysReleaseOfTheTarget) {
  for (const auto& [target, baseline] :
       {std::pair{"openmpi", "openmpi5"}, {"mpich", "mpich5"}, {"openmpi6", "openmpi6"}}) {
    EXPECT_EQ(tune({.collectives = {barrier}, .jobs = {{4, 2}}, .target = target}).baseline, baseline);
  }
}

TEST(Gains, AreMeasuredOnlyWhereRowsTimeBothSides) {
  const Tuning tuning =
      tune({.sizes = {KiB, 4 * KiB},
            .cluster = {.platform = "ethernet"},
            .measurements = {{bcast, "native", 8, 4, KiB, 2e-3}, {bcast, "native:openmpi:6", 8, 4, KiB, 1e-3}},
            .candidates = {"native", "native:openmpi:6"},
            .target = "openmpi",
            .wants_gains = true});
  EXPECT_EQ(tuning.calls.at(0).basis, Basis::measured);
  EXPECT_EQ(tuning.calls.at(1).basis, Basis::predicted);
  EXPECT_THAT(tuning_table(tuning), HasSubstr("measured for 1 of 2 calls: 2.00 times"));
}

TEST(Measurements, OfTheDefaultAloneChangeNothingAndAskForMore) {
  for (const char* target : {"tutti", "openmpi", "mpich", "intel"}) {
    const ReadBack file(
        {.collectives = {allreduce, bcast},
         .jobs = {{8, 4}, {16, 4}},
         .cluster = {.platform = "infiniband"},
         .measurements = {{allreduce, "native", 8, 4, 64, 7e-6}, {allreduce, "native", 8, 4, MiB, 15e-3}},
         .target = target,
         .promises = {true, true},
         .everywhere = true});
    EXPECT_TRUE(std::ranges::all_of(file.tuning.outcomes, &Outcome::keeps_default)) << target;
    EXPECT_THAT(file.tuning.measuring_commands,
                ::testing::Contains(HasSubstr("tutti measure allreduce --bytes 64,1MiB")));
  }
}

TEST(Export, ShellWordsSurviveTheShell) {
  const std::string word = "it's $(a) \"b\";*\n";
  EXPECT_EQ(testing::run_command({"sh", "-c", "printf %s " + shell_word(word)}).out, word);
}

TEST(Page, KeepsTextAsTextAndSaysWhatAPromiseWouldGain) {
  TuneRequest request = broad_request("openmpi");
  request.collectives = {bcast};
  request.wants_rules = request.wants_gains = request.wants_vendors = true;
  const std::string page = tuning_page(tune(request), "<script>a</script>", "<img src=b>");
  EXPECT_THAT(page, HasSubstr("--same-types would make bcast"));
  for (const char* unwanted : {"<script", "<img", "http", "nan", "inf,"}) EXPECT_THAT(page, Not(HasSubstr(unwanted)));
}

TEST(Command, TunesTheCallsOfAProfileAndSpellsCandidatesAsGiven) {
  const report::Profile profile{.ranks = 8, .groups = {{allreduce, "ring", "", 8, 2, 10, 10 * 800, 1}}};
  const Tuning tuning = tune({.profile = profile, .candidates = {"OpenMPI:3", "openmpi:1"}});
  ASSERT_EQ(tuning.calls.size(), 1U);
  EXPECT_EQ(tuning.calls[0].tuning_case, (TuningCase{allreduce, {8, 2}}));
  EXPECT_EQ(tuning.calls[0].bytes, 800);
  EXPECT_EQ(tuning.calls[0].pick.candidate.label, "OpenMPI:3");
}

TEST(Command, TakesListsAndRefusesBadInputWithoutTouchingTheOutput) {
  const auto rows =
      nlohmann::json::parse(testing::run_tutti({"tune", "barrier", "-np", "4..8,6/3", "--ppn", "1,2", "--json"}).out);
  EXPECT_EQ(rows.size(), 5U);
  const testing::TemporaryFolder folder;
  const std::string output = folder.write("rules", "old");
  for (const char* wrong : {"--candidates=nonsense", "--target=cray", "--ppn=0", "--confirm=false"}) {
    EXPECT_EQ(testing::run_tutti({"tune", "barrier", "-np", "4", "-o", output, wrong}).status, 2) << wrong;
    EXPECT_EQ(read_text_file(output, "rules"), "old");
  }
}

}  // namespace
}  // namespace tutti::tune
