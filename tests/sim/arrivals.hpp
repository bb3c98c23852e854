#pragma once

#include <vector>

#include "sim/simulation.hpp"

namespace tutti::testing {

// A message between two hosts, and when each side posts it.
struct Posting {
  HostId from;
  HostId to;
  Bytes payload;
  Seconds sent = 0;
  Seconds received = 0;
  SendMode mode = SendMode::standard;
};

// When each receive completes, by the simulator.
std::vector<Seconds> simulated_arrivals(const Platform& platform, const std::vector<Posting>& traffic);

// The same by the plainest reading of the model: every flow by itself, and all shares anew at every event.
std::vector<Seconds> reference_arrivals(const Platform& platform, const std::vector<Posting>& traffic);

}  // namespace tutti::testing
