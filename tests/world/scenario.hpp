#pragma once

#include <filesystem>
#include <nlohmann/json.hpp>

#include "harness/harness.hpp"
#include "support/files.hpp"

namespace tutti::testing {

using ::testing::HasSubstr;
using Words = std::vector<std::string>;

inline std::string scenarios() { return build_path("tests/world/scenarios"); }

inline Words operator+(Words first, const Words& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

// Runs one of scenarios.c's programs, with computation off unless the options say otherwise.
inline Outcome run_scenario(int ranks, const Words& program, const Words& options = {}, const std::string& input = "") {
  const Words compute = std::ranges::count(options, "--compute") > 0 ? Words() : Words{"--compute", "off"};
  return run_tutti(Words{"run", "-np", std::to_string(ranks)} + compute + options + Words{scenarios()} + program,
                   input);
}

inline nlohmann::json json_file(const std::string& path) {
  return nlohmann::json::parse(read_text_file(path, "report"));
}

inline nlohmann::json scenario_report(int ranks, const Words& program, const Words& options = {}) {
  const TemporaryFolder folder;
  const Outcome outcome = run_scenario(ranks, program, options + Words{"--report", folder.path("report.json")});
  EXPECT_EQ(outcome.status, 0) << outcome.err;
  return json_file(folder.path("report.json"));
}

// The cluster of SMPI's worked examples: 125 MB/s and 50 us on each host's link.
inline std::string write_flat_cluster(const TemporaryFolder& folder, const std::string& prefix = "n") {
  return folder.write("flat.xml", R"(<platform version="4.1"><cluster id="c" prefix=")" + prefix +
                                      R"(" suffix="" radical="0-7" speed="1Gf" bw="125MBps" lat="50us"/></platform>)");
}

}  // namespace tutti::testing
