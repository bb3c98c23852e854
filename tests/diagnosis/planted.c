/* Programs whose delays have known causes: planted NAME [ROUNDS]
 * Work is sleep or watching the clock, so that it is exact with --compute off. The tests find lines by their labels. */
#include <mpi.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static int rank, size, rounds;
static char in[1 << 20], out[1 << 20];

static void work(int milliseconds) {
  if (milliseconds > 0) usleep(1000U * (unsigned)milliseconds);
}

static void sum(int count) { MPI_Allreduce(out, in, count, MPI_INT, MPI_SUM, MPI_COMM_WORLD); /* sum */ }

static void imbalance(void) {
  for (int round = 0; round < rounds; round++) {
    work(rank == 3 ? 5 : 1);
    sum(1);
  }
}

static void watches_clock(void) {
  for (const double start = MPI_Wtime(); rank == 3 && MPI_Wtime() < start + 0.01;) continue;
  sum(1);
}

/* Each rank passes a token on as soon as it has it, and gets it in one of several ways. */
static void relay(void (*receive)(void)) {
  if (rank == 0) work(100);
  if (rank > 0) receive();
  if (rank + 1 < size) MPI_Send(out, 1, MPI_INT, rank + 1, 0, MPI_COMM_WORLD); /* relay */
  MPI_Barrier(MPI_COMM_WORLD);
}

static void receive_blocking(void) { MPI_Recv(in, 1, MPI_INT, MPI_ANY_SOURCE, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE); }

static void receive_by_tests(int pause) {
  MPI_Request request;
  MPI_Irecv(in, 1, MPI_INT, rank - 1, 0, MPI_COMM_WORLD, &request);
  for (int done = 0; MPI_Test(&request, &done, MPI_STATUS_IGNORE), !done;) {
    if (pause) usleep(20);
  }
}

static void receive_spinning(void) { receive_by_tests(0); }
static void receive_dozing(void) { receive_by_tests(1); }

static void receive_probing(void) {
  for (int found = 0; !found;) MPI_Iprobe(rank - 1, 0, MPI_COMM_WORLD, &found, MPI_STATUS_IGNORE);
  receive_blocking();
}

static void receive_any(void) {
  MPI_Request request;
  int index;
  MPI_Irecv(in, 1, MPI_INT, rank - 1, 0, MPI_COMM_WORLD, &request);
  MPI_Waitany(1, &request, &index, MPI_STATUS_IGNORE);
}

static void exchange(int bytes) {
  const int left = (rank + size - 1) % size, right = (rank + 1) % size;
  MPI_Request requests[4];
  MPI_Status statuses[4];
  MPI_Irecv(in, bytes, MPI_CHAR, left, 0, MPI_COMM_WORLD, &requests[0]);
  MPI_Irecv(in + bytes, bytes, MPI_CHAR, right, 1, MPI_COMM_WORLD, &requests[1]);
  MPI_Isend(out, bytes, MPI_CHAR, right, 0, MPI_COMM_WORLD, &requests[2]);
  MPI_Isend(out, bytes, MPI_CHAR, left, 1, MPI_COMM_WORLD, &requests[3]);
  MPI_Waitall(4, requests, statuses);
}

/* One delay travels round a ring, a rank further in each round. Later another rank has a smaller one. */
static void wave(void) {
  for (int round = 0; round < 3 * size; round++) {
    work(10 + (rank == 5 && round == 1 ? 40 : 0) + (rank == 9 && round == size ? 20 : 0));
    exchange(8);
  }
}

static void halo(void) {
  for (int round = 0; round < rounds; round++) exchange(1 << 18);
}

static void sums(void) {
  for (int round = 0; round < rounds; round++) sum(1 << 15);
}

