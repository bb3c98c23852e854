#include "tune/tuner.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "calibrate/fit.hpp"
#include "calibrate/slowest_rank.hpp"
#include "platform/source.hpp"
#include "support/error.hpp"
#include "support/progress.hpp"
#include "support/text.hpp"
#include "tune/advice.hpp"
#include "tune/assignments.hpp"
#include "tune/confirm.hpp"
#include "tune/library.hpp"

namespace tutti::tune {
namespace {

// The least that a default must be beaten by. A model is less sure than a measurement.
constexpr double noise_of_a_model = 0.05;
constexpr double noise_of_a_measurement = 0.02;
constexpr double gain_worth_a_note = 1.05;

std::string baseline_of(const TuneRequest& request, const Target& target) {
  if (target.library().empty()) return request.selector;
  if (request.selector.empty()) {
    if (std::string named = lower_trimmed(request.target); named != target.library()) return named;
    // Measurements may be of any release, and their rows of `native` tell what its default takes.
    const bool is_measured = !request.measurements.empty() || !request.launcher.empty();
    return is_measured ? target.library() : std::string(find_vendor(target.library())->current_selector);
  }
  if (find_vendor(request.selector) != find_vendor(target.library())) {
    throw InputError(
        fmt::format("with --target {} the default is that library's own; leave out --selector", request.target));
  }
  return request.selector;
}

class Tuner {
 public:
  Tuner(const TuneRequest& request, Team& team)
      : request_(request),
        memo_(std::make_shared<Memo>(team)),
        target_(make_target(request.target, request.promises)),
        evidence_(gather_evidence(request.measurements, baseline_of(request, *target_))),
        result_{.baseline = evidence_.library, .notes = evidence_.notes} {}

  Tuning run() {
    if (!request_.measurements.empty() && evidence_.series.empty()) {
      throw InputError("no row of the measurements can be used" +
                       (result_.notes.empty() ? "" : "; " + result_.notes[0]));
    }
    if (!evidence_.series.empty() && lacks_figures()) fit_machine();
    estimate_slowest_ranks();
    std::set<Job> jobs;
    for (const Job& job : jobs_to_tune(request_, evidence_)) jobs.insert(place(job, request_.cluster.hostfile));
    std::erase_if(jobs, [](const Job& job) { return job.ranks < 2; });
    if (jobs.empty()) throw InputError("there is nothing to tune on one rank; give -np 2 or more");
    std::erase_if(evidence_.series, [&](const auto& measured) { return !can_place(measured.first.job); });

    const std::vector<Assignment> assignments = make_assignments(request_, jobs, *target_, evidence_, result_.notes);
    const bool confirms = !request_.launcher.empty();
    result_.outcomes =
        sweep(assignments, *target_, timers_, evidence_, settings(request_.wants_rules && !confirms), *memo_);
    if (request_.wants_gains && request_.candidates.empty()) {
      weigh_promise(jobs, &Promises::commutative, "--commutative");
      weigh_promise(jobs, &Promises::same_types, "--same-types");
    }
    if (confirms) {
      estimated_.clear();
      evidence_ = gather_evidence(measure_finalists(result_.outcomes, *target_, request_.launcher), evidence_.library);
      result_.outcomes = sweep(assignments_to_confirm(assignments, evidence_), *target_, timers_, evidence_,
                               settings(request_.wants_rules), *memo_);
    }
    compare_with_defaults();
    note_estimates();
    if (request_.measurements.empty() && !confirms) result_.accuracy = accuracy_note(calibration_, largest_call());
    std::ranges::move(notes_on_gains(result_, request_, evidence_), std::back_inserter(result_.notes));
    result_.measuring_commands = measuring_commands(assignments, *target_, evidence_);
    if (request_.wants_vendors) check_measurements();
    std::set<std::string> seen;
    std::erase_if(result_.notes, [&](const std::string& note) { return !seen.insert(note).second; });
    return std::move(result_);
  }

 private:
  CallExtent largest_call() const {
    CallExtent most;
    for (const Outcome& outcome : result_.outcomes) {
      const Layout layout = outcome.tuning_case.job.layout();
      for (const Finding& finding : outcome.findings)
        most.widen({layout.nodes(), layout.most_per_node(), finding.bytes});
    }
    return most;
  }

