#pragma once

#include <vector>

#include "verify/case.hpp"
#include "verify/symbolic_buffer.hpp"

namespace tutti {

// What the MPI standard says of one rank's buffers in a call. It shares no code with the algorithms' own view.
struct RankContract {
  Count send_size = 0;  // the send buffer holds the rank's input, and must not be written
  Count receive_size = 0;
  bool may_write = true;  // to the receive buffer
  // Where the receive buffer holds the rank's input at the start, if it does.
  Count input_offset = 0;
  Count input_in_place = 0;
  // What the receive buffer must begin with at the end.
  std::vector<Run> result;
};

std::vector<RankContract> contracts_of(const Case& call);

// Throws a Fault unless the receive buffer holds the result.
void check_result(Rank rank, const RankContract& contract, const SymbolicBuffer& received, Terms& terms);

}  // namespace tutti
