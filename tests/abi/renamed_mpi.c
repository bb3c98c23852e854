// Stands for a vendor's library under a name that Tutti does not know. It has what sum.c calls, and does nothing.
#define DO_NOTHING(name)             \
  int MPI_##name(void) { return 0; } \
  int PMPI_##name(void) { return 0; }

DO_NOTHING(Allreduce)
DO_NOTHING(Comm_rank)
DO_NOTHING(Comm_set_errhandler)
DO_NOTHING(Error_class)
DO_NOTHING(Finalize)
DO_NOTHING(Get_library_version)
DO_NOTHING(Init)
DO_NOTHING(Send)

#ifndef UNKNOWN_ABI
int MPIR_Dup_fn(void) { return 0; }
#endif