  bool lacks_figures() const {
    const ClusterRequest& cluster = request_.cluster;
    return cluster.platform.empty() ||
           (cluster.overrides.empty() && find_platform(cluster.platform).kind == PlatformSource::Kind::topology);
  }

  // A mean over the ranks can order the algorithms wrongly.
  void estimate_slowest_ranks() {
    for (const calibrate::Measurement& row : request_.measurements) {
      if (hides_slowest_rank(row)) estimated_.insert({row.collective, {row.ranks, row.ranks_per_node}});
    }
    if (estimated_.empty()) return;
    PlatformSource source = find_platform(request_.cluster.platform);
    if (source.kind == PlatformSource::Kind::xml) source = find_platform("");
    const Machine machine = fitted_ ? *fitted_ : load_machine(source);
    evidence_ =
        gather_evidence(with_slowest_ranks(request_.measurements, machine, evidence_.library), evidence_.library);
    result_.notes.emplace_back("where rows are means over the ranks, the slowest rank's time is predicted from them");
  }

  void fit_machine() {
    const ClusterRequest& cluster = request_.cluster;
    try {
      fitted_ =
          calibrate::fit_platform(request_.measurements, {.native_selector = evidence_.library,
                                                          .start = cluster.platform,
                                                          .hold_out = false,
                                                          .hostfile = cluster.platform.empty() ? "" : cluster.hostfile})
              .machine;
      fitted_->node.count = 0;
      result_.cluster = "a cluster fitted to the measurements";
    } catch (const InputError&) {
      result_.notes.push_back(fmt::format("no platform can be fitted to these rows, so they correct the {} one",
                                          cluster.platform.empty() ? "default" : "given"));
    }
  }

  // Makes the job's timer, and gives the job with its numbers filled in.
  Job place(const Job& job, const std::string& hostfile) {
    if (timers_.contains(job)) return job;
    ClusterRequest wish = request_.cluster;
    wish.hostfile = hostfile;
    Cluster cluster = load_job(wish, job);
    if (fitted_) {
      cluster.platform = make_platform(*fitted_, std::ranges::max(cluster.placement) + 1);
    } else {
      result_.cluster = "the platform " + cluster.platform->name;
      calibration_ = cluster.platform->calibration;
      result_.notes.insert(result_.notes.end(), cluster.notes.begin(), cluster.notes.end());
    }
    const std::int64_t most_messages =
        request_.cluster.exact ? std::numeric_limits<std::int64_t>::max() : request_.most_messages;
    auto timer = std::make_unique<Timer>(std::move(cluster), most_messages, memo_);
    const Job placed = timer->job();
    return timers_.try_emplace(placed, std::move(timer)).first->first;
  }

  bool can_place(const Job& job) {
    try {
      return place(job, "") == job;
    } catch (const InputError& error) {
      result_.notes.push_back(fmt::format("measurements on {} are left out: {}", job.text(), error.what()));
      return false;
    }
  }

  SweepSettings settings(bool makes_bands) const {
    const double noise =
        evidence_.series.empty() ? noise_of_a_model : std::max(noise_of_a_measurement, evidence_.noise);
    return {request_.tolerance, noise, makes_bands, request_.everywhere, default_of(evidence_.library, "native")};
  }

  // Tunes again as if the user had made a promise, and notes what that would gain.
  void weigh_promise(const std::set<Job>& jobs, bool Promises::*promise, std::string_view option) {
    Promises promises = request_.promises;
    promises.*promise = true;
    const std::unique_ptr<Target> bolder = make_target(request_.target, promises);
    std::vector<std::string> no_notes;
    std::vector<Assignment> assignments = make_assignments(request_, jobs, *bolder, evidence_, no_notes);
    std::erase_if(assignments, [&](const Assignment& assignment) {
      const Collective collective = assignment.tuning_case.collective;
      return bolder->algorithms(collective).size() == target_->algorithms(collective).size() &&
             bolder->chooses_by_size(collective) == target_->chooses_by_size(collective);
    });
    std::map<Collective, std::vector<double>> gains;
    for (const Outcome& bold : sweep(assignments, *bolder, timers_, evidence_, settings(false), *memo_)) {
      const Outcome& safe = *std::ranges::find(result_.outcomes, bold.tuning_case, &Outcome::tuning_case);
      for (std::size_t i = 0; i < bold.findings.size(); ++i) {
        const bool has_no_figure = !knows_default(bold.tuning_case, request_, *target_, evidence_);
        if (has_no_figure && safe.findings[i].pick.candidate.is_default()) continue;
        gains[bold.tuning_case.collective].push_back(safe.findings[i].pick.seconds / bold.findings[i].pick.seconds);
      }
    }
    for (const auto& [collective, ratios] : gains) {
      if (std::ranges::max(ratios) < gain_worth_a_note) continue;
      result_.notes.push_back(
          fmt::format("{} would make {} another {:.2f} times faster in geometric mean, and up to {:.2f} (predicted)",
                      option, name_of(collective), geometric_mean(ratios), std::ranges::max(ratios)));
    }
  }

