#include "collective_case.h"

static const char* const collective_names[] = {
    "allgather", "allgatherv", "allreduce", "alltoall", "alltoallv", "alltoallw",      "barrier",
    "bcast",     "exscan",     "gather",    "gatherv",  "reduce",    "reduce_scatter", "reduce_scatter_block",
    "scan",      "scatter",    "scatterv"};

typedef struct {
  unsigned a, b;
} Element;

static struct {
  int extent, a_offset, b_offset;  // in bytes
  int items;                       // of `type`, in an element
  MPI_Datatype type;
} formats[FORMATS] = {{1, 0, 0, 1}, {8, 0, 4, 2}, {8, 0, 4, 1}, {16, 0, 8, 1}, {12, 8, 4, 1}};

static MPI_Op operations[COMPOSE + 1];
static Format reduced_format;

static void put(unsigned char* at, Format format, Element element) {
  if (format == BYTES) {
    *at = (unsigned char)element.a;
    return;
  }
  memcpy(at + formats[format].a_offset, &element.a, sizeof element.a);
  memcpy(at + formats[format].b_offset, &element.b, sizeof element.b);
}

static Element combine(Operation operation, Element x, Element y) {
  if (operation == XOR) return (Element){x.a ^ y.a, x.b ^ y.b};
  return operation == COMPOSE ? (Element){x.a * y.a, x.a * y.b + x.b} : (Element){x.a + y.a, x.b + y.b};
}

static void apply(Operation operation, const unsigned char* in, unsigned char* inout, int count) {
  const int extent = formats[reduced_format].extent, a = formats[reduced_format].a_offset,
            b = formats[reduced_format].b_offset;
  for (int i = 0; i < count; ++i, in += extent, inout += extent) {
    const Element x = {*(const unsigned*)(in + a), *(const unsigned*)(in + b)};
    const Element y = {*(unsigned*)(inout + a), *(unsigned*)(inout + b)};
    put(inout, reduced_format, combine(operation, x, y));
  }
}

static void user_sum(void* in, void* inout, int* count, MPI_Datatype* type) {
  (void)type;
  apply(USER_SUM, in, inout, *count);
}

static void user_compose(void* in, void* inout, int* count, MPI_Datatype* type) {
  (void)type;
  apply(COMPOSE, in, inout, *count);
}

void create_formats(void) {
  formats[BYTES].type = MPI_UNSIGNED_CHAR;
  formats[WORDS].type = MPI_UNSIGNED;
  for (Format f = PAIRS; f < FORMATS; ++f) {
    MPI_Datatype fields;
    MPI_Type_create_hindexed_block(2, 1, (MPI_Aint[]){formats[f].a_offset, formats[f].b_offset}, MPI_UNSIGNED, &fields);
    MPI_Type_create_resized(fields, 0, formats[f].extent, &formats[f].type);
    MPI_Type_commit(&formats[f].type);
    MPI_Type_free(&fields);
  }
  operations[SUM] = MPI_SUM;
  operations[XOR] = MPI_BXOR;
  MPI_Op_create(user_sum, true, &operations[USER_SUM]);
  MPI_Op_create(user_compose, false, &operations[COMPOSE]);
}

void free_formats(void) {
  for (Format f = PAIRS; f < FORMATS; ++f) MPI_Type_free(&formats[f].type);
  MPI_Op_free(&operations[USER_SUM]);
  MPI_Op_free(&operations[COMPOSE]);
}

static bool scatters_result(Collective c) { return c == REDUCE_SCATTER || c == REDUCE_SCATTER_BLOCK; }
bool is_reduction(Collective c) {
  return c == ALLREDUCE || c == REDUCE || c == SCAN || c == EXSCAN || scatters_result(c);
}
static bool is_gather(Collective c) { return c == GATHER || c == GATHERV || c == ALLGATHER || c == ALLGATHERV; }
static bool is_scatter(Collective c) { return c == SCATTER || c == SCATTERV; }
static bool is_alltoall(Collective c) { return c == ALLTOALL || c == ALLTOALLV || c == ALLTOALLW; }
static bool is_ragged(Collective c) {
  return c == GATHERV || c == ALLGATHERV || c == SCATTERV || c == ALLTOALLV || c == ALLTOALLW;
}

