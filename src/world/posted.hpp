#pragma once

#include <string_view>

#include "protocol/messages.hpp"
#include "world/call_sites.hpp"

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
  const CallSite* call_site = nullptr;

  // Where the program made the call, or empty. It lasts as long as the World, and is looked up when first asked for.
  std::string_view site() const { return call_site != nullptr ? call_site->place() : std::string_view(); }
  // In MPI_COMM_WORLD, and in the placement.
  Rank rank() const { return protocol::world_rank_of(process); }
};

}  // namespace tutti::world
