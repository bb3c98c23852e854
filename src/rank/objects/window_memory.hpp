#pragma once

#include "rank/objects/communicator.hpp"
#include "rank/objects/datatype.hpp"

namespace tutti::rank {

enum class Flavor : std::uint8_t { created, allocated, shared, dynamic };

// The memory of a window: this rank's part, and the size of everybody's.
class WindowMemory {
 public:
  struct Part {
    Address base = 0;  // of another rank's, only if the window is shared
    Bytes size = 0;
    Bytes unit = 1;  // of displacements
  };

  // Collective. It allocates the part if the flavor says so.
  WindowMemory(Communicator& communicator, Flavor flavor, Part own, Bytes alignment);

  Flavor flavor() const { return flavor_; }
  const Part& own() const { return own_; }
  Part of(Rank rank) const;
  // All ranks' parts if the window is shared, and otherwise empty.
  std::span<const std::byte> shared() const { return {mapping_.get(), mapping_.get_deleter().bytes}; }

 private:
  struct Unmap {
    std::size_t bytes;
    void operator()(std::byte* memory) const;
  };

  void learn_parts(Communicator& communicator, bool has_failed);
  void map_shared(Communicator& communicator);

  Flavor flavor_;
  Rank rank_;
  Part own_;
  std::vector<Part> parts_;  // none if all are alike and none is shared
  std::unique_ptr<void, void (*)(void*)> allocation_{nullptr, std::free};
  std::unique_ptr<std::byte, Unmap> mapping_{nullptr, Unmap{}};
};

}  // namespace tutti::rank
