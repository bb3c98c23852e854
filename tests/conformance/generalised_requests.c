#include "conformance.h"

typedef struct {
  int queries, frees, cancels, was_complete, code;
} Calls;

static int query_calls(void* state, MPI_Status* status) {
  Calls* calls = state;
  ++calls->queries;
  status->MPI_SOURCE = MPI_UNDEFINED;
  status->MPI_TAG = 44;
  MPI_Status_set_elements(status, MPI_INT, 3);
  MPI_Status_set_cancelled(status, calls->cancels > 0);
  return calls->code;
}

static int free_calls(void* state) {
  ++((Calls*)state)->frees;
  return MPI_SUCCESS;
}

static int cancel_calls(void* state, int is_complete) {
  ++((Calls*)state)->cancels;
  ((Calls*)state)->was_complete = is_complete;
  return MPI_SUCCESS;
}

static MPI_Request start_with(Calls* calls) {
  MPI_Request request;
  *calls = (Calls){0};
  MPI_Grequest_start(query_calls, free_calls, cancel_calls, calls, &request);
  return request;
}

void test_generalised_requests(void) {
  Calls calls;
  MPI_Status status;
  int flag, value;
  MPI_Request request = start_with(&calls);
  MPI_Test(&request, &flag, &status);
  CHECK(!flag && calls.queries == 0);
  MPI_Cancel(&request);
  CHECK(calls.cancels == 1 && !calls.was_complete);
  MPI_Grequest_complete(request);
  MPI_Cancel(&request);
  CHECK(calls.cancels == 2 && calls.was_complete);
  MPI_Request_get_status(request, &flag, &status);
  CHECK(flag && calls.queries == 1 && calls.frees == 0 && status.MPI_TAG == 44);
  MPI_Wait(&request, &status);
  CHECK(request == MPI_REQUEST_NULL && calls.queries == 2 && calls.frees == 1);
  MPI_Get_count(&status, MPI_INT, &value);
  MPI_Test_cancelled(&status, &flag);
  CHECK(status.MPI_SOURCE == MPI_UNDEFINED && status.MPI_TAG == 44 && value == 3 && flag);

  // Beside a request of the library's.
  MPI_Request both[2] = {start_with(&calls)};
  MPI_Ibarrier(MPI_COMM_WORLD, &both[1]);
  MPI_Waitany(2, both, &value, MPI_STATUS_IGNORE);
  CHECK_EQUAL(value, 1);
  MPI_Grequest_complete(both[0]);
  MPI_Waitall(2, both, MPI_STATUSES_IGNORE);
  CHECK_EQUAL(calls.frees, 1);

  for (int frees_first = 0; frees_first < 2; ++frees_first) {
    const MPI_Request copy = request = start_with(&calls);
    if (frees_first) MPI_Request_free(&request);
    if (!is_mpich_family) CHECK_EQUAL(calls.frees, 0);  // MPICH does not wait for completion
    MPI_Grequest_complete(copy);
    if (!frees_first) MPI_Request_free(&request);
    CHECK(calls.frees == 1 && calls.queries == 0);
  }

  MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
  request = start_with(&calls);
  calls.code = MPI_ERR_DIMS;
  MPI_Grequest_complete(request);
  CHECK_EQUAL(MPI_Wait(&request, &status) == MPI_SUCCESS, false);
  MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_ARE_FATAL);
}
