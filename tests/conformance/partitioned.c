#include "conformance.h"

#if MPI_VERSION >= 4

// Around the ring, with the two sides dividing the data differently, and the receiver's ints `step` apart.
static void test_rounds(int send_parts, int receive_parts, int total, int step) {
  snprintf(current_case, sizeof current_case, "%d to %d partitions of %d, step %d", send_parts, receive_parts, total,
           step);
  int *out = allocate(total, sizeof(int)), *in = allocate(total * step, sizeof(int));
  const int each = total / receive_parts;
  MPI_Datatype spaced;
  MPI_Request send, receive;
  MPI_Status status;
  int flag = 0, count;
  MPI_Type_create_resized(MPI_INT, 0, step * 4, &spaced);
  MPI_Type_commit(&spaced);
  MPI_Psend_init(out, send_parts, total / send_parts, MPI_INT, right, 3, MPI_COMM_WORLD, MPI_INFO_NULL, &send);
  MPI_Precv_init(in, receive_parts, each, spaced, left, 3, MPI_COMM_WORLD, MPI_INFO_NULL, &receive);
  if (!is_mpich_family) {  // which refuses an inactive request
    MPI_Parrived(receive, 0, &flag);
    CHECK(flag);
  }
  for (int round = 0; round < 3; ++round) {
    MPI_Start(&receive);
    MPI_Start(&send);
    MPI_Test(&send, &flag, MPI_STATUS_IGNORE);
    CHECK(!flag);
    MPI_Parrived(receive, receive_parts - 1, &flag);
    CHECK(!flag);
    MPI_Barrier(MPI_COMM_WORLD);
    for (int i = 0; i < total; ++i) out[i] = i + 7 * world_rank + round;  // only now, after the start
    for (int part = send_parts - 1; part >= 0; --part) {
      if (round == 0) MPI_Pready(part, send);
      if (round == 1) MPI_Pready_list(1, &part, send);
    }
    if (round == 2) MPI_Pready_range(0, send_parts - 1, send);
    for (int part = 0; part < receive_parts && round < 2; ++part) {
      for (flag = 0; !flag;) MPI_Parrived(receive, part, &flag);
      const int last = (part + 1) * each - 1;
      CHECK_EQUAL(in[last * step], last + 7 * left + round);
    }
    MPI_Wait(&send, MPI_STATUS_IGNORE);
    MPI_Wait(&receive, &status);
    MPI_Get_count(&status, MPI_INT, &count);
    CHECK(status.MPI_SOURCE == left && status.MPI_TAG == 3 && count == total);
    int wrong = 0;
    for (int i = 0; i < total * step; ++i) wrong += in[i] != (i % step ? 0 : i / step + 7 * left + round);
    CHECK_EQUAL(wrong, 0);
  }
  MPI_Request_free(&send);
  MPI_Request_free(&receive);
  MPI_Type_free(&spaced);
  free(out);
  free(in);
  current_case[0] = '\0';
}

// By the order of the initialising calls, whatever that of the starts, and never with an ordinary receive.
static void test_order_of_matching(void) {
  int out[2] = {1, 2}, in[2] = {0}, flag;
  MPI_Request requests[4];
  for (int i = 0; i < 2; ++i) {
    MPI_Psend_init(&out[i], 1, 1, MPI_INT, right, 0, MPI_COMM_WORLD, MPI_INFO_NULL, &requests[1 - i]);
    MPI_Precv_init(&in[i], 1, 1, MPI_INT, left, 0, MPI_COMM_WORLD, MPI_INFO_NULL, &requests[2 + i]);
  }
  MPI_Startall(4, requests);
  for (int i = 0; i < 2; ++i) MPI_Pready(0, requests[i]);
  MPI_Barrier(MPI_COMM_WORLD);
  MPI_Iprobe(MPI_ANY_SOURCE, MPI_ANY_TAG, MPI_COMM_WORLD, &flag, MPI_STATUS_IGNORE);
  CHECK(!flag);
  for (int i = 0; i < 4; ++i) MPI_Waitany(4, requests, &flag, MPI_STATUS_IGNORE);
  CHECK(in[0] == 1 && in[1] == 2);
  for (int i = 0; i < 4; ++i) MPI_Request_free(&requests[i]);
  MPI_Barrier(MPI_COMM_WORLD);
}

static void test_empty_partitions(void) {
  int nothing = 0, flag = 0;
  MPI_Request requests[2];
  MPI_Psend_init(&nothing, 2, 0, MPI_INT, right, 0, MPI_COMM_WORLD, MPI_INFO_NULL, &requests[0]);
  MPI_Precv_init(&nothing, 2, 0, MPI_INT, left, 0, MPI_COMM_WORLD, MPI_INFO_NULL, &requests[1]);
  for (int round = 0; round < 2; ++round) {
    MPI_Startall(2, requests);
    MPI_Pready(0, requests[0]);
    MPI_Barrier(MPI_COMM_WORLD);
    MPI_Parrived(requests[1], 1, &flag);
    CHECK(!flag);
    MPI_Barrier(MPI_COMM_WORLD);
    MPI_Pready(1, requests[0]);
    while (!flag) MPI_Parrived(requests[1], 1, &flag);
    for (int i = 0; i < 2; ++i) MPI_Wait(&requests[i], MPI_STATUS_IGNORE);
  }
  for (int i = 0; i < 2; ++i) MPI_Request_free(&requests[i]);
}

void test_partitioned(void) {
  test_empty_partitions();
  test_rounds(4, 4, 8, 1);
  test_rounds(3, 5, 30, 2);
  test_rounds(2, 1, 60000, 1);
  test_order_of_matching();
}

#else
void test_partitioned(void) {}  // the library has none
#endif
