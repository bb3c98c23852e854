#include "calibrate/cases.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <random>
#include <set>

#include "sim/lower_bound.hpp"
#include "support/error.hpp"
#include "support/parallel.hpp"

namespace tutti::calibrate {
namespace {

constexpr std::size_t most_cases = 2000;
constexpr std::size_t fewest_to_hold_out = 8;
// The fit simulates its cases some hundred times, and the others are simulated once.
constexpr std::int64_t judging_budget = 40;
// Most of those simulations are of a sample, with this part of the budget.
constexpr std::int64_t sample_share = 8;

Placement placement_of(Layout layout, std::span<const HostId> hosts = {}) {
  Placement placement(to_size(layout.size()));
  for (Rank rank = 0; rank < layout.size(); ++rank) {
    const Node node = layout.node_of(rank);
    placement[to_size(rank)] = hosts.empty() ? node : hosts[to_size(node)];
  }
  return placement;
}

// Counts messages up to `most`.
void find_costs(std::vector<FitCase>& cases, std::int64_t most) {
  const Machine machine{.node = {.cores = 1}};
  parallel_for(cases.size(), [&](std::size_t i) {
    FitCase& one = cases[i];
    const Layout layout = one.plan->shape().layout;
    one.cost = layout.size();
    if (one.cost > most) return;
    one.cost += lower_bound(*make_platform(machine, layout.nodes()), placement_of(layout), *one.plan, one.bytes,
                            {.most_messages = most})
                    .messages;
  });
}

std::int64_t cheapest(const std::vector<FitCase>& cases) {
  return std::ranges::min_element(cases, {}, &FitCase::cost)->cost;
}

// Takes cases while the budget lasts, each time the one that adds most for its cost.
std::vector<FitCase> take_spread(std::vector<FitCase>& pool, std::int64_t budget) {
  std::map<std::pair<const Algorithm*, Rank>, double> of_algorithm;
  std::map<std::pair<int, bool>, double> of_size;
  std::map<Rank, double> of_job;
  const auto algorithm_key = [](const FitCase& one) {
    return std::pair(one.plan->decision().spec.algorithm, one.plan->shape().layout.most_per_node());
  };
  const auto size_key = [](const FitCase& one) {
    return std::pair(static_cast<int>(std::bit_width(to_size(one.bytes))) / 2, one.plan->shape().layout.nodes() > 1);
  };
  const auto price = [&](const FitCase& one) {
    const double seen =
        (1 + of_algorithm[algorithm_key(one)]) * (1 + of_size[size_key(one)]) * (1 + of_job[one.plan->shape().size()]);
    return one.cost > budget ? never : seen * std::sqrt(static_cast<double>(one.cost));
  };
  std::vector<FitCase> taken;
  while (!pool.empty()) {
    const auto best = std::ranges::min_element(pool, {}, price);
    if (best->cost > budget) break;
    budget -= best->cost;
    ++of_algorithm[algorithm_key(*best)];
    ++of_size[size_key(*best)];
    ++of_job[best->plan->shape().size()];
    taken.push_back(std::move(*best));
    pool.erase(best);
  }
  std::ranges::stable_sort(taken, std::greater(), &FitCase::cost);  // so that the cores finish together
  return taken;
}

// The budget favours small jobs and short algorithms, which must not outvote the rest for that. Large jobs also count
// for more, since it is larger ones still that a platform is asked about.
void weigh(std::vector<FitCase>& fitted, const std::vector<FitCase>& passed_over) {
  const auto kind = [](const FitCase& one) {
    return std::pair(one.plan->decision().spec.algorithm, one.plan->shape().size());
  };
  for (FitCase& one : fitted) {
    one.weight = std::sqrt(1 + static_cast<double>(std::ranges::count(passed_over, kind(one), kind)) /
                                   static_cast<double>(std::ranges::count(fitted, kind(one), kind)));
    one.weight *= std::log2(one.plan->shape().size());
  }
}

}  // namespace

std::vector<FitCase> cases_in(std::span<const Measurement> rows, RowPlanner& planner, std::vector<std::string>& notes) {
  std::map<std::tuple<Collective, std::string, Rank, Rank, Bytes, bool>, std::vector<std::size_t>> spellings;
  for (std::size_t i = 0; i < rows.size(); ++i) {
    const Measurement& row = rows[i];
    const bool moves_data = row.bytes > 0 || row.collective == Collective::barrier;
    if (row.ranks > 1 && moves_data) {
      spellings[{row.collective, row.algorithm, row.ranks, row.ranks_per_node, row.bytes, row.is_mean}].push_back(i);
    }
  }
  std::vector<FitCase> cases;
  std::set<std::string> unknown;
  std::size_t native_rows = 0;
  for (auto& [key, same] : spellings) {
    const Measurement& row = rows[same.front()];
    std::unique_ptr<Plan> plan;
    try {
      plan = planner.plan(row);
    } catch (const InputError&) {  // NOLINT(bugprone-empty-catch): noted below
    }
    if (plan) {
      std::ranges::sort(same, {}, [&](std::size_t i) { return rows[i].seconds; });
      cases.push_back({.plan = std::move(plan),
                       .bytes = row.bytes,
                       .rows = same,
                       .seconds = rows[same[same.size() / 2]].seconds,
                       .is_mean = row.is_mean});
    } else if (row.algorithm == "native") {
      native_rows += same.size();
    } else if (unknown.size() < 12) {
      unknown.insert(fmt::format("{} {}", name_of(row.collective), row.algorithm.substr(0, 60)));
    }
  }
  if (native_rows > 0) {
    notes.push_back(
        fmt::format("{} rows of 'native' are left out, as no --selector stands for the library", native_rows));
  }
  if (!unknown.empty()) notes.push_back(fmt::format("left out, as Tutti has no model: {}", fmt::join(unknown, ", ")));
  return cases;
}

FitCases choose_cases(std::span<const Measurement> rows, RowPlanner& planner, std::int64_t budget, bool hold_out) {
  FitCases chosen;
  std::vector<FitCase> pool = cases_in(rows, planner, chosen.notes);
  std::mt19937 random(1);
  for (std::size_t i = pool.size(); i > 1; --i) std::swap(pool[i - 1], pool[random() % i]);
  if (pool.size() > most_cases) pool.resize(most_cases);
  find_costs(pool, budget / 2);
  const std::size_t too_long = std::erase_if(pool, [&](const FitCase& one) { return one.cost > budget / 2; });
  if (too_long > 0) {
    chosen.notes.push_back(fmt::format(
        "{} rows are left out, as each would take too long to simulate; calibrate's --effort allows more", too_long));
  }
  if (pool.empty()) {
    throw InputError(
        fmt::format("no row can be fitted; it takes 2 or more ranks, some bytes, and an algorithm that "
                    "`tutti list` shows{}{}",
                    chosen.notes.empty() ? "" : "\n  ", fmt::join(chosen.notes, "\n  ")));
  }

  const std::size_t set_aside = hold_out && pool.size() >= fewest_to_hold_out ? pool.size() / 4 : 0;
  std::vector<FitCase> others(std::move_iterator(pool.end() - static_cast<std::ptrdiff_t>(set_aside)),
                              std::move_iterator(pool.end()));
  pool.resize(pool.size() - set_aside);
  std::vector<FitCase> sample = take_spread(pool, std::max(budget / sample_share, 10 * cheapest(pool)));
  chosen.fitted = take_spread(pool, budget - budget / sample_share);
  chosen.sample = sample.size();
  std::ranges::move(sample, std::back_inserter(chosen.fitted));
  weigh(chosen.fitted, pool);
  std::ranges::move(pool, std::back_inserter(others));
  if (hold_out) chosen.held_out = take_spread(others, judging_budget * budget);
  return chosen;
}

std::vector<Prediction> predict_cases(const Machine& machine, std::span<const FitCase> cases) {
  Node nodes = 1;
  for (const FitCase& one : cases) {
    nodes = std::max(nodes, one.hosts.empty() ? one.plan->shape().layout.nodes() : std::ranges::max(one.hosts) + 1);
  }
  const std::unique_ptr<Platform> platform = make_platform(machine, nodes);
  std::vector<Prediction> predictions(cases.size());
  parallel_for(cases.size(), [&](std::size_t i) {
    const Plan& plan = *cases[i].plan;
    predictions[i] = predict(*platform, placement_of(plan.shape().layout, cases[i].hosts), plan, cases[i].bytes);
  });
  return predictions;
}

std::vector<Seconds> simulate_cases(const Machine& machine, std::span<const FitCase> cases) {
  std::vector<Seconds> times;
  for (const Prediction& prediction : predict_cases(machine, cases)) {
    times.push_back(cases[times.size()].is_mean ? prediction.mean_seconds : prediction.seconds);
  }
  return times;
}

}  // namespace tutti::calibrate
