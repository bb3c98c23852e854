// Windows and epochs for the other files, and what synchronisation promises.

#include "one_sided.h"

const int window_flavors[4] = {MPI_WIN_FLAVOR_CREATE, MPI_WIN_FLAVOR_ALLOCATE, MPI_WIN_FLAVOR_SHARED,
                               MPI_WIN_FLAVOR_DYNAMIC};

TestWindow open_window(int flavor, MPI_Aint bytes) {
  TestWindow w = {.flavor = flavor};
  // In reverse, so that ranks of the window are not those of the world.
  if (flavor == MPI_WIN_FLAVOR_SHARED) {
    MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, -world_rank, MPI_INFO_NULL, &w.comm);
  } else {
    MPI_Comm_split(MPI_COMM_WORLD, 0, -world_rank, &w.comm);
  }
  MPI_Comm_rank(w.comm, &w.rank);
  MPI_Comm_size(w.comm, &w.size);
  w.left = (w.rank + w.size - 1) % w.size;
  w.right = (w.rank + 1) % w.size;
  MPI_Aint start = 0;
  if (flavor == MPI_WIN_FLAVOR_ALLOCATE) {
    MPI_Win_allocate(bytes, 1, MPI_INFO_NULL, w.comm, &w.base, &w.win);
  } else if (flavor == MPI_WIN_FLAVOR_SHARED) {
    MPI_Win_allocate_shared(bytes, 1, MPI_INFO_NULL, w.comm, &w.base, &w.win);
  } else if (flavor == MPI_WIN_FLAVOR_CREATE) {
    MPI_Win_create(w.base = allocate(bytes, 1), bytes, 1, MPI_INFO_NULL, w.comm, &w.win);
  } else {
    MPI_Win_create_dynamic(MPI_INFO_NULL, w.comm, &w.win);
    MPI_Win_attach(w.win, w.base = allocate(bytes, 1), bytes);
    MPI_Get_address(w.base, &start);
  }
  memset(w.base, 0, (size_t)bytes);
  w.starts = allocate(w.size, sizeof(MPI_Aint));
  MPI_Allgather(&start, 1, MPI_AINT, w.starts, 1, MPI_AINT, w.comm);
  return w;
}

void close_window(TestWindow* w) {
  MPI_Barrier(w->comm);
  if (w->flavor == MPI_WIN_FLAVOR_DYNAMIC) MPI_Win_detach(w->win, w->base);
  MPI_Win_free(&w->win);
  CHECK(w->win == MPI_WIN_NULL);
  if (w->flavor == MPI_WIN_FLAVOR_DYNAMIC || w->flavor == MPI_WIN_FLAVOR_CREATE) free(w->base);
  free(w->starts);
  MPI_Comm_free(&w->comm);
}

MPI_Group group_of(MPI_Win win, int rank) {
  MPI_Group all, one;
  MPI_Win_get_group(win, &all);
  MPI_Group_incl(all, 1, &rank, &one);
  MPI_Group_free(&all);
  return one;
}

void begin_epoch(const TestWindow* w, Sync sync) {
  if (sync == by_fence) {
    MPI_Win_fence(MPI_MODE_NOPRECEDE, w->win);
  } else if (sync == by_post) {
    MPI_Group origin = group_of(w->win, w->left), target = group_of(w->win, w->right);
    MPI_Win_post(origin, 0, w->win);
    MPI_Win_start(target, 0, w->win);
    MPI_Group_free(&origin);
    MPI_Group_free(&target);
  } else {
    MPI_Barrier(w->comm);
    if (sync == by_lock_all || sync == by_flush) {
      MPI_Win_lock_all(sync == by_flush ? MPI_MODE_NOCHECK : 0, w->win);
    } else {
      MPI_Win_lock(sync == by_shared_lock ? MPI_LOCK_SHARED : MPI_LOCK_EXCLUSIVE, w->right,
                   sync == by_unchecked_lock ? MPI_MODE_NOCHECK : 0, w->win);
    }
  }
}

void end_epoch(const TestWindow* w, Sync sync) {
  if (sync == by_fence) {
    MPI_Win_fence(MPI_MODE_NOSUCCEED, w->win);
  } else if (sync == by_post) {
    MPI_Win_complete(w->win);
    MPI_Win_wait(w->win);
  } else {
    if (sync == by_flush) MPI_Win_flush_all(w->win);
    if (sync == by_lock_all || sync == by_flush) {
      MPI_Win_unlock_all(w->win);
    } else {
      MPI_Win_unlock(w->right, w->win);
    }
    MPI_Barrier(w->comm);
  }
}

