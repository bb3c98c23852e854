#include "native/driver/measure.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "native/driver/measurement_run.hpp"
#include "support/error.hpp"
#include "support/files.hpp"
#include "support/quantity.hpp"

namespace tutti::native {
namespace {

// A candidate need not exist for every collective, but must for one.
std::vector<calibrate::Measurement> rows_of_candidate(const std::string& candidate,
                                                      std::vector<Collective> collectives) {
  std::string text = candidate;
  if (const std::size_t equals = text.find('='); equals < text.find('(')) {
    collectives = {parse_collective(text.substr(0, equals))};
    text.erase(0, equals + 1);
  }
  std::vector<calibrate::Measurement> rows;
  for (const Collective collective : collectives) {
    try {
      calibrate::parse_measured_algorithm(collective, text);
      rows.push_back({collective, text});
    } catch (const InputError&) {
      if (rows.empty() && collective == collectives.back()) throw;
    }
  }
  return rows;
}

std::vector<Collective> collectives_in(const MeasureSettings& settings) {
  using enum Collective;
  if (settings.collectives.empty()) return {allgather, allreduce, alltoall, bcast, reduce};
  std::vector<Collective> collectives;
  for (const std::string& name : settings.collectives) {
    if (name == "all") return {all_collectives.begin(), all_collectives.end()};
    if (std::ranges::count(collectives, parse_collective(name)) == 0) collectives.push_back(parse_collective(name));
  }
  return collectives;
}

std::vector<calibrate::Measurement> every_candidate(const std::vector<Collective>& collectives,
                                                    const Stopwatch& stopwatch) {
  std::vector<calibrate::Measurement> rows;
  for (const Collective collective : collectives) {
    rows.push_back({collective, "native"});
    for (const std::string& name : stopwatch.library_algorithms(collective))
      rows.push_back({collective, "native:" + name});
    for (const Algorithm& algorithm : algorithms_of(collective))
      rows.push_back({collective, std::string(algorithm.name)});
  }
  return rows;
}

// Small sizes first, so that a job that is cut short has covered every collective.
std::vector<calibrate::Measurement> at_every_size(std::vector<calibrate::Measurement> candidates,
                                                  std::vector<Bytes> sizes, Layout layout) {
  std::ranges::stable_sort(candidates, {}, &calibrate::Measurement::collective);
  std::ranges::sort(sizes);
  std::vector<calibrate::Measurement> rows;
  for (const Bytes bytes : sizes) {
    for (const calibrate::Measurement& candidate : candidates) {
      const bool is_barrier = candidate.collective == Collective::barrier;
      if (is_barrier && bytes != sizes.front()) continue;
      rows.push_back(
          {candidate.collective, candidate.algorithm, layout.size(), layout.most_per_node(), is_barrier ? 0 : bytes});
    }
  }
  return rows;
}

// With its phases written out, a row means the same when the default selector has changed.
std::string spelled_out(const calibrate::Measurement& row, calibrate::RowPlanner& planner) {
  const std::unique_ptr<Plan> plan = row.algorithm.starts_with("native") ? nullptr : planner.plan(row);
  return plan && plan->decision().fallbacks.empty() ? plan->full_spec().text() : row.algorithm;
}

void print_line(std::string_view collective, std::string_view bytes, std::string_view time,
                std::string_view algorithm) {
  fmt::print("{:<20}  {:>9}  {:>8}  {}\n", collective, bytes, time, algorithm);
  std::fflush(stdout);
}

}  // namespace

int measure(const MeasureSettings& settings) {
  refuse_to_overwrite(settings.like, settings.output);
  refuse_to_overwrite(settings.library, settings.output);
  const std::vector<Collective> collectives = collectives_in(settings);
  std::vector<calibrate::Measurement> wanted =
      settings.like.empty() ? std::vector<calibrate::Measurement>() : calibrate::read_measurements(settings.like);
  const bool everything =
      settings.like.empty() && (settings.candidates.empty() || settings.candidates == std::vector<std::string>{"all"});
  // The library lists its algorithms only once it runs, and Open MPI must be told before then that some will be forced.
  for (const std::string& candidate : everything ? std::vector<std::string>{"native:openmpi:1"} : settings.candidates) {
    std::ranges::move(rows_of_candidate(candidate, collectives), std::back_inserter(wanted));
  }

  MeasurementRun run(settings.library, settings.output, wanted);
  if (everything) wanted = every_candidate(collectives, run.stopwatch());
  if (settings.like.empty()) wanted = at_every_size(wanted, settings.sizes, run.stopwatch().layout());

  const bool prints = run.speaks() && settings.output != "/dev/stdout";
  if (prints) print_line("collective", "bytes", "time", "algorithm");
  bool any_wrong = false;
  std::set<std::string> notes;
  for (calibrate::Measurement& row : wanted) {
    if (everything) row.algorithm = spelled_out(row, run.planner());
    const Timing timing = run.measure(row, settings.budget);
    any_wrong |= timing.wrong;
    if (timing.refusal.empty()) {
      if (prints)
        print_line(name_of(row.collective), readable_bytes(row.bytes), readable_seconds(timing.median), row.algorithm);
      continue;
    }
    // A refusal that is not about "it", the algorithm, holds for all of them at this size, and is said once.
    const std::string what = everything && !timing.wrong && !timing.refusal.starts_with("it ")
                                 ? fmt::format("at {}", readable_bytes(row.bytes))
                                 : row.algorithm;
    const std::string note = fmt::format("tutti: left out {} {}: {}\n", name_of(row.collective), what, timing.refusal);
    if (run.speaks() && notes.insert(note).second) fmt::print(stderr, "{}", note);
  }
  run.finish();
  if (!run.speaks()) return 0;
  if (run.rows().empty() && !any_wrong) throw InputError("nothing could be measured");
  return any_wrong ? 1 : 0;
}

}  // namespace tutti::native
