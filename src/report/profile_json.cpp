#include "report/profile_json.hpp"

#include <fmt/core.h>

#include <limits>
#include <nlohmann/json.hpp>
#include <span>

#include "support/error.hpp"
#include "support/files.hpp"

namespace tutti::report {
namespace {

using Json = nlohmann::ordered_json;

// Copying a value recurses, so its depth needs a bound.
bool refuse_deep_values(int depth, Json::parse_event_t /*event*/, Json& /*value*/) {
  constexpr int deepest = 64;
  if (depth > deepest) throw InputError(fmt::format("values may nest at most {} deep", deepest));
  return true;
}

// The library's own conversion would round or wrap a number that does not fit.
template <typename Number>
Number number_at(const Json& object, const char* key, Number least) {
  const Json& value = object.at(key);
  if (!value.is_number() || value.get<double>() < static_cast<double>(least) ||
      value.get<double>() >= static_cast<double>(std::numeric_limits<Number>::max()) ||
      static_cast<double>(value.get<Number>()) != value.get<double>()) {
    throw InputError(fmt::format("'{}' must be a {}number from {} up, not {:.80}", key,
                                 std::is_integral_v<Number> ? "whole " : "", least, value.dump()));
  }
  return value.get<Number>();
}

std::string text_at(const Json& object, const char* key) {
  if (!object.at(key).is_string()) throw InputError(fmt::format("'{}' must be text in quotes", key));
  return object.at(key).get<std::string>();
}

Profile parse_profile(const std::string& text) try {
  const Json report = Json::parse(text, refuse_deep_values, true, /*ignore_comments=*/true);
  Profile profile{.ranks = number_at<Rank>(report, "ranks", 1)};
  if (report.contains("selector")) profile.selector = text_at(report, "selector");
  if (report.contains("simulated_seconds")) profile.simulated_seconds = number_at(report, "simulated_seconds", 0.0);
  profile.is_partial = report.value("partial", false);
  for (const Json& use : report.at("collectives")) {
    for (const Json& size : use.at("sizes")) {
      CallGroup group{.collective = parse_collective(text_at(use, "collective")),
                      .algorithm = text_at(use, "algorithm"),
                      .fallback = size.contains("fallback") ? text_at(size, "fallback") : "",
                      .ranks = number_at<Rank>(size, "ranks", 1),
                      .ranks_per_node = number_at<Rank>(size, "ranks_per_node", 1),
                      .calls = number_at<std::int64_t>(size, "calls", 1),
                      .rank_seconds = number_at(size, "seconds", 0.0) * profile.ranks};
      if (__builtin_mul_overflow(number_at<Bytes>(size, "bytes_per_call", 0), group.calls, &group.bytes)) {
        throw InputError("'calls' times 'bytes_per_call' is out of range");
      }
      profile.add(group);
    }
  }
  return profile;
} catch (const Json::exception& error) {
  const std::string_view message = error.what();  // "[json.exception.KIND] CAUSE"
  throw InputError(
      fmt::format("not a report of `tutti run` or `tutti exec`:{}", message.substr(message.find(']') + 1)));
}

void add_diagnosis(Json& report, const Diagnosis& diagnosis) {
  const TimeSplit& time = diagnosis.time;
  report["time"] = {{"computing", time.computing}, {"transferring", time.transferring}, {"waiting", time.waiting}};
  const auto figures = [](Json named, const SiteTime& row) {
    named.update({{"calls", row.calls},
                  {"seconds", row.time.in_mpi()},
                  {"transferring", row.time.transferring},
                  {"waiting", row.time.waiting},
                  {"computing_before", row.time.computing}});
    return named;
  };
  Json& calls = report["calls"] = Json::array();
  for (const auto& [total, sites] : by_function(diagnosis)) {
    calls.push_back(figures({{"call", total.place.call}}, total));
    for (const SiteTime& row : sites)
      calls.back()["sites"].push_back(figures({{"site", row.place.site_or_call()}}, row));
  }

  const auto origin = [&](Rank rank, std::size_t site, Seconds seconds) {
    const Place& place = diagnosis.sites[site].place;
    return Json{{"rank", rank}, {"site", place.site_or_call()}, {"call", place.call}, {"seconds", seconds}};
  };
  constexpr std::size_t most_causes = 1000;
  Json& causes = report["causes"] = Json::array();
  for (const Cause& cause : std::span(diagnosis.causes).first(std::min(diagnosis.causes.size(), most_causes)))
    causes.push_back(origin(cause.rank, cause.site, cause.seconds));
  Json& path = report["critical_path"] = Json::array();
  for (const PathPart& part : diagnosis.critical_path) {
    path.push_back(origin(part.rank, part.site, part.seconds));
    path.back()["kind"] = name_of(part.activity);
  }

  if (!diagnosis.what_if) return;
  Json& what_if =
      report["what_if"] = {{"replayed_share", diagnosis.what_if->replayed_share}, {"changes", Json::array()}};
  for (const auto& [change, option, seconds] : diagnosis.what_if->gains)
    what_if["changes"].push_back({{"change", change}, {"option", option}, {"predicted_gain_seconds", seconds}});
}

}  // namespace

std::string profile_json(const Profile& profile) {
  Json report;
  if (profile.simulated_seconds) report["simulated_seconds"] = *profile.simulated_seconds;
  report["partial"] = profile.is_partial;
  report["ranks"] = profile.ranks;
  report["selector"] = profile.selector;
  if (const auto& computation = profile.computation) {
    report["computation"] = {{"measured_seconds", computation->measured / profile.ranks},
                             {"discounted_seconds", computation->discounted / profile.ranks},
                             {"cold_seconds", computation->cold / profile.ranks},
                             {"steal_seconds", computation->stolen},
                             {"threads", computation->most_threads}};
  }
  if (const auto& folded = profile.folded_memory) {
    report["folded_memory"] = {
        {"threshold_bytes", folded->threshold}, {"allocations", folded->allocations}, {"bytes", folded->bytes}};
  }
  Json& collectives = report["collectives"] = Json::array();
  for (const AlgorithmUse& use : uses_of(profile)) {
    Json sizes = Json::array();
    for (const CallGroup& group : use.groups) {
      sizes.push_back({{"ranks", group.ranks},
                       {"ranks_per_node", group.ranks_per_node},
                       {"bytes_per_call", group.mean_bytes()},
                       {"calls", group.calls},
                       {"seconds", group.rank_seconds / profile.ranks}});
      if (!group.fallback.empty()) sizes.back()["fallback"] = group.fallback;
    }
    collectives.push_back({{"collective", name_of(use.collective)},
                           {"algorithm", use.algorithm},
                           {"calls", use.calls},
                           {"bytes", use.bytes},
                           {"seconds", use.seconds},
                           {"sizes", sizes}});
  }
  for (const auto& [name, use] : profile.direct) {
    collectives.push_back({{"collective", name},
                           {"algorithm", "direct"},
                           {"calls", use.calls},
                           {"bytes", use.bytes},
                           {"seconds", use.rank_seconds / profile.ranks},
                           {"sizes", Json::array()}});
  }
  if (profile.diagnosis) add_diagnosis(report, *profile.diagnosis);
  return report.dump(2, ' ', false, Json::error_handler_t::replace) + '\n';
}

Profile read_profile(const std::string& path) {
  const std::string text = read_text_file(path, "profile");
  return located(path, [&] { return parse_profile(text); });
}

}  // namespace tutti::report
