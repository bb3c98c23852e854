#pragma once

#include <deque>
#include <mutex>
#include <optional>

#include "platform/zone.hpp"

namespace tutti::inline platform {

// A zone whose routes are listed one by one.
class ListedZone final : public Zone {
 public:
  enum class Routing : std::uint8_t {
    full,      // routes are never chained
    floyd,     // the chain with the fewest links; of equals, that which avoids the members declared last
    dijkstra,  // likewise; of equals, the first found
  };

  // A host without a route to itself gets `loopback`.
  ListedZone(Routing routing, LinkId loopback) : routing_(routing), loopback_(loopback) {}

  // Returns false if that direction has a route already.
  bool add_route(Member from, Member to, Hop&& hop);
  bool connect(End from, End to, std::vector<LinkId>& links) const override;

 private:
  // The last step of the best chain from one member to each of the others.
  struct Arrival {
    Member previous = -1;
    const Hop* hop = nullptr;
  };
  struct Junction {
    std::map<Member, Hop> routes;
    std::int32_t mention = -1;  // its turn among the members, by first appearance in a route
    mutable std::once_flag searched;
    mutable std::vector<Arrival> arrivals;
  };

  std::vector<Arrival> search_from(Member source) const;

  Routing routing_;
  LinkId loopback_;
  std::deque<Junction> junctions_;  // by member
  std::int32_t mentions_ = 0;
};

// Members that each have a link up to and a link down from an optional backbone.
class StarZone final : public Zone {
 public:
  struct Spoke {
    LinkId up;
    LinkId down;
  };

  bool connect(End from, End to, std::vector<LinkId>& links) const override;

  std::map<Member, Spoke> spokes;  // a router has none
  std::optional<LinkId> backbone;
};

}  // namespace tutti::inline platform
