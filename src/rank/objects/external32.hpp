#pragma once

#include <limits>

#include "rank/objects/region.hpp"

// MPI's portable data representation: big-endian, with a 4-byte long and an IEEE quadruple for long double.
namespace tutti::rank {

Bytes external32_size(const Datatype& type);
void pack_external32(const Buffer& from, std::byte* into);
// Stops after so many basic elements.
void unpack_external32(const std::byte* from, const Buffer& into, Count elements = std::numeric_limits<Count>::max());

}  // namespace tutti::rank
