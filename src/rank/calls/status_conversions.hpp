#pragma once

#include <cstring>

#include "rank/calls/arguments.hpp"

namespace tutti::rank {

// A status is the same in all three languages.
inline constexpr auto copy_status = [](auto from, auto into) { std::memcpy(&into[0], &from[0], sizeof(MPI_Status)); };

namespace anytime {

inline constexpr auto& Status_c2f = copy_status;
inline constexpr auto& Status_f2c = copy_status;
inline constexpr auto& Status_c2f08 = copy_status;
inline constexpr auto& Status_f082c = copy_status;
inline constexpr auto& Status_f2f08 = copy_status;
inline constexpr auto& Status_f082f = copy_status;

}  // namespace anytime
}  // namespace tutti::rank
