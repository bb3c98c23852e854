#include "platform/simgrid/declared_zones.hpp"

#include <algorithm>
#include <queue>
#include <utility>

namespace tutti::inline platform {

bool ListedZone::add_route(Member from, Member to, Hop&& hop) {
  junctions_.resize(to_size(members()));
  for (const Member member : {from, to}) {
    if (std::int32_t& mention = junctions_[to_size(member)].mention; mention < 0) mention = mentions_++;
  }
  return junctions_[to_size(from)].routes.try_emplace(to, std::move(hop)).second;
}

// One search from each member that is used gives what Floyd and Warshall's algorithm would, without its cubic cost.
std::vector<ListedZone::Arrival> ListedZone::search_from(Member source) const {
  struct Progress {
    std::size_t links = std::numeric_limits<std::size_t>::max();
    std::int32_t hops = 0;
    bool settled = false;
  };
  std::vector<Arrival> arrivals(junctions_.size());
  std::vector<Progress> progress(junctions_.size());
  // Of the members that are on only one of two chains, whether the last declared is on the second.
  const auto avoids_later_members = [&](Member first, Member second) {
    Member latest_first = -1;
    Member latest_second = -1;
    while (first != second) {
      const bool first_is_longer = progress[to_size(first)].hops > progress[to_size(second)].hops;
      Member& member = first_is_longer ? first : second;
      Member& latest = first_is_longer ? latest_first : latest_second;
      latest = std::max(latest, member);
      member = arrivals[to_size(member)].previous;
    }
    return latest_first < latest_second;
  };

  using Candidate = std::tuple<std::size_t, std::int32_t, Member>;  // links, mention
  std::priority_queue<Candidate, std::vector<Candidate>, std::greater<>> frontier;
  progress[to_size(source)].links = 0;
  for (frontier.emplace(0, 0, source); !frontier.empty();) {
    const auto [links, mention, here] = frontier.top();
    frontier.pop();
    if (std::exchange(progress[to_size(here)].settled, true)) continue;
    for (const auto& [next, hop] : junctions_[to_size(here)].routes) {
      Progress& best = progress[to_size(next)];
      const std::size_t total = links + hop.links.size();
      if (best.settled || total > best.links) continue;
      Arrival& arrival = arrivals[to_size(next)];
      if (total == best.links && (routing_ != Routing::floyd || !avoids_later_members(here, arrival.previous)))
        continue;
      best = {total, progress[to_size(here)].hops + 1};
      arrival = {here, &hop};
      frontier.emplace(total, junctions_[to_size(next)].mention, next);
    }
  }
  return arrivals;
}

bool ListedZone::connect(End from, End to, std::vector<LinkId>& links) const {
  std::vector<const Hop*> hops;
  if (std::max(from.member, to.member) < std::ssize(junctions_)) {
    const Junction& start = junctions_[to_size(from.member)];
    if (routing_ == Routing::full || from.member == to.member) {
      if (const auto route = start.routes.find(to.member); route != start.routes.end()) hops.push_back(&route->second);
    } else {
      std::call_once(start.searched, [&] { start.arrivals = search_from(from.member); });
      for (Arrival step = start.arrivals[to_size(to.member)]; step.hop; step = start.arrivals[to_size(step.previous)]) {
        hops.push_back(step.hop);
      }
      std::ranges::reverse(hops);
    }
  }
  if (!hops.empty()) return follow_hops(from.place, hops, to.place, links);
  if (from.member == to.member) links.push_back(loopback_);
  return from.member == to.member;
}

bool StarZone::connect(End from, End to, std::vector<LinkId>& links) const {
  const std::ptrdiff_t start = std::ssize(links);
  const auto add_once = [&](LinkId link) {
    if (std::find(links.begin() + start, links.end(), link) == links.end()) links.push_back(link);
  };
  if (const auto spoke = spokes.find(from.member); spoke != spokes.end()) add_once(spoke->second.up);
  if (backbone) add_once(*backbone);
  if (const auto spoke = spokes.find(to.member); spoke != spokes.end()) add_once(spoke->second.down);
  return true;
}

}  // namespace tutti::inline platform
