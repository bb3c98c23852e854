#pragma once

#include "rank/calls/handles.hpp"

namespace tutti::rank {

// Made when first used. Null if there is no such type.
Datatype* predefined_type(MPI_Datatype handle);

}  // namespace tutti::rank
