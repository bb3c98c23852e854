#pragma once

#include "rank/clock/clock.hpp"
#include "rank/objects/communicator.hpp"

// The users of MPI in a process: its sessions, and the world model that MPI_Init starts. The first of them starts the
// rank. It finishes in MPI_Finalize, or, in a program with sessions, which may always open another, as that exits.
namespace tutti::rank {

InitState world_model_state();
void start_world_model(bool wants_threads);
// Returns once every rank has called it.
void finish_world_model();

class Session final : public ErrorContext {
 public:
  static std::span<Session* const> all_open();

  Session(int thread_level, bool wants_threads);
  void finalize();

  int thread_level;
  std::optional<AttachedBuffer> buffer;
};

}  // namespace tutti::rank
