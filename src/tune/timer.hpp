#pragma once

#include <map>
#include <memory>

#include "platform/cluster.hpp"
#include "search/cost_selector.hpp"
#include "tune/memo.hpp"
#include "tune/outcome.hpp"

namespace tutti::tune {

// The cluster with a job's numbers, either of which may be 0, in place of its own. Throws InputError.
Cluster load_job(ClusterRequest cluster, const Job& job);

// Times the calls of one job, and remembers the times. It simulates those of up to `most_messages`, and estimates the
// others. An answer depends only on the question, never on what was asked before, so threads may share it.
class Timer {
 public:
  explicit Timer(Cluster cluster, std::int64_t most_messages = std::numeric_limits<std::int64_t>::max(),
                 std::shared_ptr<Memo> memo = std::make_shared<Memo>());

  Job job() const { return {layout().size(), layout().most_per_node()}; }
  Layout layout() const { return nodes_.layout(); }
  Shape shape(const TuningCase& tuning_case, Bytes bytes) const;
  // The `tutti` selector for this job.
  const search::CostSelector& selector() const { return selector_; }
  Memo& memo() const { return *memo_; }

  // `never` if it takes longer than `limit`, or if the candidate does not fit.
  Seconds time(const TuningCase& tuning_case, const Candidate& candidate, Bytes bytes, Seconds limit = never) const;
  bool is_estimated(const TuningCase& tuning_case, const Candidate& candidate, Bytes bytes) const;

 private:
  std::unique_ptr<Plan> plan(const TuningCase& tuning_case, const Candidate& candidate, Bytes bytes) const;
  std::string describe(const Plan& plan, const Candidate& candidate, Bytes bytes) const;
  search::Estimate estimate(const Plan& plan, const std::string& description, Bytes bytes) const;

  std::unique_ptr<const Platform> platform_;
  NodeTable nodes_;
  search::CostSelector selector_;
  std::int64_t most_messages_;
  std::shared_ptr<Memo> memo_;
};

using Timers = std::map<Job, std::unique_ptr<Timer>>;

}  // namespace tutti::tune
