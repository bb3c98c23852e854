#include "diagnosis/blame.hpp"

#include <algorithm>

namespace tutti::diagnosis {
namespace {

// What a rank remembers. Beyond these, the oldest level and the least delay are forgotten.
constexpr std::size_t most_levels = 32;
constexpr std::size_t most_delays = 12;
constexpr std::size_t most_inherited_causes = 3;

}  // namespace

Seconds Blame::waited_when_level(Rank rank, world::Context context) const {
  const RankState& state = ranks_[to_size(rank)];
  const auto group = std::ranges::find(state.with_groups, static_cast<std::uint64_t>(context), &Level::with);
  return (group != state.with_groups.end() && group->time > state.with_all.time ? *group : state.with_all).own_waited;
}

void Blame::note_level(std::vector<Level>& levels, const Level& level) {
  auto place = std::ranges::find(levels, level.with, &Level::with);
  if (place == levels.end() && levels.size() < most_levels) return levels.push_back(level);
  if (place == levels.end()) place = std::ranges::min_element(levels, {}, &Level::time);
  if (place->time < level.time) *place = level;
}

void Blame::level(const Dependency& dependency, Seconds waited_by_then) {
  const Rank rank = dependency.own.rank;
  const Arrival& partner = dependency.partner;
  RankState& state = ranks_[to_size(rank)];
  if (dependency.levels == std::ssize(ranks_)) {
    state.with_all = {0, partner.time, waited_by_then};
  } else if (dependency.levels > 0) {
    note_level(state.with_groups, {static_cast<std::uint64_t>(dependency.context), partner.time, waited_by_then});
  } else if (rank > partner.rank) {
    note_level(state.with_ranks, {to_size(partner.rank), partner.time, waited_by_then, partner.waited});
  } else {
    note_level(ranks_[to_size(partner.rank)].with_ranks, {to_size(rank), partner.time, partner.waited, waited_by_then});
  }
}

// The causes that have held the late rank up more than the waiter, the largest first.
auto Blame::inherited(const RankState& waiter, Seconds waiter_since, const Arrival& late, Seconds late_since) const
    -> Shares {
  Shares shares;
  const auto share_of = [&](Cause cause) { return std::ranges::find(shares, cause, &Shares::value_type::first); };
  for (const Delay& delay : ranks_[to_size(late.rank)].delays) {
    if (delay.waited_after <= late_since || delay.waited_after > late.waited) continue;
    const Seconds seconds = std::min(delay.seconds, delay.waited_after - late_since);
    const auto known = share_of(delay.cause);
    (known != shares.end() ? *known : shares.emplace_back(delay.cause, 0)).second += seconds;
  }
  if (shares.size() < 2) return shares;
  const Shares whole = shares;
  for (const Delay& delay : waiter.delays) {
    if (delay.waited_after <= waiter_since) continue;
    if (const auto known = share_of(delay.cause); known != shares.end())
      known->second -= std::min({known->second, delay.seconds, delay.waited_after - waiter_since});
  }
  if (std::ranges::all_of(shares, [](const auto& share) { return share.second == 0; })) shares = whole;
  std::ranges::sort(shares, std::greater(), &Shares::value_type::second);
  shares.resize(std::min(shares.size(), most_inherited_causes));
  return shares;
}

void Blame::charge(const Dependency& dependency, Seconds wait) {
  const Rank rank = dependency.own.rank;
  const Arrival& late = dependency.partner;
  RankState& waiter = ranks_[to_size(rank)];
  Seconds waiter_since = dependency.own.waited_when_level;
  Seconds late_since = late.waited_when_level;
  if (dependency.levels == 0) {
    const std::vector<Level>& levels = ranks_[to_size(std::max(rank, late.rank))].with_ranks;
    const auto pair = std::ranges::find(levels, to_size(std::min(rank, late.rank)), &Level::with);
    waiter_since = waiter.with_all.own_waited;
    if (pair != levels.end() && pair->time > waiter.with_all.time && pair->time < late.time) {
      waiter_since = rank > late.rank ? pair->own_waited : pair->other_waited;
      late_since = rank > late.rank ? pair->other_waited : pair->own_waited;
    }
  }

  Seconds passed_on = std::clamp((late.waited - late_since) - (waiter.waited - waiter_since), 0.0, wait);
  const Shares shares = passed_on > 0 ? inherited(waiter, waiter_since, late, late_since) : Shares();
  Seconds all_shares = 0;
  for (const auto& [cause, seconds] : shares) all_shares += seconds;
  if (all_shares == 0) passed_on = 0;
  waiter.waited += wait;
  for (const auto& [cause, seconds] : shares) add(waiter, cause, passed_on * seconds / all_shares);
  add(waiter, {late.rank, late.site}, wait - passed_on);
}

void Blame::add(RankState& waiter, Cause cause, Seconds seconds) {
  constexpr Seconds rounding_error = 1e-13;
  if (!(seconds > rounding_error)) return;
  causes_[cause] += seconds;
  const Delay delay{cause, seconds, waiter.waited};
  if (waiter.delays.size() < most_delays) return waiter.delays.push_back(delay);
  const auto age = [&](const Delay& old) { return waiter.waited - old.waited_after; };
  const auto matters_less = [&](const Delay& a, const Delay& b) { return a.seconds * age(b) < b.seconds * age(a); };
  *std::ranges::min_element(waiter.delays, matters_less) = delay;
}

}  // namespace tutti::diagnosis
