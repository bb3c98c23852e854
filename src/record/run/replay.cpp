#include "record/run/replay.hpp"

#include <deque>

#include "record/run/player.hpp"
#include "support/error.hpp"
#include "support/progress.hpp"
#include "support/quantity.hpp"
#include "world/stop_signals.hpp"

namespace tutti::record {
namespace {

// A player for each process that has started.
class Cast final : public world::JobStarter {
 public:
  Cast(const Recording& recording, world::World& world, const ReplayOptions& options)
      : recording_(recording), world_(world), options_(options) {}

  void start(const world::Job& job) override {
    if (job.end() > recording_.ranks())
      recording_.report_damage(world_rank_of(job.spawner), "it spawns more ranks than were recorded");
    for (const world::CpuShare& share : job.shares)
      players_.emplace_back(recording_, static_cast<Rank>(players_.size()), share, origins_, world_, options_).start();
  }

  void resume(protocol::ThreadId thread) { players_[to_size(world_rank_of(process_of(thread)))].resume(); }

 private:
  const Recording& recording_;
  world::World& world_;
  const ReplayOptions& options_;
  std::set<Origin> origins_;
  std::deque<Player> players_;
};

}  // namespace

void replay(const Recording& recording, world::World& world, const ReplayOptions& options) {
  if (recording.launched_ranks() != world.processes())
    throw InputError(fmt::format("the recording has {} ranks, not {}", recording.launched_ranks(), world.processes()));
  Cast cast(recording, world, options);
  world.jobs().start_with(cast);
  cast.start({.size = world.processes(),
              .shares = world::cpu_shares(world.simulation().platform(), world.simulation().placement())});

  Progress progress("simulated");
  for (std::uint64_t instants = 1; !world.has_finished(); ++instants) {
    if (!world.advance(never)) world.finish();
    for (const protocol::ThreadId thread : world.ready()) cast.resume(thread);
    world.ready().clear();
    if (instants % 1024 != 0) continue;
    world::StopSignals::check();
    if (options.shows_progress) progress.show(readable_seconds(world.simulation().now()));
  }
}

}  // namespace tutti::record
