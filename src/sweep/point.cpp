#include "sweep/point.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <nlohmann/json.hpp>

namespace tutti::sweep {
namespace {

using nlohmann::json;

const json* longest_of(const json& report, const char* list) {
  if (!report.contains(list) || report[list].empty()) return nullptr;
  const auto is_shorter = [](const json& a, const json& b) { return a.at("seconds") < b.at("seconds"); };
  return &*std::max_element(report[list].begin(), report[list].end(), is_shorter);
}

std::string limit_of(const TimeSplit& time, const json& report) {
  if (time.total() <= 0) return "";
  const Seconds most = std::max({time.computing, time.transferring, time.waiting});
  const double percent = 100 * most / time.total();
  if (most == time.computing) return fmt::format("computing {:.0f}%", percent);
  if (const json* cause = longest_of(report, "causes"); most == time.waiting && cause != nullptr) {
    return fmt::format("waiting {:.0f}%, most for rank {} at {}", percent, cause->at("rank").dump(),
                       cause->value("site", ""));
  }
  const json* call = longest_of(report, "calls");
  return fmt::format("{} {:.0f}%{}", most == time.waiting ? "waiting" : "transferring", percent,
                     call == nullptr ? "" : "; longest call " + call->value("call", ""));
}

}  // namespace

void read_report(const std::string& text, Result& result) {
  const json report = json::parse(text);
  result.ran.ranks = report.at("ranks");
  result.ran.selector = result.asked.selector.empty() ? report.value("selector", "") : result.asked.selector;
  const json time = report.value("time", json::object());
  result.time = {time.value("computing", 0.0), time.value("transferring", 0.0), time.value("waiting", 0.0)};
  result.limit = limit_of(result.time, report);
  result.seconds = report.at("simulated_seconds").get<Seconds>();
}

}  // namespace tutti::sweep