static int fetch(const TestWindow* w, int target, int index, int operand, MPI_Op op) {
  int old;
  MPI_Fetch_and_op(&operand, &old, MPI_INT, target, w->starts[target] + index * (int)sizeof(int), op, w->win);
  MPI_Win_flush(target, w->win);
  return old;
}

static int swap_if(const TestWindow* w, int target, int index, int expected, int value) {
  int old;
  MPI_Compare_and_swap(&value, &expected, &old, MPI_INT, target, w->starts[target] + index * (int)sizeof(int), w->win);
  MPI_Win_flush(target, w->win);
  return old;
}

// Loses counts unless the caller excludes the others.
static void increment_unsafely(const TestWindow* w) {
  int value;
  MPI_Get(&value, 1, MPI_INT, 0, w->starts[0], 1, MPI_INT, w->win);
  MPI_Win_flush(0, w->win);
  ++value;
  MPI_Put(&value, 1, MPI_INT, 0, w->starts[0], 1, MPI_INT, w->win);
  MPI_Win_flush(0, w->win);
}

static void check_counter(const TestWindow* w, int expected) {
  MPI_Barrier(w->comm);
  MPI_Win_lock(MPI_LOCK_SHARED, 0, 0, w->win);
  CHECK_EQUAL(fetch(w, 0, 0, 0, MPI_NO_OP), expected);
  MPI_Win_unlock(0, w->win);
}

enum { rounds = 4 };

static void exclusive_locks_exclude(const TestWindow* w) {
  for (int i = 0; i < rounds; ++i) {
    MPI_Win_lock(MPI_LOCK_EXCLUSIVE, 0, 0, w->win);
    if (w->rank == 0) {
      ++*(int*)w->base;
    } else {
      increment_unsafely(w);
    }
    MPI_Win_unlock(0, w->win);

    if (i % 2 == 0) {
      MPI_Win_lock_all(0, w->win);
    } else {
      MPI_Win_lock(MPI_LOCK_SHARED, 0, 0, w->win);
    }
    const int first = fetch(w, 0, 0, 0, MPI_NO_OP);
    CHECK_EQUAL(fetch(w, 0, 0, 0, MPI_NO_OP), first);
    CHECK_EQUAL(i % 2 == 0 ? MPI_Win_unlock_all(w->win) : MPI_Win_unlock(0, w->win), MPI_SUCCESS);
  }
  check_counter(w, rounds * w->size);
}

static void tickets_are_unique(const TestWindow* w) {
  int* seen = allocate(rounds * w->size, sizeof(int));
  // All hold their shared locks at once.
  for (int target = 0; target < w->size; ++target) MPI_Win_lock(MPI_LOCK_SHARED, target, 0, w->win);
  MPI_Barrier(w->comm);
  for (int i = 0; i < rounds; ++i) ++seen[fetch(w, 0, 0, 1, MPI_SUM)];
  for (int target = 0; target < w->size; ++target) MPI_Win_unlock(target, w->win);
  MPI_Allreduce(MPI_IN_PLACE, seen, rounds * w->size, MPI_INT, MPI_SUM, w->comm);
  for (int i = 0; i < rounds * w->size; ++i) CHECK_EQUAL(seen[i], 1);
  free(seen);
}

// Mellor-Crummey and Scott's lock, in which each rank spins on its own window. Ranks are stored from 1.
static void queue_lock_excludes(const TestWindow* w) {
  enum { tail = 1, next, is_blocked };
  MPI_Win_lock_all(0, w->win);
  for (int i = 0; i < rounds; ++i) {
    fetch(w, w->rank, next, 0, MPI_REPLACE);
    fetch(w, w->rank, is_blocked, 1, MPI_REPLACE);
    const int ahead = fetch(w, 0, tail, w->rank + 1, MPI_REPLACE);
    if (ahead != 0) fetch(w, ahead - 1, next, w->rank + 1, MPI_REPLACE);
    while (ahead != 0 && ((volatile int*)w->base)[is_blocked]) {
      MPI_Win_sync(w->win);
      MPI_Iprobe(MPI_ANY_SOURCE, MPI_ANY_TAG, w->comm, &(int){0}, MPI_STATUS_IGNORE);
    }
    increment_unsafely(w);
    if (swap_if(w, 0, tail, w->rank + 1, 0) == w->rank + 1) continue;
    int behind = 0;
    while (behind == 0) {
      behind = fetch(w, w->rank, next, 0, MPI_NO_OP);
      MPI_Iprobe(MPI_ANY_SOURCE, MPI_ANY_TAG, w->comm, &(int){0}, MPI_STATUS_IGNORE);
    }
    fetch(w, behind - 1, is_blocked, 0, MPI_REPLACE);
  }
  MPI_Win_unlock_all(w->win);
  check_counter(w, rounds * w->size);
}

