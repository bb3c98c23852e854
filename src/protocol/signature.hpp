#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <string_view>

namespace tutti::protocol {

// A digest of a type signature: the sequence of basic types in a buffer, whatever their layout. Equal sequences have
// equal digests, however their datatypes were built. Plain data, of which any bit pattern may be read.
struct Signature {
  std::uint64_t hash = 0;          // of the sequence; 0 if it matches any, as bytes and packed data do
  std::array<char, 24> letters{};  // the basic type's name, if there is only one kind; not always terminated

  // For two sequences of the same number of bytes. True only if they certainly differ.
  bool conflicts_with(const Signature& other) const { return hash != 0 && other.hash != 0 && hash != other.hash; }

  // Such as "MPI_INT".
  std::string_view name() const {
    if (letters[0] == '\0') return "a mix of types";
    return {letters.begin(), std::ranges::find(letters, '\0')};
  }
};

}  // namespace tutti::protocol
