#include "sim/flow_aggregator.hpp"

namespace tutti::inline sim {
namespace {

// An aggregate pays only if its members are many, and would otherwise be solved again and again.
constexpr Index smallest_aggregate = 12;
constexpr Index solves_before_aggregating = 4;

// Settles ties in favour of the hub, at an error far below anything that is printed.
constexpr double hub_bias = 1 + 1e-10;

// An aggregate that still has another bottleneck than its hub after this many rounds is broken up.
constexpr int patient_rounds = 3;

// A link that could fill up sleeps only while the aggregate's level would have to grow this much first.
constexpr double room_for_sleep = 4;

}  // namespace

Index FlowAggregator::add_bundle(const Path& path) {
  const Index index = bundles_.add({});
  solver_.define(index, path);
  completions_.open(index, false);
  if (!notes_.empty()) notes_.resize(solver_.link_count());
  return index;
}

void FlowAggregator::solve() {
  for (int round = 0;; ++round) {
    for (const Index aggregate : changed_aggregates_) redefine(aggregate);
    changed_aggregates_.clear();
    const std::span<const Index> region = solver_.solve();
    ++round_;
    moves_.clear();
    for (const Index index : region) {
      Bundle& bundle = bundles_[index];
      if (bundle.position != no_index) continue;
      completions_.set_speed(index, solver_.level(index) * solver_.weight(index));
      ++bundle.solves;
      if (bundle.aggregate == no_index) continue;
      aggregates_[bundle.aggregate].level = solver_.level(index);
      const Index bottleneck = solver_.bottleneck(index);
      if (bottleneck != aggregates_[bundle.aggregate].hub) moves_.emplace_back(bundle.aggregate, bottleneck);
    }
    if (moves_.empty()) return aggregate_bundles(region);
    for (const auto& [aggregate, bottleneck] : moves_) evict(aggregate, round < patient_rounds ? bottleneck : no_index);
  }
}

// It most likely belongs with the slowest aggregate whose hub it crosses.
void FlowAggregator::place_new_bundle(Index bundle) {
  Index slowest = no_index;
  double level = solver_.ceiling(bundle);
  for (const ShareSolver::Hop& hop : solver_.shared_hops(bundle)) {
    const Index aggregate = notes_[hop.link].aggregate;
    if (aggregate != no_index && aggregates_[aggregate].level < level) level = aggregates_[slowest = aggregate].level;
  }
  if (slowest != no_index && !solver_.crosses_fat_pipe(bundle)) {
    join(bundle, slowest);
  } else {
    announce(bundle);
  }
}

// A bundle that is about to use its links by itself must find their whole load in the solver.
void FlowAggregator::announce(Index bundle) {
  for (const ShareSolver::Hop& hop : solver_.shared_hops(bundle)) {
    notes_[hop.link].wanted_in_round = round_;
    wake(notes_[hop.link]);
  }
}

void FlowAggregator::aggregate_bundles(std::span<const Index> region) {
  if (region.size() < smallest_aggregate && aggregates_.in_use() == 0) return;
  for (const Index index : region) {
    const Bundle& bundle = bundles_[index];
    if (bundle.solves < solves_before_aggregating || bundle.aggregate != no_index) continue;
    const Index link = solver_.bottleneck(index);
    if (link == no_index || solver_.crosses_fat_pipe(index)) continue;
    if (solver_.held_by(link) >= smallest_aggregate || (!notes_.empty() && notes_[link].aggregate != no_index)) {
      moves_.emplace_back(index, link);
    }
  }
  if (!moves_.empty()) notes_.resize(solver_.link_count());
  for (const auto& [bundle, link] : moves_) {
    join(bundle,
         notes_[link].aggregate != no_index ? notes_[link].aggregate : add_aggregate(link, solver_.level(bundle)));
    count_flows(bundle, bundles_[bundle].flows);
  }
}

Index FlowAggregator::add_aggregate(Index hub, double level) {
  const Index index = notes_[hub].aggregate = aggregates_.take();
  Aggregate& aggregate = aggregates_[index];
  aggregate.bundle = bundles_.add({.aggregate = index});
  aggregate.hub = hub;
  aggregate.level = level;
  aggregate.ceiling = std::numeric_limits<double>::infinity();
  solver_.define(aggregate.bundle, {}, aggregate.ceiling);
  completions_.open(aggregate.bundle, true);
  completions_.set_speed(aggregate.bundle, level);
  return index;
}

void FlowAggregator::join(Index index, Index aggregate_index) {
  Aggregate& aggregate = aggregates_[aggregate_index];
  bundles_[index].aggregate = aggregate_index;
  bundles_[index].position = static_cast<Index>(aggregate.members.size());
  aggregate.members.push_back(index);
  aggregate.ceiling = std::min(aggregate.ceiling, solver_.ceiling(index));
  solver_.withdraw(index);
  completions_.move(index, aggregate.bundle, solver_.weight(index));
}

void FlowAggregator::leave(Index index) {
  Bundle& bundle = bundles_[index];
  std::vector<Index>& members = aggregates_[bundle.aggregate].members;
  bundles_[members.back()].position = bundle.position;
  members[bundle.position] = members.back();
  members.pop_back();
  bundle = {.flows = bundle.flows};
  completions_.move(index, no_index, 0);
}

// The members that cross the link, or all of them if it is no_index.
void FlowAggregator::evict(Index aggregate, Index link) {
  const std::vector<Index>& members = aggregates_[aggregate].members;
  for (std::size_t position = members.size(); position-- > 0;) {
    const Index index = members[position];
    const std::span<const ShareSolver::Hop> hops = solver_.shared_hops(index);
    if (link != no_index && std::ranges::find(hops, link, &ShareSolver::Hop::link) == hops.end()) continue;
    count_flows(index, -bundles_[index].flows);
    leave(index);
    announce(index);
    solver_.add_flows(index, bundles_[index].flows);
  }
}

void FlowAggregator::count_flows(Index bundle, std::int32_t flows) {
  const Index aggregate = bundles_[bundle].aggregate;
  const std::span<const ShareSolver::Hop> hops = solver_.shared_hops(bundle);
  const auto part_taken = [&](const ShareSolver::Hop& hop) { return hop.load / solver_.bandwidth(hop.link); };
  const double part_of_hub = part_taken(*std::ranges::find(hops, aggregates_[aggregate].hub, &ShareSolver::Hop::link));
  for (const ShareSolver::Hop& hop : hops) {
    wake(notes_[hop.link]);
    const Ends key{static_cast<std::int32_t>(aggregate), static_cast<std::int32_t>(hop.link)};
    Index index = tally_of_.find(key);
    if (index == no_index) {
      tally_of_.insert(index = tallies_.add({key, no_index, 0, 0, 0}));
      aggregates_[aggregate].awake.push_back(index);
      ++notes_[hop.link].tallies;
    }
    Tally& tally = tallies_[index];
    tally.flows += flows;
    tally.tight_flows += part_taken(hop) > part_of_hub ? flows : 0;
    tally.load = tally.flows == 0 ? 0 : tally.load + hop.load * flows;
  }
  mark_changed(aggregate);
}

void FlowAggregator::wake(LinkNote& note) {
  if (note.sleeper == no_index) return;
  const auto aggregate = static_cast<Index>(tallies_[note.sleeper].key.from);
  aggregates_[aggregate].awake.push_back(std::exchange(note.sleeper, no_index));
  mark_changed(aggregate);
}

void FlowAggregator::mark_changed(Index aggregate) {
  if (!std::exchange(aggregates_[aggregate].is_changed, true)) changed_aggregates_.push_back(aggregate);
}

void FlowAggregator::redefine(Index index) {
  Aggregate& aggregate = aggregates_[index];
  aggregate.is_changed = false;
  solver_.withdraw(aggregate.bundle);
  hops_.clear();
  std::erase_if(aggregate.awake, [&](Index entry) {
    const Tally& tally = tallies_[entry];
    const auto link = static_cast<Index>(tally.key.to);
    if (tally.flows == 0) {
      --notes_[link].tallies;
      tally_of_.erase(tally_of_.find(tally.key));
      tallies_.release(entry);
      return true;
    }
    if (link != aggregate.hub && falls_asleep(aggregate, entry)) return true;
    hops_.push_back({.link = link, .load = link == aggregate.hub ? tally.load : tally.load / hub_bias});
    return false;
  });
  if (aggregate.members.empty()) {
    notes_[aggregate.hub].aggregate = no_index;
    bundles_[aggregate.bundle] = {};
    bundles_.release(aggregate.bundle);
    aggregates_.release(index);
    return;
  }
  solver_.define(aggregate.bundle, hops_, aggregate.ceiling * hub_bias);
  solver_.add_flows(aggregate.bundle, 1);
}

bool FlowAggregator::falls_asleep(Aggregate& aggregate, Index entry) {
  const Tally& tally = tallies_[entry];
  const auto link = static_cast<Index>(tally.key.to);
  LinkNote& note = notes_[link];
  if (note.tallies > 1 || note.wanted_in_round == round_ || solver_.is_in_use(link)) return false;
  if (tally.tight_flows > 0) {
    const double full_at = solver_.bandwidth(link) / tally.load;
    if (full_at < room_for_sleep * aggregate.level) return false;
    aggregate.ceiling = std::min(aggregate.ceiling, full_at);
  }
  note.sleeper = entry;
  return true;
}

}  // namespace tutti::inline sim
