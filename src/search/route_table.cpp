#include "search/route_table.hpp"

#include <algorithm>
#include <bit>

namespace tutti::search {
namespace {

// Enough to fill the switches and groups next to the first node.
constexpr Node sampled_senders = 256;
constexpr std::size_t remembered_routes = 1U << 16U;

// Long shifts load a network much as their neighbours do, so some 16 in each doubling stand for all. An odd step keeps
// them from all taking the same uplink.
Node rounded_distance(Node distance, Node nodes) {
  const auto shorter = std::min(distance, nodes - distance);
  const auto step = static_cast<Node>(std::bit_floor(to_size(shorter)) / 16 | 1U);
  return shorter == distance ? distance - shorter % step : distance + shorter % step;
}

}  // namespace

RouteTable::Route RouteTable::between(Node from, Node to) {
  if (const auto known = direct_.find({from, to}); known != direct_.end()) return known->second;
  trace(from, to);
  return direct_[{from, to}] = add_traced(path_.latency);
}

RouteTable::Route RouteTable::of_shift(Node distance, Node nodes) {
  distance = rounded_distance(distance, nodes);
  if (const auto known = shifts_.find({distance, nodes}); known != shifts_.end()) return known->second;
  const std::optional<LinkId> narrowest = narrowest_link(nodes);
  Totals totals;
  const Seconds latency = add_shift(distance, nodes, totals);
  // Beside this shift's own fullest link, those on which many shifts at once add up.
  trace(0, distance);
  const std::array<std::optional<LinkId>, 3> links = {
      traced_.empty() ? std::nullopt : std::optional(traced_.front().link), narrowest, fullest_of(totals)};
  traced_.clear();
  for (const std::optional<LinkId> link : links) {
    if (link && totals.contains(*link) && std::ranges::count(traced_, *link, &Load::link) == 0) {
      traced_.push_back(totals.at(*link));
    }
  }
  return shifts_[{distance, nodes}] = add_traced(latency);
}

// Returns the mean latency.
Seconds RouteTable::add_shift(Node distance, Node nodes, Totals& totals) {
  const Node senders = std::min(nodes, sampled_senders);
  Seconds latency = 0;
  for (Node from = 0; from < senders; ++from) {
    trace(from, (from + distance) % nodes);
    for (const Load& load : traced_) {
      totals.try_emplace(load.link, Load{load.link, 0, load.bandwidth}).first->second.weight += load.weight;
    }
    latency += path_.latency / senders;
  }
  return latency;
}

// The fullest when every node sends to every other.
std::optional<LinkId> RouteTable::narrowest_link(Node nodes) {
  if (const auto known = narrowest_.find(nodes); known != narrowest_.end()) return known->second;
  Totals totals;
  const Node step = nodes / 12 | 1;
  for (Node distance = step / 2 + 1; distance < nodes; distance += step) add_shift(distance, nodes, totals);
  return narrowest_[nodes] = fullest_of(totals);
}

// Of equally full links it is always the same one, whatever the order of the table.
std::optional<LinkId> RouteTable::fullest_of(const Totals& totals) {
  const auto fullest = std::ranges::max_element(totals, {}, [](const auto& total) {
    return std::pair(static_cast<float>(total.second.seconds_per_byte()), -total.first);
  });
  return fullest == totals.end() ? std::nullopt : std::optional(fullest->first);
}

void RouteTable::trim() {
  if (direct_.size() + shifts_.size() < remembered_routes) return;
  direct_.clear();
  shifts_.clear();
  number_of_link_.clear();
  crossings_.clear();
}

void RouteTable::trace(Node from, Node to) {
  path_.trace(platform_, hosts_[to_size(from)], hosts_[to_size(to)]);
  traced_.clear();
  for (const Path::Crossing& crossing : path_.crossings) {
    if (crossing.link.sharing != Sharing::shared) continue;
    traced_.push_back({crossing.id, crossing.coefficient, crossing.link.bandwidth});
  }
}

RouteTable::Route RouteTable::add_traced(Seconds latency) {
  if (traced_.size() > most_crossings) {
    std::ranges::stable_sort(traced_, std::greater(), &Load::seconds_per_byte);
    traced_.resize(most_crossings);
  }
  const auto first = static_cast<std::uint32_t>(crossings_.size());
  for (const auto& [link, weight, bandwidth] : traced_) {
    const auto number = number_of_link_.try_emplace(link, static_cast<std::uint32_t>(links())).first->second;
    crossings_.push_back({number, weight, 1 / bandwidth});
  }
  return {latency, path_.top_speed(), first, static_cast<std::uint32_t>(traced_.size())};
}

}  // namespace tutti::search
