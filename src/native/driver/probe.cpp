#include "native/driver/probe.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "native/driver/measurement_run.hpp"
#include "support/quantity.hpp"

namespace tutti::native {
namespace {

constexpr Bytes smallest_probe = 8;
constexpr Bytes largest_probe = 8 * MiB;
constexpr Bytes largest_probe_of_a_pair = 64 * MiB;  // beyond any cache
constexpr double calls_per_row = 4;                  // at least: one to warm up, and three to time

// One algorithm on one layout at growing sizes, for as long as there is time.
struct Series {
  calibrate::Measurement next;
  Bytes growth;
  Seconds next_cost = 0;

  Bytes largest() const { return next.ranks == 2 ? largest_probe_of_a_pair : largest_probe; }
  int rows_left() const {
    int rows = 0;
    for (Bytes bytes = next.bytes; bytes <= largest(); bytes *= growth) ++rows;
    return rows;
  }
};

// Two ranks show latency, bandwidth, the protocols and the cache. One node shows its memory, one rank of each
// node the network, and the whole job what the ranks of a node share. The patterns are trees, rings, fans in and out,
// pipelines and exchanges of all with all, with and without a reduction.
std::vector<Series> probe_series(Layout job) {
  using enum Collective;
  std::vector<Series> all;
  const auto add = [&](Collective collective, const char* algorithm, Layout layout, Bytes growth, Bytes first) {
    const calibrate::Measurement row{collective, algorithm, layout.size(), layout.most_per_node(), first};
    const auto is_same = [&](const Series& series) {
      calibrate::Measurement other = series.next;
      other.bytes = first;
      return other == row;
    };
    if (layout.size() > 1 && std::ranges::none_of(all, is_same)) all.push_back({row, growth});
  };
  for (const Layout pair :
       {Layout::in_blocks(std::min(2, job.nodes()), 1), Layout::in_blocks(std::min(2, job.most_per_node()), 2)}) {
    const Bytes growth = pair == job ? 2 : 4;
    add(bcast, "binomial", pair, 2, smallest_probe);
    // Over TCP, two ranks that start at the very same moment exchange twice as fast as they do within a program.
    if (pair.nodes() > 1 && pair != job) continue;
    add(allreduce, "recursive_doubling", pair, growth, smallest_probe);
    add(allgather, "ring", pair, growth, 2 * smallest_probe);
  }
  const Layout one_node = Layout::in_blocks(job.most_per_node(), job.most_per_node());
  for (const Layout layout : {job, Layout::in_blocks(job.nodes(), 1), one_node}) {
    // Half of them start one step up, so that twice as many sizes are seen.
    add(allreduce, "recursive_doubling", layout, 4, smallest_probe);
    add(bcast, "binomial", layout, 4, 2 * smallest_probe);
    add(allgather, "ring", layout, 4, smallest_probe);
    add(alltoall, "pairwise", layout, 4, 2 * smallest_probe);
    if (layout != job) continue;
    add(allreduce, "ring", layout, 4, 2 * KiB);
    add(reduce, "binomial", layout, 4, smallest_probe);
    add(bcast, "pipeline", layout, 4, 16 * KiB);
    add(scatter, "direct", layout, 4, smallest_probe);
    add(gather, "direct", layout, 4, 2 * smallest_probe);
    add(alltoall, "scattered", layout, 4, smallest_probe);
  }
  return all;
}

}  // namespace

std::vector<calibrate::Measurement> probe_cluster(Seconds duration, const std::string& library,
                                                  const std::string& output) {
  MeasurementRun run(library, output, {});
  std::vector<Series> all = probe_series(run.stopwatch().layout());
  Seconds left = duration;
  for (Bytes announced = 0; left > 0 && !all.empty();) {
    int rows_left = 0;
    for (const Series& series : all) rows_left += series.rows_left();
    const Seconds share = left / rows_left;
    const auto series = std::ranges::min_element(all, {}, [](const Series& one) { return one.next.bytes; });
    // Large sizes may take several shares each, since the largest will not be reached.
    if (series->next_cost > std::min(left, 6 * share)) {
      all.erase(series);
      continue;
    }
    if (run.speaks() && series->next.bytes >= 32 * announced) {
      announced = series->next.bytes;
      fmt::print(stderr, "tutti: measuring from {}, with {:.0f} s left\n", readable_bytes(announced), left);
    }
    const Timing timing = run.measure(series->next, std::min(share, duration / 400));
    if (timing.wrong) throw std::runtime_error(fmt::format("{} gave a wrong result", name_of(series->next.collective)));
    left -= timing.spent;
    series->next_cost = calls_per_row * timing.median * static_cast<double>(series->growth);
    series->next.bytes *= series->growth;
    if (!timing.refusal.empty() || series->next.bytes > series->largest()) all.erase(series);
  }
  run.finish();
  return run.speaks() ? run.rows() : std::vector<calibrate::Measurement>();
}

}  // namespace tutti::native
