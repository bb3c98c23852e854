#pragma once

#include <string>
#include <vector>

#include "report/profile.hpp"

namespace tutti::report {

// The messages of a simulated run, for its page. Neighbouring ranks share a bin when they are many.
struct RunAccount {
  struct BusyLink {
    std::string name;
    Bytes bytes;
    Seconds busy;  // the time that they take at its full bandwidth
  };

  Rank ranks_per_bin = 1;
  std::vector<std::vector<Bytes>> traffic;  // by the sender's bin, then the receiver's
  std::int64_t messages = 0;
  std::vector<BusyLink> busiest_links;
};

// Whether a report's file name asks for the page rather than for JSON.
bool names_a_page(const std::string& path);

// One self-contained HTML page. `subtitle` says what ran where. Without an account it shows the profile alone.
std::string run_page(const std::string& subtitle, const Profile& profile, const RunAccount* account);

}  // namespace tutti::report
