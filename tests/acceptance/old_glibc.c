// Says which glibc the ranks run on, after using what Tutti does differently on an old one: threads and timed waits.
#include <gnu/libc-version.h>
#include <mpi.h>
#include <pthread.h>
#include <stdio.h>
#include <time.h>

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t changed = PTHREAD_COND_INITIALIZER;
static int is_set;

static void* set(void* nothing) {
  pthread_mutex_lock(&mutex);
  is_set = 1;
  pthread_cond_signal(&changed);
  pthread_mutex_unlock(&mutex);
  return nothing;
}

int main(int argc, char** argv) {
  int provided, error = 0, errors;
  MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &provided);
  pthread_t thread;
  pthread_mutex_lock(&mutex);
  pthread_create(&thread, NULL, set, NULL);
  const struct timespec deadline = {time(NULL) + 20, 0};
  while (!is_set && error == 0) error = pthread_cond_timedwait(&changed, &mutex, &deadline);
  pthread_mutex_unlock(&mutex);
  pthread_join(thread, NULL);
  MPI_Allreduce(&error, &errors, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
  printf("glibc %s errors %d\n", gnu_get_libc_version(), errors);
  MPI_Finalize();
}