  void compare_with_defaults() {
    for (const auto& [tuning_case, findings, bands] : result_.outcomes) {
      for (const Finding& finding : findings) {
        if (!tuning_case.commutative) continue;
        TunedCall& call = result_.calls.emplace_back(tuning_case, finding.bytes, finding.pick);
        call.basis = basis_of(call, request_, *target_, evidence_);
        if (call.basis == Basis::measured && estimated_.contains(tuning_case)) call.basis = Basis::predicted;
      }
    }
    std::set<std::string> selectors;
    if (request_.wants_gains) selectors.insert(result_.baseline);
    for (const Vendor& vendor : request_.wants_vendors ? vendors() : std::span<const Vendor>())
      selectors.emplace(vendor.name);
    const Estimator estimator(timers_, evidence_);
    Progress progress("timing the defaults", result_.calls.size());
    memo_->divide(result_.calls.size(), [&](std::size_t i) {
      TunedCall& call = result_.calls[i];
      for (const std::string& selector : selectors) {
        const bool has_no_figure = selector == result_.baseline && call.basis == Basis::none;
        call.defaults[selector] =
            has_no_figure ? never : estimator.seconds(call.tuning_case, default_of(selector, "native"), call.bytes);
      }
      call.is_estimated =
          call.basis != Basis::measured &&
          timers_.at(call.tuning_case.job)->is_estimated(call.tuning_case, call.pick.candidate, call.bytes);
      progress.advance(name_of(call.tuning_case.collective));
    });
  }

  void note_estimates() {
    const auto estimated = std::ranges::count(result_.calls, true, &TunedCall::is_estimated);
    if (estimated == 0) return;
    result_.notes.push_back(fmt::format(
        "{} of {} times are estimates, since those calls have over {} messages; --messages raises that limit",
        estimated, result_.calls.size(), request_.most_messages));
  }

  void check_measurements() {
    std::vector<const Candidate*> candidates;
    for (const Outcome& outcome : result_.outcomes) {
      const auto& [collective, job, commutative] = outcome.tuning_case;
      for (const auto& [candidate, in_library, times] : evidence_.of(outcome.tuning_case)) {
        for (const auto& [bytes, seconds] : times) {
          result_.checked.push_back({{collective, candidate.label, job.ranks, job.ranks_per_node, bytes, seconds}});
          candidates.push_back(&candidate);
        }
      }
    }
    const Estimator estimator(timers_, evidence_);
    memo_->divide(candidates.size(), [&](std::size_t i) {
      auto& [row, simulated] = result_.checked[i];
      simulated = estimator.simulated({row.collective, {row.ranks, row.ranks_per_node}}, *candidates[i], row.bytes);
    });
    std::erase_if(result_.checked, [](const CheckedRow& row) { return row.simulated == never; });
  }

  const TuneRequest& request_;
  std::shared_ptr<Memo> memo_;
  std::unique_ptr<Target> target_;
  Evidence evidence_;
  Tuning result_;
  std::optional<Machine> fitted_;
  std::set<TuningCase> estimated_;  // whose rows are means over the ranks
  Calibration calibration_;
  Timers timers_;
};

}  // namespace

Tuning tune(const TuneRequest& request, Team& team) {
  if (team.size() > 1 && !request.launcher.empty()) {
    throw InputError("--confirm starts a job of its own, so it cannot run inside one; leave out the outer launcher");
  }
  return Tuner(request, team).run();
}

}  // namespace tutti::tune
