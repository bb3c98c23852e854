#include "conformance.h"

static int* numbers(int count, int owner) {
  int* values = allocate(count, sizeof(int));
  for (int i = 0; i < count; ++i) values[i] = owner * 1000003 + i;
  return values;
}

static void check_message(const MPI_Status* status, int source, int tag, int count) {
  int received;
  MPI_Get_count(status, MPI_INT, &received);
  CHECK_EQUAL(status->MPI_SOURCE, source);
  CHECK_EQUAL(status->MPI_TAG, tag);
  CHECK_EQUAL(received, count);
}

typedef int Send(const void*, int, MPI_Datatype, int, int, MPI_Comm);
typedef int RequestSend(const void*, int, MPI_Datatype, int, int, MPI_Comm, MPI_Request*);

// Each mode, in each form, round the ring.
static void test_modes(int count) {
  Send* const blocking[] = {MPI_Send, MPI_Ssend, MPI_Bsend, MPI_Rsend};
  RequestSend* const with_request[] = {MPI_Isend,     MPI_Issend,     MPI_Ibsend,     MPI_Irsend,
                                       MPI_Send_init, MPI_Ssend_init, MPI_Bsend_init, MPI_Rsend_init};
  int *sent = numbers(count, world_rank), *expected = numbers(count, left);
  int room = 3 * (count * (int)sizeof(int) + MPI_BSEND_OVERHEAD), detached_room;
  void *attached = allocate(room, 1), *detached;
  MPI_Buffer_attach(attached, room);
  for (int way = 0; way < 12; ++way) {
    snprintf(current_case, sizeof current_case, "[%d integers, way %d]", count, way);
    int* received = allocate(count + 2, sizeof(int));
    MPI_Request requests[2] = {MPI_REQUEST_NULL, MPI_REQUEST_NULL};
    MPI_Status statuses[2];
    MPI_Irecv(received, count + 2, MPI_INT, left, way, MPI_COMM_WORLD, &requests[0]);
    if (way % 4 == 3) MPI_Barrier(MPI_COMM_WORLD);
    if (way < 4) blocking[way](sent, count, MPI_INT, right, way, MPI_COMM_WORLD);
    if (way >= 4) with_request[way - 4](sent, count, MPI_INT, right, way, MPI_COMM_WORLD, &requests[1]);
    if (way >= 8) MPI_Start(&requests[1]);
    MPI_Waitall(2, requests, statuses);
    if (way >= 8) MPI_Request_free(&requests[1]);
    check_message(&statuses[0], left, way, count);
    CHECK(memcmp(received, expected, sizeof(int) * (size_t)(count + 1)) == 0);
    CHECK(requests[0] == MPI_REQUEST_NULL && requests[1] == MPI_REQUEST_NULL);
    free(received);
  }
  MPI_Buffer_detach(&detached, &detached_room);
  CHECK(detached == attached && detached_room == room);

  MPI_Status status;
  MPI_Sendrecv_replace(sent, count, MPI_INT, right, 20, left, 20, MPI_COMM_WORLD, &status);
  check_message(&status, left, 20, count);
  CHECK(memcmp(sent, expected, sizeof(int) * (size_t)count) == 0);
  free(attached);
  free(sent);
  free(expected);
  current_case[0] = '\0';
}

// A short message does not overtake a long one, but a receive may pick a later tag first.
static void test_order(void) {
  enum { LONG = 50000 };
  int *sent = numbers(LONG, world_rank), *received = allocate(LONG, sizeof(int));
  const int counts[] = {LONG, 1, 2, 3}, tags[] = {1, 1, 2, 3};
  MPI_Request requests[4];
  MPI_Status status;
  for (int i = 0; i < 4; ++i) MPI_Isend(sent, counts[i], MPI_INT, right, tags[i], MPI_COMM_WORLD, &requests[i]);
  MPI_Recv(received, LONG, MPI_INT, MPI_ANY_SOURCE, 3, MPI_COMM_WORLD, &status);
  check_message(&status, left, 3, 3);
  for (int i = 0; i < 3; ++i) {
    MPI_Recv(received, LONG, MPI_INT, left, MPI_ANY_TAG, MPI_COMM_WORLD, &status);
    check_message(&status, left, tags[i], counts[i]);
  }
  MPI_Waitall(4, requests, MPI_STATUSES_IGNORE);
  free(sent);
  free(received);
}

