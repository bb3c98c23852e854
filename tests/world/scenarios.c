/* Small MPI programs for testing the engine, most of them wrong on purpose: scenarios NAME [NUMBER or WORD] */
#define _GNU_SOURCE
#include <mpi.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#define WORLD MPI_COMM_WORLD
static int rank, size, number;
static const char* word;
static int data[1 << 19], more[1 << 19];

static int next(void) { return (rank + 1) % size; }
static int previous(void) { return (rank + size - 1) % size; }
static void receive(int count, int from, int tag) {
  MPI_Recv(more, count, MPI_INT, from, tag, WORLD, MPI_STATUS_IGNORE);
}

static void burn(double seconds) {
  struct timespec start, now;
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &start);
  do {
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
  } while ((double)(now.tv_sec - start.tv_sec) + 1e-9 * (double)(now.tv_nsec - start.tv_nsec) < seconds);
}

static void hello(void) {
  MPI_Barrier(WORLD);
  printf("rank %d of %d\n", rank, size);
}

static void one_message(void) {
  if (rank == 0) MPI_Send(data, number, MPI_BYTE, 1, 0, WORLD);
  if (rank == 1) MPI_Recv(more, number, MPI_BYTE, 0, 0, WORLD, MPI_STATUS_IGNORE);
}

static void one_allreduce(void) { MPI_Allreduce(data, more, number / 4, MPI_INT, MPI_SUM, WORLD); }

static void compute(void) {
  burn(number * 1e-3);
  MPI_Barrier(WORLD);
}

/* Higher ranks compute less, so their messages come first however the kernel schedules them. */
static void race(void) {
  if (rank > 0) {
    burn((size - rank) * 0.02);
    MPI_Send(&rank, 1, MPI_INT, 0, 0, WORLD);
  }
  for (int i = 1; rank == 0 && i < size; i++) {
    receive(1, MPI_ANY_SOURCE, 0);
    printf("%d\n", more[0]);
  }
}

static void wildcards(void) {
  MPI_Request requests[20];
  MPI_Status statuses[20];
  for (int round = 0; round < 20; round++) {
    MPI_Isend(data, 1 + (rank * 977 + round * 131) % 30000, MPI_INT, (rank * 5 + round) % size, round, WORLD,
              &requests[round]);
    MPI_Status status;
    MPI_Recv(more, 30000, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG, WORLD, &status);
    printf("%d got tag %d from %d at %.12f\n", rank, status.MPI_TAG, status.MPI_SOURCE, MPI_Wtime());
  }
  MPI_Waitall(20, requests, statuses);
}

/* Rounds of random shifts, in every style of call. Each rank prints a digest of the times that it saw. */
static void shuffle(void) {
  unsigned shared = (unsigned)number, own = (unsigned)(number + rank);
  double digest = 0;
  for (int round = 0; round < 300; round++) {
    const int messages = 1 + rand_r(&shared) % 3, style = rand_r(&own) % 16;
    MPI_Request requests[6];
    MPI_Status statuses[6];
    int sources[3], tags[3], counts[3];
    for (int m = 0; m < messages; m++) {
      const int shift = rand_r(&shared) % size;
      sources[m] = (rank + size - shift) % size;
      tags[m] = rand_r(&shared) % 2;
      const int longest = rand_r(&shared) % 6 == 0 ? 5000 : 24;
      counts[m] = rand_r(&shared) % longest;
      for (int i = 0; i < counts[m]; i++) data[m * 5000 + i] = 1000 * round + 100 * m + rank + i;
      MPI_Isend(data + m * 5000, counts[m], MPI_INT, (rank + shift) % size, tags[m], WORLD, &requests[messages + m]);
    }
    for (int m = 0; m < messages; m++) {
      MPI_Message message;
      if (style == 0) MPI_Mprobe(sources[m], tags[m], WORLD, &message, MPI_STATUS_IGNORE);
      if (style == 0) MPI_Imrecv(more + m * 5000, counts[m], MPI_INT, &message, &requests[m]);
      const int tag = style == 1 ? MPI_ANY_TAG : tags[m];
      if (style > 0) MPI_Irecv(more + m * 5000, counts[m], MPI_INT, sources[m], tag, WORLD, &requests[m]);
    }
    if (style == 2) MPI_Wait(&requests[messages - 1], MPI_STATUS_IGNORE);
    MPI_Waitall(2 * messages, requests, statuses);
    for (int m = 0; m < messages; m++) {
      for (int i = 0; i < counts[m]; i++) {
        if (more[m * 5000 + i] != 1000 * round + 100 * m + sources[m] + i) MPI_Abort(WORLD, 3);
      }
    }
    if (style == 3) digest += MPI_Wtime();
  }
  printf("%d %a\n", rank, digest);
}

static void time_after_the_end(void) {
  for (int round = 0; round < 10; round++) {
    if (rank == 0) sleep(1);
    MPI_Sendrecv(NULL, 0, MPI_INT, next(), 0, NULL, 0, MPI_INT, previous(), 0, WORLD, MPI_STATUS_IGNORE);
  }
  MPI_Finalize();
  printf("%.0f\n", MPI_Wtime());
  exit(0);
}

