#ifndef TUTTI_RANK_PROTOTYPES_H
#define TUTTI_RANK_PROTOTYPES_H

#include <mpi.h>

// What an older mpi.h lacks, and programs and wrappers built against a newer one use.
#ifdef __cplusplus
extern "C" {
#endif

#if MPI_VERSION * 10 + MPI_SUBVERSION < 41
#define MPI_COMM_TYPE_RESOURCE_GUIDED 4
int MPI_Buffer_flush(void);
int MPI_Buffer_iflush(MPI_Request* request);
int MPI_Comm_attach_buffer(MPI_Comm comm, void* buffer, int size);
int MPI_Comm_attach_buffer_c(MPI_Comm comm, void* buffer, MPI_Count size);
int MPI_Comm_detach_buffer(MPI_Comm comm, void* buffer_addr, int* size);
int MPI_Comm_detach_buffer_c(MPI_Comm comm, void* buffer_addr, MPI_Count* size);
int MPI_Comm_flush_buffer(MPI_Comm comm);
int MPI_Comm_iflush_buffer(MPI_Comm comm, MPI_Request* request);
int MPI_Session_attach_buffer(MPI_Session session, void* buffer, int size);
int MPI_Session_attach_buffer_c(MPI_Session session, void* buffer, MPI_Count size);
int MPI_Session_detach_buffer(MPI_Session session, void* buffer_addr, int* size);
int MPI_Session_detach_buffer_c(MPI_Session session, void* buffer_addr, MPI_Count* size);
int MPI_Session_flush_buffer(MPI_Session session);
int MPI_Session_iflush_buffer(MPI_Session session, MPI_Request* request);
int MPI_Get_hw_resource_info(MPI_Info* hw_info);
int MPI_Remove_error_class(int errorclass);
int MPI_Remove_error_code(int errorcode);
int MPI_Remove_error_string(int errorcode);
int MPI_Request_get_status_all(int count, const MPI_Request requests[], int* flag, MPI_Status* statuses);
int MPI_Request_get_status_any(int count, const MPI_Request requests[], int* index, int* flag, MPI_Status* status);
int MPI_Request_get_status_some(int count, const MPI_Request requests[], int* outcount, int indices[],
                                MPI_Status* statuses);
int MPI_Type_get_value_index(MPI_Datatype value_type, MPI_Datatype index_type, MPI_Datatype* pair_type);
int MPI_Status_get_source(const MPI_Status* status, int* source);
int MPI_Status_get_tag(const MPI_Status* status, int* tag);
int MPI_Status_get_error(const MPI_Status* status, int* error);
int MPI_Status_set_source(MPI_Status* status, int source);
int MPI_Status_set_tag(MPI_Status* status, int tag);
int MPI_Status_set_error(MPI_Status* status, int error);
int MPI_Status_set_elements_c(MPI_Status* status, MPI_Datatype datatype, MPI_Count count);
#endif

#if MPI_VERSION < 5
// The datatypes of MPICH 5. Older releases lack them, or have them as null handles.
#undef MPI_INTEGER16
#define MPI_INTEGER16 ((MPI_Datatype)0x4c001032)
#define MPI_REAL2 ((MPI_Datatype)0x4c000226)
#define MPI_COMPLEX4 ((MPI_Datatype)0x4c00042e)
#define MPI_LOGICAL1 ((MPI_Datatype)0x4c000147)
#define MPI_LOGICAL2 ((MPI_Datatype)0x4c000248)
#define MPI_LOGICAL4 ((MPI_Datatype)0x4c000449)
#define MPI_LOGICAL8 ((MPI_Datatype)0x4c00084a)
#define MPI_LOGICAL16 ((MPI_Datatype)0x4c00104b)
#define MPIX_BFLOAT16 ((MPI_Datatype)0x4c00024c)
int MPI_Abi_get_version(int* major, int* minor);
#endif

typedef void(MPIX_Destructor_function)(void* state);
typedef void(MPIX_User_function_x)(void* left, void* right, MPI_Count count, MPI_Datatype type, void* state);
typedef void(MPIX_Comm_errhandler_function_x)(MPI_Comm comm, int code, void* state);
typedef void(MPIX_File_errhandler_function_x)(MPI_File file, int code, void* state);
int MPIX_File_create_errhandler_x(MPIX_File_errhandler_function_x* function, MPIX_Destructor_function* destructor,
                                  void* state, MPI_Errhandler* errhandler);
typedef void(MPIX_Session_errhandler_function_x)(MPI_Session session, int code, void* state);
int MPIX_Session_create_errhandler_x(MPIX_Session_errhandler_function_x* function, MPIX_Destructor_function* destructor,
                                     void* state, MPI_Errhandler* errhandler);
int MPIX_Op_create_x(MPIX_User_function_x* function, MPIX_Destructor_function* destructor, int commute, void* state,
                     MPI_Op* op);
int MPIX_Comm_create_errhandler_x(MPIX_Comm_errhandler_function_x* function, MPIX_Destructor_function* destructor,
                                  void* state, MPI_Errhandler* errhandler);

typedef void(MPIX_Win_errhandler_function_x)(MPI_Win win, int code, void* state);
int MPIX_Win_create_errhandler_x(MPIX_Win_errhandler_function_x* function, MPIX_Destructor_function* destructor,
                                 void* state, MPI_Errhandler* errhandler);

#ifdef __cplusplus
}
#endif

#endif
