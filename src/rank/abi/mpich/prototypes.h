#ifndef TUTTI_RANK_PROTOTYPES_H
#define TUTTI_RANK_PROTOTYPES_H

#include <mpi.h>

// Functions that an older mpi.h lacks, and that programs and wrappers built against a newer one call.
#ifdef __cplusplus
extern "C" {
#endif

#if MPI_VERSION * 10 + MPI_SUBVERSION < 41
int MPI_Status_get_source(const MPI_Status* status, int* source);
int MPI_Status_get_tag(const MPI_Status* status, int* tag);
int MPI_Status_get_error(const MPI_Status* status, int* error);
int MPI_Status_set_source(MPI_Status* status, int source);
int MPI_Status_set_tag(MPI_Status* status, int tag);
int MPI_Status_set_error(MPI_Status* status, int error);
int MPI_Status_set_elements_c(MPI_Status* status, MPI_Datatype datatype, MPI_Count count);
#endif

#if MPI_VERSION < 5
int MPI_Abi_get_version(int* major, int* minor);
#endif

typedef void(MPIX_Destructor_function)(void* state);
typedef void(MPIX_User_function_x)(void* left, void* right, MPI_Count count, MPI_Datatype type, void* state);
typedef void(MPIX_Comm_errhandler_function_x)(MPI_Comm comm, int code, void* state);
typedef void(MPIX_File_errhandler_function_x)(MPI_File file, int code, void* state);
int MPIX_File_create_errhandler_x(MPIX_File_errhandler_function_x* function, MPIX_Destructor_function* destructor,
                                  void* state, MPI_Errhandler* errhandler);
int MPIX_Op_create_x(MPIX_User_function_x* function, MPIX_Destructor_function* destructor, int commute, void* state,
                     MPI_Op* op);
int MPIX_Comm_create_errhandler_x(MPIX_Comm_errhandler_function_x* function, MPIX_Destructor_function* destructor,
                                  void* state, MPI_Errhandler* errhandler);

#ifdef __cplusplus
}
#endif

#endif
