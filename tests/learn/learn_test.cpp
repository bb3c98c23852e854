#include <filesystem>
#include <random>

#include "harness/harness.hpp"
#include "learn/learned_file.hpp"
#include "learn/study.hpp"
#include "select/load.hpp"
#include "support/error.hpp"
#include "support/files.hpp"

namespace tutti::testing {
namespace {

using learn::Lesson;
using learn::Race;
using ::testing::HasSubstr;
using ::testing::StartsWith;

// Times spread by `noise`, each entrant's first call is slow, and one call in fifty is interrupted.
int races_won_by(Race::Entrant expected, const std::vector<Seconds>& true_times, double noise) {
  int wins = 0;
  for (unsigned seed = 0; seed < 1000; ++seed) {
    std::mt19937 random(seed);
    Race race(true_times.size() - 1);
    std::vector<int> calls(true_times.size());
    while (!race.is_over()) {
      const bool is_disturbed = calls[race.next()]++ == 0 || random() % 50 == 0;
      race.record(true_times[race.next()] * std::lognormal_distribution(0.0, noise)(random) * (is_disturbed ? 5 : 1));
    }
    wins += race.winner() == expected ? 1 : 0;
  }
  return wins;
}

TEST(Race, FindsTheFastestThroughNoise) { EXPECT_GT(races_won_by(3, {2, 3, 1.5, 1, 1.4, 9, 2, 1.3, 4}, 0.05), 900); }

TEST(Race, KeepsTheLibraryWhenNothingWinsBeyondTheNoise) {
  EXPECT_GT(races_won_by(Race::library, std::vector<Seconds>(9, 1), 0.3), 980);
  EXPECT_EQ(races_won_by(Race::library, {1, 0.98, 0.99}, 0.001), 1000);
  EXPECT_EQ(races_won_by(Race::library, {1, 1.3, 1.5}, 0.05), 1000);
}

TEST(Race, IsNotFooledByTheProgramsRhythm) {
  for (int period = 2; period < 10; ++period) {
    Race race(3);
    for (int call = 0; !race.is_over(); ++call) race.record(call % period == 0 ? 1 : 2);
    EXPECT_EQ(race.winner(), Race::library) << period;
  }
}

Shape bcast_of(Bytes bytes, Rank ranks = 8) {
  return regular_shape(Collective::bcast, Layout::in_blocks(ranks, 2), bytes);
}

// The program computes for `gap` between calls. `time_of` takes the entrant and the size.
learn::Study studied(int calls, Seconds gap, const auto& size_of, const auto& time_of) {
  learn::Study study(learn::class_of(bcast_of(MiB)));
  Seconds since_trial = 0;
  for (int call = 0; call < calls && !study.is_settled(); ++call) {
    const Seconds seconds = time_of(study.next(), size_of(call));
    since_trial += gap + seconds;
    if (!study.wants_trial()) continue;
    study.record({seconds, size_of(call), std::exchange(since_trial, 0)});
    if (study.is_racing()) study.charge(seconds);
    if (study.wants_challengers()) {
      study.start_race(std::vector(Race::most_challengers, parse_spec(Collective::bcast, "pipeline")));
    }
  }
  return study;
}

TEST(Study, LeavesRareAndCheapCallsAlone) {
  const auto races = [](int calls, Seconds each, Seconds gap) {
    const learn::Study study = studied(
        calls, gap, [](int) { return MiB; }, [&](Race::Entrant, Bytes) { return each; });
    return study.is_racing() || study.is_settled();
  };
  EXPECT_FALSE(races(15, 1, 0));
  EXPECT_TRUE(races(16, 1, 0));
  EXPECT_FALSE(races(1000, 1e-6, 0));
  EXPECT_TRUE(races(100'000, 1e-6, 0));
  EXPECT_FALSE(races(100'000, 1e-3, 1));
}

TEST(Study, SettlesWithinSixtyCallsThoughSizesVary) {
  for (unsigned seed = 0; seed < 200; ++seed) {
    std::mt19937 random(seed);
    const auto size_of = [](int call) { return MiB - call * 7919 % 512 * KiB; };
    const auto time_of = [&](Race::Entrant entrant, Bytes bytes) {
      return 1e-8 * static_cast<double>(bytes) * (entrant == 0 ? 1 : 0.8) *
             std::lognormal_distribution(0.0, 0.04)(random);
    };
    const learn::Study study = studied(60, 0, size_of, time_of);
    ASSERT_TRUE(study.is_settled());
    EXPECT_EQ(study.lesson().algorithm, "pipeline");
    EXPECT_NEAR(study.lesson().library_seconds / study.lesson().seconds, 1.25, 0.15);
  }
}

TEST(CallClass, ItsRuleCoversItsCallsAndNoOthers) {
  std::mt19937 random(1);
  std::vector<Shape> shapes;
  while (shapes.size() < 1500) {
    const Layout layout = Layout::in_blocks(4 + static_cast<Rank>(random() % 2), 2 + static_cast<Rank>(random() % 2));
    Shape shape =
        regular_shape(all_collectives[random() % all_collectives.size()], layout, 1 + static_cast<Bytes>(random() % 9));
    shape.commutative = !reduces(shape.collective) || random() % 2 == 0;
    shape.in_place = random() % 2 == 0;
    shapes.push_back(shape);
  }
  for (Shape shape : shapes) {
    const Condition condition = learn::condition_of(learn::class_of(shape));
    for (const Shape& other : shapes) {
      if (other.collective != shape.collective) continue;
      ASSERT_EQ(condition.holds(other), learn::class_of(other) == learn::class_of(shape)) << condition.text();
    }
    shape.scope = Scope::everyone;
    EXPECT_FALSE(condition.holds(shape));
  }
}

class LearnedFile : public ::testing::Test {
 protected:
  void save(const Shape& shape, const std::string& algorithm) {
    learn::Lessons sent;
    learn::add_lesson({learn::class_of(shape), algorithm, 1, 2}, sent);
    learn::Lessons received;
    learn::add_encoded_lessons(learn::encode_lessons(sent), received);
    learn::save_lessons(received, path_);
  }
  std::string choice(const Shape& shape) const {
    return load_selector({.selector = path_, .on_real_mpi = true}).selector->decide(shape, {}).spec.text();
  }
  std::string text() const { return read_text_file(path_, "rule file"); }

  TemporaryFolder folder_;
  std::string path_ = folder_.path("learned.toml");
};

TEST_F(LearnedFile, GrowsRunByRun) {
  save(bcast_of(MiB), "pipeline(segment=16KiB)");
  save(bcast_of(KiB), "linear");
  save(bcast_of(MiB), "binomial");
  save(bcast_of(4), "");
  EXPECT_EQ(choice(bcast_of(MiB)), "pipeline(segment=16KiB)");
  EXPECT_EQ(choice(bcast_of(600)), "linear");
  for (const Shape& other : {bcast_of(4), bcast_of(MiB + 1), bcast_of(MiB, 6)}) EXPECT_EQ(choice(other), "native");
  EXPECT_THAT(text(), ::testing::Not(HasSubstr("binomial")));
}

TEST_F(LearnedFile, KeepsWhatTheUserWrote) {
  const std::string own = "# mine\nversion = 1\n[[bcast.rule]]\nup_to.8 = 'serial' # why";
  write_file(path_, own);
  save(bcast_of(MiB), "pipeline");
  EXPECT_THAT(text(), StartsWith(own));
  for (const char* other_spelling : {"\xEF\xBB\xBFversion = 1\r\n[Bcast]\r\nup_to.8 = 'serial'\r\n",
                                     "version = 1\nbcast.rule = [{up_to.8 = 'serial'}]"}) {
    write_file(path_, other_spelling);
    save(bcast_of(MiB), "pipeline");
    EXPECT_EQ(choice(bcast_of(8)), "serial");
    EXPECT_EQ(choice(bcast_of(MiB)), "pipeline");
  }
}

TEST_F(LearnedFile, MayBeBlankButNothingElseThanRules) {
  write_file(path_, "\n");
  save(bcast_of(MiB), "pipeline");
  EXPECT_EQ(choice(bcast_of(MiB)), "pipeline");
  write_file(path_, "version = 1\n[node]\ncores = 4\n");
  EXPECT_THROW(save(bcast_of(MiB), "pipeline"), InputError);
  EXPECT_EQ(text(), "version = 1\n[node]\ncores = 4\n");
  EXPECT_THROW(learn::read_learned_file("/dev/null"), InputError);
}

}  // namespace
}  // namespace tutti::testing
