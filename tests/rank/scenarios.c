// What is particular to Tutti's library, and so not in the conformance program. The argument names a scenario.
#define _GNU_SOURCE
#include <errno.h>
#include <linux/futex.h>
#include <math.h>
#include <mpi.h>
#include <poll.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define REQUIRE(condition) ((condition) ? (void)0 : (fprintf(stderr, "line %d: %s\n", __LINE__, #condition), exit(1)))

static int rank, size;

extern void* __libc_malloc(size_t);
static long allocations;
void* malloc(size_t bytes) {
  ++allocations;
  return __libc_malloc(bytes);
}

static double seconds_of(struct timespec time) { return (double)time.tv_sec + 1e-9 * (double)time.tv_nsec; }

static double now(clockid_t clock) {
  struct timespec time;
  clock_gettime(clock, &time);
  return seconds_of(time);
}

static double kernel_now(void) {
  struct timespec time;
  syscall(SYS_clock_gettime, CLOCK_MONOTONIC, &time);
  return seconds_of(time);
}

static struct timespec from_now(clockid_t clock, double seconds) {
  const double then = now(clock) + seconds;
  return (struct timespec){(time_t)then, (long)(1e9 * fmod(then, 1))};
}

static void clocks(void) {
  struct timeval before, after;
  gettimeofday(&before, NULL);
  const time_t started = time(NULL);
  const double wtime = MPI_Wtime(), monotonic = now(CLOCK_MONOTONIC), cpu = now(CLOCK_PROCESS_CPUTIME_ID);
  if (rank == 0) {
    sleep(1000);
    usleep(250000);
    nanosleep(&(struct timespec){2000, 250000000}, NULL);
    const struct timespec deadline = from_now(CLOCK_MONOTONIC, 600);
    clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &deadline, NULL);
  }
  MPI_Barrier(MPI_COMM_WORLD);
  gettimeofday(&after, NULL);
  REQUIRE(fabs(MPI_Wtime() - wtime - 3600.5) < 1e-3);
  REQUIRE(fabs(now(CLOCK_MONOTONIC) - monotonic - 3600.5) < 1e-3);
  REQUIRE(fabs((double)(after.tv_sec - before.tv_sec) + 1e-6 * (double)(after.tv_usec - before.tv_usec) - 3600.5) <
          1e-3);
  REQUIRE(labs(time(NULL) - started - 3600) <= 1);
  REQUIRE(now(CLOCK_PROCESS_CPUTIME_ID) - cpu < 60);
  REQUIRE(nanosleep(&(struct timespec){0, -1}, NULL) == -1 && errno == EINVAL);
}

// Waits of 20 ms that nothing ends early.
static void* time_out(void* unused) {
  pthread_cond_t condition = PTHREAD_COND_INITIALIZER;
  pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
  sem_t semaphore;
  sem_init(&semaphore, 0, 0);
  pthread_mutex_lock(&mutex);
  for (int way = 0; way < 4; ++way) {
    const clockid_t clock = way % 2 ? CLOCK_MONOTONIC : CLOCK_REALTIME;
    const double start = kernel_now();
    const struct timespec deadline = from_now(clock, 0.02);
    if (way == 0) REQUIRE(pthread_cond_timedwait(&condition, &mutex, &deadline) == ETIMEDOUT);
    if (way == 1) REQUIRE(pthread_cond_clockwait(&condition, &mutex, clock, &deadline) == ETIMEDOUT);
    if (way == 2) REQUIRE(sem_timedwait(&semaphore, &deadline) == -1 && errno == ETIMEDOUT);
    if (way == 3)
      REQUIRE(syscall(SYS_futex, &way, FUTEX_WAIT_BITSET, way, &deadline, NULL, ~0) == -1 && errno == ETIMEDOUT);
    REQUIRE(kernel_now() - start > 0.019 && now(clock) >= seconds_of(deadline));
  }
  return unused;
}

