#include <fmt/core.h>

#include <algorithm>
#include <bit>

#include "select/toml_rules.hpp"
#include "tune/library.hpp"
#include "tune/repeats.hpp"
#include "tune/targets/coverage.hpp"

namespace tutti::tune {
namespace {

// An algorithm that suits a regular layout may be slow on a less regular one, or fall back there.
enum class Regularity : std::uint8_t { power_of_two, full_nodes, any };

Regularity regularity_of(const Job& job) {
  if (job.ranks % job.ranks_per_node != 0) return Regularity::any;
  return std::has_single_bit(to_size(job.ranks)) ? Regularity::power_of_two : Regularity::full_nodes;
}

// Jobs on one node are a family of their own, known by 0.
Rank family_of(const Job& job) { return job.ranks == job.ranks_per_node ? 0 : job.ranks_per_node; }

// The calls for which `job` is the most alike of `jobs`. Rules are written in the order of family, regularity and
// ranks, and the first match wins, so a rule that covers everything need not exclude what came before it.
Condition calls_like(const Job& job, const std::vector<Job>& jobs, bool everywhere) {
  const Rank family = family_of(job);
  std::vector<std::int64_t> families;
  std::vector<std::int64_t> peers;
  Regularity least_regular = Regularity::power_of_two;
  for (const Job& other : jobs) {
    if (family_of(other) != 0) families.push_back(family_of(other));
    if (family_of(other) == family) least_regular = std::max(least_regular, regularity_of(other));
  }
  const bool is_last_resort = regularity_of(job) == least_regular;
  for (const Job& other : jobs) {
    if (family_of(other) == family && regularity_of(other) == regularity_of(job)) peers.push_back(other.ranks);
  }

  const auto within = [&](const std::string& quantity, std::int64_t value, const std::vector<std::int64_t>& tuned) {
    const Reach reach = reach_of(value, tuned, everywhere);
    return spanning(quantity, everywhere ? Reach{0, reach.most} : reach);
  };
  Condition when;
  if (family != 0) when = within("ppn", family, families);
  if (family == 0 && !(everywhere && families.empty())) when = Condition::parse("nodes == 1");
  if (family != 0 && !everywhere) when = when & Condition::parse("nodes > 1");
  if (regularity_of(job) == Regularity::power_of_two && !is_last_resort) when = when & Condition::parse("power_of_two");
  if (family > 1 && regularity_of(job) != Regularity::any && !(is_last_resort && everywhere)) {
    when = when & Condition::parse("uniform and blocked");
  }
  return when & within("ranks", job.ranks, peers);
}

Choice choice_for_rule(const Candidate& candidate, CollectiveRules& table, Collective collective) {
  if (candidate.is_default()) return {};
  if (candidate.library.empty()) return {candidate.choice.spec};
  // It was judged with the fallbacks of its library, so it keeps them.
  const CollectiveRules& vendor = vendor_table(candidate.library, collective);
  if (table.names.empty() && !vendor.substitutions.empty()) {
    table.names = vendor.names;
    table.substitutions = vendor.substitutions;
  }
  return table.names.empty() ? Choice{candidate.choice.spec} : candidate.choice;
}

void add_rules(CollectiveRules& table, std::vector<const Outcome*> outcomes, const Condition& operation,
               bool everywhere) {
  std::ranges::sort(outcomes, {}, [](const Outcome* outcome) {
    const Job& job = outcome->tuning_case.job;
    return std::tuple(family_of(job), regularity_of(job), job.ranks);
  });
  std::vector<Job> jobs;
  jobs.reserve(outcomes.size());
  for (const Outcome* outcome : outcomes) jobs.push_back(outcome->tuning_case.job);
  for (const Outcome* outcome : outcomes) {
    Rule rule{.when = calls_like(outcome->tuning_case.job, jobs, everywhere)};
    bool needs_order = false;
    for (const auto& [up_to, candidate] : outcome->bands) {
      rule.entries.push_back({up_to, choice_for_rule(candidate, table, outcome->tuning_case.collective)});
      needs_order = needs_order || needs_commutativity(candidate.choice.spec);
    }
    rule.when = (needs_order && !everywhere ? Condition::parse("commutative") : operation) & rule.when;
    if (rule.entries.back().choice.spec.is_auto()) rule.entries.pop_back();
    if (!rule.entries.empty()) table.rules.push_back(std::move(rule));
  }
}

class TuttiTarget final : public Target {
 public:
  std::string library() const override { return ""; }
  bool can_set(const Choice& /*choice*/, std::string_view /*parameter*/) const override { return true; }

  Export write(std::span<const Outcome> outcomes, const ExportSettings& settings) const override {
    RuleSet rules{.description = settings.description};
    for (const Collective collective : all_collectives) {
      for (const bool commutative : {false, true}) {
        std::vector<const Outcome*> chosen;
        for (const Outcome& outcome : outcomes) {
          const TuningCase& tuning_case = outcome.tuning_case;
          if (tuning_case.collective == collective && tuning_case.commutative == commutative)
            chosen.push_back(&outcome);
        }
        add_rules(rules[collective], chosen, Condition::parse(commutative ? "" : "not commutative"),
                  settings.everywhere);
      }
      drop_repeated_rules(rules[collective].rules);
    }
    return {.file = write_toml_rules(rules, settings.command),
            .usage = fmt::format("mpirun ... tutti exec --selector {} PROGRAM", shell_word(settings.path))};
  }
};

}  // namespace

std::unique_ptr<Target> tutti_target() { return std::make_unique<TuttiTarget>(); }

}  // namespace tutti::tune