/* Rank 1 delays rank 0 in their half, which delays the other half through a broadcast. */
static void through_collectives(void) {
  MPI_Comm half;
  MPI_Request request;
  MPI_Comm_split(MPI_COMM_WORLD, rank < size / 2, rank, &half);
  if (rank == 1) work(100);
  MPI_Iallreduce(out, in, 1, MPI_INT, MPI_SUM, half, &request); /* half */
  MPI_Wait(&request, MPI_STATUS_IGNORE);
  MPI_Bcast(in, 1, MPI_INT, 0, MPI_COMM_WORLD);
  MPI_Comm_free(&half);
}

/* The last rank comes while a long broadcast is under way, but nobody needs it for that. */
static void bystander(void) {
  if (rank == size - 1) usleep(20);
  MPI_Bcast(in, 16000, MPI_CHAR, 0, MPI_COMM_WORLD);
}

static void late_receiver(void) {
  if (rank == 0) MPI_Ssend(out, 1, MPI_INT, 1, 0, MPI_COMM_WORLD);
  if (rank == 1) work(100);
  if (rank == 1) MPI_Recv(in, 1, MPI_INT, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE); /* late receive */
  MPI_Barrier(MPI_COMM_WORLD);
}

/* The others queue behind rank 2, and each behind the one before it. */
static void held_lock(void) {
  MPI_Win window;
  MPI_Win_create(in, 8, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &window);
  if (rank != 2) work(1);
  MPI_Win_lock(MPI_LOCK_EXCLUSIVE, 0, 0, window);
  if (rank == 2) work(101);
  MPI_Win_unlock(0, window); /* unlock */
  MPI_Win_free(&window);
}

static void ping_pong(void) {
  for (int turn = 0; turn < 2 * rounds; turn++) {
    if (turn % 2 == rank) {
      work(rank == 0 ? 1 : 3);
      MPI_Send(out, 1, MPI_INT, 1 - rank, 0, MPI_COMM_WORLD);
    } else {
      receive_blocking();
    }
  }
}

/* All ranks draw the same numbers. */
static void medley(void) {
  srand((unsigned)rounds);
  for (int round = 0; round < 60; round++) {
    const int slow = rand() % size, pause = rand() % 300, bytes = 1 << rand() % 18, root = rand() % size;
    if (rank == slow) usleep((unsigned)pause);
    switch (rand() % 6) {
      case 0:
        sum(bytes);
        break;
      case 1:
        MPI_Bcast(in, bytes, MPI_CHAR, root, MPI_COMM_WORLD);
        break;
      case 2:
        MPI_Reduce(out, in, bytes, MPI_INT, MPI_MAX, root, MPI_COMM_WORLD);
        break;
      case 3:
        MPI_Scan(out, in, bytes, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
        break;
      default:
        exchange(bytes);
    }
  }
}

static void deadlock(void) {
  imbalance();
  receive_blocking();
}

#define ENTRY(function) \
  { #function, function }
static const struct {
  const char* name;
  void (*function)(void);
} programs[] = {ENTRY(imbalance), ENTRY(watches_clock), ENTRY(wave),
                ENTRY(halo),      ENTRY(sums),          ENTRY(through_collectives),
                ENTRY(bystander), ENTRY(late_receiver), ENTRY(ping_pong),
                ENTRY(medley),    ENTRY(deadlock),      ENTRY(held_lock)},
  receivers[] = {ENTRY(receive_blocking), ENTRY(receive_spinning), ENTRY(receive_dozing), ENTRY(receive_probing),
                 ENTRY(receive_any)};

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  rounds = argc > 2 ? atoi(argv[2]) : 10;
  for (size_t i = 0; i < sizeof programs / sizeof *programs; i++) {
    if (strcmp(argv[1], programs[i].name) == 0) programs[i].function();
  }
  for (size_t i = 0; i < sizeof receivers / sizeof *receivers; i++) {
    if (strcmp(argv[1], receivers[i].name) == 0) relay(receivers[i].function);
  }
  MPI_Finalize();
  return 0;
}
