// Programs whose every result goes into one file a rank, to be compared with and without `tutti exec`.
//   transcript PREFIX faults       each kind of faulty argument in each collective
//   transcript PREFIX SEED STEPS   a random program; all ranks draw the same numbers
#include <mpi.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

// clang-format off
enum Collective { barrier, bcast, gather, gatherv, scatter, scatterv, allgather, allgatherv, alltoall, alltoallv,
                  alltoallw, reduce, allreduce, scan, exscan, reduce_scatter, reduce_scatter_block, collectives };
enum Fault { aliased, own_block_aliased, uncommitted_send, uncommitted_receive, null_send_type, null_receive_type,
             null_type_no_data, negative_send, negative_receive, null_send, null_receive, in_place_receive, low_root,
             high_root, null_op, replace_op, op_for_other_types, op_on_derived_type, null_comm, faults };
// clang-format on
enum { most_ranks = 8, most_count = 40, ints = most_ranks * most_count * 3, slots = 6, keys = 3 };

#ifdef OPEN_MPI
enum { is_openmpi = 1 };
#else
enum { is_openmpi = 0 };
#endif

typedef struct {
  void* address;
  int count;
  MPI_Datatype type;
} Buffer;

typedef struct {
  enum Collective collective;
  MPI_Comm comm;
  Buffer send, receive;
  int root;
  MPI_Op op;
} Call;

static FILE* transcript;
static int world_rank, input[ints], output[ints];
static MPI_Datatype uncommitted;
static MPI_Errhandler noting_handler;
static MPI_Op user_sum;
static uint64_t random_state;

static int draw(int choices) {
  random_state = random_state * 6364136223846793005U + 1442695040888963407U;
  return (int)((random_state >> 33) % (uint64_t)choices);
}

static int rank_in(MPI_Comm comm) {
  int rank;
  MPI_Comm_rank(comm, &rank);
  return rank;
}

static int size_of(MPI_Comm comm) {
  int size;
  MPI_Comm_size(comm, &size);
  return size;
}

static int class_of(int code) {
  MPI_Error_class(code, &code);
  return code;
}

static int make_call(const Call* c) {
  const Buffer s = c->send, r = c->receive;
  int in_counts[most_ranks], counts[most_ranks], places[most_ranks], byte_places[most_ranks];
  MPI_Datatype in_types[most_ranks], types[most_ranks];
  for (int i = 0; i < most_ranks; ++i) {
    in_counts[i] = s.count, counts[i] = r.count, in_types[i] = s.type, types[i] = r.type;
    places[i] = i * abs(r.count), byte_places[i] = 3 * places[i] * (int)sizeof(int);
  }
  const int shares = s.address == r.address;
  const int* sent = shares ? counts : in_counts;
  // clang-format off
  switch (c->collective) {
    case bcast: return MPI_Bcast(r.address, r.count, r.type, c->root, c->comm);
    case gather: return MPI_Gather(s.address, s.count, s.type, r.address, r.count, r.type, c->root, c->comm);
    case gatherv: return MPI_Gatherv(s.address, s.count, s.type, r.address, counts, places, r.type, c->root, c->comm);
    case scatter: return MPI_Scatter(s.address, s.count, s.type, r.address, r.count, r.type, c->root, c->comm);
    case scatterv: return MPI_Scatterv(s.address, sent, places, s.type, r.address, r.count, r.type, c->root, c->comm);
    case allgather: return MPI_Allgather(s.address, s.count, s.type, r.address, r.count, r.type, c->comm);
    case allgatherv: return MPI_Allgatherv(s.address, s.count, s.type, r.address, counts, places, r.type, c->comm);
    case alltoall: return MPI_Alltoall(s.address, s.count, s.type, r.address, r.count, r.type, c->comm);
    case alltoallv: return MPI_Alltoallv(s.address, sent, places, s.type, r.address, counts, places, r.type, c->comm);
    case alltoallw: return MPI_Alltoallw(s.address, sent, byte_places, shares ? types : in_types, r.address, counts,
                                         byte_places, types, c->comm);
    case reduce: return MPI_Reduce(s.address, r.address, r.count, r.type, c->op, c->root, c->comm);
    case allreduce: return MPI_Allreduce(s.address, r.address, r.count, r.type, c->op, c->comm);
    case scan: return MPI_Scan(s.address, r.address, r.count, r.type, c->op, c->comm);
    case exscan: return MPI_Exscan(s.address, r.address, r.count, r.type, c->op, c->comm);
    case reduce_scatter: return MPI_Reduce_scatter(s.address, r.address, counts, r.type, c->op, c->comm);
    case reduce_scatter_block: return MPI_Reduce_scatter_block(s.address, r.address, r.count, r.type, c->op, c->comm);
    default: return MPI_Barrier(c->comm);
  }
  // clang-format on
}

