#pragma once

#include <sys/types.h>

#include "protocol/ids.hpp"
#include "reduction/kernels.hpp"

// The commands of one-sided communication. A window goes by the context of a communicator that it has to itself.
namespace tutti::protocol {

// Adjacent bytes of a target's memory.
struct Run {
  Bytes offset;
  Bytes length;
};

struct WindowFields {
  enum class Action : std::uint8_t {
    create,  // offsets count from `address`, and `size` bytes are exposed there
    attach,  // exposes more
    detach,
    layout,  // the payload lists the runs of the next access
    free,
  };

  Action action;
  bool is_shared : 1;  // the ranks map each other's parts
  Rank rank;           // in the window
  pid_t pid;           // 0 in a replay, which has no memory
  Bytes address;
  Bytes size;
};

// What an access does to the target's memory with its payload.
enum class Update : std::uint8_t {
  none,
  replace,
  reduce,
  compare_and_swap,  // the payload is the new value, then the expected one
};

// It completes when the origin has learnt that it is done at the target.
struct AccessFields {
  ProcessId target;
  Update update;
  Operator op;
  Scalar scalar;
  bool fetches : 1;   // the result's data is what the memory held before
  bool discards : 1;  // but it would go to folded memory
  Bytes offset;       // which is added to those of the layout, if there is one
  Bytes bytes;
  Count runs;
};

inline constexpr ProcessId all_targets = any_source;

struct LockFields {
  ProcessId target;  // or all_targets
  bool is_exclusive : 1;
  bool releases : 1;  // after the origin's earlier accesses to that target
};

// Of the empty messages by which MPI_Win_post and MPI_Win_complete tell their peers.
inline constexpr int post_tag = -(1 << 19);
inline constexpr int complete_tag = post_tag - 1;

}  // namespace tutti::protocol