// One side of a call, with its arguments in both widths.
typedef struct {
  int blocks;
  Format* formats;
  int* elements;
  long* offsets;  // in bytes
  long bytes;
  unsigned char *memory, *expected;

  void* argument;
  int count;
  MPI_Datatype type;
  int *counts, *displacements;
  MPI_Count* counts_c;
  MPI_Aint* displacements_c;
  MPI_Datatype* types;
} Side;

// A case as one rank sees it. Processes go by their world ranks.
typedef struct {
  const CollectiveCase* c;
  int rank, size, peers;
  bool inter, is_root, in_place;
  int* peer_ids;
  unsigned round;
  Side send, receive;
} Run;

static Element value(const Run* run, int from, int to, long index) {
  const bool personal = is_scatter(run->c->collective) || is_alltoall(run->c->collective);
  unsigned mixed =
      ((unsigned)index * 2654435761U + (unsigned)from * 40503U + (personal ? (unsigned)to * 977U : 0) + run->round) *
      2246822519U;
  mixed ^= mixed >> 15;
  return (Element){run->c->operation == COMPOSE ? mixed | 1 : mixed, mixed * 3266489917U + (unsigned)from};
}

static int ragged(int count, int key) {
  return key % 4 == 2 ? 0 : count - count / 3 * (key % 3) + (count > 0 && key % 5 == 1);
}

static int block_length(const Run* run, int from, int to) {
  const Collective c = run->c->collective;
  if (!is_ragged(c)) return run->c->count;
  // An alltoallv in place sends each peer as much as it gets back.
  return ragged(run->c->count, is_gather(c) ? from : is_scatter(c) ? to : run->in_place ? from + to : from + 2 * to);
}

static void open_side(Side* side, int blocks, Format format) {
  *side =
      (Side){blocks, allocate(blocks, sizeof(Format)), allocate(blocks, sizeof(int)), allocate(blocks, sizeof(long))};
  for (int i = 0; i <= blocks; ++i) side->formats[i] = format;
  side->counts = allocate(blocks, sizeof(int));
  side->displacements = allocate(blocks, sizeof(int));
  side->counts_c = allocate(blocks, sizeof(MPI_Count));
  side->displacements_c = allocate(blocks, sizeof(MPI_Aint));
  side->types = allocate(blocks, sizeof(MPI_Datatype));
}

static void close_side(Side* side) {
  void* parts[] = {side->formats, side->elements,      side->offsets,  side->memory,          side->expected,
                   side->counts,  side->displacements, side->counts_c, side->displacements_c, side->types};
  for (int i = 0; i < LENGTH(parts); ++i) free(parts[i]);
}

// Blocks with displacements lie back to back in two formats, and otherwise in reverse order with gaps.
static void lay_out(Side* side, Collective c) {
  const bool scrambled = is_ragged(c) && side->blocks > 1 && side->formats[0] != WORDS && side->formats[0] != BYTES;
  for (int n = 0; n < side->blocks; ++n) {
    const int i = scrambled ? side->blocks - 1 - n : n;
    const Format format = side->formats[i];
    side->offsets[i] = side->bytes;
    side->counts_c[i] = side->counts[i] = side->elements[i] * formats[format].items;
    side->displacements_c[i] =
        c == ALLTOALLW ? side->bytes : side->bytes / formats[format].extent * formats[format].items;
    side->displacements[i] = (int)side->displacements_c[i];
    side->types[i] = formats[format].type;
    side->bytes += (long)(side->elements[i] + scrambled) * formats[format].extent;
  }
  side->bytes += 16;  // to catch an overrun
  side->argument = side->memory = allocate(side->bytes, 1);
  side->expected = allocate(side->bytes, 1);
  side->count = side->counts[0];
  side->type = formats[side->formats[0]].type;
}

static unsigned char* element_at(const Side* side, unsigned char* memory, int block, long index) {
  return memory + side->offsets[block] + index * formats[side->formats[block]].extent;
}

static void fill_block(const Run* run, const Side* side, unsigned char* memory, int block, int from, int to) {
  for (long i = 0; i < side->elements[block]; ++i)
    put(element_at(side, memory, block, i), side->formats[block], value(run, from, to, i));
}

static int root_id(const Run* run) { return run->is_root ? world_rank : run->peer_ids[run->c->root]; }

