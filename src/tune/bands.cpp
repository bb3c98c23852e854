#include "tune/bands.hpp"

#include <algorithm>
#include <numeric>

namespace tutti::tune {
namespace {

constexpr int steps_between_findings = 8;
constexpr double worst_regret_that_counts = 1.2;
constexpr std::size_t sizes_to_judge_by = 4;

// Times candidates at the findings' sizes, as they are asked for.
class Regrets {
 public:
  Regrets(const std::vector<Finding>& findings, const Preferences& preferences)
      : findings_(findings), preferences_(preferences) {}

  // The candidate's time over the best, up to a ceiling.
  double of(const Candidate& candidate, std::size_t at) const {
    const Seconds best = findings_[at].finalists.front().seconds;
    const double ceiling = worst_regret_that_counts + preferences_.tolerance + preferences_.noise;
    return std::min(ceiling, preferences_.seconds(candidate, findings_[at].bytes, ceiling * best) / best);
  }

  bool default_stays(std::size_t at) const {
    return preferences_.incumbent && of(*preferences_.incumbent, at) <= 1 + preferences_.noise;
  }

  bool allows(const Candidate& candidate, std::size_t at) const {
    if (default_stays(at) || candidate.is_default()) return default_stays(at) && candidate.is_default();
    const double regret = of(candidate, at);
    return regret <= 1 + preferences_.tolerance &&
           (!preferences_.incumbent || regret < of(*preferences_.incumbent, at));
  }

  // Over a stretch and the size on either side: a bandwidth or latency that is a little off shifts the sizes.
  double total(const Candidate& candidate, std::size_t first, std::size_t end) const {
    constexpr double weight_of_a_neighbour = 0.1;
    double sum = 0;
    for (std::size_t at = first > 0 ? first - 1 : 0; at < std::min(end + 1, findings_.size()); ++at) {
      sum += of(candidate, at) * (at >= first && at < end ? 1 : weight_of_a_neighbour);
    }
    return sum;
  }

 private:
  const std::vector<Finding>& findings_;
  const Preferences& preferences_;
};

// The candidate that serves the most sizes from `first` on, and where it stops.
std::pair<Candidate, std::size_t> longest_stretch(const std::vector<Finding>& findings, const Regrets& regrets,
                                                  std::size_t first) {
  const Candidate* best = &findings[first].finalists.front().candidate;
  std::size_t best_end = first + 1;
  for (const auto& [candidate, seconds] : findings[first].finalists) {
    std::size_t end = first;
    while (end < findings.size() && regrets.allows(candidate, end)) ++end;
    const bool is_as_long = end == best_end && &candidate != best;
    if (end > best_end || (is_as_long && regrets.total(candidate, first, end) < regrets.total(*best, first, end))) {
      best = &candidate;
      best_end = end;
    }
  }
  return {*best, best_end};
}

void time_picks(std::vector<Finding>& findings, const Preferences& preferences) {
  for (Finding& finding : findings) {
    finding.pick.seconds = preferences.seconds(finding.pick.candidate, finding.bytes, never);
  }
}

Bytes crossover(const Finding& low, const Finding& high, const Preferences& preferences) {
  const auto size_at = [&](int step) { return low.bytes + (high.bytes - low.bytes) * step / steps_between_findings; };
  const auto cost = [&](const Candidate& candidate, Bytes bytes, Seconds limit) {
    const double handicap = candidate.is_default() ? 1 : 1 + preferences.noise;
    return handicap * preferences.seconds(candidate, bytes, limit / handicap);
  };
  int still_low = 0;
  for (int already_high = steps_between_findings; already_high - still_low > 1;) {
    const int middle = std::midpoint(still_low, already_high);
    const Bytes bytes = std::max(low.bytes, size_at(middle) / 4 * 4);  // whole elements
    const Seconds of_low = cost(low.pick.candidate, bytes, never);
    (cost(high.pick.candidate, bytes, of_low) < of_low ? already_high : still_low) = middle;
  }
  return size_at(still_low);
}

}  // namespace

void pick_by_size(std::vector<Finding>& findings, const Preferences& preferences) {
  const Regrets regrets(findings, preferences);
  for (std::size_t first = 0; first < findings.size();) {
    const auto [candidate, end] = regrets.default_stays(first) ? std::pair(*preferences.incumbent, first + 1)
                                                               : longest_stretch(findings, regrets, first);
    // The stretch before went as far as it could, which may be past the point where this one is quicker.
    while (first > 0 && regrets.allows(candidate, first - 1) &&
           regrets.of(candidate, first - 1) <= regrets.of(findings[first - 1].pick.candidate, first - 1) &&
           findings[first - 1].pick.candidate != candidate) {
      --first;
    }
    for (; first < end; ++first) findings[first].pick.candidate = candidate;
  }
  time_picks(findings, preferences);
}

void pick_for_all_sizes(std::vector<Finding>& findings, const Preferences& preferences) {
  // Against a default every size matters, since none may lose much.
  const std::size_t count = preferences.incumbent ? findings.size() : std::min(findings.size(), sizes_to_judge_by);
  std::vector<const Finding*> judged;
  std::vector<Candidate> field;
  for (std::size_t i = 0; i < count; ++i) {
    judged.push_back(&findings[count == 1 ? 0 : i * (findings.size() - 1) / (count - 1)]);
    for (const auto& [candidate, seconds] : judged.back()->finalists) {
      if (std::ranges::count(field, candidate) == 0) field.push_back(candidate);
    }
  }
  const auto mean_time = [&](const Candidate& candidate) {
    std::vector<double> times;
    for (const Finding* finding : judged) {
      const Seconds limit = preferences.incumbent ? preferences.seconds(*preferences.incumbent, finding->bytes, never) *
                                                        (1 + preferences.noise)
                                                  : never;
      if (times.emplace_back(preferences.seconds(candidate, finding->bytes, limit)) > limit) return never;
    }
    return geometric_mean(times);
  };
  Timed best{field.front()};
  if (preferences.incumbent)
    best = {*preferences.incumbent, mean_time(*preferences.incumbent) / (1 + preferences.noise)};
  for (const Candidate& candidate : field) {
    if (const Seconds mean = mean_time(candidate); mean < best.seconds) best = {candidate, mean};
  }
  for (Finding& finding : findings) finding.pick = best;
  time_picks(findings, preferences);
}

std::vector<Band> bands_of(const std::vector<Finding>& findings, const Preferences& preferences) {
  std::vector<Band> bands;
  for (std::size_t i = 1; i < findings.size(); ++i) {
    if (findings[i - 1].pick.candidate == findings[i].pick.candidate) continue;
    bands.push_back({crossover(findings[i - 1], findings[i], preferences), findings[i - 1].pick.candidate});
  }
  bands.push_back({unbounded, findings.back().pick.candidate});
  return bands;
}

std::vector<Band> confined(const std::vector<Band>& bands, Bytes least, Bytes most, const Candidate& other) {
  std::vector<Band> result;
  const auto extend = [&](Bytes up_to, const Candidate& candidate) {
    if (up_to < 0 || (!result.empty() && up_to <= result.back().up_to)) return;
    if (result.empty() || result.back().candidate != candidate) result.push_back({up_to, candidate});
    result.back().up_to = up_to;
  };
  extend(least - 1, other);
  for (const Band& band : bands) extend(std::min(band.up_to, most), band.candidate);
  extend(unbounded, other);
  return result;
}

}  // namespace tutti::tune
