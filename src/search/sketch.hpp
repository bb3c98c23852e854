#pragma once

#include <optional>

#include "collective/plan.hpp"
#include "search/shared_links.hpp"
#include "sim/simulation.hpp"

namespace tutti::search {

// Lets one node stand for all: what its ranks send to other nodes comes back as what they receive from there, over
// links that carry the like messages of every node.
struct Mirror {
  Node node = 0;
  Node true_nodes = 0;  // of the job; a plan for fewer has its distances stretched
};

struct SketchOptions {
  std::optional<Mirror> mirror;
  double share_of_data = 1;  // that the plan has of the true call's, which decides what fits in the cache
  Seconds limit = never;
  std::int64_t most_messages = std::numeric_limits<std::int64_t>::max();
};

struct Sketched {
  Seconds seconds = 0;  // `never` past the limit or in a deadlock; the time so far if it is cut short
  Seconds busiest = 0;  // the longest that any link or core has had work
  std::int64_t messages = 0;
  double unmirrored = 0;  // the share of a mirror's messages that had no counterpart on its node
  bool is_cut_short = false;
  bool is_whole = false;  // every message of every rank was played
};

// Plays a call from rank 0 with the rough model of SharedLinks, and with the simulator's costs for all else.
Sketched sketch_call(RouteTable& routes, SharedLinks& links, const Plan& plan, Bytes bytes,
                     const SketchOptions& options);

}  // namespace tutti::search