// Who gets a block of the send buffer, and who fills one of the receive buffer.
static int receiver_of(const Run* run, int block) { return is_gather(run->c->collective) ? 0 : run->peer_ids[block]; }
static int sender_of(const Run* run, int block) {
  const Collective c = run->c->collective;
  return c == BCAST || is_scatter(c) ? root_id(run) : run->peer_ids[block];
}

static void plan_movement(Run* run) {
  const Collective c = run->c->collective;
  const bool bystander = run->c->root == MPI_PROC_NULL, apart = run->inter && run->is_root,
             to_root = c == GATHER || c == GATHERV;
  int sent = is_gather(c) ? !(apart && to_root) : is_alltoall(c) || (is_scatter(c) && run->is_root) ? run->peers : 0;
  int received = c == BCAST ? 1 : is_scatter(c) ? !apart : !to_root || run->is_root ? run->peers : 0;
  if (bystander) sent = received = 0;
  // The ranks of a broadcast need not agree on the type either.
  open_side(&run->send, sent, run->c->send);
  open_side(&run->receive, received, c == BCAST && run->is_root ? run->c->send : run->c->receive);
  for (int i = 0; i < sent; ++i) run->send.elements[i] = block_length(run, world_rank, receiver_of(run, i));
  for (int i = 0; i < received; ++i) run->receive.elements[i] = block_length(run, sender_of(run, i), world_rank);
  if (c == ALLTOALLW && run->c->send != BYTES) {
    for (int i = 1; i < sent; i += 2) run->send.formats[i] = SWAPPED;
    for (int i = 2; i < received; i += 3) run->receive.formats[i] = GAPPED;
  }
  lay_out(&run->send, c);
  lay_out(&run->receive, c);
  // A bystander's count has no meaning, but if it is 0 in MPI_Ibcast, MPICH 5, MVAPICH and Intel MPI hang in a later
  // call.
  if (bystander && c == BCAST && run->c->form == NONBLOCKING && is_mpich_family && !is_mpich_4_0)
    run->receive.count = 1;
  if (run->in_place) (is_scatter(c) ? &run->receive : &run->send)->argument = MPI_IN_PLACE;
}

static void fill_movement(Run* run) {
  const Collective c = run->c->collective;
  Side *send = &run->send, *receive = &run->receive;
  for (int i = 0; i < send->blocks; ++i) fill_block(run, send, send->memory, i, world_rank, receiver_of(run, i));
  if (receive->argument == MPI_IN_PLACE) return;
  for (int i = 0; i < receive->blocks; ++i) {
    fill_block(run, receive, receive->expected, i, sender_of(run, i), world_rank);
    const bool holds_input = c == BCAST ? run->is_root : run->in_place && (is_alltoall(c) || i == run->rank);
    if (holds_input) fill_block(run, receive, receive->memory, i, world_rank, is_alltoall(c) ? run->peer_ids[i] : 0);
  }
}

// A reduce_scatter's share of the result for a rank. Between groups, both must split a vector of the same length.
static int share(const Run* run, int rank) {
  if (run->inter) return run->c->count * run->peers;
  return run->c->collective == REDUCE_SCATTER ? ragged(run->c->count, rank) : run->c->count;
}

// The send side has one block for each share of the result.
static void plan_reduction(Run* run) {
  const Collective c = run->c->collective;
  const bool scatters = scatters_result(c);
  reduced_format = run->c->receive;
  open_side(&run->send, scatters ? run->size : 1, reduced_format);
  open_side(&run->receive, 1, reduced_format);
  for (int i = 0; i < run->send.blocks; ++i) {
    run->send.elements[i] = scatters ? share(run, i) : run->c->count;
    if (run->in_place || !scatters || i == run->rank) run->receive.elements[0] += run->send.elements[i];
  }
  lay_out(&run->send, c);
  lay_out(&run->receive, c);
  if (run->in_place) run->send.argument = MPI_IN_PLACE;
}

