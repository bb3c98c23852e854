#pragma once

#include <cstdint>
#include <vector>

#include "support/units.hpp"

namespace tutti::protocol {

// A simulated process: it has a place on the platform, requests and messages. A Rank, by contrast, is a position in
// one communicator.
enum class ProcessId : std::int32_t {};
// A mailbox, with a clock and at most one wait. The threads of a process take turns at one.
enum class ThreadId : std::int32_t {};
// One of a process's unfinished operations. The numbers are dense, and are used again.
enum class RequestId : std::uint32_t {};
// A send, receive, probe or collective call, unique over the whole run. Both ends count, so it is never sent.
enum class OperationId : std::uint64_t {};
// An MPI function and the site that calls it, by a number that each process declares before it first uses it.
enum class CallId : std::uint32_t {};
// A communicator.
enum class Context : std::uint64_t { world = 1 };

inline constexpr ProcessId any_source{-1};
inline constexpr int any_tag = -1;  // matches tags from 0 up: those below -1 are for the library's own messages
inline constexpr RequestId no_request{~0U};

// A world rank numbers a process over the whole run: those of the first job as in its MPI_COMM_WORLD, and then those
// that are spawned. Each calls MPI through one mailbox.
constexpr Rank world_rank_of(ProcessId process) { return static_cast<Rank>(process); }
constexpr ProcessId process_of(Rank world_rank) { return ProcessId{world_rank}; }
constexpr ProcessId process_of(ThreadId thread) { return ProcessId{static_cast<std::int32_t>(thread)}; }
constexpr ThreadId main_thread_of(ProcessId process) { return ThreadId{static_cast<std::int32_t>(process)}; }

// A process's `serial`-th operation, from 1.
constexpr OperationId operation_id(ProcessId process, std::uint64_t serial) {
  return OperationId{to_size(world_rank_of(process)) << 40U | serial};
}

constexpr ProcessId process_of(OperationId operation) {
  return ProcessId{static_cast<std::int32_t>(static_cast<std::uint64_t>(operation) >> 40U)};
}

// A context that every member derives alike. It is a hash: two of one run collide with a chance of about 2^-64.
constexpr Context derive_context(Context parent, std::uint64_t salt) {
  const auto mix = [](std::uint64_t bits) {
    bits = (bits ^ (bits >> 32)) * 0xd6e8feb86659fd93;
    bits = (bits ^ (bits >> 32)) * 0xd6e8feb86659fd93;
    return bits ^ (bits >> 32);
  };
  return Context{mix(mix(static_cast<std::uint64_t>(parent)) + 0x9e3779b97f4a7c15 * (salt + 1))};
}

// A vector that only one kind of id can index.
template <typename Id, typename T>
struct IdVector : std::vector<T> {
  using std::vector<T>::vector;
  bool has(Id id) const { return static_cast<std::size_t>(id) < this->size(); }
  T& operator[](Id id) { return std::vector<T>::operator[](static_cast<std::size_t>(id)); }
  const T& operator[](Id id) const { return std::vector<T>::operator[](static_cast<std::size_t>(id)); }
};

}  // namespace tutti::protocol