static void test_wildcards(void) {
  MPI_Barrier(MPI_COMM_WORLD);
  if (world_rank > 0) MPI_Send(&world_rank, 1, MPI_INT, 0, 100 + world_rank, MPI_COMM_WORLD);
  long sum = 0;
  for (int i = 1; world_rank == 0 && i < world_size; ++i) {
    int sender;
    MPI_Status status;
    MPI_Recv(&sender, 1, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG, MPI_COMM_WORLD, &status);
    check_message(&status, sender, 100 + sender, 1);
    sum += sender - i;
  }
  CHECK_EQUAL(sum, 0);
  MPI_Barrier(MPI_COMM_WORLD);
}

static void test_probes(void) {
  int *sent = numbers(4, world_rank), received[4] = {0}, found = 0;
  MPI_Request requests[4];
  MPI_Message first, second;
  MPI_Status status;
  MPI_Iprobe(MPI_ANY_SOURCE, 77, MPI_COMM_WORLD, &found, &status);
  CHECK(!found);
  for (int i = 0; i < 3; ++i) MPI_Isend(sent, i + 1, MPI_INT, right, 5, MPI_COMM_WORLD, &requests[i]);
  while (!found) MPI_Iprobe(left, MPI_ANY_TAG, MPI_COMM_WORLD, &found, &status);
  check_message(&status, left, 5, 1);

  // A matched probe hides its message from all that follow.
  MPI_Mprobe(MPI_ANY_SOURCE, 5, MPI_COMM_WORLD, &first, &status);
  check_message(&status, left, 5, 1);
  for (found = 0; !found;) MPI_Improbe(left, 5, MPI_COMM_WORLD, &found, &second, &status);
  check_message(&status, left, 5, 2);
  MPI_Probe(left, 5, MPI_COMM_WORLD, &status);
  check_message(&status, left, 5, 3);
  MPI_Mrecv(received, 4, MPI_INT, &second, &status);
  check_message(&status, left, 5, 2);
  CHECK(second == MPI_MESSAGE_NULL && received[1] == left * 1000003 + 1 && received[2] == 0);
  MPI_Recv(received, 4, MPI_INT, left, 5, MPI_COMM_WORLD, &status);
  check_message(&status, left, 5, 3);
  MPI_Imrecv(received, 4, MPI_INT, &first, &requests[3]);
  MPI_Wait(&requests[3], &status);
  check_message(&status, left, 5, 1);
  MPI_Waitall(3, requests, MPI_STATUSES_IGNORE);
  free(sent);
}

static void test_null_process(void) {
  int value = 7;
  MPI_Status status;
  MPI_Message message;
  MPI_Sendrecv(&world_rank, 1, MPI_INT, MPI_PROC_NULL, 0, &value, 1, MPI_INT, MPI_PROC_NULL, 0, MPI_COMM_WORLD,
               &status);
  check_message(&status, MPI_PROC_NULL, MPI_ANY_TAG, 0);
  MPI_Mprobe(MPI_PROC_NULL, 0, MPI_COMM_WORLD, &message, &status);
  CHECK(message == MPI_MESSAGE_NO_PROC);
  MPI_Mrecv(&value, 1, MPI_INT, &message, &status);
  check_message(&status, MPI_PROC_NULL, MPI_ANY_TAG, 0);
  CHECK(message == MPI_MESSAGE_NULL && value == 7);
}

void test_point_to_point(void) {
  const int counts[] = {0, 3, 70001};
  for (int i = 0; i < LENGTH(counts); ++i) test_modes(counts[i]);
  test_order();
  test_wildcards();
  test_probes();
  test_null_process();
}
