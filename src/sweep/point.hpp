#pragma once

#include <optional>
#include <string>
#include <vector>

#include "platform/simgrid/settings.hpp"

namespace tutti::sweep {

// One combination of a sweep's lists. Zero or empty leaves a thing at its default, or as it was recorded.
struct Point {
  Rank ranks = 0;
  Rank ranks_per_node = 0;
  std::string platform;
  std::string selector;
  std::vector<Setting> settings;  // of --set
};

// The mean rank's time.
struct TimeSplit {
  Seconds computing = 0;
  Seconds transferring = 0;
  Seconds waiting = 0;

  Seconds total() const { return computing + transferring + waiting; }
};

struct Result {
  Point asked;
  Point ran;                       // with the defaults filled in
  std::optional<Seconds> seconds;  // none if the run failed
  std::string error;
  TimeSplit time;
  std::string limit;  // what takes most of the time, in a few words
};

// Fills in a result from the JSON report of its run.
void read_report(const std::string& json, Result& result);

}  // namespace tutti::sweep