static Call sound_call(enum Collective collective, MPI_Comm comm, int count, MPI_Datatype type) {
  for (int i = 0; i < ints; ++i) input[i] = world_rank * 1000 + i, output[i] = -world_rank - i;
  return (Call){collective, comm, {input, count, type}, {output, count, type}, 0, MPI_SUM};
}

static void note_call(const Call* call) {
  const int code = make_call(call);
  uint32_t digest = 0;
  for (int i = 0; i < ints; ++i) digest = digest * 16777619U + (uint32_t)output[i];
  fprintf(transcript, "collective %d: class %d, data %08x\n", call->collective, class_of(code), digest);
}

// It has its own buffers, for use in callbacks.
static void note_members(const char* where, MPI_Comm comm) {
  int own = 1 << world_rank, members = 0;
  MPI_Allreduce(&own, &members, 1, MPI_INT, MPI_BOR, comm);
  fprintf(transcript, "%s: members %x\n", where, members);
}

static void note_error(MPI_Comm* comm, int* code, ...) {
  fprintf(transcript, "handler of %s: class %d\n", *comm == MPI_COMM_WORLD ? "the world" : "another", class_of(*code));
}

// Returns whether the library alone then ends the call on every rank, without crashing.
static int spoil(Call* call, enum Fault fault) {
  const enum Collective c = call->collective;
  const int scatters = c == scatter || c == scatterv, gathers = c == gather || c == gatherv, reduces = c >= reduce;
  const int has_send_type = c != bcast && !reduces, has_root = c == bcast || c == reduce || scatters || gathers;
  if (c == barrier && fault != null_comm) return 0;
  switch (fault) {
    case aliased:
      call->send.address = output;
      return is_openmpi || !(scatters || c == allgather || c == allgatherv);
    case own_block_aliased:
      call->send.address = output + rank_in(call->comm) * call->send.count;
      return gathers || c == allgather || c == allgatherv;
    case uncommitted_send:
    case uncommitted_receive:
      call->send.count = call->receive.count = 1;
      call->send.type = fault == uncommitted_send || scatters ? uncommitted : MPI_2INT;
      call->receive.type = fault == uncommitted_receive || scatters || !has_send_type ? uncommitted : MPI_2INT;
      call->op = user_sum;
      return !is_openmpi ||
             !(scatters || (fault == uncommitted_receive && (gathers || c == allgather || c == allgatherv)));
    case null_send_type:
      call->send.type = MPI_DATATYPE_NULL;
      return !scatters;
    case null_receive_type:
      call->receive.type = MPI_DATATYPE_NULL;
      return 1;
    case null_type_no_data:
      call->send = (Buffer){input, 0, MPI_DATATYPE_NULL}, call->receive = (Buffer){output, 0, MPI_DATATYPE_NULL};
      return is_openmpi || (c != bcast && !reduces);
    case negative_send:
      call->send.count = -1;
      return !scatters;
    case negative_receive:
      call->receive.count = -1;
      return is_openmpi ? c != allgatherv : !reduces || c == reduce_scatter;
    case null_send:
      call->send.address = NULL;
      return !is_openmpi && !scatters;
    case null_receive:
      call->receive.address = NULL;
      return !is_openmpi && c != exscan;
    case in_place_receive:
      call->receive.address = MPI_IN_PLACE;
      return c != exscan && (is_openmpi || !(c == bcast || scatters));
    case low_root:
    case high_root:
      call->root = fault == low_root ? -7 : size_of(call->comm);
      return has_root;
    case null_op:
    case replace_op:
      call->op = fault == null_op ? MPI_OP_NULL : MPI_REPLACE;
      return reduces && (fault == null_op || !is_openmpi);
    case op_for_other_types:
      call->op = MPI_BAND, call->receive.type = MPI_FLOAT;
      return reduces;
    case op_on_derived_type:
      call->receive.type = uncommitted;
      return reduces;
    default:
      call->comm = MPI_COMM_NULL;
      return !is_openmpi || c == barrier || c == bcast || reduces;
  }
}

