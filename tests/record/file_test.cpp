#include <fstream>
#include <random>

#include "harness/harness.hpp"
#include "platform/cluster.hpp"
#include "record/file/envelope.hpp"
#include "record/file/writer.hpp"
#include "record/run/recorder.hpp"
#include "record/run/replay.hpp"
#include "select/load.hpp"
#include "trace/profiler.hpp"

namespace tutti::record {
namespace {

using testing::refuses_with;

std::string sample_path() { return testing::source_path("tests/record/samples/version-1.rec"); }

std::string sample_bytes() {
  std::ifstream file(sample_path(), std::ios::binary);
  return {std::istreambuf_iterator<char>(file), {}};
}

void read_through(const std::string& bytes) {
  BlockFile file = BlockFile::temporary();
  file.append(bytes);
  const Recording recording(std::move(file));
  for (Rank rank = 0; rank < recording.ranks(); ++rank) {
    for (RankReader reader(recording, rank); reader.next().verb != Verb::finalize;) continue;
  }
}

Recording recording_of(std::vector<Record> records, const std::vector<Outcome>& last_outcomes = {}) {
  BlockFile file = BlockFile::temporary();
  begin_recording(file);
  RankWriter writer(file, 1 << 20);
  for (Record& record : records) writer.add(record);
  for (const Outcome& outcome : last_outcomes) writer.add(outcome);
  end_recording(file, {.ranks = {{.directory = writer.finish({{"MPI_Call", "file.c:1"}})}}});
  return Recording(std::move(file));
}

Seconds replayed_seconds(const Recording& recording, const ReplayOptions& options) {
  const Cluster cluster = load_cluster({.ranks = recording.ranks()});
  const LoadedSelector selector = load_selector({.selector = "mpich"});
  Simulation simulation(*cluster.platform, cluster.placement);
  trace::Profiler profiler(recording.ranks());
  world::World world(simulation, *selector.selector, {{&profiler}});
  replay(recording, world, options);
  return profiler.profile().simulated_seconds.value_or(0);
}

TEST(RecordingFile, GivesBackRecordsWithOutcomesThatCameChunksLater) {
  std::vector<Record> records = {{.verb = Verb::receive, .operation = 3, .peer = -1, .tag = -1}};
  for (Serial serial = 5; serial < 5000; serial += 2) {
    records.push_back({.verb = Verb::collective,
                       .work = 1e-7 * static_cast<double>(serial),
                       .operation = serial,
                       .send_counts = {0, GiB * 9}});
    records.push_back({.verb = Verb::wait, .operations = {serial, 3}, .lateness = 0.25});
  }
  records.push_back({Verb::finalize});
  const Recording recording = recording_of(records, {{.operation = 3, .peer = 0, .tag = 77}});
  records[0].peer = 0;
  records[0].tag = 77;
  RankReader reader(recording, 0);
  for (const Record& record : records) ASSERT_TRUE(reader.next() == record);
}

TEST(RecordingFile, RefusesEveryTruncationAndDamage) {
  const std::string whole = sample_bytes();
  read_through(whole);
  std::mt19937 random(1);
  for (std::size_t length = 0; length < whole.size(); length += length < 40 ? 1 : 1 + random() % 60)
    EXPECT_THAT([&] { read_through(whole.substr(0, length)); }, refuses_with(length == 0 ? "empty" : "truncated"));
  for (int trial = 0; trial < 300; ++trial) {
    std::string damaged = whole;
    const std::size_t place = random() % whole.size();
    damaged[place] = static_cast<char>(~damaged[place]);
    EXPECT_THAT([&] { read_through(damaged); }, refuses_with("cannot read the recording")) << place;
  }
}

TEST(RecordingFile, RefusesAnotherVersionAndImpossibleRecords) {
  EXPECT_THAT([] { read_through(sample_bytes().replace(16, 1, "2")); }, refuses_with("not of version 1"));
  const auto reading = [](const Record& record) { return [record] { RankReader(recording_of({record}), 0).next(); }; };
  EXPECT_THAT(reading({Verb{200}}), refuses_with("impossible kind"));
  EXPECT_THAT(reading({.verb = Verb::send, .operation = 1, .peer = 1}), refuses_with("impossible peer"));
  EXPECT_THAT(reading({.verb = Verb::poll, .work = -1}), refuses_with("impossible time"));
}

TEST(Replay, LetsEachBurstBeChangedByItsSite) {
  const Recording recording = Recording::open(sample_path());
  std::map<std::pair<Rank, const Origin*>, std::uint64_t> seen;
  std::string site;
  const auto lengthen_end = [&](const Burst& burst) {
    EXPECT_EQ(burst.occurrence, (seen[{burst.rank, &burst.origin}]++));
    if (burst.rank != 2 || burst.origin.call != "MPI_Finalize") return burst.seconds;
    site = burst.origin.site;
    return 5.0;
  };
  EXPECT_NEAR(replayed_seconds(recording, {.change_burst = lengthen_end}), 5, 0.1);
  EXPECT_THAT(site, ::testing::ContainsRegex("random_program.c:[0-9]+"));
}

TEST(Recorder, RefusesACommandThatItDoesNotKnowByName) {
  const Cluster cluster = load_cluster({.ranks = 1});
  world::Posted command{{.kind = protocol::Kind{250}}};
  command.call_name = "MPI_Novel";
  Recorder needed(*cluster.platform, cluster.placement);
  EXPECT_THAT([&] { needed.on_command(command); },
              ::testing::ThrowsMessage<world::RunFailure>(::testing::HasSubstr("cannot hold MPI_Novel")));
  Recorder wanted(*cluster.platform, cluster.placement, Recorder::OnFailure::give_up);
  wanted.on_command(command);
  EXPECT_FALSE(wanted.finish());
}

}  // namespace
}  // namespace tutti::record
