// What accesses do to memory: for each flavor of window, kind of epoch, datatype and operation.

#include "one_sided.h"

enum { elements = 12, span = 64, long_count = 40000 };

// Twelve integers among `span`, and where each lies.
typedef struct {
  MPI_Datatype type;
  int count;
  int origin;  // where the buffer starts
  int places[elements];
} Layout;

enum { layout_count = 6 };

static Layout make_layout(int kind) {
  Layout layout = {MPI_INT, 1, 0, {0}};
  MPI_Datatype inner;
  for (int i = 0; i < elements; ++i) {
    const int places[layout_count] = {i,     i / 3 * 5 + i % 3,         45 - 4 * i,
                                      3 + i, i / 2 * 7 + 4 - i % 2 * 3, (1 + i / 4) * 8 + 2 + i % 4};
    layout.places[i] = places[kind];
  }
  if (kind == 0) MPI_Type_dup(MPI_INT, &layout.type), layout.count = elements;
  if (kind == 1) MPI_Type_vector(4, 3, 5, MPI_INT, &layout.type);
  if (kind == 2) MPI_Type_vector(elements, 1, -4, MPI_INT, &layout.type), layout.origin = 45;
  if (kind == 3) MPI_Type_indexed(1, (int[]){elements}, (int[]){3}, MPI_INT, &layout.type);
  if (kind == 4) {
    MPI_Type_create_struct(2, (int[]){1, 1}, (MPI_Aint[]){16, 4}, (MPI_Datatype[]){MPI_INT, MPI_INT}, &inner);
    MPI_Type_create_resized(inner, 0, 28, &layout.type);
    MPI_Type_free(&inner);
    layout.count = 6;
  }
  if (kind == 5)
    MPI_Type_create_subarray(2, (int[]){5, 8}, (int[]){3, 4}, (int[]){1, 2}, MPI_ORDER_C, MPI_INT, &layout.type);
  MPI_Type_commit(&layout.type);
  return layout;
}

static int initial(int rank, int buffer, int place) { return 10000 * buffer + 100 * rank + place; }

typedef enum {
  only_put,
  only_get,
  only_add,
  only_replace,
  fetch_and_add,
  fetch_and_replace,
  fetch_only,
  verb_count
} Verb;

static void issue(const TestWindow* w, Verb verb, const int* origin, const Layout* o, int* result, const Layout* r,
                  const Layout* t, MPI_Request* request) {
  const MPI_Aint at = w->starts[w->right] + t->origin * (int)sizeof(int);
  const MPI_Op op = verb == only_add || verb == fetch_and_add ? MPI_SUM : verb == fetch_only ? MPI_NO_OP : MPI_REPLACE;
#define ORIGIN origin + o->origin, o->count, o->type
#define RESULT result + r->origin, r->count, r->type
#define TARGET w->right, at, t->count, t->type
#define EITHER(plain, requested, ...) (request ? requested(__VA_ARGS__, w->win, request) : plain(__VA_ARGS__, w->win))
  if (verb == only_put) EITHER(MPI_Put, MPI_Rput, ORIGIN, TARGET);
  if (verb == only_get) EITHER(MPI_Get, MPI_Rget, RESULT, TARGET);
  if (verb == only_add || verb == only_replace) EITHER(MPI_Accumulate, MPI_Raccumulate, ORIGIN, TARGET, op);
  if (verb >= fetch_and_add) EITHER(MPI_Get_accumulate, MPI_Rget_accumulate, ORIGIN, RESULT, TARGET, op);
}

