#pragma once

#include "platform/platform.hpp"

namespace tutti::inline platform {

// A platform's hosts and links, with like ones counted together; the commonest come first.
struct PlatformSummary {
  struct Hosts {
    Host host;
    HostId count;
    HostId first;
  };
  struct Links {
    Link link;
    LinkId count;
  };
  std::int64_t cores = 0;
  std::vector<Hosts> hosts;
  std::vector<Links> links;
};

PlatformSummary summarise(const Platform& platform);

// Describes a route that is missing, or is empty. It tries all pairs of a small platform, and a spread of a large one.
std::string missing_route(const Platform& platform);

}  // namespace tutti::inline platform
