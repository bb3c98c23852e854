#pragma once

#include <map>

#include "diagnosis/path.hpp"
#include "world/observer.hpp"

namespace tutti::diagnosis {

// What the ranks did in one stretch of a run, in a form that can be replayed by itself. Each receive is tied to the
// send that it matched, and a loop of polls has become a wait.
struct Excerpt {
  static constexpr SiteId same_call = ~SiteId{0};

  struct Step {
    enum class Kind : std::uint8_t { none, send, receive, collective, wait };

    // First the rank computes, and spends CPU time in the call.
    Seconds work = 0;
    Seconds overhead = 0;
    SiteId site = same_call;

    Kind kind = Kind::none;
    SendMode mode{};
    bool is_blocking = false;
    bool joins_previous = false;  // a wait that is one call with the step before it
    Rank peer = -1;               // negative for a message whose other end lies outside the excerpt
    std::uint32_t number = 0;     // of a message; or an index into `entries`; or the step that is waited for
    Bytes bytes = 0;
  };
  // One rank's entry into a collective call.
  struct Entry {
    std::uint32_t call;  // an index into `absent`
    world::Context context;
    protocol::CollectiveFields fields;
    std::vector<Count> send_counts;
    std::vector<Count> receive_counts;
  };

  std::vector<std::vector<Step>> steps;  // by rank
  std::vector<Entry> entries;
  std::vector<std::size_t> absent;  // from each call: those who entered it outside the excerpt
  std::map<world::Context, std::vector<Rank>> communicators;
  Seconds seconds = 0;    // that it took in the run
  std::int64_t cost = 0;  // of replaying it, in simulated messages or their like
};

// The time that the excerpt takes if all ranks start together. At the `balanced` sites, the computation that leads up
// to the call is shared evenly among the ranks that make it. Throws RunFailure if the ranks deadlock.
Seconds replay(const Excerpt& excerpt, const Platform& platform, const Placement& placement, const Selector& selector,
               std::span<const SiteId> balanced);

}  // namespace tutti::diagnosis
