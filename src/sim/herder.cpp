#include "sim/herder.hpp"

namespace tutti {
namespace {

// A herd pays only if its members are many, and would otherwise be solved again and again.
constexpr Index smallest_herd = 12;
constexpr Index solves_before_herding = 4;

// Settles ties in favour of the hub, at an error far below anything that is printed.
constexpr double hub_bias = 1 + 1e-10;

// A herd that still has another bottleneck than its hub after this many rounds is broken up.
constexpr int patient_rounds = 3;

// A link that could fill up sleeps only while the herd's level would have to grow this much first.
constexpr double room_for_sleep = 4;

}  // namespace

Index Herder::add_bundle(const Path& path) {
  const Index index = bundles_.add({});
  solver_.define(index, path);
  timetable_.open(index, false);
  if (!notes_.empty()) notes_.resize(solver_.link_count());
  return index;
}

void Herder::solve() {
  for (int round = 0;; ++round) {
    for (const Index herd : changed_herds_) redefine(herd);
    changed_herds_.clear();
    const std::span<const Index> region = solver_.solve();
    ++round_;
    moves_.clear();
    for (const Index index : region) {
      Bundle& bundle = bundles_[index];
      if (bundle.seat != no_index) continue;
      timetable_.set_speed(index, solver_.level(index) * solver_.weight(index));
      ++bundle.solves;
      if (bundle.herd == no_index) continue;
      herds_[bundle.herd].level = solver_.level(index);
      const Index bottleneck = solver_.bottleneck(index);
      if (bottleneck != herds_[bundle.herd].hub) moves_.emplace_back(bundle.herd, bottleneck);
    }
    if (moves_.empty()) return recruit(region);
    for (const auto& [herd, bottleneck] : moves_) send_away(herd, round < patient_rounds ? bottleneck : no_index);
  }
}

// It most likely belongs with the slowest herd whose hub it crosses.
void Herder::place_newcomer(Index bundle) {
  Index slowest = no_index;
  double level = solver_.ceiling(bundle);
  for (const ShareSolver::Hop& hop : solver_.shared_hops(bundle)) {
    const Index herd = notes_[hop.link].herd;
    if (herd != no_index && herds_[herd].level < level) level = herds_[slowest = herd].level;
  }
  if (slowest != no_index && !solver_.crosses_fat_pipe(bundle)) {
    join(bundle, slowest);
  } else {
    announce(bundle);
  }
}

// A bundle that is about to use its links by itself must find their whole load in the solver.
void Herder::announce(Index bundle) {
  for (const ShareSolver::Hop& hop : solver_.shared_hops(bundle)) {
    notes_[hop.link].wanted_in_round = round_;
    wake(notes_[hop.link]);
  }
}

void Herder::recruit(std::span<const Index> region) {
  if (region.size() < smallest_herd && herds_.in_use() == 0) return;
  for (const Index index : region) {
    const Bundle& bundle = bundles_[index];
    if (bundle.solves < solves_before_herding || bundle.herd != no_index) continue;
    const Index link = solver_.bottleneck(index);
    if (link == no_index || solver_.crosses_fat_pipe(index)) continue;
    if (solver_.held_by(link) >= smallest_herd || (!notes_.empty() && notes_[link].herd != no_index)) {
      moves_.emplace_back(index, link);
    }
  }
  if (!moves_.empty()) notes_.resize(solver_.link_count());
  for (const auto& [bundle, link] : moves_) {
    join(bundle, notes_[link].herd != no_index ? notes_[link].herd : found_herd(link, solver_.level(bundle)));
    count_flows(bundle, bundles_[bundle].flows);
  }
}

Index Herder::found_herd(Index hub, double level) {
  const Index index = notes_[hub].herd = herds_.take();
  Herd& herd = herds_[index];
  herd.bundle = bundles_.add({.herd = index});
  herd.hub = hub;
  herd.level = level;
  herd.ceiling = std::numeric_limits<double>::infinity();
  solver_.define(herd.bundle, {}, herd.ceiling);
  timetable_.open(herd.bundle, true);
  timetable_.set_speed(herd.bundle, level);
  return index;
}

void Herder::join(Index index, Index herd_index) {
  Herd& herd = herds_[herd_index];
  bundles_[index].herd = herd_index;
  bundles_[index].seat = static_cast<Index>(herd.members.size());
  herd.members.push_back(index);
  herd.ceiling = std::min(herd.ceiling, solver_.ceiling(index));
  solver_.withdraw(index);
  timetable_.move(index, herd.bundle, solver_.weight(index));
}

void Herder::leave(Index index) {
  Bundle& bundle = bundles_[index];
  std::vector<Index>& members = herds_[bundle.herd].members;
  bundles_[members.back()].seat = bundle.seat;
  members[bundle.seat] = members.back();
  members.pop_back();
  bundle = {.flows = bundle.flows};
  timetable_.move(index, no_index, 0);
}

// The members that cross the link, or all of them if it is no_index.
void Herder::send_away(Index herd, Index link) {
  const std::vector<Index>& members = herds_[herd].members;
  for (std::size_t seat = members.size(); seat-- > 0;) {
    const Index index = members[seat];
    const std::span<const ShareSolver::Hop> hops = solver_.shared_hops(index);
    if (link != no_index && std::ranges::find(hops, link, &ShareSolver::Hop::link) == hops.end()) continue;
    count_flows(index, -bundles_[index].flows);
    leave(index);
    announce(index);
    solver_.add_flows(index, bundles_[index].flows);
  }
}

void Herder::count_flows(Index bundle, std::int32_t flows) {
  const Index herd = bundles_[bundle].herd;
  const std::span<const ShareSolver::Hop> hops = solver_.shared_hops(bundle);
  const auto part_taken = [&](const ShareSolver::Hop& hop) { return hop.load / solver_.bandwidth(hop.link); };
  const double part_of_hub = part_taken(*std::ranges::find(hops, herds_[herd].hub, &ShareSolver::Hop::link));
  for (const ShareSolver::Hop& hop : hops) {
    wake(notes_[hop.link]);
    const Ends key{static_cast<std::int32_t>(herd), static_cast<std::int32_t>(hop.link)};
    Index index = tally_of_.find(key);
    if (index == no_index) {
      tally_of_.insert(index = tallies_.add({key, no_index, 0, 0, 0}));
      herds_[herd].awake.push_back(index);
      ++notes_[hop.link].tallies;
    }
    Tally& tally = tallies_[index];
    tally.flows += flows;
    tally.tight_flows += part_taken(hop) > part_of_hub ? flows : 0;
    tally.load = tally.flows == 0 ? 0 : tally.load + hop.load * flows;
  }
  mark_changed(herd);
}

void Herder::wake(LinkNote& note) {
  if (note.sleeper == no_index) return;
  const auto herd = static_cast<Index>(tallies_[note.sleeper].key.from);
  herds_[herd].awake.push_back(std::exchange(note.sleeper, no_index));
  mark_changed(herd);
}

void Herder::mark_changed(Index herd) {
  if (!std::exchange(herds_[herd].is_changed, true)) changed_herds_.push_back(herd);
}

void Herder::redefine(Index index) {
  Herd& herd = herds_[index];
  herd.is_changed = false;
  solver_.withdraw(herd.bundle);
  hops_.clear();
  std::erase_if(herd.awake, [&](Index entry) {
    const Tally& tally = tallies_[entry];
    const auto link = static_cast<Index>(tally.key.to);
    if (tally.flows == 0) {
      --notes_[link].tallies;
      tally_of_.erase(tally_of_.find(tally.key));
      tallies_.release(entry);
      return true;
    }
    if (link != herd.hub && falls_asleep(herd, entry)) return true;
    hops_.push_back({.link = link, .load = link == herd.hub ? tally.load : tally.load / hub_bias});
    return false;
  });
  if (herd.members.empty()) {
    notes_[herd.hub].herd = no_index;
    bundles_[herd.bundle] = {};
    bundles_.release(herd.bundle);
    herds_.release(index);
    return;
  }
  solver_.define(herd.bundle, hops_, herd.ceiling * hub_bias);
  solver_.add_flows(herd.bundle, 1);
}

bool Herder::falls_asleep(Herd& herd, Index entry) {
  const Tally& tally = tallies_[entry];
  const auto link = static_cast<Index>(tally.key.to);
  LinkNote& note = notes_[link];
  if (note.tallies > 1 || note.wanted_in_round == round_ || solver_.is_in_use(link)) return false;
  if (tally.tight_flows > 0) {
    const double full_at = solver_.bandwidth(link) / tally.load;
    if (full_at < room_for_sleep * herd.level) return false;
    herd.ceiling = std::min(herd.ceiling, full_at);
  }
  note.sleeper = entry;
  return true;
}

}  // namespace tutti
