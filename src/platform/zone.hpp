#pragma once

#include <map>
#include <span>
#include <vector>

#include "platform/platform.hpp"

namespace tutti::inline platform {

class Zone;

using Member = std::int32_t;  // of one zone: a host, a router or an inner zone

// Where a host, a router or a zone is.
struct Place {
  Zone* zone = nullptr;  // null for the outermost zone
  Member member = 0;
  auto operator<=>(const Place&) const = default;
};

// A declared route, between hosts or routers.
struct Hop {
  Place from;
  Place to;
  std::vector<LinkId> links;
};

// A part of a platform that knows the routes between its own members.
class Zone {
 public:
  virtual ~Zone() = default;

  // One end of a route, and the member of this zone that is it or holds it.
  struct End {
    Place place;
    Member member;
  };
  // Appends the links, or returns false if there is no route.
  virtual bool connect(End from, End to, std::vector<LinkId>& links) const = 0;

  Place add_member() { return {this, members_++}; }
  Member members() const { return members_; }

  Place place;
  int depth = 0;
  // Tried before ordinary routing. Keyed by two hosts or zones, of which this is the lowest common zone.
  std::map<std::pair<Place, Place>, Hop> bypasses;

 protected:
  Member members_ = 0;
};

// The two members of the lowest common zone that are, or hold, `a` and `b`.
std::pair<Place, Place> where_they_part(Place a, Place b);
bool is_within(Place inner, Place outer);

// These append the links from one host or router to another, or return false if there is no route.
bool find_route(Place from, Place to, std::vector<LinkId>& links);
bool follow_hops(Place from, std::span<const Hop* const> hops, Place to, std::vector<LinkId>& links);

}  // namespace tutti::inline platform
