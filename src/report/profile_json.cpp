#include "report/profile_json.hpp"

#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "support/error.hpp"
#include "support/files.hpp"

namespace tutti {

using Json = nlohmann::ordered_json;

std::string profile_json(const Profile& profile) {
  Json report;
  if (profile.simulated_seconds) report["simulated_seconds"] = *profile.simulated_seconds;
  report["ranks"] = profile.ranks;
  report["selector"] = profile.selector;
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
  return report.dump(2, ' ', false, Json::error_handler_t::replace) + '\n';
}

Profile read_profile(const std::string& path) try {
  const Json report = Json::parse(read_text_file(path, "profile"), nullptr, true, /*ignore_comments=*/true);
  Profile profile{.ranks = report.at("ranks"), .selector = report.value("selector", "")};
  if (report.contains("simulated_seconds")) profile.simulated_seconds = report["simulated_seconds"].get<Seconds>();
  for (const Json& use : report.at("collectives")) {
    for (const Json& size : use.at("sizes")) {
      CallGroup group{parse_collective(use.at("collective").get<std::string>()),
                      use.at("algorithm"),
                      size.value("fallback", ""),
                      size.at("ranks"),
                      size.at("ranks_per_node"),
                      size.at("calls")};
      const Bytes bytes_per_call = size.at("bytes_per_call");
      if (group.ranks < 1 || group.ranks_per_node < 1 || group.calls < 1 || bytes_per_call < 0 ||
          __builtin_mul_overflow(bytes_per_call, group.calls, &group.bytes)) {
        throw InputError(fmt::format("{}: ranks, calls or bytes are out of range in {}", path, size.dump()));
      }
      group.rank_seconds = size.at("seconds").get<Seconds>() * profile.ranks;
      profile.add(group);
    }
  }
  return profile;
} catch (const Json::exception& error) {
  throw InputError(fmt::format("{} is not a report of `tutti run` or `tutti exec`: {}", path, error.what()));
}

}  // namespace tutti
