#pragma once

#include <span>
#include <string_view>

#include "wire/command.hpp"

namespace tutti {

// Watches a run, in the order of simulated time. What the arguments point to lasts only for the call.
class RunObserver {
 public:
  virtual ~RunObserver() = default;

  // A rank's command takes effect. A wait's payload is its tickets.
  virtual void on_command(Rank /*rank*/, const wire::Command& /*command*/, std::span<const std::byte> /*payload*/) {}
  // A rank's wait has ended.
  virtual void on_resume(Rank /*rank*/, Seconds /*now*/) {}
  // A rank has done its part of the collective call that it began with `command`.
  virtual void on_collective(Rank /*rank*/, const wire::Command& /*command*/, std::string_view /*algorithm*/,
                             Seconds /*now*/) {}
};

}  // namespace tutti
