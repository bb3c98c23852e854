// Windows as objects: their memory, attributes, hints and errors.

#include "one_sided.h"

static void* attribute(MPI_Win win, int key) {
  void* value = NULL;
  int found = 0;
  MPI_Win_get_attr(win, key, &value, &found);
  CHECK(found);
  return value;
}

static int sum_deleted(MPI_Win win, int key, void* value, void* deletions) {
  CHECK(win != MPI_WIN_NULL && key != MPI_KEYVAL_INVALID);
  *(int*)deletions += *(int*)value;
  return MPI_SUCCESS;
}

static void check_description(int flavor) {
  TestWindow w = open_window(flavor, 48);
  const bool is_dynamic = flavor == MPI_WIN_FLAVOR_DYNAMIC;
  CHECK(attribute(w.win, MPI_WIN_BASE) == (is_dynamic ? MPI_BOTTOM : w.base));
  if (!is_dynamic || !is_open_mpi) CHECK_EQUAL(*(MPI_Aint*)attribute(w.win, MPI_WIN_SIZE), is_dynamic ? 0 : 48);
  CHECK_EQUAL(*(int*)attribute(w.win, MPI_WIN_DISP_UNIT), 1);
  CHECK_EQUAL(*(int*)attribute(w.win, MPI_WIN_CREATE_FLAVOR), flavor);
  CHECK_EQUAL(*(int*)attribute(w.win, MPI_WIN_MODEL), MPI_WIN_UNIFIED);
  CHECK(MPI_Win_f2c(MPI_Win_c2f(w.win)) == w.win);

  MPI_Group own, expected;
  int result, length;
  MPI_Win_get_group(w.win, &own);
  MPI_Comm_group(w.comm, &expected);
  MPI_Group_compare(own, expected, &result);
  CHECK_EQUAL(result, MPI_IDENT);
  MPI_Group_free(&own), MPI_Group_free(&expected);

  char name[MPI_MAX_OBJECT_NAME];
  MPI_Win_get_name(w.win, name, &length);
  if (!is_open_mpi) CHECK_EQUAL(length, 0);
  MPI_Win_set_name(w.win, "halo");
  MPI_Win_get_name(w.win, name, &length);
  CHECK(length == 4 && strcmp(name, "halo") == 0);

  int key, deletions = 0, values[] = {1, 10, 100}, found = 1;
  MPI_Win_create_keyval(MPI_WIN_NULL_COPY_FN, sum_deleted, &key, &deletions);
  MPI_Win_set_attr(w.win, key, &values[0]);
  MPI_Win_set_attr(w.win, key, &values[1]);
  CHECK(attribute(w.win, key) == &values[1]);
  MPI_Win_delete_attr(w.win, key);
  MPI_Win_get_attr(w.win, key, &(void*){NULL}, &found);
  CHECK(!found);
  MPI_Win_set_attr(w.win, key, &values[2]);
  MPI_Win_free_keyval(&key);
  CHECK_EQUAL(deletions, 11);
  close_window(&w);
  CHECK_EQUAL(deletions, 111);
}

static bool has_hint(MPI_Win win, const char* key, const char* expected) {
  MPI_Info info;
  char value[64];
  int found;
  MPI_Win_get_info(win, &info);
  MPI_Info_get(info, key, sizeof value - 1, value, &found);
  MPI_Info_free(&info);
  return found && strcmp(value, expected) == 0;
}

static void check_hints(void) {
  MPI_Info info;
  MPI_Win win;
  MPI_Info_create(&info);
  MPI_Info_set(info, "no_locks", "true");
  MPI_Info_set(info, "unheard_of", "true");
  MPI_Win_allocate(8, 1, info, MPI_COMM_WORLD, &(void*){NULL}, &win);
  if (!is_open_mpi) {
    CHECK(has_hint(win, "no_locks", "true"));
    CHECK(!has_hint(win, "unheard_of", "true"));
    CHECK(has_hint(win, "accumulate_ordering", "rar,raw,war,waw"));
    MPI_Info_delete(info, "no_locks");
    MPI_Info_set(info, "accumulate_ordering", "rar,waw");
    MPI_Win_set_info(win, info);
    CHECK(has_hint(win, "accumulate_ordering", "rar,waw"));
    CHECK(has_hint(win, "no_locks", "true"));
  }
  MPI_Info_free(&info);
  MPI_Win_free(&win);
}

