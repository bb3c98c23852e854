/* A program that wraps the next malloc, under a lock, and counts what it is asked for. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <mpi.h>
#include <pthread.h>
#include <stdlib.h>

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static volatile size_t total;

__attribute__((visibility("default"))) void* malloc(size_t size) {
  static void* (*next)(size_t);
  if (!next) *(void**)&next = dlsym(RTLD_NEXT, "malloc");
  if (pthread_mutex_trylock(&lock) != 0) abort();
  void* block = next(size);
  total += size;
  pthread_mutex_unlock(&lock);
  return block;
}

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  const size_t before = total, size = 1 << 20;
  void* volatile block = malloc(size);
  const int is_right = total == before + size;
  free(block);
  MPI_Finalize();
  return !is_right;
}