/* More requests and more data than a mailbox holds, matched in reverse. */
static void flood(void) {
  MPI_Request* requests = malloc((size_t)number * sizeof(MPI_Request));
  for (int i = 0; i < number; i++) {
    data[i] = i;
    if (rank == 0) MPI_Isend(&data[i], 1, MPI_INT, 1, i, WORLD, &requests[i]);
    if (rank == 1) MPI_Irecv(&more[number - 1 - i], 1, MPI_INT, 0, number - 1 - i, WORLD, &requests[i]);
  }
  MPI_Waitall(number, requests, (MPI_Status*)malloc((size_t)number * sizeof(MPI_Status)));
  if (rank == 1) puts(memcmp(data, more, (size_t)number * sizeof(int)) == 0 ? "intact" : "damaged");
}

static void poll_for_a_second(void) {
  MPI_Request request;
  int done = 0, polls = 0;
  if (rank == 0) {
    sleep(1);
    MPI_Send(data, 1, MPI_INT, 1, 0, WORLD);
    return;
  }
  MPI_Irecv(more, 1, MPI_INT, 0, 0, WORLD, &request);
  for (; !done; polls++) MPI_Test(&request, &done, MPI_STATUS_IGNORE);
  printf("%d\n", polls);
}

static void await_file(void) {
  if (rank == 2) {
    usleep(5500);
    MPI_Send(data, 1, MPI_INT, 0, 0, WORLD);
  }
  if (rank == 0) {
    receive(1, 2, 0);
    fclose(fopen(word, "w"));
  }
  while (rank == 1 && access(word, F_OK) != 0) usleep(1000);
}

static void mixed(void) {
  int counts[64], places[64];
  MPI_Request requests[2];
  for (int i = 0; i < size; i++) counts[i] = 100 * i, places[i] = 10000 * i;
  MPI_Irecv(more, 40000, MPI_INT, previous(), 1, WORLD, &requests[0]);
  MPI_Isend(data, 5000 * (rank + 1), MPI_INT, next(), 1, WORLD, &requests[1]);
  usleep(100 * (unsigned)rank);
  MPI_Wait(&requests[1], MPI_STATUS_IGNORE);
  MPI_Wait(&requests[0], MPI_STATUS_IGNORE);
  MPI_Bcast(data, 30000, MPI_INT, 1, WORLD);
  MPI_Sendrecv(data, 10, MPI_INT, next(), 2, more, 10, MPI_INT, previous(), 2, WORLD, MPI_STATUS_IGNORE);
  MPI_Allreduce(data, more, 1000, MPI_DOUBLE, MPI_MAX, WORLD);
  MPI_Gatherv(data, counts[rank], MPI_INT, more, counts, places, MPI_INT, 2, WORLD);
  MPI_Scatterv(data, counts, places, MPI_INT, more, counts[rank], MPI_INT, 1, WORLD);
  MPI_Allgatherv(data, counts[rank], MPI_INT, more, counts, places, MPI_INT, WORLD);
  MPI_Reduce_scatter(data, more, counts, MPI_INT, MPI_SUM, WORLD);
  MPI_Scatter(data, 7, MPI_INT, more, 7, MPI_INT, 0, WORLD);
  MPI_Alltoall(data, 300, MPI_INT, more, 300, MPI_INT, WORLD);
  MPI_Barrier(WORLD);
}

static void read_input(void) {
  char line[64];
  printf("%d: %s", rank, fgets(line, sizeof line, stdin) ? line : "nothing\n");
}

static void show_variable(void) { printf("%d: %s\n", rank, getenv("WRAPPED") ? "wrapped" : "bare"); }

static void forever(void) {
  printf("%d\n", getpid());
  for (;;) {
    MPI_Allreduce(data, more, 1 + number, MPI_INT, MPI_SUM, WORLD);
    MPI_Sendrecv(data, 20000, MPI_INT, next(), 0, more, 20000, MPI_INT, previous(), 0, WORLD, MPI_STATUS_IGNORE);
  }
}

static void receive_ring(void) {
  if (rank == 0) puts("last words");
  receive(1, previous(), 7);
}

static void send_ring(void) { MPI_Send(data, 1 << 19, MPI_INT, next(), 3, WORLD); }

static void wrong_tag(void) {
  if (rank == 0) MPI_Send(data, 1, MPI_INT, 1, 5, WORLD);
  if (rank == 1) receive(1, 0, 6);
}

static void missed_barrier(void) {
  MPI_Comm half;
  MPI_Comm_split(WORLD, rank % 2, 0, &half);
  if (rank != 2) MPI_Barrier(half);
}

static void poll_forever(void) {
  for (int found = 0; !found;) MPI_Iprobe(next(), 4, WORLD, &found, MPI_STATUS_IGNORE);
}

static void other_collective(void) { rank == 1 ? MPI_Barrier(WORLD) : MPI_Bcast(data, 1, MPI_INT, 0, WORLD); }
static void other_root(void) { MPI_Bcast(data, 1, MPI_INT, rank == 2, WORLD); }
static void other_size(void) { MPI_Allreduce(data, more, rank == 3 ? 2 : 1, MPI_INT, MPI_SUM, WORLD); }
static void other_operation(void) { MPI_Allreduce(data, more, 1, MPI_INT, rank == 3 ? MPI_MAX : MPI_SUM, WORLD); }

