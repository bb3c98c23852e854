#pragma once

#include "protocol/ids.hpp"

// The commands by which processes start others, and find them. A job is the processes of one MPI_COMM_WORLD. The first
// is the one that `tutti run` starts, and the processes of each later one are numbered on from there.
namespace tutti::protocol {

// Over a whole run.
inline constexpr Rank most_spawned = 1 << 15;
// Of the text in the result of a spawn, or of a port's command.
inline constexpr std::size_t longest_answer = 1024;

// The context of a job's MPI_COMM_WORLD.
constexpr Context world_of_job(Rank first) {
  return first == 0 ? Context::world : derive_context(derive_context(Context::world, 0x10b'0000'0000), to_size(first));
}

// Where a process belongs.
struct JobMembership {
  Rank first;  // of its job's processes
  Rank size;
  int application;    // as MPI_APPNUM
  ProcessId spawner;  // negative in the first job
};

// The payload is a list of Applications. The result's sender_rank is the job's first process. If nothing was started,
// it ends with nothing_found and its data says why.
struct SpawnFields {
  Rank first;  // in a replay, the number that the job's first process had; otherwise 0
};

// The payload is the name of a port or of a service. A failure ends with nothing_found, and its data says why.
struct PortFields {
  enum class Action : std::uint8_t {
    open,   // the result's data is the port's name
    close,  //
    // These two complete together. Each result has the other process as its sender_rank, and a tag for their messages.
    // Its `matched` is whichever of the two came last.
    accept,
    connect,
    publish,    // the payload goes on with a zero byte and the port
    unpublish,  //
    look_up,    // the result's data is the port
  };

  Action action;
  Seconds timeout;  // of an accept or connect; it may be infinite
};

}  // namespace tutti::protocol
