/* Programs that poll, print, compute or end in ways that are easy to get wrong: pitfalls NAME [NUMBER] */
#define _GNU_SOURCE
#include <mpi.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define WORLD MPI_COMM_WORLD
static int rank, size, number, value;
static char data[1 << 20];

static double cpu_seconds(void) {
  struct timespec now;
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
  return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

static void burn(double seconds) {
  for (const double end = cpu_seconds() + seconds; cpu_seconds() < end;) continue;
}

/* Rank 0 sends after an hour. The others wait for that in the way that the number picks, and print when they saw it. */
static void long_wait(void) {
  MPI_Request request = MPI_REQUEST_NULL;
  int done = 0, index;
  static long rounds __attribute__((unused));
  if (rank == 0) sleep(3600);
  for (int to = 1; rank == 0 && to < size; to++) MPI_Send(&value, 1, MPI_INT, to, 0, WORLD);
  if (rank == 0) return;
  if (number != 1) MPI_Irecv(&value, 1, MPI_INT, 0, 0, WORLD, &request);
  while (!done) {
    if (number == 1)
      MPI_Iprobe(rank, 5, WORLD, &index, MPI_STATUS_IGNORE), MPI_Iprobe(0, 0, WORLD, &done, MPI_STATUS_IGNORE);
    if (number != 1) MPI_Testany(1, &request, &index, &done, MPI_STATUS_IGNORE);
    if (number == 2) rounds++;
    if (number == 3) usleep(10);
    if (number == 4 && MPI_Wtime() > 1e6) break;
  }
  printf("%.0f\n", MPI_Wtime() / 10);
  if (number == 1) MPI_Recv(&value, 1, MPI_INT, 0, 0, WORLD, MPI_STATUS_IGNORE);
}

/* Only the heap shows that this loop is no spin. */
static void bounded_polls(void) {
  int* const left = malloc(sizeof(int));
  int found;
  if (rank == 0) sleep(60);
  for (*(volatile int*)left = number; rank == 1 && *(volatile int*)left > 0; --*(volatile int*)left)
    MPI_Iprobe(0, 0, WORLD, &found, MPI_STATUS_IGNORE);
  if (rank == 1) printf("%.4f\n", MPI_Wtime());
  free(left);
}

static void spin_on_clock(void) {
  for (const double end = MPI_Wtime() + number; MPI_Wtime() < end;) continue;
  const double before = MPI_Wtime();
  printf("%.0f %.0f\n", before / 10, 1e6 * (MPI_Wtime() - before));
}

static void poll_forever(void) {
  for (int found = 0; !found;) MPI_Iprobe(0, 4, WORLD, &found, MPI_STATUS_IGNORE);
}

static void wait_for_some(void) {
  MPI_Request* const requests = calloc((size_t)number, sizeof(MPI_Request));
  MPI_Status* const statuses = calloc((size_t)number, sizeof(MPI_Status));
  int *const indices = calloc((size_t)number, sizeof(int)), calls = 0;
  for (int i = 0; rank == 0 && i < number; i++) MPI_Irecv(NULL, 0, MPI_INT, 1, 0, WORLD, &requests[i]);
  MPI_Barrier(WORLD);
  for (int i = 0; rank == 1 && i < number; i++) MPI_Send(NULL, 0, MPI_INT, 0, 0, WORLD);
  for (int left = number, done; rank == 0 && left > 0; left -= done, calls++)
    MPI_Waitsome(number, requests, &done, indices, statuses);
  if (rank == 0) printf("%d\n", calls);
  free(requests);
  free(statuses);
  free(indices);
}

/* Rank 1 produces 160 MB, and prints when it is done. Rank 0 first sleeps, or with a number waits for the end. */
static void producer(void) {
  if (rank == 0 && number == 0) sleep(10);
  if (rank == 0 && number == 1) MPI_Barrier(WORLD);
  for (int i = 0; i < 20000; i++) {
    if (rank == 1) MPI_Send(data, 8000, MPI_BYTE, 0, 0, WORLD);
    if (rank == 0) MPI_Recv(data, 8000, MPI_BYTE, 1, 0, WORLD, MPI_STATUS_IGNORE);
  }
  if (rank == 1 && number == 1) MPI_Barrier(WORLD);
  if (rank == 1) printf("%.0f\n", MPI_Wtime());
}

static void print_in_parts(void) {
  for (int line = 0; line < 2000; line++) {
    printf("rank %d", rank);
    fprintf(stderr, "rank %d", rank);
    if (line % 100 == 0) MPI_Barrier(WORLD);
    puts(" says hello");
    fputs(" says hello\n", stderr);
  }
}

static void last_words(void) {
  printf("one line\nand a half");
  if (number > 0) raise(number);
  if (fork() == 0) exit(0);
  wait(NULL);
}

static void stop_the_engine(void) {
  if (rank == 0) puts("so far");
  MPI_Barrier(WORLD);
  if (rank == 1) MPI_Recv(&value, 1, MPI_INT, 0, 3, WORLD, MPI_STATUS_IGNORE);
  usleep(1000);
  kill(atoi(getenv("ENGINE")), SIGTERM);
  for (;;) burn(1);
}

static void finalize_early(void) {
  if (rank > 0) usleep(1000), burn(0.05), puts("before");
  MPI_Finalize();
  if (rank == 0) printf("after %.0f\n", 1e3 * MPI_Wtime() >= 1 ? 1.0 : 0.0);
  exit(0);
}

static void loose_ends(void) {
  MPI_Request request;
  float real;
  if (rank == 0) MPI_Send(&value, 1, MPI_INT, 1, 1, WORLD), MPI_Send(&value, 1, MPI_INT, 1, 2, WORLD);
  if (rank == 1) MPI_Recv(&real, 1, MPI_FLOAT, 0, 1, WORLD, MPI_STATUS_IGNORE);
  MPI_Irecv(&value, 1, MPI_INT, 0, 9, WORLD, &request);
}

static void cancel_a_send(void) {
  MPI_Request request;
  MPI_Status status;
  MPI_Issend(&value, 1, MPI_INT, rank, 0, WORLD, &request);
  MPI_Cancel(&request);
  MPI_Wait(&request, &status);
  MPI_Test_cancelled(&status, &value);
  printf("%d\n", value);
}

/* With 0, rank 0's barrier is non-blocking and the other's is not. With 1, they make the same calls in different
 * orders. */
static void crossed_calls(void) {
  MPI_Request request = MPI_REQUEST_NULL;
  if (rank != 0) MPI_Barrier(WORLD);
  if (rank == 0 || number == 1) MPI_Ibarrier(WORLD, &request);
  if (rank == 0 && number == 1) MPI_Barrier(WORLD);
  MPI_Wait(&request, MPI_STATUS_IGNORE);
}

static void other_type(void) { MPI_Allreduce(MPI_IN_PLACE, data, 1, rank ? MPI_FLOAT : MPI_INT, MPI_SUM, WORLD); }

static void sizes_with_errors_returned(void) {
  MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_RETURN);
  if (MPI_Bcast(data, rank == 0 ? 8 : 2, MPI_INT, 0, WORLD) != MPI_SUCCESS && rank == 1) puts("error");
  MPI_Barrier(WORLD);
}

