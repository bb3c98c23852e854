#pragma once

#include <unordered_map>

#include "support/slot_table.hpp"
#include "world/request_table.hpp"

namespace tutti::world {

// The time that MPI-IO takes, and the shared file pointers. The ranks move the data themselves.
class Storage {
 public:
  Storage(Simulation& simulation, RequestTable& requests) : simulation_(simulation), requests_(requests) {}

  void access(const Posted& command);
  // An open file goes by the context of its own communicator.
  void forget(Context file) { files_.erase(file); }

 private:
  struct SharedPointer {
    std::uint64_t epoch = 0;
    Count advanced = 0;  // in that epoch
    Seconds free_at = 0;
  };
  struct Access {
    Bytes bytes;
    Callback on_done;
  };
  struct Turn {
    ProcessId process;
    protocol::Result result;
  };

  void take_turn(const Posted& command);
  void end_turn(std::uint64_t turn);
  void begin_transfer(std::uint64_t access);

  Simulation& simulation_;
  RequestTable& requests_;
  std::unordered_map<Context, SharedPointer> files_;
  SlotTable<Access, std::uint64_t> accesses_;  // until their latency has passed
  SlotTable<Turn, std::uint64_t> turns_;
};

}  // namespace tutti::world
