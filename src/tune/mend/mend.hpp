#pragma once

#include "tune/mend/patcher.hpp"
#include "tune/request.hpp"

// Rules are tuned for some jobs and then serve those between, where a pick may lose to a vendor's.
namespace tutti::tune {

struct MendedCollective {
  Collective collective = Collective::barrier;
  std::size_t surveyed = 0;  // calls
  Losses before;             // among those
  std::size_t patches = 0;
  std::size_t probed = 0;  // calls, with those around the patches
  Losses after;            // among those
};

struct Mending {
  RuleSet rules;
  std::vector<MendedCollective> collectives;
};

// Probes the file's rules from the least to the greatest of the request's ranks, ranks per node and sizes. Where they
// lose more than its tolerance to its selector, or else to the best vendor, exceptions are put before them.
// The result depends on the file and the request alone. Throws InputError.
Mending mend(const std::string& path, const TuneRequest& request);

std::string mending_table(const Mending& mending);

}  // namespace tutti::tune
