#pragma once

#include "conformance.h"

// A name in TMPDIR that all ranks share, and that no other run has. No such file exists between tests.
const char* scratch_name(void);
// An empty file that is deleted as it is closed. Its errors are fatal.
MPI_File open_scratch(MPI_Comm comm);
// Makes each rank's writes visible to the others.
void publish(MPI_File file);
// The file's own bytes, read without MPI. Returns how many there were.
long read_directly(long offset, void* into, long bytes);
int count_in(const MPI_Status* status, MPI_Datatype type);
MPI_Offset position_of(MPI_File file);
MPI_Offset shared_position_of(MPI_File file);
MPI_Datatype committed(MPI_Datatype* type);
