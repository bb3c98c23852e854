#include "tune/mend/mend.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <filesystem>

#include "select/load.hpp"
#include "select/toml_rules.hpp"
#include "support/error.hpp"
#include "support/files.hpp"
#include "support/parallel.hpp"
#include "support/progress.hpp"
#include "support/quantity.hpp"
#include "support/table.hpp"
#include "tune/library.hpp"
#include "tune/repeats.hpp"

namespace tutti::tune {
namespace {

class Mender {
 public:
  Mender(const std::string& path, const TuneRequest& request)
      : request_(request),
        rules_(read_toml_rules(read_text_file(path, "rule file"), path)),
        own_(load_rules({.selector = std::filesystem::absolute(path)})) {
    if (request.jobs.empty() || std::ranges::count(request.jobs, 0, &Job::ranks) != 0) {
      throw InputError("--mend needs the rank counts to probe between, such as -np 2..256");
    }
    for (const Job& job : request.jobs) {
      if (job.ranks < 2) continue;
      const Job placed = Timer(load_job(request.cluster, job)).job();
      ranks_.insert(placed.ranks);
      // A job that is too small to fill a node says nothing about how nodes are filled.
      if (placed.ranks > placed.ranks_per_node) ranks_per_node_.insert(placed.ranks_per_node);
    }
    if (ranks_per_node_.empty()) ranks_per_node_ = ranks_;
    if (ranks_.empty()) throw InputError("there is nothing to mend on one rank; give -np 2 or more");
    if (!request.selector.empty()) rivals_.emplace_back(load_rules({.selector = request.selector}));
    for (const Vendor& vendor : vendors()) {
      if (request.selector.empty()) rivals_.emplace_back(load_rules({.selector = std::string(vendor.name)}));
    }
  }

  Mending run() {
    std::vector<const Layers*> selectors = {&own_.layers()};
    for (const RuleSelector& rival : rivals_) selectors.push_back(&rival.layers());
    // Collectives of one regular form share their simulations, so one core takes them in turn.
    std::map<Collective, std::vector<Task>> families;
    for (const Collective collective : all_collectives) {
      if (!request_.asks_for(collective)) continue;
      if (!rules_[collective].substitutions.empty()) {
        throw InputError(
            fmt::format("--mend cannot add to the rules for {}, which have fallbacks", name_of(collective)));
      }
      const Region whole = whole_of(collective);
      families[regular_form(collective)].push_back(
          {collective, whole, Sampler(collective, whole, ranks_per_node_, request_.effort)});
    }
    Progress progress("mending");
    parallel_for(families.size(), [&](std::size_t i) {
      Referee referee(request_.cluster, own_, rivals_);
      for (Task& task : std::next(families.begin(), std::ptrdiff_t(i))->second) {
        work_on(task, task.sampler.survey(selectors), referee, progress);
      }
    });

    Mending mending{rules_};
    for (const auto& [regular, tasks] : families) {
      for (const Task& task : tasks) {
        std::vector<Rule>& rules = mending.rules[task.collective].rules;
        drop_repeated_rules(rules);
        for (const Patch& patch : task.patches) rules.insert(rules.begin(), rule_of(patch, task));
        mending.collectives.push_back(task.result);
      }
    }
    return mending;
  }

 private:
  struct Task {
    Collective collective;
    Region whole;
    Sampler sampler;
    std::vector<Patch> patches;
    MendedCollective result;
  };

  Region whole_of(Collective collective) const {
    std::vector<Bytes> sizes = request_.sizes.empty() ? parse_byte_list(usual_sizes) : request_.sizes;
    std::ranges::replace(sizes, 0, 1);  // an empty call takes no time to compare
    if (collective == Collective::barrier) sizes = {0};
    return Region::between({{*ranks_.begin(), *ranks_per_node_.begin()}, std::ranges::min(sizes)},
                           {{*ranks_.rbegin(), *ranks_per_node_.rbegin()}, std::ranges::max(sizes)});
  }

  void work_on(Task& task, const std::vector<Probe>& survey, Referee& referee, Progress& progress) const {
    const std::string_view name = name_of(task.collective);
    Patcher patcher(task.collective, rules_[task.collective], task.whole, task.sampler, referee, request_.tolerance);
    for (const Probe& probe : survey) {
      patcher.add(probe);
      progress.show(fmt::format("{}, call {} of {}", name, patcher.probes(), survey.size()));
    }
    const Losses before = patcher.losses();
    while (patcher.patch_worst()) {
      progress.show(fmt::format("{}, {} losses left", name, patcher.losses().count));
    }
    task.patches = patcher.patches();
    task.result = {task.collective, survey.size(), before, task.patches.size(), patcher.probes(), patcher.losses()};
  }

  // Phases are left out, so that a patch changes no call but those that it was judged by.
  Rule rule_of(const Patch& patch, const Task& task) const {
    const Condition probed = Condition::parse(reduces(task.collective) ? "not phase and commutative" : "not phase");
    Condition when = probed & patch.region.of_jobs(task.whole, request_.everywhere);
    if (tutti_target()->chooses_by_size(task.collective)) {
      when = when & patch.region.of_sizes(task.whole, request_.everywhere);
    }
    return simple_rule(when, {patch.spec});
  }

  const TuneRequest& request_;
  RuleSet rules_;
  RuleSelector own_;
  std::vector<RuleSelector> rivals_;
  std::set<Rank> ranks_;
  std::set<Rank> ranks_per_node_;
};

}  // namespace

Mending mend(const std::string& path, const TuneRequest& request) { return Mender(path, request).run(); }

std::string mending_table(const Mending& mending) {
  Table table({"collective", ">calls", ">lose", ">at worst", ">exceptions", ">calls then", ">lose", ">at worst"});
  const auto worst = [](const Losses& losses) { return losses.count == 0 ? "-" : fmt::format("{:.2f}", losses.worst); };
  for (const auto& [collective, surveyed, before, patches, probed, after] : mending.collectives) {
    table.add_row({std::string(name_of(collective)), std::to_string(surveyed), std::to_string(before.count),
                   worst(before), std::to_string(patches), std::to_string(probed), std::to_string(after.count),
                   worst(after)});
  }
  return table.text();
}

}  // namespace tutti::tune
