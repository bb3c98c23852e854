#include "tune/estimator.hpp"

#include <algorithm>

#include "tune/library.hpp"

namespace tutti::tune {
namespace {

// Keeps ratios finite for calls that move nothing.
constexpr Seconds shortest_time = 1e-9;

// The entries at or next to a size, from below and from above. Past either end they are the same.
template <typename Value>
auto around(const std::map<Bytes, Value>& by_size, Bytes bytes) {
  auto above = by_size.lower_bound(bytes);
  if (above == by_size.end()) --above;
  return std::pair(above->first > bytes && above != by_size.begin() ? std::prev(above) : above, above);
}

// Moves from one ratio to another on a logarithmic scale.
double blend(double at_low, double at_high, double way) { return at_low * std::pow(at_high / at_low, way); }

// How far `bytes` is from `low` to `high`, for the correction of a model. It changes most where the C library starts to
// map each buffer afresh, so that every call pays for its pages.
double way_between(const TuningCase& tuning_case, Bytes low, Bytes bytes, Bytes high) {
  constexpr Bytes always_mapped_afresh = 32 * MiB;
  constexpr double doublings_of_that_step = 12;
  const bool is_vector = counts_a_vector(tuning_case.collective);
  const auto is_large = [&](Bytes size) {
    return size >= always_mapped_afresh / (is_vector ? 1 : tuning_case.job.ranks);
  };
  const auto distance_to = [&](Bytes size) {
    return log_distance(low, size) + (is_large(size) != is_large(low) ? doublings_of_that_step : 0);
  };
  return low == high ? 0 : distance_to(bytes) / distance_to(high);
}

const Series* series_of(std::span<const Series> all, const Candidate& candidate) {
  const auto found = std::ranges::find(all, candidate, &Series::candidate);
  return found == all.end() ? nullptr : &*found;
}

}  // namespace

Seconds Estimator::simulated(const TuningCase& tuning_case, const Candidate& candidate, Bytes bytes,
                             Seconds limit) const {
  return std::max(shortest_time, timers_.at(tuning_case.job)->time(tuning_case, candidate, bytes, limit));
}

Spec Estimator::what_runs(const TuningCase& tuning_case, const Candidate& candidate, Bytes bytes) const {
  const std::unique_ptr<Plan> plan = plan_of(candidate, timers_.at(tuning_case.job)->shape(tuning_case, bytes));
  Spec spec = plan ? plan->decision().spec : Spec();
  if (parameter_of(spec, "segment") >= bytes) set_parameter(spec, "segment", 0);
  return spec;
}

// Rows count for the algorithm that ran, whatever was asked for: a library's default changes with the size, and a
// forced algorithm may fall back. What a default ran is only a guess, so its rows count for nothing else.
Estimator::Samples Estimator::like_calls(const TuningCase& tuning_case, const Candidate& candidate, Bytes bytes) const {
  const Spec running = what_runs(tuning_case, candidate, bytes);
  std::array<Samples, 3> by_trust;
  for (const auto& [other, in_library, times] : evidence_.of(tuning_case)) {
    if (other.is_default() && other != candidate) continue;
    for (const auto& [size, seconds] : times) {
      const bool is_same = other == candidate && other.choice.spec.algorithm == running.algorithm;
      const Spec ran = what_runs(tuning_case, other, size);
      if (ran != running && !(is_same && ran.algorithm == running.algorithm)) continue;
      const std::size_t trust = other.is_default() ? 1 : other.library == candidate.library ? 0 : 2;
      by_trust[trust][size].push_back({&other, seconds});
    }
  }
  const auto* best = std::ranges::find_if(by_trust, [](const Samples& samples) { return !samples.empty(); });
  return best == by_trust.end() ? Samples() : *best;
}

// A candidate that nobody has timed is given little credit, lest it win by the model's error alone.
double Estimator::factor_of_others(const TuningCase& tuning_case, const Candidate& candidate, Bytes bytes) const {
  std::vector<double> of_all;
  std::vector<double> of_relatives;
  for (const auto& [other, in_library, times] : evidence_.of(tuning_case)) {
    const auto [low, high] = around(times, bytes);
    const auto& [size, seconds] = *(log_distance(low->first, bytes) < log_distance(high->first, bytes) ? low : high);
    const Seconds model = simulated(tuning_case, other, size);
    if (model == never) continue;
    of_all.push_back(seconds / model);
    if (other.choice.spec.algorithm == candidate.choice.spec.algorithm) of_relatives.push_back(of_all.back());
  }
  if (of_all.empty()) return 1;
  if (candidate.is_default()) return quantile(of_all, 0.5);
  return of_relatives.empty() ? quantile(of_all, 0.75) : std::ranges::max(of_relatives);
}

Seconds Estimator::from_like_calls(const TuningCase& tuning_case, const Candidate& candidate, Bytes bytes,
                                   Seconds limit) const {
  const Samples samples = like_calls(tuning_case, candidate, bytes);
  if (samples.empty()) {
    const double factor = factor_of_others(tuning_case, candidate, bytes);
    return factor * simulated(tuning_case, candidate, bytes, limit / factor);
  }
  const auto measured = [](const std::vector<Sample>& same_size) {
    std::vector<double> times;
    times.reserve(same_size.size());
    for (const Sample& sample : same_size) times.push_back(sample.seconds);
    return geometric_mean(times);
  };
  const auto [low, high] = around(samples, bytes);
  const Seconds real_low = measured(low->second);
  const Seconds real_high = measured(high->second);
  if (low->first == bytes) return real_low;
  if (bytes > low->first && std::min(real_low, real_high) > limit) return never;  // more bytes take no less time

  const Seconds model = simulated(tuning_case, candidate, bytes);
  const Seconds model_low = simulated(tuning_case, *low->second.front().candidate, low->first);
  const Seconds model_high = simulated(tuning_case, *high->second.front().candidate, high->first);
  if (std::max({model, model_low, model_high}) == never) return never;
  const double way = way_between(tuning_case, low->first, bytes, high->first);
  const Seconds corrected = model * blend(real_low / model_low, real_high / model_high, way);
  if (low == high) return corrected;

  // The model may have a jump that the machine does not.
  constexpr double steepest_jump = 3;
  const auto scaled = [&](Seconds seconds, Bytes size) {
    return seconds * static_cast<double>(bytes) / static_cast<double>(std::max<Bytes>(size, 1));
  };
  const Seconds least = std::max(std::min(real_low, real_high), scaled(real_high, high->first) / steepest_jump);
  const Seconds most = std::min(std::max(real_low, real_high), scaled(real_low, low->first) * steepest_jump);
  return std::clamp(corrected, std::min(least, most), std::max(least, most));
}

// What like calls leave unexplained at the candidate's own rows is carried over to the sizes near them.
Seconds Estimator::at_measured_job(const TuningCase& tuning_case, const Candidate& candidate, Bytes bytes,
                                   Seconds limit) const {
  const Series* own = series_of(evidence_.of(tuning_case), candidate);
  if (!own) return from_like_calls(tuning_case, candidate, bytes, limit);
  const auto [low, high] = around(own->seconds, bytes);
  if (low->first == bytes) return low->second;
  const auto rest = [&](const auto& row) {
    const Seconds explained = from_like_calls(tuning_case, candidate, row->first, never);
    return explained == never ? 1 : row->second / explained;
  };
  const double factor = blend(rest(low), rest(high), way_between(tuning_case, low->first, bytes, high->first));
  return factor * from_like_calls(tuning_case, candidate, bytes, limit / factor);
}

Seconds Estimator::seconds(const TuningCase& tuning_case, const Candidate& candidate, Bytes bytes,
                           Seconds limit) const {
  const std::vector<TuningCase> near = evidence_.near(tuning_case);
  if (near.empty()) return simulated(tuning_case, candidate, bytes, limit);
  const auto has_rows = [&](const TuningCase& other) { return series_of(evidence_.of(other), candidate) != nullptr; };
  const auto with_rows = std::ranges::find_if(near, has_rows);
  const TuningCase& nearest = with_rows == near.end() ? near.front() : *with_rows;
  if (nearest == tuning_case) return at_measured_job(tuning_case, candidate, bytes, limit);
  const Seconds model_there = simulated(nearest, candidate, bytes);
  const double factor = model_there == never ? factor_of_others(nearest, candidate, bytes)
                                             : at_measured_job(nearest, candidate, bytes, never) / model_there;
  return factor * simulated(tuning_case, candidate, bytes, limit / factor);
}

}  // namespace tutti::tune
