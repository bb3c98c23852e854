#pragma once

#include <array>
#include <cstdint>
#include <string_view>

#include "collective/collective.hpp"
#include "protocol/operation.hpp"

// What a rank asks of the engine, and what it hears back. All of it is plain data in which any bit pattern can be
// read safely, because the engine cannot trust the memory that it comes from.
namespace tutti::protocol {

using Context = std::uint64_t;   // names a communicator
using Ticket = std::uint32_t;    // names one of a rank's unfinished operations; dense from 0
using LetterId = std::uint32_t;  // what the sender left in the receiver's inbox; the engine only passes it on
using Flag = std::uint8_t;

inline constexpr Context world_context = 1;
inline constexpr Ticket no_ticket = ~Ticket{0};
inline constexpr LetterId no_letter = 0;
inline constexpr LetterId absent_letter = 1;  // the message is only counted there
inline constexpr LetterId first_letter = 2;
inline constexpr Rank any_source = -1;
inline constexpr int any_tag = -1;

// A hash: two contexts of one run collide with a chance of about 2^-64.
constexpr Context derive_context(Context parent, std::uint64_t salt) {
  const auto mix = [](std::uint64_t bits) {
    bits = (bits ^ (bits >> 32)) * 0xd6e8feb86659fd93;
    bits = (bits ^ (bits >> 32)) * 0xd6e8feb86659fd93;
    return bits ^ (bits >> 32);
  };
  return mix(mix(parent) + 0x9e3779b97f4a7c15 * (salt + 1));
}

// After each kind: its part of Command's union, and its payload.
enum class Kind : std::uint8_t {
  send,             // message; the data, unless its letter has that. No ticket if it completes at once
  receive,          // message
  receive_claimed,  // message
  probe,            // message
  cancel,           //
  counts,           // a list of counts for the next collective: its send counts come first
  collective,       // collective; the input
  declare,          // the members
  duplicate,        // original
  release,          //
  split,            // split
  compute,          // work
  wait,             // wait; the tickets. What follows it counts from its end
  collect,          // serial: the program has seen the end of its n-th send or receive, from 1. Only for recording
  finalize,         //
};

struct MessageFields {
  Rank peer;  // a world rank, or any_source
  int tag;
  Rank sender_rank;  // within the communicator
  Flag synchronous;
  Flag buffered;
  Flag blocking;  // MPI_Send rather than MPI_Isend, MPI_Probe rather than MPI_Iprobe
  Flag claiming;  // a matched probe
  Bytes room;     // of a receive
  std::uint64_t claim;
  LetterId letter;
};

struct CollectiveFields {
  Collective collective;
  Operator op;
  Scalar scalar;
  Flag in_place;
  Flag commutative;
  Flag internal;
  Rank rank;
  Rank root;
  Count count;
  Bytes element_bytes;
  Bytes output_bytes;
};

struct SplitFields {
  Rank rank;
  int colour;
  int key;
};

struct WaitFields {
  std::uint32_t needed;  // of the tickets; with 0 the rank goes on as soon as the clock has caught up with it
  Flag futile_poll;      // nothing has happened in the rank since its last failed poll
};

struct Command {
  Kind kind;
  Ticket ticket = no_ticket;
  Seconds time = 0;      // on the rank's clock; in a mailbox, since the end of its last wait
  Seconds computed = 0;  // since the rank's previous command
  Seconds slept = 0;
  Context context = 0;
  Bytes payload_bytes = 0;
  std::array<char, 32> call{};  // the MPI function, unterminated if it fills the array
  union {
    CollectiveFields collective{};
    MessageFields message;
    SplitFields split;
    WaitFields wait;
    Context original;
    Seconds work;
    std::uint64_t serial;
  };

  std::string_view call_name() const {
    const std::string_view all(call.data(), call.size());
    return all.substr(0, all.find('\0'));
  }
};

inline bool is_sent_as_letter(const Command& command) {
  return command.kind == Kind::send && command.message.letter >= first_letter;
}

// Whether the call that posted a collective returns before it ends.
inline bool is_nonblocking(const Command& command) {
  const std::string_view call = command.call_name();
  const bool makes_intercommunicator = call.starts_with("MPI_Intercomm");
  return (call.starts_with("MPI_I") && !makes_intercommunicator) || call.starts_with("MPI_Start") ||
         call.starts_with("MPI_Comm_idup");
}

// How an operation ended.
struct Result {
  Ticket ticket = no_ticket;
  Rank sender_rank = 0;
  int tag = 0;
  Flag cancelled = 0;  // or, for a probe, nothing was found
  LetterId letter = no_letter;
  Bytes bytes = 0;
  std::uint64_t handle = 0;  // a probe's claim, or a split's context
  Seconds finished = 0;
  Seconds overhead = 0;  // CPU time that the rank owes for it
};

}  // namespace tutti::protocol