// Each target has its own size and unit, and the window outlives its communicator.
static void check_uneven_parts(void) {
  MPI_Comm comm;
  MPI_Win win;
  MPI_Comm_dup(MPI_COMM_WORLD, &comm);
  int cells[4] = {0};
  const bool is_empty = world_rank % 4 == 3;
  MPI_Win_create(is_empty ? NULL : cells, is_empty ? 0 : 4 * (world_rank % 4 + 2), 4 * (world_rank % 4 + 1),
                 MPI_INFO_NULL, comm, &win);
  MPI_Comm_free(&comm);
  MPI_Win_fence(0, win);
  if (right % 4 != 3) MPI_Put(&world_size, 1, MPI_INT, right, 1, 1, MPI_INT, win);
  MPI_Win_fence(0, win);
  for (int i = 0; i < 4; ++i) CHECK_EQUAL(cells[i], i == world_rank % 4 + 1 ? world_size : 0);
  MPI_Win_free(&win);
}

// Even ranks have no part.
static void check_shared_memory(void) {
  MPI_Comm node;
  MPI_Win win;
  int rank, size, unit, *own, *part, *first = NULL;
  MPI_Aint bytes;
  MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &node);
  MPI_Comm_rank(node, &rank);
  MPI_Comm_size(node, &size);
  MPI_Win_allocate_shared(rank % 2 * 8, 4, MPI_INFO_NULL, node, &own, &win);
  MPI_Win_lock_all(MPI_MODE_NOCHECK, win);
  if (rank % 2) own[0] = rank, own[1] = 0;
  MPI_Win_sync(win), MPI_Barrier(node), MPI_Win_sync(win);
  MPI_Win_shared_query(win, MPI_PROC_NULL, &bytes, &unit, &first);
  CHECK_EQUAL(bytes, size > 1 ? 8 : 0);
  for (int other = 0; other < size; ++other) {
    MPI_Win_shared_query(win, other, &bytes, &unit, &part);
    CHECK_EQUAL(bytes, other % 2 * 8);
    if (other % 2) CHECK(unit == 4 && part == first + other - 1 && part[0] == other);
  }
  // A token goes from rank to rank by plain stores.
  if (size > 1) {
    volatile int* const token = &first[1];
    while (*token != rank) MPI_Win_sync(win);
    *token = rank + 1;
    while (*token != size) MPI_Win_sync(win);
  }
  MPI_Win_unlock_all(win);
  MPI_Win_free(&win);
  MPI_Comm_free(&node);
}

