#pragma once

#include "rank/calls/arguments.hpp"

namespace tutti::rank {
namespace anytime {

// A file's handle is a pointer by its type, but holds an integer like the others.
inline MPI_File File_f2c(MPI_Fint file) { return handle_from<MPI_File>(file); }
inline MPI_Fint File_c2f(In<File> file) { return static_cast<MPI_Fint>(bits_of(file.handle)); }

}  // namespace anytime
}  // namespace tutti::rank
