#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "support/units.hpp"

namespace tutti::report {

enum class Activity : std::uint8_t { computing, transferring, waiting };
std::string_view name_of(Activity activity);

struct TimeSplit {
  Seconds computing = 0;     // outside MPI
  Seconds transferring = 0;  // inside, with every rank that the call needs already there
  Seconds waiting = 0;       // inside, for a rank that is not

  Seconds in_mpi() const { return transferring + waiting; }
  Seconds total() const { return computing + in_mpi(); }
  TimeSplit operator*(double factor) const { return {computing * factor, transferring * factor, waiting * factor}; }
  TimeSplit& operator+=(const TimeSplit& more) {
    return *this = {computing + more.computing, transferring + more.transferring, waiting + more.waiting};
  }
};

// An MPI function, and where the program calls it.
struct Place {
  std::string call;
  std::string site;  // FILE:LINE, a function, LIBRARY+OFFSET, or empty

  const std::string& site_or_call() const { return site.empty() ? call : site; }
  // "MPI_Send at halo.c:12"
  std::string text() const { return site.empty() ? call : call + " at " + site; }
  auto operator<=>(const Place&) const = default;
};

struct SiteTime {
  Place place;
  std::int64_t calls = 0;  // by all ranks
  TimeSplit time;          // of the mean rank; the computing is what led up to the calls
};

// A rank that reached a call late. Here and below, `site` is an index into Diagnosis::sites.
struct Cause {
  Rank rank;
  std::size_t site;
  Seconds seconds;  // of the mean rank's waiting
};

// All that one rank adds to the critical path in one call, or in computing before it.
struct PathPart {
  Rank rank;
  std::size_t site;
  Activity activity;
  Seconds seconds = 0;
};

// A prediction of what one change would save.
struct Gain {
  std::string change;
  std::string option;  // that tries it; empty for a change to the program
  Seconds seconds;
};

struct WhatIf {
  std::vector<Gain> gains;    // of all that were tried, the largest first
  double replayed_share = 0;  // of the run's time
  bool is_cut_short = false;  // some changes would have cost too much to try
};

// Why a simulated run took as long as it did.
struct Diagnosis {
  Seconds seconds = 0;
  TimeSplit time;  // of the mean rank
  std::vector<TimeSplit> by_rank;
  std::vector<SiteTime> sites;
  std::vector<Cause> causes;            // the largest first
  std::vector<PathPart> critical_path;  // in the order in which it first reaches them
  std::optional<WhatIf> what_if;
};

// The most time in MPI first.
std::vector<SiteTime> sorted_sites(const Diagnosis& diagnosis);

struct FunctionTime {
  SiteTime total;
  std::vector<SiteTime> sites;
};
// Likewise.
std::vector<FunctionTime> by_function(const Diagnosis& diagnosis);

// The time of the critical path at each of Diagnosis::sites.
std::vector<TimeSplit> path_by_site(const Diagnosis& diagnosis);

}  // namespace tutti::report
