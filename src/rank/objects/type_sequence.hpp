#pragma once

#include <string_view>

#include "protocol/signature.hpp"
#include "support/units.hpp"

namespace tutti::rank {

// A sequence of basic types, as a polynomial hash. Sequences are joined and repeated without being spelled out.
class TypeSequence {
 public:
  TypeSequence() = default;  // empty
  // One basic type. Those of the same `identity` match each other.
  static TypeSequence basic(std::string_view name, std::uint64_t identity);
  // Stands for any types, and so does every sequence that it is part of.
  static TypeSequence untyped(std::string_view name);

  TypeSequence& operator+=(const TypeSequence& next);
  TypeSequence repeated(Count times) const;
  protocol::Signature signature() const;

 private:
  bool empty() const { return shift_ == 1; }

  std::uint64_t hash_ = 0;
  std::uint64_t shift_ = 1;  // the polynomial's base, to the power of the length
  std::string_view name_;    // of the basic type, if there is only one kind
  bool untyped_ = false;
};

}  // namespace tutti::rank
