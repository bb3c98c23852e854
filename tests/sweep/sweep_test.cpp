#include <unistd.h>

#include <csignal>
#include <filesystem>
#include <fstream>
#include <nlohmann/json.hpp>

#include "calibrate/measurements.hpp"
#include "harness/harness.hpp"
#include "support/files.hpp"

namespace tutti::testing {
namespace {

using nlohmann::json;
using ::testing::HasSubstr;
using Words = std::vector<std::string>;

std::string swept() { return build_path("tests/sweep/swept"); }
json json_file(const std::string& path) { return json::parse(read_text_file(path, "report")); }

json printed_json(const Words& words, int status = 0) {
  const Outcome outcome = run_tutti(words);
  EXPECT_EQ(outcome.status, status) << outcome.err;
  return json::parse(outcome.out);
}

Seconds single_run(const json& point) {
  const TemporaryFolder folder;
  Words words = {"run",
                 "--compute",
                 "off",
                 "-np",
                 point["ranks"].dump(),
                 "--ppn",
                 point["ranks_per_node"].dump(),
                 "--platform",
                 point["platform"],
                 "--selector",
                 point["selector"],
                 "--report",
                 folder.path("r.json")};
  for (const auto& [key, value] : point["settings"].items()) {
    words.insert(words.end(), {"--set", key + '=' + value.get<std::string>()});
  }
  words.push_back(swept());
  run_tutti(words);
  return json_file(folder.path("r.json"))["simulated_seconds"];
}

TEST(Sweep, GivesWhatSingleRunsGive) {
  const json points = printed_json({"sweep", "-np", "2..4", "--ppn", "1", "--selector", "mpich,intel", "--set",
                                    "adapter.latency=1us,9us", "--set", "network.down=[2,32]", "--compute", "off", "-j",
                                    "2", "--json", swept()});
  ASSERT_EQ(points.size(), 8U);
  for (const json& point : points) EXPECT_EQ(point["simulated_seconds"], single_run(point)) << point;
  EXPECT_EQ(points[0]["platform"], "infiniband");
  EXPECT_GT(points[2]["simulated_seconds"], points[0]["simulated_seconds"]);
  const double gain = points[2]["simulated_seconds"].get<double>() / points[3]["simulated_seconds"].get<double>();
  EXPECT_DOUBLE_EQ(points[3]["speedup"], gain);
  EXPECT_DOUBLE_EQ(points[3]["efficiency"], gain / 2);
}

TEST(Sweep, ReplaysARecordingWhoseSettingFillsTheGaps) {
  const TemporaryFolder folder;
  const std::string recording = folder.path("run.rec");
  run_tutti({"run", "-np", "6", "--ppn", "2", "--platform", "ethernet", "--selector", "intel", "--compute", "off",
             "--record", recording, swept()});
  const json points = printed_json({"sweep", "--recording", recording, "--set", "scale.bandwidth=1,4", "--json"});
  ASSERT_EQ(points.size(), 2U);
  for (const json& point : points) {
    EXPECT_EQ(point["ranks_per_node"], 2);
    EXPECT_EQ(point["platform"], "ethernet");
    EXPECT_EQ(point["selector"], "intel");
    EXPECT_NEAR(point["simulated_seconds"].get<double>() / single_run(point), 1, 1e-3);
  }
  EXPECT_GT(points[1]["speedup"], 1);
}

TEST(Sweep, GoesOnAfterAFailedPoint) {
  const TemporaryFolder folder;
  const json points =
      printed_json({"sweep", "-np", "2,3,9,4", "--ppn", "1", "--set", "node.count=4", "--weak", "--logs",
                    folder.path("logs"), "--report", folder.path("s.csv"), "--json", swept(), "fail", "3"},
                   1);
  ASSERT_EQ(points.size(), 4U);
  EXPECT_TRUE(points[1]["simulated_seconds"].is_null());
  EXPECT_THAT(points[1]["error"].get<std::string>(), HasSubstr("MPI_Abort"));
  EXPECT_THAT(points[2]["error"].get<std::string>(), HasSubstr("need 9 hosts"));
  EXPECT_DOUBLE_EQ(points[3]["efficiency"],
                   points[0]["simulated_seconds"].get<double>() / points[3]["simulated_seconds"].get<double>());
  EXPECT_THAT(read_text_file(folder.path("logs/point-4.log"), "log"), HasSubstr("done on 4"));
  EXPECT_THAT(read_text_file(folder.path("s.csv"), "table"), HasSubstr(R"(, ""bad"")"));
}

TEST(Sweep, RefusesAMistakeBeforeAnythingRuns) {
  for (const auto& [option, value] :
       {std::pair("--selector", "mpich,opnmpi"), std::pair("--platform", "ethernet,x.toml"),
        std::pair("--set", "adapter.latency=1us,2"), std::pair("--report", "page.pdf"), std::pair("--ppn", "1,0")}) {
    const Outcome outcome = run_tutti({"sweep", "-np", "2", option, value, swept()});
    EXPECT_EQ(outcome.status, 2) << value;
    EXPECT_EQ(outcome.out, "");
  }
}

TEST(Sweep, RunsTakeTurnsIfTheProgramWritesFiles) {
  const TemporaryFolder folder;
  const Outcome outcome = run_command({"env", "-C", folder.path(""), build_path("bin/tutti"), "sweep", "-np", "1,2,3",
                                       "--compute", "off", swept(), "scratch"});
  EXPECT_EQ(outcome.status, 0) << outcome.out;
}

TEST(Sweep, KeepsFinishedPointsWhenStopped) {
  const TemporaryFolder folder;
  const std::string marker = folder.path("hanging");
  const Outcome outcome = run_command(
      {"sh", "-c",
       R"((until [ -s "$0" ]; do kill -0 $$ || exit; sleep 0.02; done; kill -INT $$) & exec env --default-signal "$@")",
       marker, build_path("bin/tutti"), "sweep", "-np", "2,3,4,5", "--json", "--report", folder.path("s.json"), swept(),
       "hang", "4", marker});
  EXPECT_EQ(outcome.status, 128 + SIGINT);
  EXPECT_EQ(json::parse(outcome.out).size(), 2U);
  EXPECT_EQ(json::parse(outcome.out), json_file(folder.path("s.json")));
  pid_t rank = 0;
  pid_t parent = 0;
  ASSERT_TRUE(std::ifstream(marker) >> rank >> parent);
  EXPECT_FALSE(std::filesystem::exists("/proc/" + std::to_string(rank) + "/exe"));
  EXPECT_FALSE(std::filesystem::exists("/proc/" + std::to_string(parent) + "/exe"));
}

TEST(BenchLists, GiveTheRowsOfSingleCallsAsMeasurements) {
  const Outcome outcome = run_tutti({"bench", "allreduce", "-np", "16,32", "--ppn", "2,8", "--selector",
                                     "mpich,openmpi", "--bytes", "64KiB", "--csv"});
  const std::vector<calibrate::Measurement> rows = calibrate::parse_measurements(outcome.out, "bench");
  ASSERT_EQ(rows.size(), 8U);
  for (std::size_t i = 0; i < rows.size(); ++i) {
    const json single = printed_json({"bench", "allreduce", "-np", std::to_string(rows[i].ranks), "--ppn",
                                      std::to_string(rows[i].ranks_per_node), "--selector",
                                      i % 2 == 0 ? "mpich" : "openmpi", "--bytes", "64KiB", "--json"})[0];
    EXPECT_EQ(rows[i].algorithm, single["algorithm"].get<std::string>());
    EXPECT_NEAR(rows[i].seconds / single["seconds"].get<double>(), 1, 1e-5);
  }
}

// What the browser makes of the page.
json seen_in_chromium(const TemporaryFolder& folder, const std::string& page) {
  const std::string probe = R"(<script>onload = () => {
    const count = selector => document.querySelectorAll(selector).length;
    const inside = (a, b) => a.width > 0 && a.left >= b.left && a.right <= b.right && a.top >= b.top && a.bottom <= b.bottom;
    const dots = [...document.querySelectorAll('circle')].filter(
        dot => inside(dot.getBoundingClientRect(), dot.ownerSVGElement.getBoundingClientRect()));
    document.querySelector('summary')?.click();
    const seen = {dots: dots.length, charts: count('svg'), foreign: count('img, [src], a[href], link[rel=stylesheet]'),
                  text: document.body.innerText, fits: document.documentElement.scrollWidth <= innerWidth};
    document.body.textContent = 'SEEN' + JSON.stringify(seen).replace(/[<>&]/g, '_') + 'SEEN';
  }</script>)";
  Words words = {"chromium",
                 "--headless",
                 "--disable-gpu",
                 "--disable-quic",
                 "--no-first-run",
                 "--disable-background-networking",
                 "--disable-component-update",
                 "--disable-sync",
                 "--host-resolver-rules=MAP * ~NOTFOUND",
                 "--user-data-dir=" + folder.path("browser"),
                 "--dump-dom",
                 "file://" + folder.write("probed.html", read_text_file(page, "page") + probe)};
  if (geteuid() == 0) words.emplace_back("--no-sandbox");
  const std::string dom = run_command(words).out;
  const std::size_t first = dom.find("SEEN") + 4;
  return json::parse(dom.substr(first, dom.rfind("SEEN") - first));
}

