#include "tune/assignments.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "support/error.hpp"
#include "support/quantity.hpp"
#include "tune/library.hpp"

namespace tutti::tune {
namespace {

using Calls = std::map<TuningCase, std::set<Bytes>>;

// Those of the profile, or else those that were measured.
Calls known_calls(const TuneRequest& request, const Evidence& evidence) {
  Calls calls;
  if (request.profile) {
    for (const report::CallGroup& group : request.profile->groups) {
      if (group.ranks < 2 || (group.mean_bytes() == 0 && group.collective != Collective::barrier)) continue;
      const Job job{group.ranks, std::clamp(group.ranks_per_node, 1, group.ranks)};
      calls[{group.collective, job}].insert(group.mean_bytes());
    }
  } else {
    for (const auto& [tuning_case, all] : evidence.series) {
      for (const Series& series : all) {
        for (const auto& [bytes, seconds] : series.seconds) calls[tuning_case].insert(bytes);
      }
    }
  }
  std::erase_if(calls, [&](const auto& call) { return !request.asks_for(call.first.collective); });
  return calls;
}

Calls calls_to_tune(const TuneRequest& request, const std::set<Job>& jobs, const Evidence& evidence) {
  Calls calls = known_calls(request, evidence);
  if (request.profile && calls.empty()) throw InputError("the profile has no such calls between two or more ranks");
  std::map<Collective, std::set<Bytes>> sizes;
  for (const auto& [tuning_case, known] : calls) sizes[tuning_case.collective].insert(known.begin(), known.end());
  const std::vector<Bytes> usual = parse_byte_list(usual_sizes);
  for (const Collective collective : all_collectives) {
    const bool is_wanted = request.collectives.empty() ? calls.empty() : request.asks_for(collective);
    if (is_wanted && !request.profile) sizes.try_emplace(collective, usual.begin(), usual.end());
  }

  const bool jobs_are_given = calls.empty() || !request.jobs.empty() || !request.cluster.hostfile.empty();
  std::erase_if(calls, [&](const auto& call) { return !jobs.contains(call.first.job); });
  for (const auto& [collective, all_sizes] : sizes) {
    if (!jobs_are_given && (request.profile || !evidence.near({collective}).empty())) continue;
    for (const Job& job : jobs) calls.try_emplace({collective, job}, all_sizes);
  }
  for (auto& [tuning_case, own] : calls) {
    if (!request.sizes.empty()) own = {request.sizes.begin(), request.sizes.end()};
    if (tuning_case.collective == Collective::barrier) own = {0};
  }
  return calls;
}

// Decides who competes.
class CandidateFilter {
 public:
  CandidateFilter(const TuneRequest& request, const Target& target, const Evidence& evidence,
                  std::vector<std::string>& notes)
      : request_(request), target_(target), evidence_(evidence), notes_(notes) {}

  // A name need not mean something for every collective, but must for one.
  void admit_given(Assignment& assignment) {
    const Collective collective = assignment.tuning_case.collective;
    for (const std::string& name : request_.candidates) {
      try {
        admit(assignment, evidence_.candidate_named(collective, name));
        understood_.insert(name);
      } catch (const InputError& error) {
        complaints_.try_emplace(name, error.what());
      }
    }
  }

  void admit_measured(Assignment& assignment) {
    const std::vector<TuningCase> near = evidence_.near(assignment.tuning_case);
    const std::span<const Series> measured = near.empty() ? std::span<const Series>() : evidence_.of(near.front());
    const bool is_for_tutti = target_.library().empty();
    const auto is_tuttis = [](const Series& series) { return !series.in_library && !series.candidate.is_default(); };
    const bool has_tuttis = std::ranges::any_of(measured, is_tuttis);
    for (const Series& series : measured) {
      const bool can_run =
          is_for_tutti ? is_tuttis(series) || !has_tuttis : series.candidate.library == target_.library();
      if (can_run && !series.candidate.is_default()) admit(assignment, series.candidate);
    }
    assignment.searches = assignment.field.empty() || !request_.cluster.platform.empty();
    const auto is_native = [](const Series& series) { return series.candidate.is_default(); };
    const bool times_default = std::ranges::any_of(measured, is_native);
    assignment.guesses_default = !times_default && !assignment.searches;
    if (!is_for_tutti || times_default) admit(assignment, default_of(evidence_.library, "native"));
  }

