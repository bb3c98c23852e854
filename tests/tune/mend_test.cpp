#include "tune/mend/mend.hpp"

#include <fmt/core.h>

#include "harness/harness.hpp"
#include "select/load.hpp"
#include "select/toml_rules.hpp"
#include "support/files.hpp"
#include "tune/library.hpp"
#include "tune/repeats.hpp"

namespace tutti::tune {
namespace {

// A chain is hopeless for short messages on many ranks.
constexpr std::string_view chain_everywhere = "# made by hand\nversion = 1\n[bcast]\nuse = 'chain'\n";

Shape shape_at(Collective collective, const Probe& probe) {
  return regular_shape(collective, Layout::in_blocks(probe.job.ranks, probe.job.ranks_per_node), probe.bytes);
}

TEST(Region, ItsConditionHoldsJustInsideAsItGrows) {
  const Region whole = Region::between({{2, 1}, 4}, {{20, 4}, 300});
  Region region({{12, 3}, 100});
  for (std::size_t i = 0; i < 6 * trait_count; ++i) {
    const Side side{static_cast<Trait>(i / 2 % trait_count), i % 2 == 0};
    const std::optional<Region> wider = region.stretched(side, 2, whole);
    if (!wider) continue;
    EXPECT_TRUE(whole.contains(*wider) && wider->contains(region) && *wider != region);
    region = *wider;
    for (const bool open_ended : {false, true}) {
      const Condition when = region.of_jobs(whole, open_ended) & region.of_sizes(whole, open_ended);
      for (const Job& job : whole.jobs()) {
        for (const Bytes bytes : {4, 64, 65, 96, 97, 100, 101, 128, 129, 300}) {
          ASSERT_EQ(when.holds(shape_at(Collective::bcast, {job, bytes})), region.contains(Region({job, bytes})))
              << when.text() << " on " << job.text() << ", " << bytes;
        }
      }
    }
  }
  const Shape beyond = shape_at(Collective::bcast, {{64, 8}, MiB});
  for (const bool open_ended : {false, true}) {
    EXPECT_EQ(whole.of_jobs(whole, open_ended).holds(beyond), open_ended);
    EXPECT_EQ(whole.of_sizes(whole, open_ended).holds(beyond), open_ended);
  }
}

TEST(Mend, LeavesNoLossBetweenItsProbesAndTouchesNothingElse) {
  const testing::TemporaryFolder folder;
  const std::string path = folder.write("chain.toml", std::string(chain_everywhere));
  const TuneRequest request{
      .collectives = {Collective::bcast}, .jobs = {{4, 2}, {16, 4}}, .sizes = {8, 2 * KiB}, .tolerance = 0.05};
  const Mending mending = mend(path, request);
  EXPECT_GT(mending.collectives.at(0).before.worst, 1.5);
  EXPECT_EQ(mending.collectives.at(0).after.count, 0U);
  const std::string text = write_toml_rules(mending.rules);
  EXPECT_EQ(write_toml_rules(mend(path, request).rules), text);

  const auto mended = load_selector({.selector = folder.write("mended.toml", text)}).selector;
  for (const Job& job : Region::between({{4, 2}, 8}, {{16, 4}, 8}).jobs()) {
    Timer timer(load_job({}, job));
    for (const Bytes bytes : {10, 333, 1999}) {
      const Seconds ours = timer.time(Plan(*mended, shape_at(Collective::bcast, {job, bytes})), "mended", bytes);
      for (const Vendor& vendor : vendors()) {
        EXPECT_LE(ours, 1.1 * timer.time({Collective::bcast, job}, default_of(std::string(vendor.name), ""), bytes))
            << vendor.name << " on " << job.text() << ", " << bytes;
      }
    }
  }
  Shape phase = shape_at(Collective::bcast, {{16, 4}, 8});
  phase.scope = Scope::everyone;
  for (const Shape& outside :
       {phase, shape_at(Collective::bcast, {{17, 4}, 8}), shape_at(Collective::bcast, {{16, 4}, 4 * KiB})}) {
    EXPECT_EQ(mended->decide(outside, {}).spec.text(), "chain");
  }
}

TEST(Mend, TheCommandRewritesAFileInPlaceAndRefusesBadInput) {
  const testing::TemporaryFolder folder;
  const std::string path = folder.write("chain.toml", std::string(chain_everywhere));
  const auto status_with = [&](const std::string& option) {
    return testing::run_tutti({"tune", "bcast", "--mend", path, "--bytes", "8", "-o", path, option}).status;
  };
  for (const char* wrong : {"--ppn=2", "--np=1", "--target=openmpi"}) {
    EXPECT_EQ(status_with(wrong), 2) << wrong;
    EXPECT_EQ(read_text_file(path, "rules"), chain_everywhere);
  }
  EXPECT_EQ(status_with("--np=16/1"), 0);
  const std::string mended = read_text_file(path, "rules");
  EXPECT_THAT(mended, ::testing::StartsWith("# made by hand\n# tutti tune bcast"));
  EXPECT_THAT(mended, ::testing::HasSubstr("ranks == 16 and bytes == 8"));
}

TEST(Repeats, ARuleGoesOnlyIfTheNextDecidesAllItsCallsAlike) {
  const auto rule = [](std::string_view when, std::string_view spec) {
    return simple_rule(Condition::parse(when), {parse_spec(Collective::bcast, spec)});
  };
  std::vector<Rule> rules = {
      rule("even and ranks <= 4", "chain"), rule("ranks <= 8", "chain"),   rule("ppn <= 2 and ranks <= 9", "chain"),
      rule("ranks <= 16", "linear"),        rule("ranks <= 12", "linear"), rule("ranks >= 20", "linear")};
  drop_repeated_rules(rules);
  std::vector<std::string> kept;
  kept.reserve(rules.size());
  for (const Rule& one : rules) kept.push_back(one.when.text());
  EXPECT_THAT(kept, ::testing::ElementsAre("ranks <= 8", "ppn <= 2 and ranks <= 9", "ranks <= 16", "ranks <= 12",
                                           "ranks >= 20"));
}

}  // namespace
}  // namespace tutti::tune
