#pragma once

#include <string>
#include <vector>

#include "collective/call_parameters.hpp"
#include "support/units.hpp"

// SimGrid's time-independent traces: what each rank does, without the times.
namespace tutti::trace {

// How the format writes MPI_ANY_SOURCE (and MPI_PROC_NULL as a destination), MPI_ANY_TAG and MPI_BYTE.
inline constexpr Rank trace_no_rank = -333;
inline constexpr int trace_any_tag = -444;
inline constexpr int trace_byte_type = 6;

struct Action {
  enum class Verb : std::uint8_t {
    init,
    compute,
    sleep,
    send,
    ssend,
    isend,
    recv,
    irecv,
    wait,
    test,
    waitall,
    sendrecv,
    collective
  };

  Verb verb;
  CallParameters call;   // of a collective: counts are in bytes, but in elements for a reduction
  Rank source = 0;       // -1 for any
  Rank destination = 0;  // -1 for none
  int tag = 0;           // -1 for any
  Bytes bytes = 0;       // of a message
  double amount = 0;     // flops, or the seconds of a sleep
  std::vector<Count> send_counts;
  std::vector<Count> receive_counts;
};

using Trace = std::vector<std::vector<Action>>;  // by rank

// Reads a list of trace files, or one file that holds every rank. Throws InputError.
Trace read_trace(const std::string& path);

// Adds the lines of one trace file to a trace that has its number of ranks already. Throws InputError.
void parse_trace(std::string_view text, const std::string& file, Trace& trace);

}  // namespace tutti::trace
