// What Open MPI's library exports besides its handles and the standard's functions.
#include <mpi.h>

#include "fortran/sentinels.h"

#pragma GCC visibility push(default)

MPI_Fint* MPI_F_STATUS_IGNORE = mpi_fortran_status_ignore_;
MPI_Fint* MPI_F_STATUSES_IGNORE = mpi_fortran_statuses_ignore_;
void* MPI_F08_STATUS_IGNORE = mpi_fortran_status_ignore_;
void* MPI_F08_STATUSES_IGNORE = mpi_fortran_statuses_ignore_;

// The C++ bindings cannot be loaded without these. Only the calls that fail by name would read them.
int ompi_errcode_intern_lastused;
char ompi_errcodes_intern[120], ompi_registered_datareps[64];

// The predefined callbacks of attributes, in C and in Fortran. `Word` is what Fortran keeps an attribute in.
// NOLINTBEGIN(bugprone-macro-parentheses, misc-unused-parameters): MPI fixes the signatures
#define ATTRIBUTE_CALLBACKS(NAME, name, Owner, Word)                                                                 \
  __attribute__((visibility("default"))) int OMPI_C_##NAME##_DUP_FN(Owner owner, int key, void* state, void* value,  \
                                                                    void* copy, int* inherited) {                    \
    *(void**)copy = value, *inherited = 1;                                                                           \
    return MPI_SUCCESS;                                                                                              \
  }                                                                                                                  \
  int OMPI_C_##NAME##_NULL_COPY_FN(Owner owner, int key, void* state, void* value, void* copy, int* inherited) {     \
    *inherited = 0;                                                                                                  \
    return MPI_SUCCESS;                                                                                              \
  }                                                                                                                  \
  int OMPI_C_##NAME##_NULL_DELETE_FN(Owner owner, int key, void* value, void* state) { return MPI_SUCCESS; }         \
  void name##_dup_fn_(int* owner, int* key, void* state, Word* value, Word* copy, int* inherited, int* code) {       \
    *copy = *value, *inherited = 1, *code = MPI_SUCCESS;                                                             \
  }                                                                                                                  \
  void name##_null_copy_fn_(int* owner, int* key, void* state, Word* value, Word* copy, int* inherited, int* code) { \
    *inherited = 0, *code = MPI_SUCCESS;                                                                             \
  }                                                                                                                  \
  void name##_null_delete_fn_(int* owner, int* key, Word* value, void* state, int* code) { *code = MPI_SUCCESS; }

ATTRIBUTE_CALLBACKS(MPI, mpi, MPI_Comm, int)
ATTRIBUTE_CALLBACKS(MPI_COMM, mpi_comm, MPI_Comm, MPI_Aint)
ATTRIBUTE_CALLBACKS(MPI_TYPE, mpi_type, MPI_Datatype, MPI_Aint)
ATTRIBUTE_CALLBACKS(MPI_WIN, mpi_win, MPI_Win, MPI_Aint)
// NOLINTEND(bugprone-macro-parentheses, misc-unused-parameters)

// Only its address matters.
void mpi_conversion_fn_null_(void) {}
