#include "tune/sweep.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <bit>

#include "support/error.hpp"
#include "support/progress.hpp"
#include "support/quantity.hpp"
#include "tune/bands.hpp"
#include "tune/contenders.hpp"
#include "tune/race.hpp"
#include "tune/request.hpp"

namespace tutti::tune {
namespace {

constexpr std::size_t most_finalists = 4;
// The whole search runs at sizes at most this factor apart; between them, only its finalists are timed.
constexpr Bytes widest_gap = 4;
constexpr Bytes smallest_distinct_size = 8;
constexpr double greatest_loss_to_default = 0.1;
// To beat measurements, a default that was only simulated must lead by more than the model's usual error.
constexpr double handicap_of_a_guess = 1.3;

// The work on one assignment. Its steps for different sizes may run at the same time.
class Curve {
 public:
  Curve(const Assignment& assignment, const Estimator& estimator, const Evidence& evidence, const Target& target,
        bool makes_bands)
      : assignment(assignment),
        estimator_(estimator),
        measured_(evidence.of(assignment.tuning_case)),
        by_size_(target.chooses_by_size(assignment.tuning_case.collective)),
        all_or_nothing_(!target.can_keep_default_at_some_sizes()) {
    std::set<Bytes> sizes = assignment.sizes;
    // Such rules also take the sizes that were not asked for, which must not suffer.
    if (all_or_nothing_ && by_size_) {
      const std::vector<Bytes> usual = parse_byte_list(usual_sizes);
      sizes.insert({std::min(usual.front(), *sizes.begin()), std::max(usual.back(), *sizes.rbegin())});
    }
    const bool fills_gaps = by_size_ && (makes_bands || all_or_nothing_);
    for (const Bytes bytes : sizes) {
      while (fills_gaps && !findings.empty() && bytes > widest_gap * std::max(findings.back().bytes, widest_gap)) {
        const auto rounded = static_cast<Bytes>(std::bit_floor(to_size(findings.back().bytes)));
        findings.push_back({widest_gap * std::max(rounded, widest_gap)});
      }
      findings.push_back({bytes});
    }
    for (std::size_t i = 0; i < findings.size(); ++i) {
      const bool is_end = i == 0 || i + 1 == findings.size();
      if (is_end || !assignment.searches || findings[i + 1].bytes > widest_gap * findings[anchors.back()].bytes) {
        anchors.push_back(i);
      }
    }
    searched_.resize(findings.size());
  }

  Seconds seconds(const Candidate& candidate, Bytes bytes, Seconds limit) const {
    const auto has_size = [&](const Series& series) { return series.seconds.contains(bytes); };
    const auto has_row = [&](const Series& series) { return series.candidate == candidate && has_size(series); };
    const bool is_unconfirmed = assignment.needs_measurement && !candidate.is_default() &&
                                std::ranges::any_of(measured_, has_size) && std::ranges::none_of(measured_, has_row);
    const double handicap = handicap_of(candidate);
    return is_unconfirmed ? never
                          : handicap * estimator_.seconds(assignment.tuning_case, candidate, bytes, limit / handicap);
  }

  void search_at(std::size_t at, const Target& target, const Timer& timer) {
    const Bytes bytes = findings[at].bytes;
    Race race = race_at(bytes);
    if (assignment.searches) {
      for (const Candidate& candidate : contenders_for(target, timer, assignment.tuning_case, bytes))
        race.enter(candidate);
    }
    enter_field(race);
    searched_[at] = race.leaders(most_finalists);
  }

  // Among the finalists of the searches at this size, or next to it.
  void settle_at(std::size_t at) {
    const auto above = std::ranges::lower_bound(anchors, at);
    const std::size_t below = *above == at ? at : *std::prev(above);
    Race race = race_at(findings[at].bytes);
    for (const std::size_t anchor : {below, *above}) {
      for (const Timed& finalist : searched_[anchor]) race.enter(finalist.candidate);
    }
    enter_field(race);
    findings[at].finalists = race.leaders(most_finalists);
    if (!findings[at].finalists.empty()) return;
    throw InputError(fmt::format("no candidate can run {} of {} on {}", name_of(assignment.tuning_case.collective),
                                 readable_bytes(findings[at].bytes), assignment.tuning_case.job.text()));
  }

  Outcome conclude(const SweepSettings& settings) {
    Preferences preferences{settings.tolerance, settings.noise};
    preferences.seconds = std::bind_front(&Curve::seconds, this);
    const auto incumbent = std::ranges::find_if(assignment.field, &Candidate::is_default);
    const bool default_competes = incumbent != assignment.field.end();
    if (default_competes && !all_or_nothing_) preferences.incumbent = *incumbent;
    (by_size_ ? pick_by_size : pick_for_all_sizes)(findings, preferences);
    if (default_competes && all_or_nothing_ && !picks_can_replace(*incumbent, settings)) {
      for (Finding& finding : findings) finding.pick = {*incumbent, seconds(*incumbent, finding.bytes, never)};
    }

    Outcome outcome{assignment.tuning_case};
    if (settings.makes_bands) outcome.bands = bands_of(findings, preferences);
    if (settings.makes_bands && by_size_ && !settings.covers_all_sizes && !all_or_nothing_) {
      const Bytes smallest = findings.front().bytes;
      outcome.bands = confined(outcome.bands, smallest <= smallest_distinct_size ? 0 : smallest / 2 + 1,
                               std::max(smallest, 2 * findings.back().bytes - 1),
                               preferences.incumbent.value_or(settings.baseline));
    }
    const auto was_asked = [&](const Finding& finding) { return assignment.sizes.contains(finding.bytes); };
    std::ranges::copy_if(findings, std::back_inserter(outcome.findings), was_asked);
    for (Finding& finding : outcome.findings) finding.pick.seconds /= handicap_of(finding.pick.candidate);
    return outcome;
  }

