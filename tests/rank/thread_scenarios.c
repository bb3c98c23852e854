// Usage: thread_scenarios NAME [work]. Rank 0 prints how long the scenario took, in simulated seconds.

#define _GNU_SOURCE
#include <errno.h>
#include <mpi.h>
#include <pthread.h>
#include <sched.h>
#include <semaphore.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>
#include <sys/select.h>
#include <time.h>
#include <unistd.h>

int omp_get_thread_num(void);  // each compiler has its own omp.h, and the linter's is a further package

static int rank, size, computes;
static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t condition = PTHREAD_COND_INITIALIZER;
static pthread_barrier_t barrier;
static sem_t semaphore;
static atomic_int flag;

static double seconds_on(clockid_t clock) {
  struct timespec now;
  clock_gettime(clock, &now);
  return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

// A step takes 20 ms, of work or of sleep.
static void step(void) {
  const double end = seconds_on(CLOCK_THREAD_CPUTIME_ID) + 0.02;
  while (computes && seconds_on(CLOCK_THREAD_CPUTIME_ID) < end) continue;
  if (!computes) usleep(20000);
}

static void* run(void* body) { return (*(void (**)(void))body)(), NULL; }

static void side_by_side(void (*other)(void), void (*own)(void)) {
  pthread_t thread;
  pthread_create(&thread, NULL, run, &other);
  own();
  pthread_join(thread, NULL);
}

static void nothing(void) {}
static void receive(void) {
  MPI_Recv(NULL, 0, MPI_INT, (rank + size - 1) % size, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
}
static void send(void) { MPI_Ssend(NULL, 0, MPI_INT, (rank + 1) % size, 0, MPI_COMM_WORLD); }

// Each of these takes two steps, one after the other.

static void join(void) { side_by_side(step, nothing), step(); }

static void post(void) { step(), sem_post(&semaphore); }
static void take(void) { sem_wait(&semaphore), step(); }
static void by_semaphore(void) { side_by_side(post, take); }

static void signal_flag(void) {
  step();
  pthread_mutex_lock(&mutex);
  flag = 1;
  pthread_cond_signal(&condition);
  pthread_mutex_unlock(&mutex);
}
static void await_flag(void) {
  while (!flag) pthread_cond_wait(&condition, &mutex);
  pthread_mutex_unlock(&mutex);
  step();
}
static void by_condition(void) { pthread_mutex_lock(&mutex), side_by_side(signal_flag, await_flag); }

static void step_and_unlock(void) { step(), pthread_mutex_unlock(&mutex); }
static void lock_and_step(void) { pthread_mutex_lock(&mutex), step_and_unlock(); }
static void by_mutex(void) { pthread_mutex_lock(&mutex), side_by_side(lock_and_step, step_and_unlock); }

static void before_barrier(void) { step(), pthread_barrier_wait(&barrier); }
static void after_barrier(void) { pthread_barrier_wait(&barrier), step(); }
static void by_barrier(void) { side_by_side(before_barrier, after_barrier); }

static void by_openmp_barrier(void) {
#pragma omp parallel num_threads(3)
  {
    if (omp_get_thread_num() == 1) step();
#pragma omp barrier
    if (omp_get_thread_num() == 2) step();
  }
}

static void step_and_send(void) { step(), send(); }
static void receive_and_step(void) { receive(), step(); }
static void by_message(void) { side_by_side(step_and_send, receive_and_step); }

static void by_openmp_message(void) {
#pragma omp parallel num_threads(2)
  omp_get_thread_num() == 0 ? receive_and_step() : step_and_send();
}

static void step_and_set(void) { MPI_Barrier(MPI_COMM_SELF), step(), flag = 1; }
static void yield_and_step(void) {
  while (!flag) sched_yield();
  step();
}
static void by_yielding(void) { side_by_side(step_and_set, yield_and_step); }

static void two_steps(void) { step(), step(); }
static void overlap(void) { side_by_side(two_steps, two_steps); }

// These end, however long they take.

static void receive_and_set(void) { receive(), flag = 1; }
static void send_and_spin(void) {
  send();
  while (!flag) continue;
}
static void spin(void) { side_by_side(receive_and_set, send_and_spin); }

static void select_and_send(void) {
  int ends[2];
  fd_set idle = {0};
  if (pipe(ends) == 0) FD_SET(ends[0], &idle);
  select(FD_SETSIZE, &idle, NULL, NULL, &(struct timeval){0, 300000});
  send();
}
static void wait_outside(void) { side_by_side(select_and_send, receive); }

static void poll_for_message(void) {
  for (int found = 0; !found;) MPI_Iprobe(MPI_ANY_SOURCE, 0, MPI_COMM_WORLD, &found, MPI_STATUS_IGNORE);
  receive();
}
static void poll_beside_sleep(void) { side_by_side(poll_for_message, step_and_send); }

static void time_out_and_send(void) {
  struct timespec deadline;
  clock_gettime(CLOCK_REALTIME, &deadline);
  deadline.tv_sec += 3600;
  pthread_mutex_lock(&mutex);
  while (pthread_cond_timedwait(&condition, &mutex, &deadline) != ETIMEDOUT) continue;
  send();
}
static void time_out(void) { side_by_side(time_out_and_send, receive); }

static void* sleep_for_ever(void* unused) {
  for (;;) sleep(1000);
  return unused;
}
static void cancel_sleeper(void) {
  pthread_t thread;
  pthread_create(&thread, NULL, sleep_for_ever, NULL);
  step();
  pthread_cancel(thread);
  pthread_join(thread, NULL);
  pthread_create(&thread, NULL, sleep_for_ever, NULL);  // which outlives MPI
}

// A thread that is joined may have the id of one that was detached.
static void reuse_ids(void) {
  static void (*body)(void) = post;
  for (int i = 0; i < 10; ++i) {
    pthread_t thread;
    pthread_create(&thread, NULL, run, &body);
    pthread_detach(thread);
    take();
    side_by_side(step, nothing);
  }
}

// Long messages both ways, with one thread for each direction.
static char buffers[2][1 << 15];
static void stream_out(void) {
  for (int i = 0; i < 20; ++i) MPI_Send(buffers[0], sizeof buffers[0], MPI_CHAR, (rank + 1) % size, 0, MPI_COMM_WORLD);
}
static void stream_in(void) {
  step();
  for (int i = 0; i < 20; ++i)
    MPI_Recv(buffers[1], sizeof buffers[1], MPI_CHAR, MPI_ANY_SOURCE, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
}
static void stream(void) { side_by_side(stream_out, stream_in); }

static void deadlock(void) { side_by_side(receive, take); }

int main(int argc, char** argv) {
  static const struct {
    const char* name;
    void (*run)(void);
  } scenarios[] = {{"join", join},
                   {"semaphore", by_semaphore},
                   {"condition", by_condition},
                   {"mutex", by_mutex},
                   {"barrier", by_barrier},
                   {"openmp_barrier", by_openmp_barrier},
                   {"message", by_message},
                   {"openmp_message", by_openmp_message},
                   {"yield", by_yielding},
                   {"overlap", overlap},
                   {"reuse", reuse_ids},
                   {"spin", spin},
                   {"wait_outside", wait_outside},
                   {"poll", poll_beside_sleep},
                   {"time_out", time_out},
                   {"cancel", cancel_sleeper},
                   {"stream", stream},
                   {"deadlock", deadlock}};
  MPI_Init_thread(&argc, &argv, MPI_THREAD_MULTIPLE, &rank);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  computes = argc > 2;
  sem_init(&semaphore, 0, 0);
  pthread_barrier_init(&barrier, NULL, 2);
  for (size_t i = 0; i < sizeof scenarios / sizeof *scenarios; ++i) {
    if (strcmp(argv[1], scenarios[i].name) != 0) continue;
    const double start = MPI_Wtime();
    scenarios[i].run();
    if (rank == 0) printf("%.9f\n", MPI_Wtime() - start);
  }
  MPI_Finalize();
}
