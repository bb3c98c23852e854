#pragma once

#include <sys/types.h>

#include <algorithm>
#include <atomic>
#include <bit>

#include "platform/cost_model.hpp"
#include "protocol/command.hpp"
#include "protocol/futex.hpp"
#include "protocol/rank_set.hpp"
#include "protocol/subscription.hpp"
#include "support/huge_pages.hpp"

// The memory that the engine shares with its ranks. The control file holds a Header, a ProcessRecord for each rank,
// a bit for each that is due, and an inbox, a Mailbox and an annex for each. Large payloads lie in a second file, the
// heap, which ranks do not map.
namespace tutti::protocol {

// Every descendant of the engine inherits these. The first holds the control file's descriptor. The second holds a
// rank, or else a dash and the number of a line, with leading zeros that each rank of that line writes its own over.
inline constexpr std::string_view control_variable = "TUTTI_CONTROL=";
inline constexpr std::string_view rank_variable = "TUTTI_RANK=";
inline constexpr int line_digits = 8;

// The costs that a rank applies to its own clock.
struct LocalCosts {
  CallCosts calls;
  Flag measure_computation;
  Seconds shortest_burst;
  std::int64_t timer_nanoseconds;  // what reading the CPU clock adds to each burst
};

enum class LaunchFault : std::uint32_t { none, open_mpi, fork_failed };

struct alignas(64) Line {
  int core;
  std::atomic<Flag> is_busy;
};

struct Header {
  std::uint64_t signature;
  Rank ranks;
  Rank wrapped_rank;  // started by the engine itself, or -1
  int heap_file;
  int lifeline;  // a pipe that the engine holds open as long as it lives
  // Many ranks are cut into as many lines as there are cores, each with a process that starts and reaps them.
  int line_count;
  Flag lines_take_turns;  // each line keeps to a core, and a rank that stops wakes the next
  Flag ranks_spin;
  Flag ranks_keep_apart;  // each on its own share of the cores
  Flag ranks_run_ahead;
  Flag memory_abounds;  // a few MiB more for each rank do no harm
  Flag reports_collects;
  LocalCosts costs;
  std::atomic<LaunchFault> launch_fault;

  // The engine sleeps on its bell, which is rung when `running` falls to `ring_at`, and at any alarm.
  alignas(64) std::atomic<std::int32_t> running;
  std::atomic<std::int32_t> ring_at;
  std::atomic<std::uint32_t> engine_bell;
  std::atomic<std::uint32_t> alarms;  // counts aborts and untimely deaths
  std::atomic<Rank> finalized;
  std::atomic<std::uint32_t> reapers_bell;  // rung when that is all

  std::array<Line, 128> lines;
};

inline void raise_alarm(Header& header) {
  ++header.alarms;
  ring(header.engine_bell);
}

// A rank that is `due` has the turn, but waits for a line to pick it as the `next`.
enum class Turn : std::uint8_t { rank, next, due, engine, engine_and_rank_asleep };

// Why a rank is given the turn. After all but `resume` it hands the turn straight back, unless a sender has told it
// to `check_inbox` and it finds there what it waits for.
enum class Errand : std::uint8_t { resume, check_inbox, take_replies, apply_operation, flush_output };

struct alignas(64) ProcessRecord {
  std::int32_t host;
  std::atomic<std::uint32_t> bell;
  std::atomic<std::int32_t> wait_status;  // valid once ended
  std::atomic<Flag> ended;
  std::atomic<Flag> attached;
  std::atomic<Flag> finalized;
  std::atomic<Flag> aborted;  // the message is in the mailbox
  std::atomic<Turn> turn;
  Errand errand;
  std::uint8_t line;  // whose core it keeps to now
  std::atomic<pid_t> pid;
  Subscription subscription;
};

// A part of an operation's data. It lies in the heap, or follows this record.
struct Fragment {
  Bytes length;
  Bytes heap_offset;    // or follows_inline
  Bytes length_of_all;  // in the first fragment of a batch: with those that follow it
};
inline constexpr Bytes follows_inline = -1;

// Fragments come before the result that they belong to, in order.
struct Reply {
  Ticket ticket;
  Flag is_result;
  union {
    Fragment fragment{};
    Result result;
  };
};

struct Operands {
  Ticket ticket;
  Count elements;
  Bytes bytes;
  Bytes left;  // offsets in the heap
  Bytes right;
  Bytes into;
};

inline constexpr Bytes mailbox_bytes = 512 * KiB;  // only the pages that are used take memory
// A larger payload is written to a part of the heap that the rank reserves first.
inline constexpr Bytes largest_inline_payload = 64 * KiB;

constexpr Bytes padded(Bytes bytes) { return (bytes + 7) & ~Bytes{7}; }

// `data` carries commands to the engine during the rank's turn, and replies back as the next turn starts.
struct Mailbox {
  // Set before the rank starts
  std::array<char, 128> host_name;
  double seconds_per_cpu_second;
  double cores;  // that the rank has for its threads; below 1 if it must share one