static void fill_reduction(Run* run) {
  const Collective c = run->c->collective;
  Side *send = &run->send, *receive = &run->receive;
  const int own = scatters_result(c) ? run->rank : 0;
  const long extent = formats[reduced_format].extent, total = (send->bytes - 16) / extent,
             first = send->offsets[own] / extent;
  for (long i = 0; i < total; ++i)
    put(element_at(send, send->memory, 0, i), reduced_format, value(run, world_rank, 0, i));
  if (run->in_place) memcpy(receive->memory, send->memory, (size_t)send->bytes);
  memcpy(receive->expected, receive->memory, (size_t)receive->bytes);

  const int contributors = c == SCAN                      ? run->rank + 1
                           : c == EXSCAN                  ? run->rank
                           : c == REDUCE && !run->is_root ? 0
                                                          : run->peers;
  for (long i = 0; i < send->elements[own] && contributors > 0; ++i) {
    Element result = value(run, run->peer_ids[0], 0, first + i);
    for (int p = 1; p < contributors; ++p)
      result = combine(run->c->operation, result, value(run, run->peer_ids[p], 0, first + i));
    put(element_at(receive, receive->expected, 0, i), reduced_format, result);
  }
}

// How much of the receive buffer MPI defines.
static long defined_bytes(const Run* run) {
  const Collective c = run->c->collective;
  if (c == EXSCAN && run->rank == 0) return 0;
  if (scatters_result(c) && run->in_place) return (long)run->send.elements[run->rank] * formats[reduced_format].extent;
  return run->receive.bytes;
}

// The 17 calls, in the form that FORM(Name, Iname, arguments...) makes of them, with arrays of the given width.
// clang-format off
#define CALL_COLLECTIVE(FORM, counts, displacements) \
  switch (run->c->collective) { \
    case ALLGATHER: FORM(Allgather, Iallgather, ONE(s), ONE(r), comm); break; \
    case ALLGATHERV: FORM(Allgatherv, Iallgatherv, ONE(s), r->argument, r->counts, r->displacements, r->type, comm); break; \
    case ALLREDUCE: FORM(Allreduce, Iallreduce, s->argument, r->argument, s->count, s->type, op, comm); break; \
    case ALLTOALL: FORM(Alltoall, Ialltoall, ONE(s), ONE(r), comm); break; \
    case ALLTOALLV: FORM(Alltoallv, Ialltoallv, s->argument, s->counts, s->displacements, s->type, \
                         r->argument, r->counts, r->displacements, r->type, comm); break; \
    case ALLTOALLW: FORM(Alltoallw, Ialltoallw, s->argument, s->counts, s->displacements, s->types, \
                         r->argument, r->counts, r->displacements, r->types, comm); break; \
    case BCAST: FORM(Bcast, Ibcast, ONE(r), root, comm); break; \
    case EXSCAN: FORM(Exscan, Iexscan, s->argument, r->argument, s->count, s->type, op, comm); break; \
    case GATHER: FORM(Gather, Igather, ONE(s), ONE(r), root, comm); break; \
    case GATHERV: FORM(Gatherv, Igatherv, ONE(s), r->argument, r->counts, r->displacements, r->type, root, comm); break; \
    case REDUCE: FORM(Reduce, Ireduce, s->argument, r->argument, s->count, s->type, op, root, comm); break; \
    case REDUCE_SCATTER: FORM(Reduce_scatter, Ireduce_scatter, s->argument, r->argument, s->counts, s->type, op, comm); break; \
    case REDUCE_SCATTER_BLOCK: \
      FORM(Reduce_scatter_block, Ireduce_scatter_block, s->argument, r->argument, s->count, s->type, op, comm); break; \
    case SCAN: FORM(Scan, Iscan, s->argument, r->argument, s->count, s->type, op, comm); break; \
    case SCATTER: FORM(Scatter, Iscatter, ONE(s), ONE(r), root, comm); break; \
    case SCATTERV: FORM(Scatterv, Iscatterv, s->argument, s->counts, s->displacements, s->type, ONE(r), root, comm); break; \
    default: break; \
  }
// clang-format on
#define ONE(side) (side)->argument, (side)->count, (side)->type
#define BLOCKING_FORM(Name, Iname, ...) MPI_##Name(__VA_ARGS__)
#define NONBLOCKING_FORM(Name, Iname, ...) MPI_##Iname(__VA_ARGS__, request)
#define PERSISTENT_FORM(Name, Iname, ...) MPI_##Name##_init(__VA_ARGS__, MPI_INFO_NULL, request)
#define LARGE_COUNT_FORM(Name, Iname, ...) MPI_##Name##_c(__VA_ARGS__)

