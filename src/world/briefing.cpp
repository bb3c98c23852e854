#include "world/briefing.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <numeric>

#include "protocol/affinity.hpp"
#include "protocol/cpu_clock.hpp"
#include "support/error.hpp"
#include "support/parallel.hpp"
#include "world/program.hpp"

namespace tutti::world {
namespace {

std::int64_t cost_of_reading_cpu_clock() {
  std::array<std::int64_t, 33> readings{};
  for (std::int64_t& reading : readings) reading = protocol::cpu_nanoseconds(CLOCK_THREAD_CPUTIME_ID);
  std::adjacent_difference(readings.begin(), readings.end(), readings.begin());
  std::ranges::sort(readings);
  return readings[readings.size() / 2];
}

protocol::LocalCosts local_costs(const CostModel& model, bool measure_computation) {
  return {model.calls, measure_computation, model.shortest_burst, cost_of_reading_cpu_clock()};
}

}  // namespace

bool is_crowd(Rank ranks) { return ranks >= 16 * usable_cores(); }

void brief_ranks(protocol::Header& header, Rank ranks, const CostModel& model, const RunSettings& settings) {
  const int cores = usable_cores();
  header.signature = protocol::signature;
  header.ranks = header.running = ranks;
  header.wrapped_rank = header.ring_at = -1;
  header.costs = local_costs(model, settings.measure_computation);
  header.reports_collects = settings.reports_collects;

  // The kernel would wake a batch in no useful order, and leave cores idle. But lines that take turns suit only ranks
  // that do little between calls.
  header.line_count = is_crowd(ranks) ? std::min(cores, static_cast<int>(header.lines.size())) : 1;
  header.lines_take_turns = is_crowd(ranks) && !settings.measure_computation;
  protocol::for_each_usable_core([&](int line, int core) {
    if (line < header.line_count) header.lines[to_size(line)].core = core;
  });
  // Measured computation keeps the cores busy as it is, and a recording needs to see each transfer's end.
  header.ranks_run_ahead = !settings.measure_computation && !settings.reports_collects;
  header.ranks_spin = ranks <= 2 * cores;
  // The kernel would leave two that take turns at spinning on one core, for milliseconds at a time.
  header.ranks_keep_apart = header.ranks_run_ahead && ranks <= cores;
  header.memory_abounds = usable_memory() / ranks >= 16 * MiB;
}

}  // namespace tutti::world