TEST(Pages, ShowEveryPointInABrowserAndKeepTextAsText) {
  if (run_command({"sh", "-c", "command -v chromium"}).status != 0) GTEST_SKIP() << "chromium is not installed";
  const TemporaryFolder folder;
  const std::string page = folder.path("page.html");
  run_tutti({"sweep", "-np", "2,3,4", "--selector", "mpich,intel", "--report", page, swept(), "fail", "3", "<img>"});
  json seen = seen_in_chromium(folder, page);
  EXPECT_THAT(seen["text"].get<std::string>(), HasSubstr("_img src=x onerror"));
  seen.erase("text");
  EXPECT_EQ(seen, json({{"dots", 8}, {"charts", 2}, {"foreign", 0}, {"fits", true}}));

  run_tutti(
      {"bench", "bcast", "-np", "4,8", "--bytes", "8,1MiB", "--algorithm", "binomial,pipeline", "--report", page});
  seen = seen_in_chromium(folder, page);
  EXPECT_THAT(seen["text"].get<std::string>(), HasSubstr("what ran"));
  seen.erase("text");
  EXPECT_EQ(seen, json({{"dots", 16}, {"charts", 4}, {"foreign", 0}, {"fits", true}}));
}

}  // namespace
}  // namespace tutti::testing
