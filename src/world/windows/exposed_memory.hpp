#pragma once

#include <map>
#include <span>

#include "protocol/one_sided.hpp"

namespace tutti::world {

// One process's part of a window. The engine reads and writes it from outside, as a network adapter would, so the
// process takes no part.
class ExposedMemory {
 public:
  ExposedMemory(pid_t pid, Bytes base) : pid_(pid), base_(base) {}

  bool is_real() const { return pid_ != 0; }
  void attach(Bytes address, Bytes size) { regions_.emplace(address, size); }
  void detach(Bytes address);

  using Runs = std::span<const protocol::Run>;
  bool covers(Bytes offset, Runs runs) const;
  // Each takes as many of the runs' bytes as `packed` has, and returns false if the process has no such memory.
  bool read(Bytes offset, Runs runs, std::span<std::byte> packed) const;
  bool write(Bytes offset, Runs runs, std::span<std::byte> packed) const;

 private:
  bool is_attached(Bytes first, Bytes end) const;
  bool copy(auto read_or_write, Bytes offset, Runs runs, std::span<std::byte> packed) const;

  pid_t pid_;
  Bytes base_;
  std::multimap<Bytes, Bytes> regions_;  // sizes by address
};

}  // namespace tutti::world