// All verbs in one epoch, each on its own stretch of the window.
static void check_layouts(const TestWindow* w, Sync sync, int origin_kind, int target_kind) {
  Layout o = make_layout(origin_kind), r = make_layout((origin_kind + 1) % layout_count), t = make_layout(target_kind);
  int(*const memory)[span] = (int(*)[span])w->base;
  int origin[span], results[verb_count][span];
  for (int place = 0; place < span; ++place) {
    origin[place] = initial(w->rank, 1, place);
    for (Verb verb = 0; verb < verb_count; ++verb) memory[verb][place] = initial(w->rank, 2, place);
  }
  memset(results, 0, sizeof results);

  const bool with_requests = sync == by_lock_all || sync == by_shared_lock;
  MPI_Request requests[verb_count];
  begin_epoch(w, sync);
  for (Verb verb = 0; verb < verb_count; ++verb, t.origin += span)
    issue(w, verb, origin, &o, results[verb], &r, &t, with_requests ? &requests[verb] : NULL);
  // They last as long as they are in use.
  MPI_Type_free(&o.type), MPI_Type_free(&r.type), MPI_Type_free(&t.type);
  if (with_requests) MPI_Waitall(verb_count, requests, MPI_STATUSES_IGNORE);
  if (sync == by_flush) MPI_Win_flush_local(w->right, w->win);
  if (with_requests || sync == by_flush) {
    memset(origin, 0, sizeof origin);
    CHECK_EQUAL(results[only_get][r.places[elements - 1]], initial(w->right, 2, t.places[elements - 1]));
  }
  end_epoch(w, sync);

  for (Verb verb = 0; verb < verb_count; ++verb) {
    int own[span], fetched[span] = {0};
    for (int place = 0; place < span; ++place) own[place] = initial(w->rank, 2, place);
    for (int i = 0; i < elements; ++i) {
      const int given = initial(w->left, 1, o.places[i]);
      if (verb == only_add || verb == fetch_and_add) own[t.places[i]] += given;
      if (verb == only_put || verb == only_replace || verb == fetch_and_replace) own[t.places[i]] = given;
      if (verb == only_get || verb >= fetch_and_add) fetched[r.places[i]] = initial(w->right, 2, t.places[i]);
    }
    CHECK_EQUAL(memcmp(memory[verb], own, sizeof own) == 0 ? -1 : (int)verb, -1);
    CHECK_EQUAL(memcmp(results[verb], fetched, sizeof fetched) == 0 ? -1 : (int)verb, -1);
  }
}

// MPI_Reduce_local is the oracle.
static void check_operation(const TestWindow* w, MPI_Datatype type, MPI_Op op, const void* operands) {
  MPI_Aint lower, extent;
  MPI_Type_get_extent(type, &lower, &extent);
  const size_t bytes = 2 * (size_t)extent;
  const char* const second = (const char*)operands + bytes;
  long double expected[8], fetched[8];
  memcpy(expected, second, bytes), memcpy(fetched, operands, bytes);
  for (size_t i = 0; i < 2; ++i) memcpy(w->base + i * bytes, second, bytes);
  MPI_Reduce_local(operands, expected, 2, type, op);
  const MPI_Aint at = w->starts[w->right];
  begin_epoch(w, by_fence);
  MPI_Accumulate(operands, 2, type, w->right, at, 2, type, op, w->win);
  MPI_Get_accumulate(operands, 2, type, fetched, 2, type, w->right, at + 2 * extent, 2, type, op, w->win);
  end_epoch(w, by_fence);
  CHECK(memcmp(w->base, expected, bytes) == 0);
  CHECK(memcmp(w->base + bytes, expected, bytes) == 0);
  CHECK(memcmp(fetched, second, bytes) == 0);
}

static void check_operations(const TestWindow* w) {
  const MPI_Op ops[] = {MPI_SUM, MPI_PROD, MPI_MAX, MPI_MIN, MPI_LAND, MPI_LOR, MPI_LXOR, MPI_BAND, MPI_BOR, MPI_BXOR};
  for (int i = 0; i < LENGTH(ops); ++i) {
    snprintf(current_case, sizeof current_case, "(operation %d)", i);
    check_operation(w, MPI_SIGNED_CHAR, ops[i], (signed char[]){-3, 0, 5, 6});
    check_operation(w, MPI_UNSIGNED_SHORT, ops[i], (unsigned short[]){300, 0, 5, 60});
    check_operation(w, MPI_LONG_LONG, ops[i], (long long[]){1LL << 40, -1, 5, 0});
    if (i < 4) check_operation(w, MPI_DOUBLE, ops[i], (double[]){1.5, -2, 0.25, 8});
    if (i < 2) check_operation(w, MPI_C_FLOAT_COMPLEX, ops[i], (float[]){1, 2, 3, 4, 5, 6, 7, 8});
    if (i > 6) check_operation(w, MPI_BYTE, ops[i], (unsigned char[]){0xf0, 3, 0x3c, 6});
  }
  static const struct {
    double value;
    int index;
  } padded[] = {{1, 7}, {5, 2}, {3, 1}, {5, 4}};
  for (int i = 0; i < 2; ++i) {
    check_operation(w, MPI_2INT, i ? MPI_MAXLOC : MPI_MINLOC, (int[]){1, 7, 5, 2, 3, 1, 5, 4});
    if (!is_open_mpi) check_operation(w, MPI_DOUBLE_INT, i ? MPI_MAXLOC : MPI_MINLOC, padded);
  }
}