static void other_counts(void) {
  const int counts[4] = {1, 1, 1, 1}, places[4] = {0, 1, 2, 3};
  MPI_Gatherv(data, rank == 2 ? 3 : 1, MPI_INT, more, counts, places, MPI_INT, 0, WORLD);
}

static void lone_bcast(void) {
  if (rank == 0) MPI_Bcast(data, 1, MPI_INT, 0, WORLD);
}

static void truncation(void) {
  if (rank == 0) MPI_Send(data, 10, MPI_INT, 1, 0, WORLD);
  if (rank == 1) receive(5, 0, 0);
}

static void crash(void) {
  if (rank == 2) raise(SIGSEGV);
  MPI_Barrier(WORLD);
}

static void leave(void) {
  if (rank == 1) exit(number);
  MPI_Barrier(WORLD);
}

static void give_up(void) {
  if (rank == 1) MPI_Abort(WORLD, number);
  for (;;) burn(1);
}

static void close_files(void) {
  closefrom(3);
  MPI_Bcast(data, 1 << 19, MPI_INT, 0, WORLD);
}

/* Pairs swap a long and then a short message, all in step, while one rank has more replies than fit in its mailbox. */
static void crowded_replies(void) {
  static char many[400][2000];
  MPI_Request requests[400];
  const int is_crowded = rank == size - 2, partner = rank ^ size / 2;
  for (int round = 1; round <= 30; round++) {
    for (int i = 0; is_crowded && i < 400; i++) MPI_Send(many[i], 2000, MPI_CHAR, rank, 7, WORLD);
    nanosleep(&(struct timespec){0, (long)((round * 0.1 - MPI_Wtime()) * 1e9 + 0.5)}, NULL);
    for (int i = 0; is_crowded && i < 400; i++) MPI_Irecv(many[i], 2000, MPI_CHAR, rank, 7, WORLD, &requests[i]);
    for (int count = 15000; count > 0; count /= 5000) {
      MPI_Send(data, count, MPI_INT, partner, 0, WORLD);
      MPI_Recv(more, count, MPI_INT, partner, 0, WORLD, MPI_STATUS_IGNORE);
    }
    MPI_Status statuses[400];
    if (is_crowded) MPI_Waitall(400, requests, statuses);
  }
}

/* Fills every shared mapping with seeded noise. */
static void scribble(void) {
  MPI_Barrier(WORLD);
  FILE* maps = rank == 1 ? fopen("/proc/self/maps", "r") : NULL;
  char line[512], *begin, *end;
  srand((unsigned)number);
  while (maps && fgets(line, sizeof line, maps)) {
    if (!strstr(line, "rw-s") || sscanf(line, "%p-%p", (void**)&begin, (void**)&end) != 2) continue;
    for (int i = 0; i < 2048; i++) begin[i] = (char)rand();
  }
  MPI_Barrier(WORLD);
  MPI_Barrier(WORLD);
}

static void fail_at_the_end(void) {
  MPI_Finalize();
  exit(rank == 1 ? 3 : 0);
}

#define SCENARIO(name) \
  { #name, name }
static const struct {
  const char* name;
  void (*run)(void);
} scenarios[] = {SCENARIO(hello),
                 SCENARIO(one_message),
                 SCENARIO(one_allreduce),
                 SCENARIO(compute),
                 SCENARIO(race),
                 SCENARIO(wildcards),
                 SCENARIO(shuffle),
                 SCENARIO(time_after_the_end),
                 SCENARIO(flood),
                 SCENARIO(poll_for_a_second),
                 SCENARIO(await_file),
                 SCENARIO(mixed),
                 SCENARIO(read_input),
                 SCENARIO(show_variable),
                 SCENARIO(forever),
                 SCENARIO(receive_ring),
                 SCENARIO(send_ring),
                 SCENARIO(wrong_tag),
                 SCENARIO(missed_barrier),
                 SCENARIO(poll_forever),
                 SCENARIO(other_collective),
                 SCENARIO(other_root),
                 SCENARIO(other_size),
                 SCENARIO(other_operation),
                 SCENARIO(other_counts),
                 SCENARIO(lone_bcast),
                 SCENARIO(truncation),
                 SCENARIO(crash),
                 SCENARIO(leave),
                 SCENARIO(give_up),
                 SCENARIO(close_files),
                 SCENARIO(crowded_replies),
                 SCENARIO(scribble),
                 SCENARIO(fail_at_the_end)};

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(WORLD, &rank);
  MPI_Comm_size(WORLD, &size);
  word = argc > 2 ? argv[2] : "";
  number = atoi(word);
  for (size_t i = 0; i < sizeof scenarios / sizeof *scenarios; i++) {
    if (strcmp(argv[1], scenarios[i].name) != 0) continue;
    scenarios[i].run();
    return MPI_Finalize();
  }
  return MPI_Abort(WORLD, 99);
}
