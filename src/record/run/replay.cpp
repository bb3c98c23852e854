#include "record/run/replay.hpp"

#include <deque>

#include "record/run/player.hpp"
#include "support/error.hpp"
#include "support/progress.hpp"
#include "support/quantity.hpp"
#include "world/stop_signals.hpp"

namespace tutti::record {

void replay(const Recording& recording, world::World& world, const ReplayOptions& options) {
  if (recording.ranks() != world.processes())
    throw InputError(fmt::format("the recording has {} ranks, not {}", recording.ranks(), world.processes()));
  std::set<Origin> origins;
  std::deque<Player> players;
  for (const world::CpuShare& share : world::cpu_shares(world.simulation().platform(), world.simulation().placement()))
    players.emplace_back(recording, static_cast<Rank>(players.size()), share, origins, world, options).start();

  Progress progress("simulated");
  for (std::uint64_t instants = 1; !world.has_finished(); ++instants) {
    if (!world.advance(never)) world.finish();
    for (const protocol::ThreadId thread : world.ready()) players[to_size(world_rank_of(process_of(thread)))].resume();
    world.ready().clear();
    if (instants % 1024 != 0) continue;
    world::StopSignals::check();
    if (options.shows_progress) progress.show(readable_seconds(world.simulation().now()));
  }
}

}  // namespace tutti::record
