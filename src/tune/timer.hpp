#pragma once

#include <functional>
#include <map>
#include <memory>
#include <mutex>

#include "collective/plan.hpp"
#include "platform/cluster.hpp"
#include "sim/predict.hpp"
#include "tune/outcome.hpp"

namespace tutti::tune {

// The cluster with a job's numbers, either of which may be 0, in place of its own. Throws InputError.
Cluster load_job(ClusterRequest cluster, const Job& job);

// Simulates the calls of one job, or of a part of it, and remembers the times. An answer depends only on the question,
// never on what was asked before, so threads may share it.
class Timer {
 public:
  explicit Timer(Cluster cluster);

  Job job() const { return {layout().size(), layout().most_per_node()}; }
  Layout layout() const { return nodes_.layout(); }
  Shape shape(const TuningCase& tuning_case, Bytes bytes) const;

  // `never` if it takes longer than `limit`. The plan's layout is the job's, or blocks of ranks on its first nodes.
  // `selector` tells the plan's selector from others, which may choose other phases on some of the nodes.
  Seconds time(const Plan& plan, std::string_view selector, Bytes bytes, Seconds limit = never);
  // The same for a call of the whole job; `never` also if the candidate does not fit.
  Seconds time(const TuningCase& tuning_case, const Candidate& candidate, Bytes bytes, Seconds limit = never);
  // A lower bound from the steps of the first ranks, as far as `most_messages`, and the number of their messages.
  Prediction quick_bound(const Plan& plan, Bytes bytes, std::int64_t most_messages) const;

 private:
  struct Knowledge {
    Seconds seconds = never;  // once it is known
    Seconds exceeds = -1;
  };
  Placement placement_of(Layout part) const;
  Seconds simulate(const Plan& plan, Bytes bytes, Seconds limit) const;

  std::unique_ptr<const Platform> platform_;
  Placement placement_;
  NodeTable nodes_;
  std::mutex mutex_;
  std::map<std::string, Knowledge> known_;
};

using Timers = std::map<Job, std::unique_ptr<Timer>>;

}  // namespace tutti::tune