static void overlapped_and_neighbours(void) {
  MPI_Request requests[10];
  MPI_Status statuses[10];
  MPI_Comm ring;
  MPI_Cart_create(WORLD, 1, &size, (int[]){1}, 0, &ring);
  for (int i = 0; i < 3; i++) MPI_Neighbor_alltoall(data, 1000, MPI_BYTE, data + 2000, 1000, MPI_BYTE, ring);
  if (rank == 0) usleep(100000);
  for (int i = 0; i < 10; i++) MPI_Ibarrier(WORLD, &requests[i]);
  MPI_Waitall(10, requests, statuses);
}

static atomic_int is_finished;
static void* work_for_a_while(void* sleeps) {
  sleeps ? (void)usleep(50000) : burn(0.05);
  is_finished = 1;
  return NULL;
}

/* A worker takes 50 ms. By the number, the main thread joins it, polls and sleeps, or communicates; or it sleeps. */
static void worker(void) {
  pthread_t thread;
  const double start = MPI_Wtime();
  pthread_create(&thread, NULL, work_for_a_while, number == 3 ? &value : NULL);
  for (; number == 1 && !is_finished; usleep(1000)) MPI_Iprobe(0, 0, WORLD, &value, MPI_STATUS_IGNORE);
  if (number == 2) MPI_Allreduce(MPI_IN_PLACE, data, 1 << 18, MPI_INT, MPI_SUM, WORLD);
  pthread_join(thread, NULL);
  if (rank == 0) printf("%f\n", MPI_Wtime() - start);
}

static void slow_sum(void* in, void* inout, int* count, MPI_Datatype* type) {
  (void)in, (void)inout, (void)count, (void)type;
  burn(0.05);
}

