// MPI_THREAD_MULTIPLE: each case has threads that would deadlock if one that blocks kept the others out.

#include <pthread.h>

#include "files.h"

enum { threads = 4, repeats = 5, long_message = 40000 };

typedef void Work(int thread);

static MPI_Comm comms[threads];

typedef struct {
  Work* work;
  int thread;
} Start;

static void* start_thread(void* argument) {
  const Start* start = argument;
  start->work(start->thread);
  return NULL;
}

static void in_threads(int count, Work* work) {
  pthread_t* ids = allocate(count, sizeof *ids);
  Start* starts = allocate(count, sizeof *starts);
  for (int i = 0; i < count; ++i) {
    starts[i] = (Start){work, i};
    CHECK_EQUAL(pthread_create(&ids[i], NULL, start_thread, &starts[i]), 0);
  }
  for (int i = 0; i < count; ++i) pthread_join(ids[i], NULL);
  free(ids);
  free(starts);
  MPI_Barrier(MPI_COMM_WORLD);
}

static int sum_of_ranks(void) { return world_size * (world_size - 1) / 2; }

// Even threads send synchronously, and odd ones receive.
static void pass_round_the_ring(int thread) {
  int is_main = 1;
  MPI_Is_thread_main(&is_main);
  CHECK(!is_main);
  int* data = allocate(long_message, sizeof *data);
  for (int round = 0; round < repeats; ++round) {
    const int count = round % 2 ? long_message : 1;
    if (thread % 2 == 0) {
      data[count - 1] = world_rank + round;
      MPI_Ssend(data, count, MPI_INT, right, thread / 2, MPI_COMM_WORLD);
    } else {
      MPI_Recv(data, count, MPI_INT, left, thread / 2, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
      CHECK_EQUAL(data[count - 1], left + round);
    }
  }
  free(data);
}

static _Atomic int total;

// Each message goes to exactly one of the threads that compete for it.
static void compete_for_messages(int thread) {
  int data[repeats * threads];
  if (thread == threads) {
    for (int i = 0; i < LENGTH(data); ++i) data[i] = i + 1;
    for (int count = 1; count <= LENGTH(data); ++count) MPI_Send(data, count, MPI_INT, right, count, MPI_COMM_WORLD);
    return;
  }
  for (int round = 0; round < repeats; ++round) {
    MPI_Message message;
    MPI_Status status;
    int count, found = 0;
    if (thread % 2 == 0) MPI_Mprobe(MPI_ANY_SOURCE, MPI_ANY_TAG, MPI_COMM_WORLD, &message, &status);
    while (thread % 2 == 1 && !found) MPI_Improbe(left, MPI_ANY_TAG, MPI_COMM_WORLD, &found, &message, &status);
    MPI_Get_count(&status, MPI_INT, &count);
    MPI_Mrecv(data, count, MPI_INT, &message, MPI_STATUS_IGNORE);
    CHECK_EQUAL(data[count - 1], status.MPI_TAG);
    total += count;
  }
}

// A probe that is waiting must leave the first message to the receive, and see the second.
static void probe_beside_a_receive(int thread) {
  int value = thread;
  if (thread == 0) MPI_Probe(left, 1, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  if (thread == 1) MPI_Recv(&value, 1, MPI_INT, left, 1, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  if (thread == 2) {
    MPI_Barrier(MPI_COMM_WORLD);
    MPI_Ssend(&value, 1, MPI_INT, right, 1, MPI_COMM_WORLD);
    MPI_Send(&value, 1, MPI_INT, right, 1, MPI_COMM_WORLD);
  }
}

static void add_ints(void* in, void* inout, int* count, MPI_Datatype* type) {
  int size;
  MPI_Type_size(*type, &size);
  for (int i = 0; i < *count * size / (int)sizeof(int); ++i) ((int*)inout)[i] += ((int*)in)[i];
}

// Ranks give the communicators to their threads in different orders.
static void make_collective_calls(int thread) {
  const int own = (thread + world_rank) % threads;
  MPI_Op op;
  MPI_Op_create(add_ints, 1, &op);
  for (int round = 0; round < repeats; ++round) {
    MPI_Comm made;
    MPI_Group group;
    MPI_Request request;
    MPI_Comm_group(comms[own], &group);
    if (round % 4 == 0) MPI_Comm_dup(comms[own], &made);
    if (round % 4 == 1) MPI_Comm_split(comms[own], 0, -world_rank, &made);
    if (round % 4 == 2) MPI_Comm_create(comms[own], group, &made);
    if (round % 4 == 3) MPI_Comm_create_group(comms[own], group, own, &made);
    MPI_Group_free(&group);
    int sum = world_rank + own;
    MPI_Allreduce(MPI_IN_PLACE, &sum, 1, MPI_INT, round % 2 ? op : MPI_SUM, made);
    CHECK_EQUAL(sum, sum_of_ranks() + own * world_size);
    sum = world_rank == 0 ? own : -1;
    MPI_Ibcast(&sum, 1, MPI_INT, 0, comms[own], &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    CHECK_EQUAL(sum, own);
    MPI_Comm_free(&made);
  }
  MPI_Op_free(&op);
}

static MPI_Request shared[threads];
static int received[threads];

// The main thread has started them all.
static void finish_requests(int thread) {
  int index, done = 0;
  MPI_Status status;
  if (thread == 0) MPI_Wait(&shared[0], &status);
  if (thread == 1) MPI_Waitany(1, &shared[1], &index, &status);
  while (thread == 2 && !done) MPI_Test(&shared[2], &done, &status);
  if (thread < 3) {
    CHECK_EQUAL(status.MPI_TAG, thread);
    CHECK_EQUAL(received[thread], left);
    return;
  }
  for (int tag = 2; tag >= 0; --tag) MPI_Ssend(&world_rank, 1, MPI_INT, right, tag, MPI_COMM_WORLD);
}

static int query(void* state, MPI_Status* status) {
  (void)state;
  MPI_Status_set_cancelled(status, 0);
  return MPI_Status_set_elements(status, MPI_BYTE, 7);
}
static int count_free(void* state) { return ++*(int*)state, MPI_SUCCESS; }
static int ignore_cancel(void* state, int is_complete) { return (void)state, (void)is_complete, MPI_SUCCESS; }

static void complete_for_another(int thread) {
  if (thread == 1) {
    MPI_Barrier(MPI_COMM_WORLD);
    MPI_Grequest_complete(shared[1]);
    return;
  }
  MPI_Status status;
  int count;
  MPI_Wait(&shared[0], &status);
  MPI_Get_count(&status, MPI_BYTE, &count);
  CHECK_EQUAL(count, 7);
}

static void check_requests(void) {
  for (int i = 0; i < 3; ++i) MPI_Irecv(&received[i], 1, MPI_INT, left, i, MPI_COMM_WORLD, &shared[i]);
  in_threads(4, finish_requests);
  int frees = 0;
  MPI_Grequest_start(query, count_free, ignore_cancel, &frees, &shared[0]);
  shared[1] = shared[0];
  in_threads(2, complete_for_another);
  CHECK_EQUAL(frees, 1);
}

#if MPI_VERSION >= 4
static int partitions[threads];

static void fill_partition(int thread) {
  partitions[thread] = world_rank * threads + thread;
  MPI_Pready(thread, shared[0]);
  for (int arrived = 0; !arrived;) MPI_Parrived(shared[1], thread, &arrived);
  CHECK_EQUAL(received[thread], left * threads + thread);
}

static void check_partitions(void) {
  MPI_Psend_init(partitions, threads, 1, MPI_INT, right, 0, MPI_COMM_WORLD, MPI_INFO_NULL, &shared[0]);
  MPI_Precv_init(received, threads, 1, MPI_INT, left, 0, MPI_COMM_WORLD, MPI_INFO_NULL, &shared[1]);
  for (int round = 0; round < 2; ++round) {
    memset(received, -1, sizeof received);
    MPI_Startall(2, shared);
    in_threads(threads, fill_partition);
    MPI_Waitall(2, shared, MPI_STATUSES_IGNORE);
  }
  MPI_Request_free(&shared[0]);
  MPI_Request_free(&shared[1]);
}
#endif

static MPI_Win window;

static void draw_tickets(int thread) {
  const int one = 1;
  for (int round = 0, last = -1, ticket; round < repeats; ++round, last = ticket) {
    MPI_Fetch_and_op(&one, &ticket, MPI_INT, right, 0, MPI_SUM, window);
    thread % 2 ? MPI_Win_flush(right, window) : MPI_Win_flush_all(window);
    CHECK(ticket > last);
    total += ticket;
  }
}

static void check_window(void) {
  int* counter;
  MPI_Win_allocate(4 * sizeof *counter, sizeof *counter, MPI_INFO_NULL, MPI_COMM_WORLD, &counter, &window);
  *counter = total = 0;
  MPI_Barrier(MPI_COMM_WORLD);
  MPI_Win_lock_all(0, window);
  in_threads(threads, draw_tickets);
  MPI_Win_unlock_all(window);
  CHECK_EQUAL(total, threads * repeats * (threads * repeats - 1) / 2);
  MPI_Win_free(&window);
}

static MPI_File file;

static void write_and_read(int thread) {
  const int value = world_rank * threads + thread;
  int found = -1;
  MPI_File_write_at(file, value * (MPI_Offset)sizeof value, &value, 1, MPI_INT, MPI_STATUS_IGNORE);
  MPI_File_read_at(file, value * (MPI_Offset)sizeof value, &found, 1, MPI_INT, MPI_STATUS_IGNORE);
  CHECK_EQUAL(found, value);
}

static void check_file(void) {
  file = open_scratch(MPI_COMM_WORLD);
  in_threads(threads, write_and_read);
  MPI_File_close(&file);
}

// Handles are made and freed all at once.
static void make_objects(int thread) {
  MPI_Datatype type;
  MPI_Info info;
  int size, key, found, *value;
  MPI_Type_contiguous(thread + 1, MPI_CHAR, &type);
  MPI_Type_commit(&type);
  MPI_Info_create(&info);
  MPI_Type_create_keyval(MPI_TYPE_NULL_COPY_FN, MPI_TYPE_NULL_DELETE_FN, &key, NULL);
  MPI_Type_set_attr(type, key, &size);
  MPI_Sendrecv(&thread, 1, MPI_INT, 0, thread, &found, 1, MPI_INT, 0, thread, MPI_COMM_SELF, MPI_STATUS_IGNORE);
  CHECK_EQUAL(found, thread);
  MPI_Type_size(type, &size);
  MPI_Type_get_attr(type, key, &value, &found);
  CHECK(found && *value == thread + 1);
  MPI_Type_free(&type);
  MPI_Type_free_keyval(&key);
  MPI_Info_free(&info);
}

void test_threads(void) {
  int level;
  MPI_Query_thread(&level);
  CHECK_EQUAL(level, MPI_THREAD_MULTIPLE);
  if (level != MPI_THREAD_MULTIPLE) return;
  in_threads(threads, pass_round_the_ring);

  in_threads(threads + 1, compete_for_messages);
  CHECK_EQUAL(total, repeats * threads * (repeats * threads + 1) / 2);
  in_threads(3, probe_beside_a_receive);
  MPI_Recv(&level, 1, MPI_INT, left, 1, MPI_COMM_WORLD, MPI_STATUS_IGNORE);

  for (int i = 0; i < threads; ++i) MPI_Comm_dup(MPI_COMM_WORLD, &comms[i]);
  in_threads(threads, make_collective_calls);
  for (int i = 0; i < threads; ++i) MPI_Comm_free(&comms[i]);

  check_requests();
#if MPI_VERSION >= 4
  check_partitions();
#endif
  check_window();
  check_file();
  for (int wave = 0; wave < 4; ++wave) in_threads(25, make_objects);
}
