#pragma once

#include <sstream>

#include "world/scenario.hpp"

namespace tutti::testing {

using nlohmann::json;

inline std::string planted() { return build_path("tests/diagnosis/planted"); }

// FILE:LINE of the line of one of this folder's programs that has the label.
inline std::string line_with(const std::string& label, const std::string& file = "planted.c") {
  const std::string text = read_text_file(source_path("tests/diagnosis/" + file), "program");
  const std::string before = text.substr(0, text.find(label));
  return file + ":" + std::to_string(std::ranges::count(before, '\n') + 1);
}

inline double seconds_of(const json& rows, const json& wanted = json::object()) {
  double seconds = 0;
  for (const json& row : rows) {
    const auto agrees = [&](const auto& item) { return row.at(item.key()) == item.value(); };
    if (std::all_of(wanted.items().begin(), wanted.items().end(), agrees)) seconds += row.at("seconds").get<double>();
  }
  return seconds;
}

// Runs a command with computation off, and checks what must hold of every report.
inline json report_of(int ranks, const Words& command, const Words& options = {}) {
  const TemporaryFolder folder;
  const Words run = {"run", "-np", std::to_string(ranks), "--report", folder.path("run.json")};
  const Words compute = std::ranges::count(options, "--compute") > 0 ? Words() : Words{"--compute", "off"};
  const Outcome outcome = run_tutti(run + compute + options + command);
  EXPECT_EQ(outcome.status, 0) << outcome.err;
  json report = json_file(folder.path("run.json"));
  const double total = report["simulated_seconds"];
  const double computing = report["time"]["computing"];
  const double transferring = report["time"]["transferring"];
  const double waiting = report["time"]["waiting"];
  EXPECT_NEAR(computing + transferring + waiting, total, 1e-6 * total);
  EXPECT_NEAR(seconds_of(report["calls"]), transferring + waiting, 1e-6 * total);
  EXPECT_NEAR(seconds_of(report["causes"]), waiting, 1e-6 * total);
  EXPECT_NEAR(seconds_of(report["critical_path"]), total, 1e-6 * total);
  return report;
}

}  // namespace tutti::testing