// On a communicator that is never freed, since the library may leave the call's messages on it.
static void try_fault(MPI_Comm parent, enum Collective collective, enum Fault fault, int sound_calls_before) {
  Call call = sound_call(collective, parent, 3, MPI_INT);
  if (!spoil(&call, fault)) return;
  MPI_Comm comm;
  MPI_Comm_split(parent, 0, 0, &comm);
  MPI_Comm_set_errhandler(comm, noting_handler);
  call = sound_call(collective, comm, 3, MPI_INT);
  for (int i = 0; i < sound_calls_before; ++i) make_call(&call);
  spoil(&call, fault);
  fprintf(transcript, "fault %d in collective %d\n", fault, collective);
  fprintf(transcript, "class %d\n", class_of(make_call(&call)));
}

static void add_ints(void* in, void* inout, int* count, MPI_Datatype* type) {
  MPI_Aint lower, extent;
  MPI_Type_get_extent(*type, &lower, &extent);
  const int stride = (int)extent / (int)sizeof(int);
  for (int i = 0; i < *count * stride; i += stride) {
    ((int*)inout)[i] += ((int*)in)[i];
    if (stride > 1) ((int*)inout)[i + stride - 1] += ((int*)in)[i + stride - 1];
  }
}

static int on_copy(MPI_Comm comm, int key, void* extra, void* value, void* copy, int* is_copied) {
  (void)key, (void)extra;
  note_members("copy", comm);
  *(void**)copy = value;
  *is_copied = 1;
  return MPI_SUCCESS;
}

static int on_delete(MPI_Comm comm, int key, void* value, void* extra) {
  (void)key, (void)value, (void)extra;
  note_members("delete", comm);
  note_members("delete", comm);
  return MPI_SUCCESS;
}

static MPI_Comm duplicate_later(MPI_Comm parent) {
  MPI_Comm made, other, copy;
  MPI_Request request;
  MPI_Comm_split(parent, 0, 0, &other);  // these have no attributes, whose callbacks would wait for the other ranks
  MPI_Comm_split(parent, 0, 0, &copy);
  const int early = rank_in(parent) == 0;
  if (!early) note_members("beside idup", other);
#if MPI_VERSION >= 4
  if (draw(2)) {
    MPI_Comm_idup_with_info(copy, MPI_INFO_NULL, &made, &request);
  } else
#endif
    MPI_Comm_idup(copy, &made, &request);
  if (early) note_members("beside idup", other);
  MPI_Wait(&request, MPI_STATUS_IGNORE);
  MPI_Comm_free(&other);
  MPI_Comm_free(&copy);
  return made;
}

static MPI_Comm split_and_merge(MPI_Comm parent, int high_half) {
  const int side = rank_in(parent) % 2;
  MPI_Comm half, inter, made;
  MPI_Comm_split(parent, side, 0, &half);
  if (size_of(parent) == 1) return half;
  MPI_Intercomm_create(half, 0, parent, 1 - side, 7, &inter);
  note_members("intercommunicator", inter);
  MPI_Intercomm_merge(inter, side == high_half, &made);
  MPI_Comm_free(&inter);
  MPI_Comm_free(&half);
  return made;
}

static MPI_Comm derive(MPI_Comm parent) {
  const int kind = draw(3) == 0 ? 0 : draw(11), number = draw(2), rank = rank_in(parent), size = size_of(parent),
            no = 0;
  int reversed[][3] = {{size - 1, 0, -1}};
  MPI_Comm made;
  MPI_Group all, group;
  MPI_Comm_group(parent, &all);
  MPI_Group_range_incl(all, 1, reversed, &group);
  fprintf(transcript, "communicator of kind %d\n", kind);
  if (kind == 0) MPI_Comm_dup(parent, &made);
  if (kind == 1) MPI_Comm_dup_with_info(parent, MPI_INFO_NULL, &made);
  if (kind == 2) made = duplicate_later(parent);
  if (kind == 3) MPI_Comm_split(parent, number ? rank % 2 : rank == 0, -rank, &made);
  if (kind == 4) MPI_Comm_split_type(parent, MPI_COMM_TYPE_SHARED, -rank, MPI_INFO_NULL, &made);
  if (kind == 5) MPI_Comm_create(parent, group, &made);
  if (kind == 7) made = split_and_merge(parent, number);
  if (kind == 8) MPI_Cart_create(parent, 1, &size, &number, 0, &made);
  if (kind == 9) MPI_Dist_graph_create_adjacent(parent, 1, &rank, &no, 1, &rank, &no, MPI_INFO_NULL, 0, &made);
  if (kind == 6 || kind == 10) {
    MPI_Comm plain;  // some libraries copy attributes here and others do not
    MPI_Comm_split(parent, 0, 0, &plain);
    MPI_Group_free(&all);
    MPI_Comm_group(plain, &all);  // or else MPICH 4.0 crashes
#if MPI_VERSION >= 4
    if (kind == 10) {
      MPI_Comm_create_from_group(group, "transcript", MPI_INFO_NULL, MPI_ERRORS_RETURN, &made);
    } else
#endif
      MPI_Comm_create_group(plain, group, 3, &made);
    MPI_Comm_free(&plain);
  }
  MPI_Group_free(&group);
  MPI_Group_free(&all);
  return made;
}

