#pragma once

#include "collective/call_parameters.hpp"
#include "platform/cost_model.hpp"
#include "protocol/ids.hpp"
#include "protocol/jobs.hpp"
#include "protocol/one_sided.hpp"
#include "protocol/signature.hpp"
#include "reduction/kernels.hpp"

// Commands go from a thread to the engine, and replies come back. All of it is plain data in which any bit pattern can
// be read safely, because the engine cannot trust the memory that it comes from.
namespace tutti::protocol {

// After each kind: its part of Command's union, and its payload.
enum class Kind : std::uint8_t {
  // These start an operation, and the engine replies with a Result when that completes.
  send,             // message; the data. It has no request and no result if it completes at once
  receive,          // message
  receive_claimed,  // message
  probe,            // message
  collective,       // collective; the input
  access,           // access; what is written
  lock,             // lock
  split,            // split
  storage,          // storage
  spawn,            // spawn; the applications
  port,             // port; names
  compute,          // work

  // These need no answer.
  cancel,     //
  counts,     // a list of counts for the next collective: its send counts come first
  direct,     // direct: the next sends and receives make up one collective call
  declare,    // the members of a communicator
  duplicate,  // original
  release,    //
  window,     // window
  collect,    // serial: the program has seen that operation complete. Only when an observer asks for it
  pack,       // pack: the thread has paid for packing or unpacking. Only when an observer asks for collects
  name_call,  // site_offset; the MPI function and the site that get the next CallId, with a zero byte between
  warn,       // is_urgent; a warning about the program
  thread,     // caller; the requests that it waits for. Only once several threads of the process have called

  // After one of these the thread blocks.
  wait,         // wait; the requests that it is for
  make_room,    // room: empties the mailbox, and reserves so many bytes of the arena for the next payload
  finalize,     // computation; returns when every connected process has got there
  acknowledge,  // work: the replies so far are dealt with, and an upcall among them took that long
};

constexpr bool starts_operation(Kind kind) { return kind <= Kind::compute; }
constexpr bool may_be_blank(Kind kind) {
  return kind == Kind::send || kind == Kind::collective || kind == Kind::access;
}
constexpr bool blocks(Kind kind) { return kind >= Kind::wait; }

struct MessageFields {
  ProcessId peer;
  int tag;
  Rank sender_rank;  // in the communicator
  SendMode mode;
  bool is_blocking : 1;  // MPI_Send rather than MPI_Isend, MPI_Probe rather than MPI_Iprobe
  bool claims : 1;       // a matched probe, which takes its message out of matching
  Bytes room;            // of a receive
  OperationId claim;     // the send that such a probe has found
  Signature signature;
};

struct CollectiveFields {
  CallParameters parameters;
  Operator op;
  Scalar scalar;
  bool is_blocking : 1;
  bool is_internal : 1;     // part of making a communicator, say: timed, but not listed as the program's call
  bool returns_errors : 1;  // the communicator's error handler lets the program go on
  Bytes output_bytes;
  Signature signature;
  Seconds seconds_per_element;  // of a user's operation, in a replay
};

struct DirectFields {
  Rank rank;
  std::uint32_t operations;
  Bytes block_bytes;
};

struct PackFields {
  Count runs;
  Bytes bytes;
};

struct SplitFields {
  Rank rank;
  int colour;
  int key;
};

// An access to the file whose communicator has the command's context.
struct StorageFields {
  enum class Action : std::uint8_t {
    read,
    write,
    metadata,
    take_turn,  // after those before it, and advances the shared pointer. The result's bytes say from where
  };

  Action action;
  Count amount;         // bytes, or positions of the pointer
  std::uint64_t epoch;  // of a turn: a new one counts from 0 again
};

// Each first lets the engine's clock catch up with the thread's.
enum class Until : std::uint8_t {
  now,
  all,   // the listed requests have completed
  any,   // any request of the process has completed; the list only serves reports
  news,  // the same, or a message has come, or `patience` has passed, or nothing else can happen
};

struct WaitFields {
  Until until;
  bool is_idle : 1;     // the thread has only polled or slept since its last wait
  bool has_polled : 1;  // and did not only sleep

