#include "sim/share_solver.hpp"

#include <cmath>
#include <utility>

namespace tutti::inline sim {
namespace {

// Levels this close differ only by rounding.
constexpr double rounding = 1e-11;

// A simulation that needs no more work than this, a few milliseconds, has exact shares.
constexpr std::int64_t exact_claims = 1 << 17;

// A link's tolerance grows with its users, as does the cost of settling it. For the usual crowd it is the model's.
constexpr double least_crowd = 32;
constexpr double usual_crowd = 64;
constexpr double largest_crowd = 256;

// Bundles at their ceilings ride on the first carrier, which is time itself.
Index carrier_of(Index link) { return link + 1; }

}  // namespace

ShareSolver::ShareSolver(const Platform& platform, CompletionQueue& completions)
    : completions_(completions),
      model_tolerance_(platform.model.tolerance),
      least_tolerance_(rounding),
      index_of_link_(to_size(platform.link_count())) {
  completions_.set_speed(carrier_of(no_link), 1);
}

Index ShareSolver::link_index(const Path::Crossing& crossing) {
  Index& known = index_of_link_[to_size(crossing.id)];
  if (known == 0) {
    const Link& link = crossing.link;
    links_.push_back(
        {.bandwidth = link.bandwidth, .spare = link.bandwidth, .is_pipe = link.sharing != Sharing::shared});
    known = static_cast<Index>(links_.size());
    if (links_.back().is_pipe) pipe_ceilings_.resize(links_.size());
  }
  return known - 1;
}

Index ShareSolver::add_bundle(const Path& path) {
  if (free_bundles_.empty()) {
    free_bundles_.push_back(static_cast<Index>(bundles_.size()));
    bundles_.emplace_back();
  }
  const Index index = free_bundles_.back();
  free_bundles_.pop_back();
  Bundle& bundle = bundles_[index];
  bundle.all_hops = static_cast<Index>(path.crossings.size());
  if (bundle.room_for_hops < bundle.all_hops) {
    bundle.first_hop = static_cast<Index>(hops_.size());
    bundle.room_for_hops = std::max(bundle.all_hops, 2 * bundle.room_for_hops);
    hops_.resize(hops_.size() + bundle.room_for_hops);
  }

  // Rounding decides between the cap and an equal fat pipe, so these are written exactly as SimGrid's model has them.
  const auto pipe_level = [&](const Path::Crossing& pipe) {
    return pipe.link.bandwidth / (pipe.coefficient / path.penalty);
  };
  bundle.ceiling = path.cap * path.penalty;
  bundle.weight = 1 / path.penalty;
  Hop* hop = hops_.data() + bundle.first_hop;
  for (const Path::Crossing& crossing : path.crossings) {
    if (crossing.link.sharing == Sharing::shared) {
      *hop++ = {link_index(crossing), 0, crossing.coefficient * bundle.weight};
    } else {
      bundle.ceiling = std::min(bundle.ceiling, pipe_level(crossing));
    }
  }
  bundle.shared_hops = static_cast<Index>(hop - hops_.data()) - bundle.first_hop;
  if (bundle.shared_hops == bundle.all_hops) return index;
  for (const Path::Crossing& crossing : path.crossings) {
    if (crossing.link.sharing == Sharing::shared) continue;
    *hop = {link_index(crossing), 0, pipe_level(crossing) == bundle.ceiling ? 1.0 : 0.0};
    PipeCeilings& ceilings = pipe_ceilings_[hop->link];
    ceilings.highest = std::max(ceilings.highest, bundle.ceiling);
    if (hop++->load > 0) ceilings.lowest_set = std::min(ceilings.lowest_set, bundle.ceiling);
  }
  return index;
}

void ShareSolver::add_flows(Index index, std::int32_t flows) {
  Bundle& bundle = bundles_[index];
  if (bundle.flows == 0) attach(index);
  bundle.flows += flows;
  const auto [level, bottleneck] = bundle.share;
  if (bottleneck == every_link) {
    for (const Hop& hop : shared_hops(bundle)) links_[hop.link].demand += hop.load * flows;
    return;
  }
  for (const Hop& hop : shared_hops(bundle)) {
    links_[hop.link].add(hop.load * flows, level, hop.link == bottleneck);
    touch(hop.link);
  }
  if (bundle.flows == 0) detach(bundle);
}

void ShareSolver::attach(Index index) {
  const Bundle& bundle = bundles_[index];
  for (Index hop = bundle.first_hop; hop < bundle.first_hop + bundle.all_hops; ++hop) {
    LinkState& link = links_[hops_[hop].link];
    if (link.users.empty()) {  // sheds the rounding errors
      link.spare = link.bandwidth;
      link.demand = 0;
    }
    hops_[hop].position = static_cast<Index>(link.users.size());
    link.users.push_back({index, hop, hops_[hop].load});
  }
  newcomers_.push_back(index);
}

void ShareSolver::detach(Bundle& bundle) {
  for (const Hop& hop : all_hops(bundle)) {
    std::vector<User>& users = links_[hop.link].users;
    hops_[users.back().hop].position = hop.position;
    users[hop.position] = users.back();
    users.pop_back();
  }
  touch_pipes(bundle);
  release(std::exchange(bundle.share, {}).bottleneck);
}

// Notes a link whose load has changed, unless it has room to spare.
inline void ShareSolver::touch(Index index) {
  LinkState& link = links_[index];
  if (link.is_touched || (link.held == 0 && link.spare >= 0 && !link.must_settle)) return;
  link.is_touched = true;
  touched_.push_back(index);
}

inline void ShareSolver::touch_pipes(const Bundle& bundle) {
  for (const Hop& hop : pipe_hops(bundle)) {
    if (pipe_ceilings_[hop.link].lowest_set >= pipe_ceilings_[hop.link].highest) continue;
    links_[hop.link].must_settle = true;
    touch(hop.link);
  }
}

inline void ShareSolver::release(Index index) {
  if (index == no_link) return;
  LinkState& link = links_[index];
  if (--link.held == 0 && !link.is_pipe) link.level = unlimited;
}

void ShareSolver::solve() {
  for (const Index bundle : newcomers_) place(bundle);
  newcomers_.clear();
  queue_unbalanced_links();
  // Links at nearly one level could pass a rounding error round for ever, so patience runs out.
  const std::size_t patience = 1000 + 100 * links_.size();
  for (std::size_t settled = 0; !unbalanced_.empty();) {
    const auto [key, index] = unbalanced_.top();
    LinkState& link = links_[index];
    if (const double level = likely_level(link); level > key * (1 + rounding)) {
      unbalanced_.raise_top(level);
      continue;
    }
    unbalanced_.pop();
    link.is_pipe ? settle_pipe(index) : settle(index);
    link.is_queued = link.must_settle = false;
    if (++settled % patience == 0) least_tolerance_ *= 10;
    queue_unbalanced_links();
  }
  set_speeds();
  least_tolerance_ = rounding;
  if (claims_heard_ > exact_claims) tolerance_per_user_ = model_tolerance_ / usual_crowd;
}

inline double ShareSolver::tolerance_of(const LinkState& link) const {
  const auto users = static_cast<double>(link.users.size());
  return least_tolerance_ + (users < least_crowd ? 0 : tolerance_per_user_ * std::min(users, largest_crowd));
}

inline double ShareSolver::likely_level(const LinkState& link) {
  return link.held == 0 || link.is_pipe || link.spare <= 0 || link.demand <= 0 ? 0 : link.spare / link.demand;
}

// A newcomer is in the demand of all its links. It goes to the one that has the least to offer.
void ShareSolver::place(Index index) {
  Bundle& bundle = bundles_[index];
  Share share{bundle.ceiling, no_link};
  for (const Hop& hop : shared_hops(bundle)) {
    const LinkState& link = links_[hop.link];
    if (link.spare < share.level * link.demand) share = {std::max(0.0, link.spare / link.demand), hop.link};
  }
  for (const Hop& hop : pipe_hops(bundle)) {
    if (links_[hop.link].level < share.level) share = {links_[hop.link].level, hop.link};
  }
  bundle.share = share;
  if (share.bottleneck != no_link) {
    LinkState& link = links_[share.bottleneck];
    ++link.held;
    if (std::abs(share.level - link.level) >= tolerance_of(link) * share.level) link.must_settle = true;
    touch(share.bottleneck);
  }
  for (const Hop& hop : shared_hops(bundle)) {
    if (hop.link == share.bottleneck) continue;
    links_[hop.link].demand -= hop.load * bundle.flows;
    links_[hop.link].spare -= hop.load * bundle.flows * share.level;
    touch(hop.link);
  }
  touch_pipes(bundle);
  moved_bundles_.push_back(index);
}

void ShareSolver::queue_unbalanced_links() {
  for (const Index index : touched_) {
    LinkState& link = links_[index];
    link.is_touched = false;
    if (!std::exchange(link.is_changed, true)) changed_links_.push_back(index);
    if (link.is_queued || !is_unbalanced(link)) continue;
    link.is_queued = true;
    if (!link.is_pipe) link.level = unlimited;  // the old one would only hold bundles back that are about to rise
    unbalanced_.push(likely_level(link), index);
  }
  touched_.clear();
}

inline bool ShareSolver::is_unbalanced(const LinkState& link) const {
  if (link.must_settle || link.is_pipe) return link.must_settle;
  // A link that holds little of its load would otherwise settle for every change in the rest.
  const double least_base = link.bandwidth / 4;
  if (link.held == 0) return -link.spare > tolerance_of(link) * least_base && !link.users.empty();
  const double used = link.level * link.demand;
  return std::abs(link.spare - used) > tolerance_of(link) * std::max(used, least_base);
}

// What a bundle could have but for a link that is settling.
inline ShareSolver::Share ShareSolver::limit_beside(const Bundle& bundle, Index link) {
  if (!is_loose(bundle)) return bundle.share;
  Share limit{bundle.ceiling, no_link};
  for (const Hop& hop : all_hops(bundle)) {
    if (const double level = links_[hop.link].level; level < limit.level && hop.link != link) limit = {level, hop.link};
  }
  return limit;
}

// In a crowd, fetching each bundle and then its hops from memory would be most of the work.
inline void ShareSolver::look_ahead(std::span<const User> users, std::size_t position) const {
  constexpr std::size_t lead = 12;
  if (position + 2 * lead >= users.size()) return;
  __builtin_prefetch(&bundles_[users[position + 2 * lead].bundle]);
  const Bundle& bundle = bundles_[users[position + lead].bundle];
  if (!is_loose(bundle)) return;
  __builtin_prefetch(&hops_[bundle.first_hop]);
  __builtin_prefetch(&hops_[bundle.first_hop + bundle.all_hops / 2]);
  __builtin_prefetch(&hops_[bundle.first_hop + bundle.all_hops - 1]);
}

// Water-filling: users that are stopped elsewhere leave more for the rest, until the level stops rising.
void ShareSolver::settle(Index index) {
  LinkState& link = links_[index];
  claims_heard_ += std::ssize(link.users);
  if (claims_.size() < link.users.size()) claims_.resize(link.users.size());
  std::span<Claim> rising(claims_.data(), link.users.size());
  const double tolerance = tolerance_of(link);
  double demand = 0;
  for (std::size_t i = 0; i < rising.size(); ++i) {
    look_ahead(link.users, i);
    const User& user = link.users[i];
    const Bundle& bundle = bundles_[user.bundle];
    const Share limit = limit_beside(bundle, index);
    // Ties leave a bundle where it is.
    const bool is_held = bundle.share.bottleneck == index;
    const double margin = !is_held ? -rounding / 8 : limit.bottleneck == no_link ? 0 : tolerance;
    rising[i] = {user.bundle, is_loose(bundle), limit, limit.level * (1 + margin), user.load * bundle.flows};
    demand += rising[i].demand;
  }

  double spare = link.bandwidth;
  double level = unlimited;
  for (std::size_t before = 0; rising.size() != before && !rising.empty();) {
    before = rising.size();
    level = spare / demand;
    demand = 0;
    std::size_t kept = 0;
    for (const Claim& claim : rising) {
      if (claim.rises_to > level) {
        demand += claim.demand;
        rising[kept++] = claim;
      } else {
        spare -= claim.demand * claim.limit.level;
        if (claim.is_loose) assign(claim.bundle, claim.limit);
      }
    }
    rising = rising.first(kept);
  }
  for (const Claim& claim : rising) assign(claim.bundle, {level, index});
  link.level = rising.empty() ? unlimited : level;
  link.spare = spare;
  link.demand = demand;
}

// A fat pipe that stops one bundle stops all on it at that level, as in SimGrid.
void ShareSolver::settle_pipe(Index index) {
  LinkState& pipe = links_[index];
  const auto is_held_here = [&](const Bundle& bundle) { return bundle.share.bottleneck == index; };
  const auto limit_of = [&](const Bundle& bundle) {
    return is_held_here(bundle) ? limit_beside(bundle, index) : bundle.share;
  };
  pipe.level = unlimited;
  for (const User& user : pipe.users) {
    const Bundle& bundle = bundles_[user.bundle];
    if (user.load > 0 && limit_of(bundle).level * (1 + rounding) >= bundle.ceiling) {
      pipe.level = std::min(pipe.level, bundle.ceiling);
    }
  }
  for (const User& user : pipe.users) {
    const Bundle& bundle = bundles_[user.bundle];
    const Share limit = limit_of(bundle);
    const bool stays_in_a_tie = limit.level == pipe.level && limit.bottleneck != no_link && is_held_here(bundle);
    assign(user.bundle, limit.level > pipe.level || stays_in_a_tie ? Share{pipe.level, index} : limit);
  }
}

inline void ShareSolver::assign(Index index, Share share) {
  Bundle& bundle = bundles_[index];
  const Share old = bundle.share;
  if (share.bottleneck == old.bottleneck) {
    if (std::abs(share.level - old.level) <= rounding / 16 * share.level) return;
    const double rise = bundle.flows * (share.level - old.level);
    for (const Hop& hop : shared_hops(bundle)) {
      if (hop.link == share.bottleneck) continue;
      links_[hop.link].spare -= hop.load * rise;
      touch(hop.link);
    }
  } else {
    if (share.bottleneck != no_link) {
      ++links_[share.bottleneck].held;
      touch(share.bottleneck);
    }
    release(old.bottleneck);
    for (const Hop& hop : shared_hops(bundle)) {
      LinkState& link = links_[hop.link];
      const double demand = hop.load * bundle.flows;
      link.remove(demand, old.level, hop.link == old.bottleneck);
      link.add(demand, share.level, hop.link == share.bottleneck);
      touch(hop.link);
    }
    moved_bundles_.push_back(index);
  }
  bundle.share = share;
  touch_pipes(bundle);
}

void ShareSolver::set_speeds() {
  for (const Index index : changed_links_) {
    LinkState& link = links_[index];
    link.is_changed = false;
    if (link.held == 0) continue;
    const double filling = link.is_pipe ? link.level : link.spare / link.demand;
    const double factor = 1 + tolerance_of(link);
    completions_.set_speed(carrier_of(index), std::clamp(filling, link.level / factor, link.level * factor));
  }
  changed_links_.clear();
  for (const Index index : moved_bundles_) {
    const Bundle& bundle = bundles_[index];
    const Index link = bundle.share.bottleneck;
    completions_.move(index, carrier_of(link), link == no_link ? bundle.ceiling * bundle.weight : bundle.weight);
  }
  moved_bundles_.clear();
}

}  // namespace tutti::inline sim
