#include "sim/traffic.hpp"

#include <algorithm>

namespace tutti::inline sim {

void Traffic::on_message(Rank from, Rank to, Bytes payload, Seconds /*sent*/, Seconds /*arrived*/) {
  Index index = entry_of_.find({from, to});
  if (index == no_index) entry_of_.insert(index = entries_.add({{from, to}, no_index, 0, 0}));
  ++entries_[index].messages;
  entries_[index].bytes += payload;
}

std::vector<Traffic::Pair> Traffic::pairs() const {
  std::vector<Pair> pairs;
  pairs.reserve(entries_.extent());
  for (Index index = 0; index < entries_.extent(); ++index) {
    const Entry& entry = entries_[index];
    pairs.push_back({entry.key.from, entry.key.to, entry.messages, entry.bytes});
  }
  std::ranges::sort(pairs, {}, [](const Pair& pair) { return std::pair(pair.from, pair.to); });
  return pairs;
}

std::vector<Traffic::LinkLoad> Traffic::link_loads(const Platform& platform, const Placement& placement) const {
  std::vector<Bytes> carried(to_size(platform.link_count()));
  std::vector<LinkId> route;
  for (Index index = 0; index < entries_.extent(); ++index) {
    const Entry& entry = entries_[index];
    route.clear();
    platform.append_route(placement[to_size(entry.key.from)], placement[to_size(entry.key.to)], route);
    for (const LinkId link : route) carried[to_size(link)] += entry.bytes;
  }
  std::vector<LinkLoad> loads;
  for (LinkId id = 0; id < platform.link_count(); ++id) {
    const Bytes bytes = carried[to_size(id)];
    if (bytes == 0 || platform.link(id).sharing != Sharing::shared) continue;
    loads.push_back({id, bytes, static_cast<double>(bytes) / platform.link(id).bandwidth});
  }
  std::ranges::stable_sort(loads, std::greater(), &LinkLoad::busy);
  return loads;
}

}  // namespace tutti::inline sim