  // From the rank
  int abort_status;
  std::array<char, 512> abort_message;
  alignas(64) std::atomic<std::uint32_t> command_bytes;
  Bytes reserve_bytes;
  // Where in `data` the wait ends whose end the rank must hear of. It has passed those before: it knew what it would
  // receive. If it has passed this one too, it needs only the time.
  std::uint32_t stopped_at;
  std::uint32_t passed_up_to;  // where the last wait ends that it has passed
  Flag needs_only_time;
  Flag has_output;
  // While the rank computes: its clock, and its process's CPU time, as the burst began. Otherwise the latter is -1.
  std::atomic<Seconds> burst_clock;
  std::atomic<std::int64_t> burst_nanoseconds;

  // From the engine
  alignas(64) std::uint32_t reply_bytes;
  Seconds now;  // the rank's clock at the end of the wait that ends at `heard_up_to`
  std::atomic<std::uint32_t> heard_up_to;
  Bytes reserved_offset;
  Operands operands;

  alignas(1024) std::array<std::byte, mailbox_bytes - 1024> data;
};
static_assert(sizeof(Mailbox) == mailbox_bytes);

// Small with many ranks, so that a few huge pages hold them all.
constexpr Bytes inbox_bytes(Rank ranks) {
  return static_cast<Bytes>(std::bit_floor(to_size(std::clamp(MiB / ranks, 2 * KiB, 64 * KiB))));
}

constexpr Bytes inbox_offset(Rank ranks, Rank rank) {
  const auto head =
      static_cast<Bytes>(sizeof(Header) + to_size(ranks) * sizeof(ProcessRecord) + RankSet::bytes_for(ranks));
  return (head / inbox_bytes(ranks) + 1 + rank) * inbox_bytes(ranks);
}

constexpr Bytes mailbox_offset(Rank ranks, Rank rank) {
  return (inbox_offset(ranks, ranks) / huge_page + 1) * huge_page + rank * mailbox_bytes;
}

// For the data of letters that are too long for the inbox.
inline constexpr Bytes annex_bytes = 64 * KiB;
constexpr Bytes annex_offset(Rank ranks, Rank rank) { return mailbox_offset(ranks, ranks) + rank * annex_bytes; }

// Tells an engine and a library of different builds apart.
inline constexpr std::uint64_t signature =
    derive_context(derive_context(derive_context(sizeof(Command) << 16 | sizeof(Result), offsetof(Mailbox, operands)),
                                  offsetof(ProcessRecord, subscription) << 32 | sizeof(Header)),
                   annex_offset(1000, 1));

inline ProcessRecord* process_records(Header& header) { return reinterpret_cast<ProcessRecord*>(&header + 1); }

inline RankSet::Word* due_ranks(Header& header, Rank ranks) {
  return reinterpret_cast<RankSet::Word*>(process_records(header) + ranks);
}

}  // namespace tutti::protocol