  const Assignment& assignment;
  std::vector<Finding> findings;
  std::vector<std::size_t> anchors;  // the findings at which the whole search runs

 private:
  double handicap_of(const Candidate& candidate) const {
    return assignment.guesses_default && candidate.is_default() ? handicap_of_a_guess : 1;
  }

  // A default that cannot have a band of its own is entered only where nothing else runs.
  void enter_field(Race& race) const {
    for (const Candidate& candidate : assignment.field) {
      if (!all_or_nothing_ || !candidate.is_default()) race.enter(candidate);
    }
    if (!race.leaders(1).empty()) return;
    for (const Candidate& candidate : assignment.field) race.enter(candidate);
  }

  // They must win at a size that was asked for, and keep up at every other.
  bool picks_can_replace(const Candidate& incumbent, const SweepSettings& settings) const {
    const double allowed_loss = std::min(greatest_loss_to_default, settings.noise + settings.tolerance);
    bool wins = false;
    for (const auto& [bytes, pick, finalists] : findings) {
      const Seconds usual = seconds(incumbent, bytes, never);
      if (pick.candidate.is_default() || pick.seconds > usual * (1 + allowed_loss)) return false;
      wins = wins || (assignment.sizes.contains(bytes) && pick.seconds * (1 + settings.noise) < usual);
    }
    return wins;
  }

  Race race_at(Bytes bytes) const {
    return Race([this, bytes](const Candidate& candidate, Seconds limit) { return seconds(candidate, bytes, limit); });
  }

  const Estimator& estimator_;
  std::span<const Series> measured_;
  bool by_size_;
  bool all_or_nothing_;  // the rules replace the default at every size, or at none
  std::vector<std::vector<Timed>> searched_;
};

// A regular form comes before those that reuse its times; large jobs come first, so that no core is left alone with
// one.
std::vector<std::size_t> working_order(const std::vector<Assignment>& assignments) {
  std::vector<std::size_t> order;
  for (std::size_t i = 0; i < assignments.size(); ++i) order.push_back(i);
  std::ranges::stable_sort(order, {}, [&](std::size_t i) {
    const TuningCase& tuning_case = assignments[i].tuning_case;
    return std::pair(regular_form(tuning_case.collective) != tuning_case.collective, -tuning_case.job.ranks);
  });
  return order;
}

}  // namespace

std::vector<Outcome> sweep(const std::vector<Assignment>& assignments, const Target& target, const Timers& timers,
                           const Evidence& evidence, const SweepSettings& settings, Memo& memo) {
  const Estimator estimator(timers, evidence);
  std::vector<Curve> curves;
  curves.reserve(assignments.size());
  for (const Assignment& assignment : assignments) {
    curves.emplace_back(assignment, estimator, evidence, target, settings.makes_bands);
  }

  using Steps = std::vector<std::pair<std::size_t, std::size_t>>;  // a curve, and one of its findings
  Steps anchors;
  Steps sizes;
  Steps wholes;
  for (const std::size_t i : working_order(assignments)) {
    for (const std::size_t at : curves[i].anchors) anchors.emplace_back(i, at);
    for (std::size_t at = 0; at < curves[i].findings.size(); ++at) sizes.emplace_back(i, at);
    wholes.emplace_back(i, 0);
  }
  Progress progress("tuning", anchors.size() + sizes.size() + wholes.size());
  const auto on_all_cores = [&](const Steps& steps, const std::function<void(std::size_t, std::size_t)>& work) {
    memo.divide(steps.size(), [&](std::size_t step) {
      const auto [i, at] = steps[step];
      work(i, at);
      progress.advance(
          fmt::format("{}, {}", name_of(assignments[i].tuning_case.collective), assignments[i].tuning_case.job.text()));
    });
  };
  std::vector<Outcome> outcomes(curves.size());
  on_all_cores(anchors, [&](std::size_t i, std::size_t at) {
    curves[i].search_at(at, target, *timers.at(assignments[i].tuning_case.job));
  });
  on_all_cores(sizes, [&](std::size_t i, std::size_t at) { curves[i].settle_at(at); });
  on_all_cores(wholes, [&](std::size_t i, std::size_t /*at*/) { outcomes[i] = curves[i].conclude(settings); });
  return outcomes;
}

}  // namespace tutti::tune
