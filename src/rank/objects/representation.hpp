#pragma once

#include "rank/objects/region.hpp"

namespace tutti::rank {

// How data is stored in a file. Without any of the functions, it is as in memory.
struct Representation {
  // Converts the first `elements` basic elements of the buffer to or from those that are packed in `stored`.
  using Conversion = std::function<void(const Buffer& buffer, Count elements, std::span<std::byte> stored)>;

  static Representation external32();

  // The type's counterpart in a file: its basic types have their stored sizes and no alignment, and displacements that
  // were given in elements follow them.
  Ref<Datatype> in_file(Datatype& type) const;

  std::string name;
  std::function<Bytes(Datatype& basic)> stored_size;
  Conversion read, write;
};

}  // namespace tutti::rank
