#include "collective_case.h"

typedef struct {
  Format send, receive;
  Operation operation;
  bool in_place;
} Variant;

// Reductions use the receive format, and predefined operations need BYTES or WORDS.
static const Variant variants[] = {
    {WORDS, WORDS, SUM, false},      {GAPPED, PAIRS, COMPOSE, true}, {BYTES, BYTES, XOR, false},
    {WORDS, GAPPED, COMPOSE, false}, {SWAPPED, WORDS, SUM, true},    {PAIRS, SWAPPED, USER_SUM, false},
};

static bool has_one_block(Collective c) {
  return c == BCAST || c == REDUCE || c == ALLREDUCE || c == SCAN || c == EXSCAN;
}

static CollectiveCase make_case(Collective collective, MPI_Comm comm, int count, int variant, Form form) {
  const Variant v = variants[variant % LENGTH(variants)];
  return (CollectiveCase){collective, comm, count, 0, v.in_place, v.send, v.receive, v.operation, form};
}

// Runs `how_many` variants from the `first` on. The root moves on with each: first, last, then those between.
static void run_variants(Collective collective, MPI_Comm comm, int count, int first, int how_many, Form form) {
  int size;
  MPI_Comm_size(comm, &size);
  for (int variant = first; variant < first + how_many; ++variant) {
    CollectiveCase c = make_case(collective, comm, count, variant, form);
    const int turn = variant + count;
    c.root = turn % 3 == 0 ? 0 : turn % 3 == 1 ? size - 1 : (size / 2 + turn) % size;
    run_case(&c);
  }
}

// No rank may leave before the last has come. That one first starts a message that all should find on leaving: MPI does
// not promise as much, so it is sent synchronously, to receives that are posted beforehand.
static void test_barrier(MPI_Comm comm, Form form) {
  int rank, size, arrived = 0;
  MPI_Comm_rank(comm, &rank);
  MPI_Comm_size(comm, &size);
  const int late = size / 2;
  MPI_Request notice = MPI_REQUEST_NULL, barrier = MPI_REQUEST_NULL;
  if (rank != late) MPI_Irecv(&arrived, 1, MPI_INT, late, 0, comm, &notice);
  for (int other = 0; rank == late && other < size; ++other) {
    if (other != late) MPI_Ssend(&(int){1}, 1, MPI_INT, other, 0, comm);
  }
  if (form == NONBLOCKING) {
    MPI_Ibarrier(comm, &barrier);
#if MPI_VERSION >= 4
  } else if (form == PERSISTENT) {
    MPI_Barrier_init(comm, MPI_INFO_NULL, &barrier);
    MPI_Start(&barrier);
#endif
  } else {
    MPI_Barrier(comm);
  }
  MPI_Wait(&barrier, MPI_STATUS_IGNORE);
  if (barrier != MPI_REQUEST_NULL) MPI_Request_free(&barrier);
  snprintf(current_case, sizeof current_case, "[barrier on %d ranks, form %d]", size, form);
  CHECK(rank == late || arrived);
  MPI_Wait(&notice, MPI_STATUS_IGNORE);
}

void test_collectives(void) {
  create_formats();
  // Uneven parts, in reverse order; and the world with its ranks shuffled across the nodes.
  MPI_Comm part, shuffled;
  MPI_Comm_split(MPI_COMM_WORLD, world_rank % 3 == 1, -world_rank, &part);
  MPI_Comm_split(MPI_COMM_WORLD, 0, world_rank * 5 % 7, &shuffled);
  MPI_Comm others[] = {part, shuffled, MPI_COMM_SELF};

  for (Collective c = 0; c < COLLECTIVES; ++c) {
    if (c == BARRIER) continue;
    const int small_counts[] = {0, 1, 5, 16 * 13, 1031};
    for (int i = 0; i < LENGTH(small_counts); ++i)
      run_variants(c, MPI_COMM_WORLD, small_counts[i], 0, LENGTH(variants), BLOCKING);
    // Past the usual segment sizes and rendezvous limits, unless many ranks would make that slow.
    const int large = has_one_block(c) ? 40009 : 8209;
    run_variants(c, MPI_COMM_WORLD, world_size <= 16 ? large : large * 16 / world_size, 0, 2, BLOCKING);
    for (int i = 0; i < LENGTH(others); ++i) run_variants(c, others[i], 3 + 64 * i, 2 * i, 4, BLOCKING);
  }
  test_barrier(MPI_COMM_WORLD, BLOCKING);
  for (int i = 0; i < LENGTH(others); ++i) test_barrier(others[i], BLOCKING);
  MPI_Comm_free(&part);
  MPI_Comm_free(&shuffled);
  free_formats();
}

// Several in flight on one communicator, around a message, and completed in another order.
static void test_overlap(void) {
  int sum = world_rank, news = world_rank == world_size - 1 ? 42 : 0, token = world_rank, prefix = 0;
  MPI_Request requests[3];
  MPI_Iallreduce(MPI_IN_PLACE, &sum, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD, &requests[2]);
  MPI_Ibcast(&news, 1, MPI_INT, world_size - 1, MPI_COMM_WORLD, &requests[1]);
  MPI_Sendrecv_replace(&token, 1, MPI_INT, right, 0, MPI_ANY_SOURCE, MPI_ANY_TAG, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  MPI_Iscan(&world_rank, &prefix, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD, &requests[0]);
  for (int i = 0; i < LENGTH(requests); ++i) {
    for (int done = 0; !done;) MPI_Test(&requests[i], &done, MPI_STATUS_IGNORE);
  }
  CHECK_EQUAL(sum, world_size * (world_size - 1) / 2);
  CHECK_EQUAL(news, 42);
  CHECK_EQUAL(token, left);
  CHECK_EQUAL(prefix, world_rank * (world_rank + 1) / 2);
}

void test_collective_forms(void) {
  create_formats();
  const Form last = MPI_VERSION >= 4 ? LARGE_COUNT : NONBLOCKING;
  for (Form form = NONBLOCKING; form <= last; ++form) {
    for (Collective c = 0; c < COLLECTIVES; ++c) {
      if (c == BARRIER) continue;
      run_variants(c, MPI_COMM_WORLD, 7, 0, LENGTH(variants), form);
      run_variants(c, MPI_COMM_WORLD, 2053, (int)form, 1, form);
    }
    test_barrier(MPI_COMM_WORLD, form);
  }
  test_overlap();
  free_formats();
}

void test_collectives_between(MPI_Comm inter) {
  int rank, size, remote_size;
  MPI_Comm_rank(inter, &rank);
  MPI_Comm_size(inter, &size);
  MPI_Comm_remote_size(inter, &remote_size);
  const bool first_group = world_rank_of(inter, 0, false) < world_rank_of(inter, 0, true);
  create_formats();
  for (Collective collective = 0; collective < COLLECTIVES; ++collective) {
    if (collective == BARRIER || collective == SCAN || collective == EXSCAN) continue;
    const bool rooted = collective == BCAST || collective == REDUCE || collective == GATHER || collective == GATHERV ||
                        collective == SCATTER || collective == SCATTERV;
    for (int variant = 0; variant < 4; ++variant) {
      CollectiveCase c = make_case(collective, inter, 5, variant, variant == 2 ? NONBLOCKING : BLOCKING);
      c.in_place = false;
      const bool root_is_here = first_group == (variant % 2 == 0);
      if (rooted) c.root = !root_is_here ? variant % remote_size : rank == variant % size ? MPI_ROOT : MPI_PROC_NULL;
      run_case(&c);
    }
  }
  MPI_Barrier(inter);
  free_formats();
}