// Rank 0 is late, and nothing may reach it before it has posted.
static void accesses_wait_for_post(const TestWindow* w) {
  MPI_Group all;
  MPI_Win_get_group(w->win, &all);
  int* const cells = (int*)w->base;
  for (int round = 1; round <= 3; ++round) {
    const int unchecked = round == 2 ? MPI_MODE_NOCHECK : 0;
    for (const double start = MPI_Wtime(); w->rank == 0 && MPI_Wtime() < start + 1e-4;) continue;
    cells[0] = 0;
    MPI_Win_post(all, unchecked, w->win);
    if (unchecked) MPI_Barrier(w->comm);
    MPI_Win_start(all, unchecked, w->win);
    for (int target = 0; target < w->size; ++target)
      MPI_Accumulate(&round, 1, MPI_INT, target, w->starts[target], 1, MPI_INT, MPI_SUM, w->win);
    MPI_Win_complete(w->win);
    for (int is_over = 0; !is_over;) MPI_Win_test(w->win, &is_over);
    CHECK_EQUAL(cells[0], round * w->size);
  }
  MPI_Group_free(&all);
}

static void empty_epochs_end(const TestWindow* w) {
  for (Sync sync = 0; sync < sync_count; ++sync) {
    begin_epoch(w, sync);
    int value = 7;
    MPI_Put(&value, 0, MPI_INT, w->right, w->starts[w->right], 0, MPI_INT, w->win);
    MPI_Put(&value, 1, MPI_INT, MPI_PROC_NULL, 0, 1, MPI_INT, w->win);
    MPI_Get(&value, 1, MPI_INT, MPI_PROC_NULL, 0, 1, MPI_INT, w->win);
    MPI_Accumulate(&value, 1, MPI_INT, MPI_PROC_NULL, 0, 1, MPI_INT, MPI_SUM, w->win);
    MPI_Fetch_and_op(&(int){1}, &value, MPI_INT, MPI_PROC_NULL, 0, MPI_SUM, w->win);
    MPI_Compare_and_swap(&(int){1}, &(int){0}, &value, MPI_INT, MPI_PROC_NULL, 0, w->win);
    end_epoch(w, sync);
    CHECK_EQUAL(value, 7);
    CHECK_EQUAL(*(int*)w->base, 0);
  }
  MPI_Win_post(MPI_GROUP_EMPTY, 0, w->win);
  MPI_Win_start(MPI_GROUP_EMPTY, 0, w->win);
  MPI_Win_complete(w->win);
  MPI_Win_wait(w->win);
}

// Each fence ends one epoch and opens the next, and a lock may follow the last without an assertion.
static void fences_pass_a_value_round(const TestWindow* w) {
  int* const cells = (int*)w->base;
  cells[0] = w->rank;
  MPI_Win_fence(0, w->win);
  for (int step = 0; step < w->size; ++step) {
    MPI_Put(&cells[step % 2], 1, MPI_INT, w->right, w->starts[w->right] + (1 - step % 2) * 4, 1, MPI_INT, w->win);
    MPI_Win_fence(MPI_MODE_NOSTORE, w->win);
  }
  CHECK_EQUAL(cells[w->size % 2], w->rank);
  MPI_Win_lock(MPI_LOCK_SHARED, w->left, 0, w->win);
  CHECK_EQUAL(fetch(w, w->left, w->size % 2, 0, MPI_NO_OP), w->left);
  MPI_Win_unlock(w->left, w->win);
}

// More than any queue holds, with no flush between them.
static void accumulates_keep_their_order(const TestWindow* w) {
  static int values[1100], before[1100];
  const int count = is_open_mpi ? 100 : LENGTH(values);
  begin_epoch(w, by_shared_lock);
  for (int i = 0; i < count; ++i) {
    values[i] = i + 1;
    MPI_Fetch_and_op(&values[i], &before[i], MPI_INT, w->right, w->starts[w->right], MPI_REPLACE, w->win);
  }
  end_epoch(w, by_shared_lock);
  for (int i = 0; i < count; ++i) CHECK_EQUAL(before[i], i);
  CHECK_EQUAL(*(int*)w->base, count);
}

void test_window_epochs(void) {
  void (*const cases[])(const TestWindow*) = {
      exclusive_locks_exclude, tickets_are_unique,        queue_lock_excludes,         accesses_wait_for_post,
      empty_epochs_end,        fences_pass_a_value_round, accumulates_keep_their_order};
  for (int f = 0; f < LENGTH(window_flavors); ++f) {
    for (int i = 0; i < LENGTH(cases); ++i) {
      snprintf(current_case, sizeof current_case, "(flavor %d, case %d)", f, i);
      TestWindow window = open_window(window_flavors[f], 64);
      cases[i](&window);
      close_window(&window);
    }
  }
}