// One datatype reaches two attached regions by their addresses.
static void check_attached_regions(void) {
  static int near;
  int* const far = allocate(1, sizeof(int));
  MPI_Win win;
  MPI_Aint own[2], theirs[2];
  MPI_Datatype both;
  MPI_Win_create_dynamic(MPI_INFO_NULL, MPI_COMM_WORLD, &win);
  MPI_Win_attach(win, &near, sizeof near), MPI_Win_attach(win, far, sizeof *far);
  MPI_Get_address(&near, &own[0]), MPI_Get_address(far, &own[1]);
  MPI_Sendrecv(own, 2, MPI_AINT, left, 0, theirs, 2, MPI_AINT, right, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  MPI_Type_create_hindexed_block(2, 1, theirs, MPI_INT, &both);
  MPI_Type_commit(&both);
  const int values[] = {world_rank + 1, world_rank + 2};
  MPI_Win_fence(0, win);
  MPI_Put(values, 2, MPI_INT, right, 0, 1, both, win);
  MPI_Win_fence(0, win);
  CHECK(near == left + 1 && *far == left + 2);
  MPI_Win_detach(win, &near), MPI_Win_detach(win, far);
  MPI_Type_free(&both);
  MPI_Win_free(&win);
  free(far);
}

static int handled_class;
static MPI_Win handled_window;

static void note_window_error(MPI_Win* win, int* code, ...) {
  handled_window = *win;
  MPI_Error_class(*code, &handled_class);
}

#define CHECK_RAISES(call, expected) \
  (handled_class = MPI_SUCCESS, CHECK((call) != MPI_SUCCESS), CHECK_EQUAL(handled_class, expected))

static void check_misused_epochs(MPI_Win win) {
  int value = 0;
  CHECK_RAISES(MPI_Put(&value, 1, MPI_INT, right, 0, 1, MPI_INT, win), MPI_ERR_RMA_SYNC);
  CHECK_RAISES(MPI_Win_unlock(right, win), MPI_ERR_RMA_SYNC);
  CHECK_RAISES(MPI_Win_unlock_all(win), MPI_ERR_RMA_SYNC);
  CHECK_RAISES(MPI_Win_flush(right, win), MPI_ERR_RMA_SYNC);
  CHECK_RAISES(MPI_Win_complete(win), MPI_ERR_RMA_SYNC);
  CHECK_RAISES(MPI_Win_wait(win), MPI_ERR_RMA_SYNC);

  MPI_Win_lock(MPI_LOCK_SHARED, right, 0, win);
  CHECK_RAISES(MPI_Win_lock(MPI_LOCK_SHARED, right, 0, win), MPI_ERR_RMA_SYNC);
  CHECK_RAISES(MPI_Win_lock_all(0, win), MPI_ERR_RMA_SYNC);
  CHECK_RAISES(MPI_Win_start(MPI_GROUP_EMPTY, 0, win), MPI_ERR_RMA_SYNC);
  CHECK_RAISES(MPI_Win_fence(0, win), MPI_ERR_RMA_SYNC);
  if (!is_mpich_family) CHECK_RAISES(MPI_Win_free(&win), MPI_ERR_RMA_SYNC);
  MPI_Win_unlock(right, win);
  if (is_mpich_family) return;  // which of the rest it notices depends on its device

  MPI_Win_start(MPI_GROUP_EMPTY, 0, win);
  CHECK_RAISES(MPI_Win_start(MPI_GROUP_EMPTY, 0, win), MPI_ERR_RMA_SYNC);
  CHECK_RAISES(MPI_Win_lock(MPI_LOCK_SHARED, right, 0, win), MPI_ERR_RMA_SYNC);
  MPI_Win_complete(win);

  MPI_Win_fence(0, win);
  MPI_Get(&value, 1, MPI_INT, right, 0, 1, MPI_INT, win);
  CHECK_RAISES(MPI_Win_lock(MPI_LOCK_SHARED, right, 0, win), MPI_ERR_RMA_SYNC);
  MPI_Win_fence(MPI_MODE_NOSUCCEED, win);
}

static void check_errors(void) {
  MPI_Win win;
  MPI_Errhandler handler;
  int cells[4] = {0}, value = 0;
  MPI_Win_create(cells, sizeof cells, sizeof *cells, MPI_INFO_NULL, MPI_COMM_WORLD, &win);
  MPI_Win_get_errhandler(win, &handler);
  CHECK(handler == MPI_ERRORS_ARE_FATAL);
  MPI_Errhandler_free(&handler);
  MPI_Win_create_errhandler(note_window_error, &handler);
  MPI_Win_set_errhandler(win, handler);
  MPI_Errhandler_free(&handler);
  MPI_Win_call_errhandler(win, MPI_ERR_OTHER);
  CHECK(handled_window == win && handled_class == MPI_ERR_OTHER);

  MPI_Win_fence(0, win);
  CHECK_RAISES(MPI_Put(&value, 1, MPI_INT, world_size, 0, 1, MPI_INT, win), MPI_ERR_RANK);
  CHECK_RAISES(MPI_Put(&value, -1, MPI_INT, right, 0, 1, MPI_INT, win), MPI_ERR_COUNT);
  CHECK_RAISES(MPI_Get(&value, 1, MPI_INT, right, -1, 1, MPI_INT, win), MPI_ERR_DISP);
  CHECK_RAISES(MPI_Get(&value, 1, MPI_INT, right, 0, 1, MPI_DATATYPE_NULL, win), MPI_ERR_TYPE);
  CHECK_RAISES(MPI_Accumulate(&value, 1, MPI_INT, right, 0, 1, MPI_INT, MPI_NO_OP, win), MPI_ERR_OP);
  if (!is_mpich_family && !is_open_mpi)
    CHECK_RAISES(MPI_Put(&value, 1, MPI_INT, right, 4, 1, MPI_INT, win), MPI_ERR_RMA_RANGE);
  if (!is_open_mpi)
    CHECK_RAISES(MPI_Compare_and_swap(&cells[1], &cells[2], &value, MPI_FLOAT, right, 0, win), MPI_ERR_TYPE);
  MPI_Win_fence(MPI_MODE_NOSUCCEED, win);
  if (!is_mpich_family) CHECK_RAISES(MPI_Win_lock(-5, right, 0, win), MPI_ERR_LOCKTYPE);
  if (!is_mpich_family) CHECK_RAISES(MPI_Win_fence(1 << 20, win), MPI_ERR_ASSERT);
  if (!is_open_mpi) CHECK_RAISES(MPI_Win_attach(win, &value, sizeof value), MPI_ERR_RMA_FLAVOR);
  if (!is_open_mpi) check_misused_epochs(win);
  MPI_Win_free(&win);
}

void test_windows(void) {
  for (int f = 0; f < LENGTH(window_flavors); ++f) check_description(window_flavors[f]);
  check_hints();
  check_uneven_parts();
  check_shared_memory();
  check_attached_regions();
  check_errors();
}
