#pragma once

#include <cstddef>
#include <cstdint>

#include "support/units.hpp"

namespace tutti::inline reduction {

enum class Operator : std::uint8_t {
  max,
  min,
  sum,
  product,
  logical_and,
  logical_or,
  logical_xor,
  bitwise_and,
  bitwise_or,
  bitwise_xor,
  max_location,
  min_location,
  user,
};

// What a predefined operation sees in an element. A pair is packed: its value, then at once its index.
enum class Scalar : std::uint8_t {
  int8,
  int16,
  int32,
  int64,
  uint8,
  uint16,
  uint32,
  uint64,
  float32,
  float64,
  long_double,
  float128,
  complex32,
  complex64,
  long_double_complex,
  complex128,
  float_int,
  double_int,
  long_int,
  int_int,
  short_int,
  long_double_int,
  float_float,
  double_double,
};

// into = left (op) right over `count` scalars, at any alignment. `into` is one of the two or overlaps neither.
using Kernel = void (*)(const std::byte* left, const std::byte* right, std::byte* into, Count count);

// Null if MPI does not define the operator for the scalar.
Kernel find_kernel(Operator op, Scalar scalar);
// Zero if there is no such scalar.
Bytes size_of(Scalar scalar);

}  // namespace tutti::inline reduction