static void call(const Run* run, MPI_Request* request) {
  const Side *s = &run->send, *r = &run->receive;
  MPI_Comm comm = run->c->comm;
  MPI_Op op = operations[run->c->operation];
  const int root = run->c->root;
  if (run->c->form == BLOCKING) CALL_COLLECTIVE(BLOCKING_FORM, counts, displacements)
  if (run->c->form == NONBLOCKING) CALL_COLLECTIVE(NONBLOCKING_FORM, counts, displacements)
#if MPI_VERSION >= 4
  if (run->c->form == PERSISTENT) CALL_COLLECTIVE(PERSISTENT_FORM, counts, displacements)
  if (run->c->form == LARGE_COUNT) CALL_COLLECTIVE(LARGE_COUNT_FORM, counts_c, displacements_c)
#endif
}

static bool defeats_library(const CollectiveCase* c, bool inter) {
  const Collective collective = c->collective;
  // With its default settings, it overruns its own memory or gives wrong data.
  if (is_mpich_family && collective == ALLTOALLW && c->in_place && c->form != BLOCKING && c->form != LARGE_COUNT)
    return true;
  if (is_intel_mpi && is_reduction(collective) && c->receive == SWAPPED) return true;
  if (is_mpich_family && scatters_result(collective) && c->operation == COMPOSE && c->receive == GAPPED) return true;
  if (is_intel_mpi && c->form == PERSISTENT) return true;
  if (is_mpich_4_0 && c->form == PERSISTENT && (is_gather(collective) || is_scatter(collective))) return true;
  if (!is_open_mpi) return false;
  // Between groups: takes one type's counts for the other's, or hangs.
  if (inter)
    return (is_ragged(collective) && c->send != c->receive) || (scatters_result(collective) && c->form == NONBLOCKING);
  // Gives wrong data for long messages.
  return is_alltoall(collective) && c->in_place && c->form == NONBLOCKING && c->count > 100;
}

void run_case(const CollectiveCase* c) {
  const Collective collective = c->collective;
  Run run = {c};
  int inter;
  MPI_Comm_test_inter(c->comm, &inter);
  if (defeats_library(c, inter)) return;
  MPI_Comm_rank(c->comm, &run.rank);
  MPI_Comm_size(c->comm, &run.size);
  (inter ? MPI_Comm_remote_size : MPI_Comm_size)(c->comm, &run.peers);
  run.inter = inter;
  run.is_root = c->root == (inter ? MPI_ROOT : run.rank);
  const bool rooted = collective == GATHER || collective == GATHERV || collective == REDUCE || is_scatter(collective);
  run.in_place = c->in_place && collective != BCAST && (run.is_root || !rooted);
  run.peer_ids = allocate(run.peers, sizeof(int));
  for (int i = 0; i < run.peers; ++i) run.peer_ids[i] = world_rank_of(c->comm, i, inter);
  snprintf(current_case, sizeof current_case,
           "[%s on %d ranks: count %d, root %d, in place %d, formats %d to %d, operation %d, form %d]",
           collective_names[collective], run.size, c->count, c->root, c->in_place, c->send, c->receive, c->operation,
           c->form);

  (is_reduction(collective) ? plan_reduction : plan_movement)(&run);
  MPI_Request request = MPI_REQUEST_NULL;
  for (run.round = 0; run.round < (c->form == PERSISTENT ? 2U : 1U); ++run.round) {
    memset(run.send.memory, 0x5a, (size_t)run.send.bytes);
    memset(run.receive.memory, 0x5a, (size_t)run.receive.bytes);
    memset(run.receive.expected, 0x5a, (size_t)run.receive.bytes);
    (is_reduction(collective) ? fill_reduction : fill_movement)(&run);
    memcpy(run.send.expected, run.send.memory, (size_t)run.send.bytes);
    if (run.round == 0) call(&run, &request);
    if (c->form == PERSISTENT) MPI_Start(&request);
    if (request != MPI_REQUEST_NULL) MPI_Wait(&request, MPI_STATUS_IGNORE);
    CHECK(memcmp(run.receive.memory, run.receive.expected, (size_t)defined_bytes(&run)) == 0);
    CHECK(memcmp(run.send.memory, run.send.expected, (size_t)run.send.bytes) == 0);
  }
  if (c->form == PERSISTENT) MPI_Request_free(&request);
  close_side(&run.send);
  close_side(&run.receive);
  free(run.peer_ids);
}