static void descriptor_waits(void) {
  const double start = MPI_Wtime();
  REQUIRE(select(1, &(fd_set){0}, NULL, NULL, &(struct timeval){1000, 500000}) == 0 && poll(NULL, 0, 500000) == 0);
  REQUIRE(fabs(MPI_Wtime() - start - 1500.5) < 1e-3);
  int ends[2];
  REQUIRE(pipe(ends) == 0);
  struct pollfd input = {ends[0], POLLIN, 0};
  REQUIRE(poll(&input, 1, 20) == 0 && epoll_wait(epoll_create1(0), &(struct epoll_event){0}, 1, 10) == 0);
  REQUIRE(write(ends[1], "x", 1) == 1 && poll(&input, 1, 9000) == 1);
  REQUIRE(fabs(MPI_Wtime() - start - 1500.53) < 1e-3);
}

static void in_thread(void* (*body)(void*)) {
  pthread_t thread;
  pthread_create(&thread, NULL, body, NULL);
  pthread_join(thread, NULL);
}

static void timed_waits(void) {
  in_thread(time_out);
  time_out(NULL);  // with simulated time behind real time
  sleep(100000);
  time_out(NULL);  // and far ahead of it
  in_thread(time_out);
}

static void* sum_ranks(void* unused) {
  int is_main, sum = rank;
  MPI_Is_thread_main(&is_main);
  MPI_Allreduce(MPI_IN_PLACE, &sum, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
  REQUIRE(!is_main && sum == size * (size - 1) / 2);
  return unused;
}

// The main thread keeps reading the clock while another one is in MPI.
static void threads(void) {
  int level;
  MPI_Query_thread(&level);
  REQUIRE(level == MPI_THREAD_MULTIPLE);
  for (int i = 0; i < 20; ++i) {
    pthread_t thread;
    pthread_create(&thread, NULL, sum_ranks, NULL);
    for (double last = 0; pthread_tryjoin_np(thread, NULL) != 0; sched_yield()) {
      const double reading = now(CLOCK_MONOTONIC);
      REQUIRE(reading >= last);
      last = reading;
    }
  }
}

static void children(void) {
  const double simulated = MPI_Wtime(), real = kernel_now();
  const pid_t child = fork();
  if (child == 0) _exit(usleep(20000));
  int status;
  waitpid(child, &status, 0);
  REQUIRE(status == 0 && system("sleep 0.02") == 0);
  REQUIRE(kernel_now() - real > 0.04 && MPI_Wtime() - simulated < 1e-3);
}

static void steady_state(void) {
  enum { MOST_RANKS = 8 };
  int out[4 * MOST_RANKS] = {0}, in[4 * MOST_RANKS], counts[MOST_RANKS], places[MOST_RANKS];
  for (int i = 0; i < MOST_RANKS; ++i) counts[i] = 1, places[i] = 2 * i;
  MPI_Datatype strided;
  MPI_Type_vector(2, 1, 2, MPI_INT, &strided);
  MPI_Type_commit(&strided);
  long before = 0;
  for (int round = 0; round < 100; ++round) {
    if (round == 20) before = allocations;
    MPI_Request requests[3];
    MPI_Status statuses[3];
    MPI_Irecv(in, 2, strided, (rank + 1) % size, 0, MPI_COMM_WORLD, &requests[0]);
    MPI_Isend(out, 2, strided, (rank + size - 1) % size, 0, MPI_COMM_WORLD, &requests[1]);
    MPI_Ibarrier(MPI_COMM_WORLD, &requests[2]);
    MPI_Waitall(3, requests, statuses);
    MPI_Allreduce(out, in, 4, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    MPI_Alltoallv(out, counts, places, MPI_INT, in, counts, places, MPI_INT, MPI_COMM_WORLD);
  }
  REQUIRE(before > 0 && allocations == before);
}

static void persistent_out_of_order(void) {
  int sum = 1, news = rank == 0 ? 42 : 0;
  MPI_Request requests[2];
  MPI_Status statuses[2];
  MPI_Allreduce_init(MPI_IN_PLACE, &sum, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD, MPI_INFO_NULL, &requests[0]);
  MPI_Bcast_init(&news, 1, MPI_INT, 0, MPI_COMM_WORLD, MPI_INFO_NULL, &requests[1]);
  MPI_Start(&requests[rank % 2]);
  MPI_Start(&requests[1 - rank % 2]);
  MPI_Waitall(2, requests, statuses);
  REQUIRE(sum == size && news == 42);
}

// In a ring of one or two, both neighbours are the same rank: what is sent downwards still arrives from above.
static void tight_ring(void) {
  MPI_Comm ring;
  int sent[2] = {0, 1}, got[2];
  MPI_Cart_create(MPI_COMM_WORLD, 1, &size, (int[]){1}, 0, &ring);
  MPI_Neighbor_alltoall(sent, 1, MPI_INT, got, 1, MPI_INT, ring);
  REQUIRE(got[0] == 1 && got[1] == 0);
}

static void truncation(void) {
  int numbers[10] = {0};
  if (rank == 0) MPI_Send(numbers, 10, MPI_INT, 1, 77, MPI_COMM_WORLD);
  if (rank == 1) MPI_Recv(numbers, 3, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
}

static void overflow(void) { MPI_Bcast_c(&size, 1LL << 62, MPI_DOUBLE, 0, MPI_COMM_WORLD); }

static void freed_communicator(void) {
  MPI_Comm comm;
  MPI_Comm_dup(MPI_COMM_WORLD, &comm);
  const MPI_Comm stale = comm;
  MPI_Comm_free(&comm);
  MPI_Barrier(stale);
}

static void unsupported(void) { REQUIRE(MPIX_Comm_revoke(MPI_COMM_WORLD) == MPI_ERR_UNSUPPORTED_OPERATION); }

static void unsupported_returning(void) {
  MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
  for (int i = 0; i < 10; ++i) {
    unsupported();
    REQUIRE(MPIX_Comm_failure_ack(MPI_COMM_WORLD) == MPI_ERR_UNSUPPORTED_OPERATION);
  }
  puts("carried on");
}

// Each of these would spin for ever, or crash.
static void ignored_failure(void) {
  MPI_Comm survivors;
  MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
  MPIX_Comm_shrink(MPI_COMM_WORLD, &survivors);
  for (int found = 0; !found;) MPI_Iprobe(0, 0, survivors, &found, MPI_STATUS_IGNORE);
}

static void endless_retries(void) {
  MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
  while (MPIX_Comm_agree(MPI_COMM_WORLD, &(int){1}) != MPI_SUCCESS) continue;
}

static void profiled(void) {
  MPI_Comm copy;
  MPI_Comm_dup(MPI_COMM_WORLD, &copy);
  MPI_Barrier(copy);
}

static void after_finalize(void) {
  MPI_Finalize();
  MPI_Barrier(MPI_COMM_WORLD);
}

#define SCENARIO(name) \
  { #name, name }
static const struct {
  const char* name;
  void (*run)(void);
} scenarios[] = {SCENARIO(clocks),          SCENARIO(timed_waits),
                 SCENARIO(threads),         SCENARIO(children),
                 SCENARIO(steady_state),    SCENARIO(persistent_out_of_order),
                 SCENARIO(tight_ring),      SCENARIO(truncation),
                 SCENARIO(overflow),        SCENARIO(freed_communicator),
                 SCENARIO(unsupported),     SCENARIO(unsupported_returning),
                 SCENARIO(ignored_failure), SCENARIO(endless_retries),
                 SCENARIO(profiled),        SCENARIO(after_finalize),
                 SCENARIO(descriptor_waits)};

int main(int argc, char** argv) {
  if (strcmp(argv[1], "before_init") == 0) MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  const double before_init = now(CLOCK_MONOTONIC);
  int level;
  MPI_Init_thread(&argc, &argv, MPI_THREAD_MULTIPLE, &level);
  REQUIRE(now(CLOCK_MONOTONIC) >= before_init);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  size_t i = 0;
  while (strcmp(argv[1], scenarios[i].name) != 0) REQUIRE(++i < sizeof scenarios / sizeof *scenarios);
  scenarios[i].run();
  const double before_finalize = now(CLOCK_MONOTONIC);
  MPI_Finalize();
  REQUIRE(now(CLOCK_MONOTONIC) >= before_finalize && now(CLOCK_MONOTONIC) < before_finalize + 60);
  return 0;
}
