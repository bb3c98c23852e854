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

// A file's handle is a pointer by its type, but holds an integer like the others.
inline MPI_File File_f2c(MPI_Fint file) { return handle_from<MPI_File>(file); }
inline MPI_Fint File_c2f(In<File> file) { return static_cast<MPI_Fint>(bits_of(file.handle)); }

}  // namespace anytime
}  // namespace tutti::rank
