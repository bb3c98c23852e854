#pragma once

#include <algorithm>
#include <optional>

#include "calibrate/measurements.hpp"
#include "platform/cluster.hpp"
#include "report/profile.hpp"
#include "select/load.hpp"
#include "tune/targets/target.hpp"

namespace tutti::tune {

inline constexpr std::string_view usual_sizes = "4..4MiB";

// What the user asks of the tuner. Lists that are empty are taken from the profile or the measurements, if there are
// any, and are otherwise the usual ones.
struct TuneRequest {
  std::vector<Collective> collectives;
  std::vector<Job> jobs;  // either number may be 0 where it was not given
  std::vector<Bytes> sizes;
  std::optional<report::Profile> profile;
  ClusterRequest cluster;  // its ranks and ranks per node are those of each job in turn
  std::vector<calibrate::Measurement> measurements;
  std::string launcher;  // a shell command that starts a job on the real machine; empty to confirm nothing

  std::vector<std::string> candidates;
  std::string target = "tutti";
  std::string selector;   // stands for the default; empty for the target's, or the measured library's
  Variables environment;  // vendors' settings in it are not obeyed, but named
  Promises promises;
  bool everywhere = false;
  double tolerance = 0.02;              // the share of time that may be given up for fewer rules
  std::int64_t most_messages = 40'000;  // of a call that is simulated; one with more is estimated

  bool wants_rules = false;
  bool wants_gains = false;    // the default's times
  bool wants_vendors = false;  // every vendor's times, and the simulator's for the measurements

  bool asks_for(Collective collective) const {
    return collectives.empty() || std::ranges::count(collectives, collective) != 0;
  }
};

}  // namespace tutti::tune