  // Timings of the default say nothing of how another algorithm would fare on that machine, and the model alone picks
  // some that are several times slower. --confirm goes on to measure, and a list without `native` leaves no default.
  void keep_default_if_unrivalled(Assignment& assignment) const {
    if (!request_.launcher.empty() || !evidence_.times_only_the_default(assignment.tuning_case)) return;
    const auto given = std::ranges::find_if(assignment.field, &Candidate::is_default);
    if (!request_.candidates.empty() && given == assignment.field.end()) return;
    const Candidate kept = given != assignment.field.end() ? *given : default_of(evidence_.library, "native");
    assignment.field = {kept};
    assignment.searches = false;
    assignment.lacks_rivals = true;
  }

  void check_names() const {
    for (const auto& [name, complaint] : complaints_) {
      if (!understood_.contains(name)) throw InputError("--candidates: " + complaint);
    }
  }

 private:
  void admit(Assignment& assignment, Candidate candidate) {
    const std::string library = target_.library();
    if (!library.empty() && !candidate.is_default()) {
      const std::optional<Choice> choice = vendor_choice(library, candidate.choice.spec, candidate.label);
      const std::string objection = choice ? target_.objection(*choice) : "the library has no such algorithm";
      if (!objection.empty()) {
        notes_.push_back(fmt::format("{} {} does not compete for {}: {}", name_of(assignment.tuning_case.collective),
                                     candidate.label, library, objection));
        return;
      }
      candidate = {candidate.label, *choice, library};
    }
    assignment.field.push_back(std::move(candidate));
  }

  const TuneRequest& request_;
  const Target& target_;
  const Evidence& evidence_;
  std::vector<std::string>& notes_;
  std::set<std::string> understood_;
  std::map<std::string, std::string> complaints_;
};

// Calls that do not commute are rare, so one job of middling size stands for all.
void add_non_commutative(std::vector<Assignment>& assignments) {
  std::map<Collective, std::vector<Assignment>> reductions;
  for (const Assignment& assignment : assignments) {
    const Collective collective = assignment.tuning_case.collective;
    const auto reorders = [](const Algorithm& entry) { return needs_commutativity(Spec(entry)); };
    if (assignment.searches && std::ranges::any_of(algorithms_of(collective), reorders)) {
      reductions[collective].push_back({.tuning_case = {collective, assignment.tuning_case.job, false},
                                        .sizes = assignment.sizes,
                                        .searches = true});
    }
  }
  for (const auto& [collective, by_job] : reductions) assignments.push_back(by_job[by_job.size() / 2]);
}

}  // namespace

std::vector<Job> jobs_to_tune(const TuneRequest& request, const Evidence& evidence) {
  const std::vector<Job> asked = request.jobs.empty() ? std::vector<Job>(1) : request.jobs;
  const Calls known = request.cluster.hostfile.empty() ? known_calls(request, evidence) : Calls();
  std::vector<Job> jobs;
  for (const Job& wish : asked) {
    const std::size_t before = jobs.size();
    Job nearest;
    for (const auto& [tuning_case, sizes] : known) {
      const Job& job = tuning_case.job;
      const auto matches = [](Rank wanted, Rank value) { return wanted == 0 || wanted == value; };
      if (matches(wish.ranks, job.ranks) && matches(wish.ranks_per_node, job.ranks_per_node)) jobs.push_back(job);
      if (nearest.ranks == 0 || log_distance(job.ranks, wish.ranks) <= log_distance(nearest.ranks, wish.ranks))
        nearest = job;
    }
    if (jobs.size() > before) continue;
    jobs.push_back({wish.ranks, wish.ranks_per_node > 0 ? wish.ranks_per_node : nearest.ranks_per_node});
  }
  return jobs;
}

std::vector<Assignment> make_assignments(const TuneRequest& request, const std::set<Job>& jobs, const Target& target,
                                         const Evidence& evidence, std::vector<std::string>& notes) {
  CandidateFilter filter(request, target, evidence, notes);
  std::vector<Assignment> assignments;
  std::string idle;
  for (const auto& [tuning_case, sizes] : calls_to_tune(request, jobs, evidence)) {
    Assignment assignment{tuning_case, sizes};
    request.candidates.empty() ? filter.admit_measured(assignment) : filter.admit_given(assignment);
    const bool has_nobody =
        assignment.searches ? target.algorithms(tuning_case.collective).empty() : assignment.field.empty();
    if (has_nobody) {
      idle = name_of(tuning_case.collective);
    } else {
      filter.keep_default_if_unrivalled(assignment);
      assignments.push_back(std::move(assignment));
    }
  }
  filter.check_names();
  if (assignments.empty() || (!idle.empty() && !request.collectives.empty())) {
    throw InputError(fmt::format("the target {} has no candidate for {}{}", request.target, idle,
                                 notes.empty() ? "" : "; " + notes.back()));
  }
  if (request.everywhere && target.library().empty()) add_non_commutative(assignments);
  return assignments;
}

}  // namespace tutti::tune
