// Programs for window_test.cpp. Usage: window_scenarios NAME [shared]

#define _GNU_SOURCE
#include <mpi.h>
#include <sched.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

enum { window_bytes = 1000000 };

static int rank, size, is_shared;
static MPI_Win win;
static volatile int* cells;
static char data[window_bytes];
static double start;

static void print_time(const char* what) {
  const double now = MPI_Wtime();
  printf("%s %.0f ms\n", what, 1e3 * (now - start));
  start = now;
}

// The target sleeps through all of it.
static void passive(void) {
  if (rank == 1) sleep(1);
  if (rank != 0) return;
  MPI_Win_lock(MPI_LOCK_EXCLUSIVE, 1, 0, win);
  print_time("lock");
  MPI_Put(data, 4, MPI_BYTE, 1, 0, 4, MPI_BYTE, win);
  MPI_Win_flush_local(1, win);
  print_time("local");
  MPI_Win_flush(1, win);
  print_time("flush");
  MPI_Get(data, window_bytes, MPI_BYTE, 1, 0, window_bytes, MPI_BYTE, win);
  MPI_Win_unlock(1, win);
  print_time("get");
}

static void pass_to(int target, int value) {
  if (is_shared) {
    volatile int* theirs;
    MPI_Win_shared_query(win, target, &(MPI_Aint){0}, &(int){0}, &theirs);
    *theirs = value;
  } else {
    MPI_Put(&value, 1, MPI_INT, target, 0, 1, MPI_INT, win);
  }
}

// A token goes twice round the ranks, after rank 0 has slept for 50 ms.
static inline __attribute__((always_inline)) void ring(void (*idle)(void)) {
  MPI_Win_lock_all(MPI_MODE_NOCHECK, win);
  if (rank == 0) usleep(50000);
  for (int lap = 1; lap <= 2; ++lap) {
    if (rank == 0) pass_to(1, lap);
    while (cells[0] != lap) idle();
    if (rank != 0) pass_to((rank + 1) % size, lap);
  }
  if (rank == 0) printf("%.9f\n", MPI_Wtime() - start);
  MPI_Win_unlock_all(win);
}

static volatile long rounds;
static void do_nothing(void) {}
static void count(void) { ++rounds; }
static void yield(void) { sched_yield(); }
static void synchronise(void) { MPI_Win_sync(win); }
static void flush(void) { MPI_Win_flush_all(win); }
static void read_clock(void) { MPI_Wtime(); }

static void bare(void) { ring(do_nothing); }
static void counting(void) { ring(count); }
static void yielding(void) { ring(yield); }
static void syncing(void) { ring(synchronise); }
static void flushing(void) { ring(flush); }
static void timing(void) { ring(read_clock); }

static void crossed_locks(void) {
  MPI_Win_lock(MPI_LOCK_EXCLUSIVE, rank, 0, win);
  MPI_Barrier(MPI_COMM_WORLD);
  MPI_Win_lock(MPI_LOCK_SHARED, 1 - rank, 0, win);
}

// Rank 2's shared lock is behind rank 1's exclusive one, which waits for rank 0, which waits for rank 2.
static void out_of_turn(void) {
  usleep((useconds_t)(10000 * rank));
  MPI_Win_lock(rank == 1 ? MPI_LOCK_EXCLUSIVE : MPI_LOCK_SHARED, 0, 0, win);
  if (rank == 0) MPI_Recv(NULL, 0, MPI_INT, 2, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  if (rank == 2) MPI_Send(NULL, 0, MPI_INT, 0, 0, MPI_COMM_WORLD);
  printf("%d", rank);
  fflush(stdout);
  MPI_Win_unlock(0, win);
}

static void unmatched_epochs(void) {
  MPI_Group all, other;
  MPI_Win_get_group(win, &all);
  MPI_Group_incl(all, 1, &(int){2}, &other);
  if (rank == 0) MPI_Win_post(other, 0, win), MPI_Win_wait(win);
  if (rank == 1) MPI_Win_start(other, 0, win), MPI_Win_complete(win);
  if (rank == 2) MPI_Win_fence(0, win);
}

static void no_epoch(void) { MPI_Put(data, 1, MPI_INT, 0, 0, 1, MPI_INT, win); }

static void past_the_end(void) {
  MPI_Win_fence(0, win);
  MPI_Put(data, 2, MPI_INT, 0, window_bytes - 4, 2, MPI_INT, win);
}

static void detached(void) {
  MPI_Win dynamic;
  MPI_Win_create_dynamic(MPI_INFO_NULL, MPI_COMM_SELF, &dynamic);
  MPI_Win_attach(dynamic, data, 4);
  MPI_Win_detach(dynamic, data);
  MPI_Win_fence(0, dynamic);
  MPI_Put(&rank, 1, MPI_INT, 0, (MPI_Aint)data, 1, MPI_INT, dynamic);
  MPI_Win_fence(0, dynamic);
}

int main(int argc, char** argv) {
#define SCENARIO(name) \
  { #name, name }
  const struct {
    const char* name;
    void (*run)(void);
  } scenarios[] = {SCENARIO(passive),  SCENARIO(bare),        SCENARIO(counting),     SCENARIO(yielding),
                   SCENARIO(syncing),  SCENARIO(flushing),    SCENARIO(timing),       SCENARIO(crossed_locks),
                   SCENARIO(no_epoch), SCENARIO(out_of_turn), SCENARIO(past_the_end), SCENARIO(unmatched_epochs),
                   SCENARIO(detached)};
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  is_shared = argc > 2 && strcmp(argv[2], "shared") == 0;
  (is_shared ? MPI_Win_allocate_shared : MPI_Win_allocate)(is_shared ? 64 : window_bytes, 1, MPI_INFO_NULL,
                                                           MPI_COMM_WORLD, &cells, &win);
  cells[0] = 0;
  MPI_Barrier(MPI_COMM_WORLD);
  start = MPI_Wtime();
  for (size_t i = 0; i < sizeof scenarios / sizeof *scenarios; ++i) {
    if (strcmp(argv[1], scenarios[i].name) != 0) continue;
    scenarios[i].run();
    MPI_Barrier(MPI_COMM_WORLD);
    MPI_Win_free(&win);
    return MPI_Finalize();
  }
  return 2;
}