  // The process has threads outside this wait. So it also ends at the deadline, when one of them knocks, and when
  // nothing else can happen.
  bool has_threads : 1;
  bool is_computing : 1;  // one of them, which has set the deadline
  bool is_stalled : 1;    // the previous wait ended for nothing
  bool is_stuck : 1;      // only the engine can wake any of them, so it goes on though nothing can happen

  std::uint32_t polls;  // since its last wait, in a loop that neither computes nor reads the clock
  Seconds patience;
  Seconds lookahead;  // the thread will post nothing for so long after the wait
  Seconds deadline;
};

// Says which of a process's threads the commands come from.
struct ThreadFields {
  enum class Event : std::uint8_t {
    enters,   // a call, after `computed` seconds from the time `since`
    wakes,    // after `slept` seconds from that time
    goes_on,  // after a wait
    leaves,   // the call
    waits,    // in the command's call, and nothing in the process can end that
  };

  Event event;
  std::uint32_t number;  // in the order of creation, from 0
  Seconds since;
  Seconds computed;  // by itself, or by threads that it has waited for
  Seconds slept;
  Seconds own_work;  // since its previous call
};

// What a process has measured over its life, in this machine's CPU time.
struct ComputationFields {
  Seconds measured;
  Seconds discounted;  // as noise
  Seconds cold;        // charged, though the caches held other ranks' data
  int threads;         // the most that have computed at once
};

// How a thread spent the time since its previous command, apart from the overheads of messages.
struct Interval {
  Seconds computed = 0;
  Seconds slept = 0;
  Seconds polled = 0;  // in failed polls, and in reading the clock
};

struct Command {
  Kind kind{};
  std::uint8_t is_blank = 0;  // the payload lies in folded memory, so only its size comes along
  CallId call{};
  RequestId request = no_request;
  std::uint32_t calls_entered = 0;  // times in a row since the previous command: 0 if its call goes on
  Seconds time = 0;                 // on the thread's clock
  Interval before;
  Context context = Context::world;
  Bytes payload_bytes = 0;
  union {
    CollectiveFields collective{};
    MessageFields message;
    AccessFields access;
    LockFields lock;
    WindowFields window;
    DirectFields direct;
    PackFields pack;
    SplitFields split;
    StorageFields storage;
    SpawnFields spawn;
    PortFields port;
    WaitFields wait;
    ThreadFields caller;
    ComputationFields computation;
    Context original;
    Seconds work;
    Bytes room;
    std::uint64_t serial;
    std::uint64_t site_offset;
    std::uint8_t is_urgent;
  };
};

enum class Ending : std::uint8_t { done, cancelled, nothing_found, mismatched };

// How an operation completed.
struct Result {
  RequestId request = no_request;
  Ending ending = Ending::done;
  Rank sender_rank = 0;
  int tag = 0;
  Bytes bytes = 0;        // sent; if that is more than a receive had room for, the rest was dropped
  OperationId matched{};  // the send that a receive or probe found
  Context context{};      // that a split made
  Seconds overhead = 0;   // CPU time that the thread still owes for it
  Signature signature;
};

// A part of a request's data, in the arena or else as the reply's payload. The parts come in order, before the result.
struct Fragment {
  RequestId request;
  bool is_inline;
  bool is_blank;  // it is in neither, and reads as zeros
  Bytes length;
  Bytes offset;
  Bytes length_of_all;  // in the first fragment of a batch: with those that follow it
};

// An upcall: into = left (op) right, by the user's operation of a collective call. The operands lie in the arena.
struct Operands {
  RequestId request;
  Count elements;
  Bytes bytes;
  Bytes left;
  Bytes right;
  Bytes into;
};

// The end of a wait.
struct Resumption {
  Seconds clock;
  std::uint64_t arrivals;  // how many messages have so far come before their receives
  Bytes reserved;          // where in the arena, after make_room
};

struct Reply {
  enum class Kind : std::uint8_t { fragment, result, apply_operation, resume };

  Kind kind{};
  union {
    Result result{};
    Fragment fragment;
    Operands operands;
    Resumption resumption;
  };
};

}  // namespace tutti::protocol
