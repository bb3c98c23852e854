#pragma once

#include <span>
#include <vector>

#include "support/units.hpp"

namespace tutti::client {

// The memory that other ranks can change under a loop of this one. The engine announces its own writes to a window, but
// nobody announces a store to a shared one.
class WindowWatch {
 public:
  // `shared` is all ranks' memory if they map it, and otherwise empty.
  void add(std::span<const std::byte> shared);
  void remove(std::span<const std::byte> shared);

  bool has_windows() const { return windows_ > 0; }
  bool has_shared_memory() const { return !shared_.empty(); }
  // Whether the shared memory differs from when it was last compared. The larger it is, the more calls skip that.
  bool has_changed();

 private:
  int windows_ = 0;
  std::vector<std::span<const std::byte>> shared_;
  Bytes shared_bytes_ = 0;
  Bytes affordable_ = 0;
  std::size_t hash_ = 0;
};

}  // namespace tutti::client
