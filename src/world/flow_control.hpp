#pragma once

#include <map>

#include "sim/simulation.hpp"
#include "world/posted.hpp"

namespace tutti::world {

// Holds back a process that has sent far more than its peers have taken, as a real library does when its buffers are
// full. That bounds the engine's memory.
class FlowControl {
 public:
  explicit FlowControl(Simulation& simulation) : simulation_(simulation), backlogs_(simulation.placement().size()) {}

  void grow_to(Rank processes) { backlogs_.resize(to_size(processes)); }

  // For an eager message that waits for its receive, or a collective call that others have yet to finish.
  void add(ProcessId sender, Bytes payload) { change(sender, cost_of(payload)); }
  void remove(ProcessId sender, Bytes payload) {
    change(sender, -cost_of(payload));
    if (held_.empty() || !held_.contains(sender) || is_past(sender, backlogs_[sender].limit / 2)) return;
    simulation_.at(simulation_.now(), held_.extract(sender).mapped());
  }

  // Whether the process may not send now. If so, `go_on` is called when it may.
  bool holds(ProcessId sender, const Callback& go_on) {
    return is_past(sender, backlogs_[sender].limit) && held_.emplace(sender, go_on).second;
  }

  // For when the peers will take nothing until they get more: a real library then buffers without bound too.
  // Says whether any process was held.
  bool raise_limits() {
    for (const auto& [sender, go_on] : held_) {
      backlogs_[sender].limit += first_limit;
      simulation_.at(simulation_.now(), go_on);
    }
    return !std::exchange(held_, {}).empty();
  }

 private:
  static constexpr Bytes first_limit = 32 * MiB;
  static constexpr Bytes limit_of_all = 256 * MiB;  // beyond it, each gets a small part of its limit

  struct Backlog {
    Bytes bytes = 0;
    Bytes limit = first_limit;
  };

  static Bytes cost_of(Bytes payload) { return payload + 512; }
  void change(ProcessId sender, Bytes bytes) {
    backlogs_[sender].bytes += bytes;
    total_ += bytes;
  }
  bool is_past(ProcessId sender, Bytes limit) const {
    return backlogs_[sender].bytes > (total_ > limit_of_all ? limit / 32 : limit);
  }

  Simulation& simulation_;
  IdVector<ProcessId, Backlog> backlogs_;
  std::map<ProcessId, Callback> held_;
  Bytes total_ = 0;
};

}  // namespace tutti::world