static void check_compare_and_swap(const TestWindow* w) {
  const MPI_Datatype types[] = {MPI_BYTE, MPI_SHORT, MPI_INT, MPI_UINT64_T, MPI_AINT};
  for (int i = 0; i < LENGTH(types); ++i) {
    snprintf(current_case, sizeof current_case, "(type %d)", i);
    int bytes;
    MPI_Type_size(types[i], &bytes);
    memset(w->base, 1, 32);
    _Alignas(8) char value[8], right_guess[8], wrong_guess[8], old[2][8] = {{0}};
    memset(value, 2, 8), memset(right_guess, 1, 8), memset(wrong_guess, 1, 8);
    wrong_guess[bytes - 1] = 3;
    begin_epoch(w, by_lock);
    MPI_Compare_and_swap(value, right_guess, old[0], types[i], w->right, w->starts[w->right], w->win);
    MPI_Compare_and_swap(value, wrong_guess, old[1], types[i], w->right, w->starts[w->right] + 16, w->win);
    end_epoch(w, by_lock);
    for (int byte = 0; byte < 32; ++byte) CHECK_EQUAL(w->base[byte], byte < bytes ? 2 : 1);
    for (int byte = 0; byte < 16; ++byte) CHECK_EQUAL(old[byte / 8][byte % 8], byte % 8 < bytes);
  }
}

// A short accumulate must not overtake a long one.
static void check_long_accesses(const TestWindow* w) {
  int *const memory = (int*)w->base, *const data = allocate(long_count, sizeof(int));
  for (int i = 0; i < long_count; ++i) data[i] = w->rank + i;
  memset(memory, 0, 2 * long_count * sizeof(int));
  MPI_Datatype every_other;
  MPI_Type_vector(long_count, 1, 2, MPI_INT, &every_other);
  MPI_Type_commit(&every_other);
  const MPI_Aint at = w->starts[w->right];
  const int last = -1;
  begin_epoch(w, by_lock);
#if MPI_VERSION >= 4
  MPI_Accumulate_c(data, long_count, MPI_INT, w->right, at, 1, every_other, MPI_REPLACE, w->win);
#else
  MPI_Accumulate(data, long_count, MPI_INT, w->right, at, 1, every_other, MPI_REPLACE, w->win);
#endif
  MPI_Accumulate(&last, 1, MPI_INT, w->right, at, 1, MPI_INT, MPI_REPLACE, w->win);
  MPI_Win_flush(w->right, w->win);
  memset(data, 0, long_count * sizeof(int));
  MPI_Get(data, long_count, MPI_INT, w->right, at, 1, every_other, w->win);
  end_epoch(w, by_lock);
  int wrong = 0;
  for (int i = 0; i < long_count; ++i)
    wrong += data[i] != (i ? w->rank + i : last) || memory[2 * i] != (i ? w->left + i : last) || memory[2 * i + 1];
  CHECK_EQUAL(wrong, 0);
  MPI_Type_free(&every_other);
  free(data);
}

void test_window_access(void) {
  for (int f = 0; f < LENGTH(window_flavors); ++f) {
    TestWindow window = open_window(window_flavors[f], 2 * long_count * sizeof(int));
    for (int pair = 0; pair < layout_count * layout_count; ++pair) {
      const Sync sync = (Sync)((pair + pair / sync_count + f) % sync_count);
      snprintf(current_case, sizeof current_case, "(flavor %d, epoch %d, layouts %d)", f, sync, pair);
      check_layouts(&window, sync, pair / layout_count, pair % layout_count);
    }
    check_long_accesses(&window);
    check_compare_and_swap(&window);
    if (f == 0) check_operations(&window);
    close_window(&window);
  }
}
