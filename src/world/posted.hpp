#pragma once

#include <string_view>

#include "protocol/messages.hpp"

namespace tutti::world {

using protocol::Context;
using protocol::IdVector;
using protocol::Kind;
using protocol::OperationId;
using protocol::ProcessId;
using protocol::RequestId;
using protocol::ThreadId;

// A command, with what the engine knows of its origin.
struct Posted : protocol::Command {
  ThreadId thread{};
  ProcessId process{};
  OperationId operation{};     // that it starts or collects
  std::string_view call_name;  // lasts as long as the World

  // In MPI_COMM_WORLD, and in the placement.
  Rank rank() const { return protocol::world_rank_of(process); }
};

}  // namespace tutti::world