static void costly_operation(void) {
  MPI_Op op;
  MPI_Op_create(slow_sum, 1, &op);
  MPI_Allreduce(MPI_IN_PLACE, &value, 1, MPI_INT, op, WORLD);
  if (rank == 0) printf("%f\n", MPI_Wtime());
}

/* Prints the time of a message of 64 KiB, whose doubles lie `number` apart. */
static void strided(void) {
  MPI_Datatype type;
  MPI_Type_vector(8192, 1, number, MPI_DOUBLE, &type);
  MPI_Type_commit(&type);
  if (rank == 0) MPI_Send(data, 1, type, 1, 0, WORLD);
  if (rank == 1) MPI_Recv(data, 1, type, 0, 0, WORLD, MPI_STATUS_IGNORE), printf("%.9f\n", MPI_Wtime());
}

/* Prints the time in MPI of a non-blocking reduction beside so many milliseconds of computation. */
static void overlap(void) {
  MPI_Request request;
  MPI_Barrier(WORLD);
  const double start = MPI_Wtime();
  MPI_Iallreduce(MPI_IN_PLACE, data, 1 << 18, MPI_INT, MPI_SUM, WORLD, &request);
  const double before = MPI_Wtime();
  burn(number * 1e-3);
  const double computed = MPI_Wtime() - before;
  MPI_Wait(&request, MPI_STATUS_IGNORE);
  if (rank == 0) printf("%.9f\n", MPI_Wtime() - start - computed);
}

/* What SimGrid's format lacks a word for. Each takes 200 ms, but for the last. */
static void awkward_to_record(void) {
  MPI_Comm copy;
  MPI_Message message;
  MPI_Request request;
  MPI_Comm_dup(WORLD, &copy);
  if (rank == 0 && number == 0) MPI_Send(data, 1, MPI_BYTE, 1, 0, copy);
  if (rank == 0 && number == 1) MPI_Ssend(data, 1, MPI_BYTE, 1, 0, WORLD);
  if (rank == 0 && number == 4)
    MPI_Issend(data, 1, MPI_BYTE, 1, 0, WORLD, &request), MPI_Wait(&request, MPI_STATUS_IGNORE);
  if (rank == 1 && number == 0) MPI_Recv(data, 1, MPI_BYTE, 0, MPI_ANY_TAG, WORLD, MPI_STATUS_IGNORE);
  if (rank == 1 && number == 2) MPI_Probe(0, 0, WORLD, MPI_STATUS_IGNORE);
  if (rank == 1 && number == 3) MPI_Mprobe(MPI_ANY_SOURCE, 0, WORLD, &message, MPI_STATUS_IGNORE);
  usleep(100000);
  if (rank == 0 && number != 1 && number != 4) MPI_Send(data, 1, MPI_BYTE, 1, 0, WORLD);
  if (rank == 1 && number == 3) MPI_Mrecv(data, 1, MPI_BYTE, &message, MPI_STATUS_IGNORE);
  if (rank == 1 && number != 3) MPI_Recv(data, 1, MPI_BYTE, 0, 0, number == 0 ? copy : WORLD, MPI_STATUS_IGNORE);
}

#define PROGRAM(name) \
  { #name, name }
static const struct {
  const char* name;
  void (*run)(void);
} programs[] = {PROGRAM(long_wait),
                PROGRAM(bounded_polls),
                PROGRAM(spin_on_clock),
                PROGRAM(poll_forever),
                PROGRAM(wait_for_some),
                PROGRAM(producer),
                PROGRAM(print_in_parts),
                PROGRAM(last_words),
                PROGRAM(stop_the_engine),
                PROGRAM(finalize_early),
                PROGRAM(loose_ends),
                PROGRAM(cancel_a_send),
                PROGRAM(crossed_calls),
                PROGRAM(other_type),
                PROGRAM(sizes_with_errors_returned),
                PROGRAM(overlapped_and_neighbours),
                PROGRAM(worker),
                PROGRAM(costly_operation),
                PROGRAM(strided),
                PROGRAM(overlap),
                PROGRAM(awkward_to_record)};

int main(int argc, char** argv) {
  MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &value);
  MPI_Comm_rank(WORLD, &rank);
  MPI_Comm_size(WORLD, &size);
  number = argc > 2 ? atoi(argv[2]) : 0;
  for (size_t i = 0; i < sizeof programs / sizeof *programs; i++) {
    if (strcmp(argv[1], programs[i].name) != 0) continue;
    programs[i].run();
    return MPI_Finalize();
  }
  return MPI_Abort(WORLD, 99);
}
