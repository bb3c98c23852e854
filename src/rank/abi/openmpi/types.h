// What Open MPI's mpi.h has besides the tables and the prototypes that all ABIs share.
// Fortran passes an array of integers for a status, so the count cannot rely on being aligned.
typedef struct {
  int MPI_SOURCE;
  int MPI_TAG;
  int MPI_ERROR;
  int cancelled;
  unsigned bytes_low;
  unsigned bytes_high;
} MPI_Status;
typedef MPI_Status MPI_F08_status;

// The split types from a level 3 cache up to a host.
#define OMPI_COMM_TYPE_L3CACHE 5
#define OMPI_COMM_TYPE_HOST 9
#define OMPI_COMM_TYPE_CLUSTER 11

int OMPI_C_MPI_COMM_DUP_FN(MPI_Comm owner, int keyval, void* state, void* value, void* copy, int* inherited);
#define MPI_COMM_DUP_FN OMPI_C_MPI_COMM_DUP_FN

int MPIX_Query_cuda_support(void);
int MPIX_Query_rocm_support(void);
