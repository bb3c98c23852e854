#include "trace/simgrid/actions.hpp"
#include "world/scenario.hpp"

namespace tutti::testing {
namespace {

double replayed_seconds(const TemporaryFolder& folder, const std::string& trace, const Words& options = {}) {
  const Outcome outcome = run_tutti(
      Words{"run", "-platform", write_flat_cluster(folder), "-replay", trace, "--report", folder.path("replay.json")} +
      options);
  EXPECT_EQ(outcome.status, 0) << outcome.err;
  return json_file(folder.path("replay.json"))["simulated_seconds"];
}

TEST(Replay, GivesSmpisTimeHoweverTheFileIsSaved) {
  const TemporaryFolder folder;
  const std::string clean =
      "0 init\n1 init\n0 compute 1e6\n0 send 1 0 1024\n1 irecv 0 0 1024\n1 wait 0 1 0\n0 finalize\n1 finalize\n";
  const std::string typed =
      "\xEF\xBB\xBF# by hand\r\n0 Compute\t1e6 \r\n\r\n 0 SEND 1 0 256 1 # ints\r\n1 recv -333 -444 1024";
  EXPECT_NEAR(replayed_seconds(folder, folder.write("clean.txt", clean)), 1219.358e-6, 1e-9);
  EXPECT_NEAR(replayed_seconds(folder, folder.write("typed.txt", typed)), 1219.358e-6, 1e-9);
  EXPECT_NEAR(replayed_seconds(folder, folder.write("list.txt", "clean.txt\n")), 1219.358e-6, 1e-9);
}

TEST(Replay, OfARecordingTakesAsLongAsTheRun) {
  const TemporaryFolder folder;
  const Words overheads = {"--cfg=smpi/os:0:2e-6:1e-9", "--cfg=smpi/ois:0:1e-6:0", "--cfg=smpi/or:0:3e-6:0"};
  const auto report = scenario_report(
      5, {"mixed"},
      overheads + Words{"-platform", write_flat_cluster(folder), "-trace-ti", "-trace-file", folder.path("trace.txt")});
  const double seconds = report["simulated_seconds"];
  EXPECT_NEAR(replayed_seconds(folder, folder.path("trace.txt"), overheads), seconds, seconds * 1e-6);
}

TEST(Replay, NamesTheLineOfAFault) {
  const auto parse = [](const std::string& text) {
    return [text] {
      trace::Trace trace(2);
      trace::parse_trace(text, "t.txt", trace);
    };
  };
  EXPECT_THAT(parse("0 init\n0 sned 1 0 8"), refuses_with("t.txt:2: unknown action 'sned'"));
  EXPECT_THAT(parse("0 send 2 0 8"), refuses_with("the peer must be a number from 0 to 1"));
  EXPECT_THAT(parse("0 send 1 0"), refuses_with("where its count should be"));
  EXPECT_THAT(parse("0 barrier now"), refuses_with("one field too many"));
  EXPECT_THAT(parse("0 bcast 5 0 -1"), refuses_with("derived datatype"));
}

TEST(Replay, ReportsADeadlock) {
  const TemporaryFolder folder;
  const Outcome outcome = run_tutti({"run", "-replay", folder.write("t.txt", "0 recv 1 4 8\n1 init\n")});
  EXPECT_EQ(outcome.status, 1);
  EXPECT_THAT(outcome.err, HasSubstr("rank 0 is in MPI_Recv, waiting for a message from rank 1 (tag 4"));
}

TEST(Recording, RefusesWhatTheFormatCannotHold) {
  const TemporaryFolder folder;
  const Outcome outcome = run_scenario(4, {"missed_barrier"}, {"-trace-ti", "-trace-file", folder.path("trace.txt")});
  EXPECT_EQ(outcome.status, 1);
  EXPECT_THAT(outcome.err, HasSubstr("cannot hold MPI_Barrier on some of the ranks"));
}

TEST(Timeline, CoversEachRanksTimeAndPairsItsArrows) {
  const TemporaryFolder folder;
  const auto report = scenario_report(
      4, {"mixed"}, {"--trace", folder.path("t.json"), "--trace-messages", "--algorithm", "bcast=binomial"});
  std::map<std::string, int> count;
  std::map<int, double> reached;
  const auto timeline = json_file(folder.path("t.json"));
  for (const auto& event : timeline["traceEvents"]) {
    const std::string name = event["name"];
    ++count[event["ph"].get<std::string>() + " " + name];
    if (event["ph"] != "X" || !(name.starts_with("MPI_") || name == "sleep")) continue;
    EXPECT_NEAR(event["ts"], reached[event["tid"]], 1e-6) << event;
    reached[event["tid"]] += event["dur"].get<double>();
  }
  EXPECT_NEAR(std::ranges::max_element(reached, {}, [](const auto& entry) { return entry.second; })->second,
              report["simulated_seconds"].get<double>() * 1e6, 2e-3);
  EXPECT_EQ(count["X MPI_Bcast"], 4);
  EXPECT_GE(count["X binomial"], 4);
  EXPECT_GT(count["s message"], 20);
  EXPECT_EQ(count["s message"], count["f message"]);
}

TEST(Page, IsSelfContainedAndKeepsUsersTextAsText) {
  const TemporaryFolder folder;
  const Outcome outcome =
      run_scenario(4, {"mixed", "0", "<script>"},
                   {"--platform", write_flat_cluster(folder, "&lt;u&gt;"), "--report", folder.path("run.html")});
  ASSERT_EQ(outcome.status, 0) << outcome.err;
  const std::string page = read_text_file(folder.path("run.html"), "page");
  for (const char* part : {"MPI_Bcast", "reduce_scatter", "&#60;script&#62;", "&#60;u&#62;"})
    EXPECT_THAT(page, HasSubstr(part));
  for (const char* part : {"<script>", "<u>", "src=", "href=\"http"})
    EXPECT_THAT(page, ::testing::Not(HasSubstr(part)));
}

}  // namespace
}  // namespace tutti::testing
