// Linked into the test programs, so that one small machine can stand for a cluster.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <mpi.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>

// Tutti finds the nodes with this call. With RANKS_PER_NODE set, it finds several.
int PMPI_Comm_split_type(MPI_Comm comm, int kind, int key, MPI_Info info, MPI_Comm* node) {
  const char* per_node = getenv("RANKS_PER_NODE");
  if (!per_node) return MPI_Comm_split_type(comm, kind, key, info, node);
  int rank;
  PMPI_Comm_rank(MPI_COMM_WORLD, &rank);
  return PMPI_Comm_split(comm, rank / atoi(per_node), key, node);
}

// MPICH's waiting ranks never yield, so more of them than cores would be very slow.
unsigned ucp_worker_progress(void* worker) {
  static unsigned (*_Atomic progress)(void*);
  if (!progress) progress = (unsigned (*)(void*))dlsym(RTLD_NEXT, "ucp_worker_progress");
  const unsigned events = progress(worker);
  if (events == 0) sched_yield();
  return events;
}
