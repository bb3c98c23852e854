#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "platform/calibration.hpp"
#include "platform/cost_model.hpp"

namespace tutti::inline platform {

using HostId = std::int32_t;  // dense, in the platform's own host order
using LinkId = std::int32_t;  // dense; each direction of a split-duplex cable is a link of its own

enum class Sharing : std::uint8_t { shared, fatpipe };

struct Link {
  BytesPerSecond bandwidth = 0;
  Seconds latency = 0;
  Sharing sharing = Sharing::shared;
};

struct Host {
  int cores = 1;
  double flops_per_second = 1e9;  // of each core
};

// A cluster: hosts, links, the routes between them, and the parameters for timing them. Safe to share between threads.
class Platform {
 public:
  virtual ~Platform() = default;

  virtual HostId host_count() const = 0;
  virtual Host host(HostId host) const = 0;
  virtual std::string host_name(HostId host) const = 0;
  virtual std::optional<HostId> find_host(std::string_view name) const = 0;

  virtual LinkId link_count() const = 0;
  virtual Link link(LinkId link) const = 0;
  virtual std::string link_name(LinkId link) const = 0;

  // Appends the links from one host to another, or to itself. Throws InputError if there is no route.
  virtual void append_route(HostId from, HostId to, std::vector<LinkId>& links) const = 0;

  std::string name;
  std::string description;  // its author's, if any
  std::string network;      // its shape, in a few words
  CostModel model;
  Calibration calibration;
};

// The host of each rank.
using Placement = std::vector<HostId>;

}  // namespace tutti::inline platform
