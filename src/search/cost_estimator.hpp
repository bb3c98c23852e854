#pragma once

#include <memory>
#include <mutex>

#include "sim/predict.hpp"

namespace tutti::search {

struct Estimate {
  Seconds seconds = 0;
  std::int64_t messages = 0;  // roughly
  bool is_whole = false;      // it rests on all of them, and not on a part that stands for the rest
};

// A quick estimate plays a few thousand messages, and a careful one some ten times as many.
enum class Care : bool { quick, careful };

// Tells roughly how long a call takes, at a cost that has a bound whatever the call. An answer depends only on the
// question. Thread-safe.
class CostEstimator {
 public:
  // The platform must outlive it. A shape tells which ranks share a node, but not which nodes: those of the placement
  // stand in, in order, and then the platform's others.
  CostEstimator(const Platform& platform, const Placement& placement);
  ~CostEstimator();

  const Platform& platform() const { return platform_; }
  bool can_place(Layout layout) const { return to_size(layout.nodes()) <= hosts_.size(); }
  Placement placement_of(Layout layout) const;

  // As predict(), from rank 0. It may give `never` for a time above the limit, and
  // does for a call that the simulator cannot run.
  Estimate estimate(const Plan& plan, Bytes bytes, Seconds limit = never, Care care = Care::quick) const;
  // The simulator's time, or `never` if that is above the limit or takes more messages than given.
  Prediction simulate(const Plan& plan, Bytes bytes, const PredictOptions& options) const;

 private:
  class Workspace;

  const Platform& platform_;
  std::vector<HostId> hosts_;
  mutable std::mutex mutex_;
  mutable std::vector<std::unique_ptr<Workspace>> idle_;
};

}  // namespace tutti::search
