#include "platform/zone.hpp"

namespace tutti::inline platform {
namespace {

const Hop* find_bypass(const Zone& common, Place from, Place to) {
  for (Place source = from; source != common.place; source = source.zone->place) {
    for (Place target = to; target != common.place; target = target.zone->place) {
      const auto bypass = common.bypasses.find({source, target});
      if (bypass != common.bypasses.end()) return &bypass->second;
    }
  }
  return nullptr;
}

}  // namespace

std::pair<Place, Place> where_they_part(Place a, Place b) {
  while (a.zone != b.zone) {
    Place& deeper = a.zone->depth > b.zone->depth ? a : b;
    deeper = deeper.zone->place;
  }
  return {a, b};
}

bool is_within(Place inner, Place outer) {
  while (inner != outer && inner.zone != nullptr) inner = inner.zone->place;
  return inner == outer;
}

bool find_route(Place from, Place to, std::vector<LinkId>& links) {
  const auto [source, target] = where_they_part(from, to);
  const Zone& common = *source.zone;
  if (!common.bypasses.empty()) {
    if (const Hop* bypass = find_bypass(common, from, to)) return follow_hops(from, {&bypass, 1}, to, links);
  }
  return common.connect({from, source.member}, {to, target.member}, links);
}

bool follow_hops(Place from, std::span<const Hop* const> hops, Place to, std::vector<LinkId>& links) {
  for (const Hop* hop : hops) {
    if (from != hop->from && !find_route(from, hop->from, links)) return false;
    links.insert(links.end(), hop->links.begin(), hop->links.end());
    from = hop->to;
  }
  return from == to || find_route(from, to, links);
}

}  // namespace tutti::inline platform
