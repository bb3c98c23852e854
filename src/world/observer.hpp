#pragma once

#include <string_view>

#include "sim/simulation.hpp"
#include "world/agreement.hpp"

namespace tutti::world {

// Watches a run, in the order of simulated time. What the arguments point to lasts only for the call.
class RunObserver : public MessageObserver {
 public:
  virtual ~RunObserver() = default;

  // A rank's command is about to take effect. It has not been checked yet.
  virtual void on_command(Rank /*rank*/, const protocol::Command& /*command*/) {}
  // A rank's wait has ended.
  virtual void on_resume(Rank /*rank*/, Seconds /*now*/) {}
  // A rank has entered a collective call on a communicator of these world ranks.
  virtual void on_entry(const CallArguments& /*call*/, std::span<const Rank> /*members*/,
                        std::string_view /*algorithm*/) {}
  // It has done its part.
  virtual void on_exit(const CallArguments& /*call*/, std::string_view /*algorithm*/, Seconds /*now*/) {}
  void on_message(Rank /*from*/, Rank /*to*/, Bytes /*payload*/, Seconds /*sent*/, Seconds /*arrived*/) override {}
};

}  // namespace tutti::world
