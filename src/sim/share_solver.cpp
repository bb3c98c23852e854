#include "sim/share_solver.hpp"

#include <utility>

namespace tutti::inline sim {
namespace {

// Marks the entries of the heap of limits that are bundles, not links.
constexpr Index own_limit = Index{1} << 31U;

// Levels this close differ only by rounding.
constexpr double level_tie = 1 + 1e-12;

// A region that keeps growing is given everything around it, so that it is not solved again for each new member.
constexpr int patient_passes = 3;

}  // namespace

Index ShareSolver::link_index(const Path::Crossing& crossing) {
  Index& known = index_of_link_[to_size(crossing.id)];
  if (known == 0) {
    links_.push_back({.bandwidth = crossing.link.bandwidth});
    known = static_cast<Index>(links_.size());
  }
  return known - 1;
}

ShareSolver::Bundle& ShareSolver::make_room(Index index, std::size_t hops) {
  if (index >= bundles_.size()) bundles_.resize(index + 1);
  withdraw(index);
  Bundle& bundle = bundles_[index];
  bundle.all_hops = bundle.shared_hops = static_cast<Index>(hops);
  if (bundle.room_for_hops < bundle.all_hops) {
    bundle.first_hop = static_cast<Index>(hops_.size());
    bundle.room_for_hops = std::max(bundle.all_hops, 2 * bundle.room_for_hops);
    hops_.resize(hops_.size() + bundle.room_for_hops);
  }
  return bundle;
}

void ShareSolver::withdraw(Index index) {
  Bundle& bundle = bundles_[index];
  if (bundle.solved_flows > 0) {
    detach(bundle);
    include(index);
  }
  bundle.flows = bundle.solved_flows = 0;
}

void ShareSolver::define(Index index, std::span<const Hop> hops, double ceiling) {
  Bundle& bundle = make_room(index, hops.size());
  std::ranges::copy(hops, all_hops(bundle).begin());
  bundle.ceiling = ceiling;
  bundle.weight = 1;
}

void ShareSolver::define(Index index, const Path& path) {
  Bundle& bundle = make_room(index, path.crossings.size());
  const double penalty = path.penalty;
  // Rounding decides between the cap and an equal fat pipe, so these are written exactly as SimGrid's model has them.
  const auto pipe_level = [&](const Path::Crossing& pipe) {
    return pipe.link.bandwidth / (pipe.coefficient / penalty);
  };
  bundle.ceiling = path.cap * penalty;
  bundle.weight = 1 / penalty;

  Hop* hop = hops_.data() + bundle.first_hop;
  for (const Path::Crossing& crossing : path.crossings) {
    if (crossing.link.sharing == Sharing::shared) {
      *hop++ = {link_index(crossing), 0, crossing.coefficient / penalty};
    } else {
      bundle.ceiling = std::min(bundle.ceiling, pipe_level(crossing));
    }
  }
  bundle.shared_hops = static_cast<Index>(hop - hops_.data()) - bundle.first_hop;
  for (const Path::Crossing& crossing : path.crossings) {
    if (crossing.link.sharing == Sharing::shared) continue;
    *hop++ = {link_index(crossing), 0, pipe_level(crossing) == bundle.ceiling ? 1.0 : 0.0};
  }
}

std::span<const Index> ShareSolver::solve() {
  const std::size_t changed = region_.size();
  for (std::size_t i = 0; i < changed; ++i) {
    const Bundle& bundle = bundles_[region_[i]];
    if (bundle.solved_flows == 0 && bundle.flows > 0) attach(region_[i]);
  }
  for (std::size_t i = 0; i < changed; ++i) {
    Bundle& bundle = bundles_[region_[i]];
    if (bundle.solved_flows > 0 && bundle.flows == 0) detach(bundle);
  }
  std::size_t lifted = 0;
  std::size_t widened = 0;
  for (int pass = 0; lifted < region_.size(); ++pass) {
    while (lifted < region_.size()) {
      lift(bundles_[region_[lifted++]]);
      while (pass >= patient_passes && widened < touched_.size()) include_users(links_[touched_[widened++]]);
    }
    start_filling(lifted);
    fill();
  }
  commit();
  return last_region_;
}

void ShareSolver::include_users(const LinkState& link) {
  for (const User user : link.users) include(user.bundle);
}

void ShareSolver::attach(Index index) {
  const Bundle& bundle = bundles_[index];
  for (Index hop = bundle.first_hop; hop < bundle.first_hop + bundle.all_hops; ++hop) {
    LinkState& link = links_[hops_[hop].link];
    if (link.users.size() == 1) {
      const Bundle& other = bundles_[link.users[0].bundle];
      link.load = hops_[link.users[0].hop].load * other.solved_flows * other.level;
    }
    hops_[hop].position = static_cast<Index>(link.users.size());
    link.users.push_back({index, hop});
  }
  for (const Hop& pipe : pipe_hops(bundle)) links_[pipe.link].held += pipe.load > 0;
}

void ShareSolver::detach(Bundle& bundle) {
  for (const Hop& hop : shared_hops(bundle)) {
    if (links_[hop.link].users.size() > 1) touch(hop.link).load -= hop.load * bundle.solved_flows * bundle.level;
  }
  for (const Hop& pipe : pipe_hops(bundle)) {
    if (pipe.load == 0) continue;
    if (!links_[pipe.link].touched) include_users(touch(pipe.link));
    --links_[pipe.link].held;
  }
  for (const Hop& hop : all_hops(bundle)) {
    std::vector<User>& users = links_[hop.link].users;
    hops_[users.back().hop].position = hop.position;
    users[hop.position] = users.back();
    users.pop_back();
  }
  if (bundle.bottleneck != no_index) --links_[std::exchange(bundle.bottleneck, no_index)].held;
  bundle.level = 0;
}

// Notes a link whose load may change, and with it the bundles that it holds back.
ShareSolver::LinkState& ShareSolver::touch(Index index) {
  LinkState& link = links_[index];
  if (link.touched) return link;
  link.touched = true;
  link.demand = 0;
  link.users_inside = 0;
  touched_.push_back(index);
  if (link.held == 0) return link;
  for (const User user : link.users) {
    if (bundles_[user.bundle].bottleneck == index) include(user.bundle);
  }
  return link;
}

// Turns a bundle's load on its links into demand.
void ShareSolver::lift(Bundle& bundle) {
  if (bundle.flows == 0) return;
  const double used = bundle.solved_flows * bundle.level;
  for (const Hop& hop : shared_hops(bundle)) {
    if (links_[hop.link].users.size() == 1) continue;
    LinkState& link = touch(hop.link);
    link.load -= hop.load * used;
    link.demand += hop.load * bundle.flows;
    ++link.users_inside;
  }
  for (const Hop& pipe : pipe_hops(bundle)) {
    if (links_[pipe.link].held > 0 && !links_[pipe.link].touched) include_users(touch(pipe.link));
  }
}

void ShareSolver::start_filling(std::size_t members) {
  limits_.clear();
  for (const Index index : touched_) {
    LinkState& link = links_[index];
    if (link.users_inside == link.users.size()) link.load = 0;  // sheds the rounding errors
    link.spare = link.bandwidth - link.load;
    link.has_stopped_all = false;
    link.rising_demand = link.demand;
    link.rising_users = link.users_inside;
    if (link.rising_users > 0) limits_.push(link.spare / link.demand, index);
  }
  rising_ = 0;
  for (const Index index : std::span(region_).first(members)) {
    Bundle& bundle = bundles_[index];
    if (bundle.flows == 0) continue;
    if (bundle.bottleneck != no_index) --links_[std::exchange(bundle.bottleneck, no_index)].held;
    // Links that it has to itself count as part of its own limit.
    double limit = bundle.ceiling;
    double alone_on_shared_links = std::numeric_limits<double>::infinity();
    Index narrowest = no_index;
    bool meets_others = false;
    for (const Hop& pipe : pipe_hops(bundle)) meets_others = meets_others || links_[pipe.link].users.size() > 1;
    for (const Hop& hop : shared_hops(bundle)) {
      const LinkState& link = links_[hop.link];
      const double level = link.bandwidth / (hop.load * bundle.flows);
      if (link.users.size() > 1) {
        meets_others = true;
        alone_on_shared_links = std::min(alone_on_shared_links, level);
      } else if (level < limit) {
        limit = level;
        narrowest = hop.link;
      }
    }
    bundle.bottleneck = narrowest;
    if (narrowest != no_index) ++links_[narrowest].held;
    bundle.level = limit;
    bundle.state = meets_others ? State::rising : State::fixed;
    rising_ += meets_others;
    if (meets_others && limit <= alone_on_shared_links) limits_.push(limit, index | own_limit);
  }
}

// Raises all levels together, and fixes each bundle as something stops it. A link's key may be out of date, but is
// never too high.
void ShareSolver::fill() {
  double level = 0;
  while (rising_ > 0) {
    const auto [key, item] = limits_.top();
    if ((item & own_limit) != 0) {
      reach_limit(bundles_[item & ~own_limit], key);
    } else if (const LinkState& link = links_[item]; link.rising_users > 0) {
      const double full_at = link.spare / link.rising_demand;
      if (full_at > key * level_tie && full_at > key) {
        limits_.raise_top(full_at);
        continue;
      }
      level = std::max(level, full_at);
      saturate(item, level);
    }
    limits_.pop();
  }
}

void ShareSolver::saturate(Index index, double level) {
  bool unfair = false;
  for (const User user : links_[index].users) {
    Bundle& bundle = bundles_[user.bundle];
    if (bundle.state == State::rising) {
      fix(bundle, level, index);
    } else if (bundle.state == State::outside && bundle.level > level * level_tie) {
      unfair = true;
    }
  }
  if (unfair) include_users(links_[index]);
}

// A fat pipe that stops one bundle stops all on it at that level, as in SimGrid.
void ShareSolver::reach_limit(Bundle& bundle, double level) {
  if (bundle.state == State::rising) fix(bundle, level, bundle.bottleneck);
  if (bundle.level * level_tie < bundle.ceiling) return;
  for (const Hop& pipe : pipe_hops(bundle)) {
    if (pipe.load == 0 || std::exchange(links_[pipe.link].has_stopped_all, true)) continue;
    for (const User user : links_[pipe.link].users) {
      if (bundles_[user.bundle].state == State::rising) fix(bundles_[user.bundle], level, no_index);
    }
  }
}

void ShareSolver::fix(Bundle& bundle, double level, Index bottleneck) {
  bundle.state = State::fixed;
  bundle.level = level;
  --rising_;
  if (bundle.bottleneck != no_index) --links_[bundle.bottleneck].held;
  bundle.bottleneck = bottleneck;
  if (bottleneck != no_index) ++links_[bottleneck].held;
  for (const Hop& hop : shared_hops(bundle)) {
    LinkState& link = links_[hop.link];
    const double demand = hop.load * bundle.flows;
    link.spare -= demand * level;
    link.rising_demand -= demand;
    --link.rising_users;
  }
}

void ShareSolver::commit() {
  for (const Index index : touched_) {
    LinkState& link = links_[index];
    link.load = link.bandwidth - link.spare;
    link.touched = false;
  }
  touched_.clear();
  for (const Index index : region_) {
    bundles_[index].solved_flows = bundles_[index].flows;
    bundles_[index].state = State::outside;
  }
  last_region_.swap(region_);
  region_.clear();
}

}  // namespace tutti::inline sim