// Handles of freed types come back with other layouts.
static void make_random_call(MPI_Comm comm) {
  const int kind = draw(4);
  MPI_Datatype type = MPI_INT;
  if (kind == 0) MPI_Type_contiguous(2, MPI_INT, &type);
  if (kind == 1) MPI_Type_vector(2, 1, 2, MPI_INT, &type);
  if (kind < 2) MPI_Type_commit(&type);
  const enum Collective collective = (enum Collective)draw(collectives);
  Call call = sound_call(collective, comm, draw(most_count), type);
  call.root = draw(most_ranks) % size_of(comm);
  if (kind < 2) call.op = user_sum;
  if (is_openmpi && collective == exscan && rank_in(comm) == 0) call.receive.address = NULL;  // MPICH refuses
  for (int repeats = 1 + draw(3); repeats > 0; --repeats) note_call(&call);
  if (kind < 2) MPI_Type_free(&type);
}

static void run_random_program(int steps) {
  MPI_Comm comms[slots] = {MPI_COMM_WORLD};
  int keyvals[keys];
  for (int i = 1; i < slots; ++i) comms[i] = derive(MPI_COMM_WORLD);
  for (int i = 0; i < keys; ++i) {
    MPI_Comm_create_keyval(i == 0 ? MPI_COMM_NULL_COPY_FN : on_copy, on_delete, &keyvals[i], NULL);
  }
  for (int step = 0; step < steps; ++step) {
    const int action = draw(12), slot = 1 + draw(slots - 1), other = draw(slots), key = keyvals[draw(keys)];
    MPI_Comm* comm = &comms[slot];
    if (action < 3) {
      // Right after the free, so that the new one gets the same handle.
      (draw(4) == 0 ? MPI_Comm_disconnect : MPI_Comm_free)(comm);
      *comm = derive(comms[other == slot ? 0 : other]);
      if (draw(2)) note_members("new", *comm);
    } else if (action < 5) {
      MPI_Comm_set_attr(*comm, key, &comms);
    } else if (action == 5) {
      char name[MPI_MAX_OBJECT_NAME];
      int length;
      MPI_Comm_get_name(*comm, name, &length);
      fprintf(transcript, "name '%s'\n", name);
      MPI_Comm_set_name(*comm, draw(2) ? "MPI_COMM_WORLD" : "solver");
    } else if (action == 6) {
      MPI_Comm_set_errhandler(*comm, draw(2) ? MPI_ERRORS_RETURN : noting_handler);
      Call call = sound_call(bcast, *comm, 1, uncommitted);
      note_call(&call);
    } else if (action == 7) {
      const enum Collective collective = (enum Collective)draw(collectives);
      const enum Fault fault = (enum Fault)draw(faults);
      try_fault(MPI_COMM_WORLD, collective, fault, draw(3));
    } else {
      make_random_call(comms[other]);
    }
  }
  for (int i = 1; i < slots; ++i) MPI_Comm_free(&comms[i]);
  MPI_Comm_set_attr(MPI_COMM_SELF, keyvals[0], NULL);
}

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  world_rank = rank_in(MPI_COMM_WORLD);
  char path[4096];
  snprintf(path, sizeof path, "%s%d", argv[1], world_rank);
  transcript = fopen(path, "w");
  setvbuf(transcript, NULL, _IOLBF, 0);
  MPI_Type_contiguous(2, MPI_INT, &uncommitted);
  MPI_Op_create(add_ints, 1, &user_sum);
  MPI_Comm_create_errhandler(note_error, &noting_handler);
  MPI_Comm_set_errhandler(MPI_COMM_WORLD, noting_handler);
  MPI_Comm_set_errhandler(MPI_COMM_SELF, noting_handler);
  if (strcmp(argv[2], "faults") == 0) {
    for (int i = 0; i < collectives * faults * 2; ++i) {
      try_fault(MPI_COMM_WORLD, (enum Collective)(i / 2 % collectives), (enum Fault)(i / 2 / collectives), i % 2 * 2);
    }
  } else {
    random_state = strtoull(argv[2], NULL, 10);
    run_random_program(atoi(argv[3]));
  }
  MPI_Finalize();
  fputs("finalized\n", transcript);
  return fclose(transcript);
}
