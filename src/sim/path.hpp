#pragma once

#include <vector>

#include "platform/platform.hpp"

namespace tutti::inline sim {

// What the model makes of the route between two hosts. One object can trace many without allocating.
class Path {
 public:
  struct Crossing {
    LinkId id;
    Link link;
    double coefficient;  // the link's load for each unit of a flow's rate
  };

  // `more_reverse_load` adds to the model's cross traffic.
  void trace(const Platform& platform, HostId from, HostId to, double more_reverse_load = 0);
  // Of a flow that has its links to itself.
  BytesPerSecond top_speed() const;

  Seconds latency = 0;
  BytesPerSecond cap = 0;
  double penalty = 1;               // one over a flow's weight
  std::vector<Crossing> crossings;  // once each, the links on which one flow can slow another

 private:
  Link cross(const Platform& platform, LinkId id, double coefficient);

  std::vector<LinkId> route_;
};

}  // namespace tutti::inline sim
