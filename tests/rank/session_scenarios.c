// Usage: session_scenarios STEPS, with a letter for each step
#include <mpi.h>
#include <pthread.h>
#include <stdio.h>
#include <unistd.h>

static void use_session(void) {
  MPI_Session session;
  MPI_Group group;
  MPI_Comm comm;
  int rank, ranks = 1;
  MPI_Session_init(MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &session);
  MPI_Group_from_session_pset(session, "mpi://WORLD", &group);
  MPI_Comm_create_from_group(group, "tag", MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &comm);
  MPI_Comm_rank(comm, &rank);
  MPI_Allreduce(MPI_IN_PLACE, &ranks, 1, MPI_INT, MPI_SUM, comm);
  MPI_Comm_free(&comm);
  MPI_Session_finalize(&session);
  int initialized, finalized;
  MPI_Initialized(&initialized);
  MPI_Finalized(&finalized);
  if (rank == 0) printf("%d ranks, %d %d\n", ranks, initialized, finalized);
}

static void* complete_later(void* request) {
  usleep(2000);
  MPI_Grequest_complete(*(MPI_Request*)request);
  return NULL;
}

static void await_request(int with_thread) {
  MPI_Request request, copy;
  pthread_t thread;
  MPI_Grequest_start(NULL, NULL, NULL, NULL, &request);
  copy = request;
  if (with_thread) pthread_create(&thread, NULL, complete_later, &copy);
  MPI_Wait(&request, MPI_STATUS_IGNORE);
  if (with_thread) pthread_join(thread, NULL);
}

int main(int argc, char** argv) {
  MPI_Session left_open;
  for (const char* step = argv[1]; *step; ++step) {
    if (*step == 'i') MPI_Init(&argc, &argv);
    if (*step == 'f') MPI_Finalize();
    if (*step == 's') use_session();
    if (*step == 'o') MPI_Session_init(MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &left_open);
    if (*step == 'b') MPI_Barrier(MPI_COMM_WORLD);
    if (*step == 'w' || *step == 't') await_request(*step == 't');
  }
  return 0;
}
