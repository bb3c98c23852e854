#pragma once

#include <absl/container/flat_hash_map.h>

#include <optional>
#include <random>

#include "diagnosis/excerpt.hpp"

namespace tutti::diagnosis {

// An excerpt, and how much of the run's time it stands for.
struct Sample {
  Excerpt excerpt;
  Seconds stands_for;
};

// Cuts a run into excerpts, and keeps a few that are spread over its time. It cuts where a collective brings all ranks
// together, if one comes soon enough.
class Sampler {
 public:
  // What a run has cost, in the units of Excerpt::cost. It is counted and not timed, so that it repeats.
  struct Cost {
    std::int64_t simulation = 0;
    std::int64_t processes = 0;  // which a replay does without
  };

  Sampler(const Simulation& simulation, bool keeps_whole_run);

  void grow_to(Rank ranks);

  // A rank has computed until about `time`, and enters a call.
  void on_call(Rank rank, SiteId site, Seconds work, Seconds time);
  void on_overhead(Rank rank, Seconds seconds) { ranks_[to_size(rank)].overhead += seconds; }
  void on_command(const world::Posted& command);
  void on_match(const world::Posted& receive, world::OperationId send);
  void on_entry(const world::CallArguments& own, const world::CollectiveRun& call);
  void on_exit(const world::CollectiveRun& call);
  // The rank has spent so long in waiting for these.
  void on_wait(Rank rank, std::span<const world::OperationId> operations, Seconds seconds);
  void finish(Seconds end) { cut(end); }

  // After finish().
  const Cost& cost() const { return cost_; }
  const std::vector<Sample>& samples() const { return samples_; }
  // Lets one sample stand for its neighbour too.
  void drop_one() { merge_shortest(false); }

 private:
  struct RankState {
    Seconds overhead = 0;  // that no step holds yet
    bool awaits_unknown_operation = false;
    std::uint64_t first_operation = 0;   // of the excerpt
    std::vector<std::uint32_t> step_of;  // each operation from that one on
  };

  Excerpt::Step& add_step(Rank rank, Excerpt::Step::Kind kind);
  Excerpt::Step& add_operation(const world::Posted& command, Excerpt::Step::Kind kind);
  Excerpt::Step* step_of(Rank rank, world::OperationId operation);
  std::int64_t cost_of_excerpt() const { return excerpt_.cost + simulation_.messages_sent() - messages_before_; }
  void cut(Seconds now);
  void merge_shortest(bool by_lot);

  const Simulation& simulation_;
  bool keeps_whole_run_;
  std::int64_t usual_cost_ = 0;  // of an excerpt
  std::size_t most_samples_ = 0;
  std::vector<RankState> ranks_;
  Excerpt excerpt_;
  Seconds began_ = 0;
  std::int64_t messages_before_ = 0;
  std::uint32_t messages_matched_ = 0;
  absl::flat_hash_map<std::uint64_t, std::uint32_t> calls_;  // of the excerpt, by their numbers in the run
  std::optional<std::uint64_t> call_holding_all_;
  std::vector<Sample> samples_;
  Excerpt spare_;  // whose memory the next one uses
  std::minstd_rand lots_;
  Cost cost_;
};

}  // namespace tutti::diagnosis
