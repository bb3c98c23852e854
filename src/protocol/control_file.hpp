#pragma once

#include <sys/types.h>

#include <string_view>

#include "denoise/denoiser.hpp"
#include "protocol/arena_address.hpp"
#include "protocol/messages.hpp"
#include "protocol/queue.hpp"
#include "protocol/run_state.hpp"

// The memory that the engine shares with its ranks: a Header, a ProcessRecord for each process, what the ranks learn
// about noise, and a Mailbox for each thread. Long payloads lie in the arena, which ranks do not map.
namespace tutti::protocol {

// Every descendant of the engine inherits these. The first holds the control file's descriptor. The second holds a
// process's number, or else the range "FIRST-END" of those to fork, each of which writes its own number over that and
// over the third, by which scripts tell the ranks apart under MPICH.
inline constexpr std::string_view control_variable = "TUTTI_CONTROL=";
inline constexpr std::string_view process_variable = "TUTTI_RANK=";
inline constexpr std::string_view rank_variable = "PMI_RANK=";

// Set before any process starts.
struct LaunchConfig {
  Rank processes;  // of the first job
  Rank universe_size;
  ProcessId wrapped_process;  // started by the engine itself, or -1
  pid_t engine;
  ArenaFiles arena_files;
  int lifeline;  // a pipe that the engine holds open as long as it lives
  bool threads_spin;
  bool ranks_share_cores;  // of this machine
  bool measures_computation;
  bool reports_collects;
  Seconds shortest_burst;
  CallCosts costs;
};

enum class LaunchFault : std::uint32_t { none, unknown_abi, second_abi, fork_failed };

struct Header {
  std::uint64_t signature;
  LaunchConfig config;
  std::atomic<LaunchFault> launch_fault;
  std::atomic<std::uint32_t> is_over;  // a futex: set once every process may leave MPI_Finalize
  EngineSignal engine;
  std::array<char, 256> real_library;  // the path of an MPI library that a rank has loaded besides Tutti's
};

struct ProcessRecord {
  // From the engine
  JobMembership job;
  std::int32_t host;
  std::array<int, 2> output_pipes;  // the engine's descriptors for standard output and error, or -1

  // From the process, and from the one that reaps it
  std::atomic<pid_t> pid;                 // once it has called MPI_Init
  std::atomic<std::int32_t> wait_status;  // valid once it has ended
  std::atomic<std::uint8_t> has_ended;
  std::atomic<std::uint8_t> has_finalized;
  std::atomic<std::uint8_t> knock;        // a thread wants to call while another waits for the engine
  std::atomic<std::uint8_t> has_aborted;  // the message is in the mailbox
};

// While a thread computes: its clock as the burst began, and its process's CPU time then, or a little more.
struct BurstStart {
  std::atomic<Seconds> clock;
  std::atomic<Seconds> usual_length;          // see denoise::Floor
  std::atomic<std::int64_t> cpu_nanoseconds;  // -1 inside MPI
};

inline constexpr Bytes mailbox_bytes = 256 * KiB;  // only the pages that are used take memory
// A longer payload is written to a part of the arena that the thread reserves first.
inline constexpr Bytes largest_inline_payload = 64 * KiB;

struct Mailbox {
  // Set before the process starts
  std::array<char, 128> host_name;
  double seconds_per_cpu_second;
  double cores;  // that the process has for its threads; below 1 if it must share one

  int abort_status;
  std::array<char, 512> abort_message;

  // `data` carries commands while the thread runs, and replies as it is unblocked.
  alignas(64) std::atomic<RunState> state;
  QueueLength command_bytes;
  QueueLength reply_bytes;
  std::atomic<std::int32_t> core;  // of this machine, on which the thread last blocked
  BurstStart burst;
  std::array<std::byte, mailbox_bytes - 744> data;
};
static_assert(sizeof(Mailbox) == mailbox_bytes);

constexpr Bytes rounded_to_mailboxes(std::size_t bytes) {
  return (static_cast<Bytes>(bytes) / mailbox_bytes + 1) * mailbox_bytes;
}
// `processes` are those of the first job. The file grows by the mailboxes of each later one.
constexpr Bytes knowledge_offset(Rank processes) {
  return rounded_to_mailboxes(sizeof(Header) + to_size(processes + most_spawned) * sizeof(ProcessRecord));
}
constexpr Bytes mailbox_offset(Rank processes, ThreadId thread) {
  return knowledge_offset(processes) + rounded_to_mailboxes(sizeof(denoise::SharedKnowledge)) +
         static_cast<Bytes>(thread) * mailbox_bytes;
}

inline denoise::SharedKnowledge& knowledge_of(Header& header) {
  return *reinterpret_cast<denoise::SharedKnowledge*>(reinterpret_cast<std::byte*>(&header) +
                                                      knowledge_offset(header.config.processes));
}

inline ProcessRecord& record_of(Header& header, ProcessId process) {
  return reinterpret_cast<ProcessRecord*>(&header + 1)[world_rank_of(process)];
}

// Tells an engine and a library of different builds apart.
inline constexpr auto layout_signature = static_cast<std::uint64_t>(
    derive_context(Context{sizeof(Command) << 32 | sizeof(Reply) << 16 | sizeof(ProcessRecord)},
                   sizeof(Header) << 32 | sizeof(Mailbox::data)));

}  // namespace tutti::protocol
