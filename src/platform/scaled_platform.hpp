#pragma once

#include <memory>

#include "platform/platform.hpp"

namespace tutti::inline platform {

// Factors on every link of a platform, those inside a node too.
struct LinkScale {
  double latency = 1;
  double bandwidth = 1;  // also on what a single rank can send and receive

  bool operator==(const LinkScale&) const = default;
};

// The CPU time that ranks spend on messages stays as it is.
std::unique_ptr<Platform> scaled(std::unique_ptr<Platform> platform, LinkScale scale);

}  // namespace tutti::inline platform
