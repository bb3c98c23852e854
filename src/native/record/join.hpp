#pragma once

#include "record/file/block_file.hpp"

namespace tutti::native {

// This rank's file: for rank 0, the start of the whole recording.
record::BlockFile open_part();

// All ranks call it before MPI_Finalize, and rank 0 joins their parts and writes the recording. Throws InputError.
void join_parts(record::BlockFile part, record::Extent directory, Seconds elapsed);

}  // namespace tutti::native
