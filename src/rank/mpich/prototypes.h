#ifndef TUTTI_RANK_PROTOTYPES_H
#define TUTTI_RANK_PROTOTYPES_H

#include <mpi.h>

// Functions of MPI 4.1 that an older mpi.h lacks, and that programs built against a newer one call.
#if MPI_VERSION * 10 + MPI_SUBVERSION < 41
#ifdef __cplusplus
extern "C" {
#endif
int MPI_Status_get_source(const MPI_Status* status, int* source);
int MPI_Status_get_tag(const MPI_Status* status, int* tag);
int MPI_Status_get_error(const MPI_Status* status, int* error);
int MPI_Status_set_source(MPI_Status* status, int source);
int MPI_Status_set_tag(MPI_Status* status, int tag);
int MPI_Status_set_error(MPI_Status* status, int error);
int MPI_Status_set_elements_c(MPI_Status* status, MPI_Datatype datatype, MPI_Count count);
#ifdef __cplusplus
}
#endif
#endif

#endif
