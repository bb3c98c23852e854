#pragma once

#include "protocol/application.hpp"
#include "protocol/ids.hpp"
#include "world/cpu_share.hpp"

namespace tutti::world {

using protocol::Application;

// The processes of one MPI_COMM_WORLD.
struct Job {
  Rank end() const { return first + size; }

  Rank first = 0;
  Rank size = 0;
  protocol::ProcessId spawner = protocol::any_source;  // none for the first job
  std::vector<Application> applications;
  std::vector<CpuShare> shares;  // by rank in the job
};

// What spawning needs from whatever drives the world.
class JobStarter {
 public:
  // Finds the programs. Throws InputError if one cannot be started, and then the spawn fails.
  virtual void prepare(std::span<Application> /*applications*/) {}
  // The world has the job's processes already. Their clocks count from now.
  virtual void start(const Job& job) = 0;

 protected:
  ~JobStarter() = default;
};

}  // namespace tutti::world
