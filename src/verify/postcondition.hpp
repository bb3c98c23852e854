#pragma once

#include <vector>

#include "verify/case.hpp"
#include "verify/fault.hpp"
#include "verify/symbolic_buffer.hpp"

namespace tutti::inline verify {

// One rank's send and receive buffers as a call finds them.
struct StartingBuffers {
  Run input;
  bool in_place = false;   // whether the input is in the receive buffer,
  Count input_offset = 0;  // and where
  Count receive_size = 0;
  bool may_write = true;  // to the receive buffer; the send buffer never may be
};

// What the MPI standard says of a call. It shares no code with the algorithms' own view of their operands.
class Postcondition {
 public:
  explicit Postcondition(const Case& call);

  StartingBuffers buffers(Rank rank) const;
  // Throws a Fault unless the receive buffer begins with the rank's result.
  void check(Rank rank, const SymbolicBuffer& received, Terms& terms) const;

 private:
  Run input(Rank rank) const;
  std::vector<Run> result(Rank rank) const;
  Count start(Rank block) const { return starts_[to_size(block)]; }
  Count start(Rank from, Rank to) const;
  Run with_true_owner(Run run) const;
  Fault wrong_result(Rank rank, Count position, const Run& found, const Run& wanted, const Terms& terms) const;

  const Case& call_;
  std::vector<Count> starts_;  // of each rank's block, or in a ragged alltoall of each pair's, sender by sender
};

}  // namespace tutti::inline verify
