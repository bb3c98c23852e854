#pragma once

#include <map>
#include <string>
#include <vector>

#include "protocol/messages.hpp"

// What a recording holds. A new kind of record needs a Verb, its fields here and in encoding.cpp, their limits in
// recording.cpp, and a case in the recorder and in the player.
namespace tutti::record {

// The numbers are in files, as are those of the other enumerations in Record. After each verb: the fields that it uses.
enum class Verb : std::uint8_t {
  // These start an operation.
  send = 1,             // context, peer, tag, rank, mode, bytes, is_blocking
  receive = 2,          // context, peer, tag
  receive_claimed = 3,  // operations: the probe that claimed the message
  probe = 4,            // context, peer and tag of the message that it found; claims, is_blocking, lateness
  collective = 5,       // context, rank, bytes of input, is_blocking, and those under "Of a collective"
  split = 6,            // context, rank, colour, key

  wait = 7,        // operations, which the program saw complete in one call; is_one_by_one, lateness
  poll = 8,        // a look for completions that the program does not depend on; it may take `operations` if done
  cancel = 9,      // operations; only a cancel that succeeded
  direct = 10,     // context, rank, bytes of a block: the next `count` operations make up one collective call
  declare = 11,    // context, members
  duplicate = 12,  // context, original
  release = 13,    // context
  pack = 14,       // bytes, in `count` contiguous runs
  finalize = 15,
  storage = 16,  // context, storage_action, bytes. It starts an operation

  // One-sided. The first two start an operation.
  access = 17,  // context, peer, bytes sent, update, op, scalar; output_bytes of the target in `count` runs, fetches
  lock = 18,    // context, peer or -1 for all, is_exclusive, releases
  window = 19,  // context, rank, releases if it is freed

  spawn = 20,  // peer: the job's first process; applications. It starts an operation

  // thread, thread_event, own_work. It comes `work`, `slept` and `polled` after the end of the record that lies `count`
  // before it, or else right after the previous one. From a rank's first on, no other record has such times.
  thread = 21,
};

constexpr bool starts_operation(Verb verb) {
  return verb <= Verb::split || verb == Verb::storage || verb == Verb::access || verb == Verb::lock ||
         verb == Verb::spawn;
}

// Between the rounds of a loop of polls, less computation than this is the loop's own, and so part of waiting.
inline constexpr Seconds least_work_between_polls = 1e-6;

// Numbers a rank's operations in ascending order, perhaps with gaps.
using Serial = std::uint64_t;

// One thing that a rank did in MPI, and how it spent the time before that. Nothing in it depends on the platform.
struct Record {
  Verb verb{};
  std::uint32_t origin = 0;     // among the rank's
  bool continues_call = false;  // it belongs to the same MPI call as the previous record
  double work = 0;              // computation, in the recording's WorkUnit
  Seconds slept = 0;
  Seconds polled = 0;

  Serial operation = 0;  // that it starts
  std::vector<Serial> operations;
  protocol::Context context{};
  Rank rank = 0;  // in the communicator
  Rank peer = 0;  // in MPI_COMM_WORLD
  int tag = 0;
  Bytes bytes = 0;
  Count count = 0;
  SendMode mode{};
  protocol::StorageFields::Action storage_action{};
  bool is_blocking = false;
  bool claims = false;
  bool is_cancelled = false;
  bool is_one_by_one = false;  // the receives' overheads are paid only when all are complete
  Seconds lateness = 0;        // by which a loop of polls noticed the event

  // Of a collective: as in CallParameters and CollectiveFields
  Collective collective{};
  Rank root = 0;
  Bytes element_bytes = 0;
  Bytes output_bytes = 0;
  Operator op{};
  Scalar scalar{};
  bool in_place = false;
  bool commutative = false;
  bool builtin_operation = false;
  bool is_internal = false;
  bool returns_errors = false;
  double work_per_element = 0;  // of a user's operation
  std::vector<Count> send_counts;
  std::vector<Count> receive_counts;

  // Of a new communicator
  std::vector<Rank> members;
  protocol::Context original{};
  int colour = 0;
  int key = 0;

  // Of one-sided calls
  protocol::Update update{};
  bool fetches = false;
  bool is_exclusive = false;
  bool releases = false;

  std::string applications;  // of a spawn, as protocol::encode gives them

  // Of a rank with several threads
  std::uint32_t thread = 0;
  protocol::ThreadFields::Event thread_event{};
  double own_work = 0;
  bool lets_others_go_on = false;  // so a record of a wait names it, even if it is blocking

  // Whether the rank waits for the operation at once, so that no record of a wait names it.
  bool waits_by_itself() const {
    return ((is_blocking || verb == Verb::split) && !lets_others_go_on) || verb == Verb::probe || verb == Verb::spawn;
  }
  bool operator==(const Record&) const = default;
};

// What became known of an operation after its record was written. A reader puts it into the record.
struct Outcome {
  Serial operation = 0;
  bool is_cancelled = false;
  Rank peer = 0;  // otherwise, what a receive with a wildcard matched
  int tag = 0;
  double work_per_element = 0;
};

// An MPI function, and the place in the program that calls it.
struct Origin {
  std::string call;
  std::string site;  // FILE:LINE, a function, or empty
  auto operator<=>(const Origin&) const = default;
};

enum class WorkUnit : std::uint8_t { cpu_seconds = 0, flops = 1 };

// How the run was set up, for a replay to do likewise.
struct Setting {
  std::string program;  // with its arguments
  WorkUnit work_unit{};
  std::multimap<std::string, std::string> options;        // by their names on the command line
  std::multimap<std::string, std::string> environment;    // the variables that the selector reads
  std::multimap<std::string, std::string> cluster_files;  // by path, the text
  std::multimap<std::string, std::string> selector_files;
  std::vector<std::int32_t> nodes;  // of a real job: each rank's, numbered from 0 as they first appear
  Seconds seconds = 0;              // that the run took
  Rank spawned = 0;                 // how many of the ranks, which are the last
};

}  // namespace tutti::record
