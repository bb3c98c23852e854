#pragma once

#include "collective/slice.hpp"
#include "verify/postcondition.hpp"

namespace tutti::inline verify {

// "output[4:8]", for elements 4 to 7.
std::string describe_slice(Slice slice);

// One rank's buffers. Every access is checked, and throws a Fault if it is not allowed.
class RankMemory {
 public:
  RankMemory(Rank rank, const StartingBuffers& start);

  const SymbolicBuffer& output() const { return buffers_[static_cast<std::size_t>(Buffer::output)]; }
  Buffer allocate(Count count);
  void copy(Slice from, Slice to);
  void reduce(Slice left, Slice right, Slice into, Terms& terms);

  // A message's slice is claimed from when it is posted until it has been waited for.
  void claim(Slice slice, bool for_sending);
  void release(Slice slice, bool for_sending);
  void deliver(Slice data, RankMemory& receiver, Slice into);

 private:
  SymbolicBuffer& buffer_of(Slice slice) { return buffers_[static_cast<std::size_t>(slice.buffer)]; }
  SymbolicBuffer::Condition inspect(Slice slice, std::string_view verb);
  void check_readable(Slice slice, std::string_view verb);
  void check_writable(Slice slice, std::string_view verb);

  Rank rank_;
  bool may_write_output_;
  std::vector<SymbolicBuffer> buffers_;
  std::vector<Run> left_, right_, result_;  // kept only to reuse their storage
};

}  // namespace tutti::inline verify
