#include "conformance.h"

enum { MESSAGES = 5 };
typedef enum { WAITANY, TESTANY, WAITSOME, TESTSOME, TESTALL, WAYS } Way;

// Returns how many requests it completed, or MPI_UNDEFINED if none was active.
static int complete(Way way, MPI_Request* requests, int* indices, MPI_Status* statuses) {
  int count = 1, done = 1;
  if (way == WAITANY) MPI_Waitany(MESSAGES, requests, indices, statuses);
  if (way == TESTANY) MPI_Testany(MESSAGES, requests, indices, &done, statuses);
  if (way == WAITSOME) MPI_Waitsome(MESSAGES, requests, &count, indices, statuses);
  if (way == TESTSOME) MPI_Testsome(MESSAGES, requests, &count, indices, statuses);
  if (way == TESTALL) MPI_Testall(MESSAGES, requests, &done, statuses);
  for (int i = 0; way == TESTALL && i < MESSAGES; ++i) indices[i] = i;
  if (!done) return 0;
  return way == TESTALL ? MESSAGES : way <= TESTANY && indices[0] == MPI_UNDEFINED ? MPI_UNDEFINED : count;
}

static void test_completion(Way way, bool persistent) {
  snprintf(current_case, sizeof current_case, "[way %d, persistent %d]", way, persistent);
  int received[MESSAGES], indices[MESSAGES];
  MPI_Request requests[MESSAGES];
  MPI_Status statuses[MESSAGES];
  for (int i = 0; i < MESSAGES; ++i) {
    (persistent ? MPI_Recv_init : MPI_Irecv)(&received[i], 1, MPI_INT, left, i, MPI_COMM_WORLD, &requests[i]);
  }
  for (int round = 0; round <= persistent; ++round) {
    if (persistent) MPI_Startall(MESSAGES, requests);
    if (way != WAITANY && way != WAITSOME) CHECK_EQUAL(complete(way, requests, indices, statuses), 0);
    MPI_Barrier(MPI_COMM_WORLD);
    for (int i = MESSAGES - 1; i >= 0; --i) MPI_Send(&(int){10 * i + round}, 1, MPI_INT, right, i, MPI_COMM_WORLD);
    for (int seen = 0; seen != (1 << MESSAGES) - 1;) {
      const int count = complete(way, requests, indices, statuses);
      for (int n = 0; n < count; ++n) {
        const int i = indices[n];
        CHECK(!(seen & 1 << i) && statuses[n].MPI_TAG == i && received[i] == 10 * i + round);
        CHECK_EQUAL(requests[i] != MPI_REQUEST_NULL, persistent);
        seen |= 1 << i;
      }
    }
    if (way != TESTALL) CHECK_EQUAL(complete(way, requests, indices, statuses), MPI_UNDEFINED);
  }
  for (int i = 0; persistent && i < MESSAGES; ++i) MPI_Request_free(&requests[i]);
  current_case[0] = '\0';
}

static void test_null_request(void) {
  MPI_Request request = MPI_REQUEST_NULL;
  MPI_Status status;
  int count;
  MPI_Wait(&request, &status);
  MPI_Get_count(&status, MPI_INT, &count);
  CHECK(status.MPI_SOURCE == MPI_ANY_SOURCE && status.MPI_TAG == MPI_ANY_TAG && count == 0);
}

static void test_cancel(void) {
  int value = -1, cancelled, done = 0;
  MPI_Request request;
  MPI_Status status;
  MPI_Irecv(&value, 1, MPI_INT, left, 9, MPI_COMM_WORLD, &request);
  MPI_Cancel(&request);
  MPI_Wait(&request, &status);
  MPI_Test_cancelled(&status, &cancelled);
  CHECK(cancelled && value == -1);
  MPI_Barrier(MPI_COMM_WORLD);

  // The next receive gets the message, and once it has, is past cancelling.
  MPI_Irecv(&value, 1, MPI_INT, left, 9, MPI_COMM_WORLD, &request);
  MPI_Send(&world_rank, 1, MPI_INT, right, 9, MPI_COMM_WORLD);
  while (!done) MPI_Request_get_status(request, &done, &status);
  CHECK(value == left && status.MPI_TAG == 9);
  MPI_Cancel(&request);
  MPI_Wait(&request, &status);
  MPI_Test_cancelled(&status, &cancelled);
  CHECK(!cancelled);
}

static void test_synchronous_send_waits(void) {
  int value, done;
  MPI_Request request;
  MPI_Issend(&world_rank, 1, MPI_INT, right, 11, MPI_COMM_WORLD, &request);
  MPI_Barrier(MPI_COMM_WORLD);
  MPI_Test(&request, &done, MPI_STATUS_IGNORE);
  CHECK(!done);
  MPI_Barrier(MPI_COMM_WORLD);
  MPI_Recv(&value, 1, MPI_INT, left, 11, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  MPI_Wait(&request, MPI_STATUS_IGNORE);
}

// A request goes on when it, its datatype and its communicator have all been freed.
static void test_freed_while_active(void) {
  const int sent[3] = {world_rank, -1, world_rank + 1};
  int received[3] = {0};
  MPI_Datatype type;
  MPI_Comm comm;
  MPI_Request send, receive;
  MPI_Comm_dup(MPI_COMM_WORLD, &comm);
  MPI_Type_vector(2, 1, 2, MPI_INT, &type);
  MPI_Type_commit(&type);
  MPI_Irecv(received, 1, type, left, 0, comm, &receive);
  MPI_Issend(sent, 1, type, right, 0, comm, &send);
  MPI_Request_free(&send);
  MPI_Type_free(&type);
  MPI_Comm_free(&comm);
  MPI_Wait(&receive, MPI_STATUS_IGNORE);
  CHECK(send == MPI_REQUEST_NULL && received[0] == left && received[1] == 0 && received[2] == left + 1);
  MPI_Barrier(MPI_COMM_WORLD);
}

void test_requests(void) {
  for (Way way = 0; way < WAYS; ++way) {
    test_completion(way, false);
    test_completion(way, true);
  }
  test_null_request();
  test_cancel();
  test_synchronous_send_waits();
  test_freed_while_active();
#if MPI_VERSION >= 4
  int value = world_rank;
  MPI_Request request;
  MPI_Isendrecv_replace(&value, 1, MPI_INT, right, 0, left, 0, MPI_COMM_WORLD, &request);
  MPI_Wait(&request, MPI_STATUS_IGNORE);
  CHECK_EQUAL(value, left);
#endif
}
