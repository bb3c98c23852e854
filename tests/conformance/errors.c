#include "conformance.h"

int class_of(int code) {
  int error_class;
  MPI_Error_class(code, &error_class);
  return error_class;
}

static void test_arguments(MPI_Comm comm) {
  int in = 0, out = 0;
  MPI_Datatype type;
  MPI_Group group, subset;
  CHECK_FAILS(MPI_Send(&in, -1, MPI_INT, 0, 0, comm), MPI_ERR_COUNT);
  CHECK_FAILS(MPI_Send(&in, 1, MPI_DATATYPE_NULL, 0, 0, comm), MPI_ERR_TYPE);
  CHECK_FAILS(MPI_Send(&in, 1, MPI_INT, world_size, 0, comm), MPI_ERR_RANK);
  CHECK_FAILS(MPI_Send(&in, 1, MPI_INT, MPI_ANY_SOURCE, 0, comm), MPI_ERR_RANK);
  CHECK_FAILS(MPI_Send(&in, 1, MPI_INT, 0, MPI_ANY_TAG, comm), MPI_ERR_TAG);
  CHECK_FAILS(MPI_Send(NULL, 1, MPI_INT, 0, 0, comm), MPI_ERR_BUFFER);
  CHECK_FAILS(MPI_Barrier(MPI_COMM_NULL), MPI_ERR_COMM);
  CHECK_FAILS(MPI_Bcast(&in, 1, MPI_INT, world_size, comm), MPI_ERR_ROOT);
  CHECK_FAILS(MPI_Allreduce(&in, &out, 1, MPI_FLOAT, MPI_BXOR, comm), MPI_ERR_OP);
  CHECK_FAILS(MPI_Allreduce(&in, &out, 1, MPI_INT, MPI_OP_NULL, comm), MPI_ERR_OP);
  CHECK_FAILS(MPI_Comm_rank(comm, NULL), MPI_ERR_ARG);
  CHECK_FAILS(MPI_Cartdim_get(comm, &out), MPI_ERR_TOPOLOGY);
  CHECK_FAILS(MPI_Dims_create(7, 2, (int[]){2, 0}), MPI_ERR_DIMS);
  MPI_Type_contiguous(1, MPI_INT, &type);
  CHECK_FAILS(MPI_Send(&in, 1, type, 0, 0, comm), MPI_ERR_TYPE);
  MPI_Type_free(&type);
  type = MPI_INT;
  CHECK_FAILS(MPI_Type_free(&type), MPI_ERR_TYPE);
  MPI_Comm_group(comm, &group);
  CHECK_FAILS(MPI_Group_incl(group, 1, &world_size, &subset), MPI_ERR_RANK);
  MPI_Group_free(&group);
}

static void test_truncation(MPI_Comm comm) {
  const int sent[3] = {1, 2, 3};
  int received[3] = {0};
  MPI_Request requests[3];
  MPI_Status status;
  MPI_Isend(sent, 3, MPI_INT, right, 1, comm, &requests[0]);
  MPI_Isend(sent, 3, MPI_INT, right, 2, comm, &requests[1]);
  CHECK_FAILS(MPI_Recv(received, 2, MPI_INT, left, 1, comm, &status), MPI_ERR_TRUNCATE);
  MPI_Irecv(received, 2, MPI_INT, left, 2, comm, &requests[2]);
  CHECK_FAILS(MPI_Waitall(1, &requests[2], &status), MPI_ERR_IN_STATUS);
  CHECK_FAILS(status.MPI_ERROR, MPI_ERR_TRUNCATE);
  CHECK_EQUAL(received[2], 0);
  MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
}

static MPI_Comm handled_comm;
static int handled_class;

static void note_error(MPI_Comm* comm, int* code, ...) {
  handled_comm = *comm;
  handled_class = class_of(*code);
}

static void test_handlers(MPI_Comm comm) {
  MPI_Errhandler handler;
  MPI_Comm child;
  MPI_Comm_create_errhandler(note_error, &handler);
  MPI_Comm_set_errhandler(comm, handler);
  MPI_Errhandler_free(&handler);
  MPI_Comm_split(comm, 0, 0, &child);
  CHECK_FAILS(MPI_Send(NULL, 0, MPI_INT, 0, -7, child), MPI_ERR_TAG);
  CHECK(handled_comm == child && handled_class == MPI_ERR_TAG);

  int own_class, own_code, length;
  char text[MPI_MAX_ERROR_STRING];
  MPI_Add_error_class(&own_class);
  MPI_Add_error_code(own_class, &own_code);
  MPI_Add_error_string(own_code, "out of tune");
  MPI_Comm_call_errhandler(comm, own_code);
  MPI_Error_string(own_code, text, &length);
  CHECK(handled_comm == comm && handled_class == own_class && strcmp(text, "out of tune") == 0);
  MPI_Error_string(MPI_ERR_TRUNCATE, text, &length);
  CHECK(strstr(text, "truncated") && length == (int)strlen(text));
  MPI_Comm_free(&child);
}

void test_errors(void) {
  MPI_Errhandler original;
  MPI_Comm comm;
  MPI_Comm_get_errhandler(MPI_COMM_WORLD, &original);
  CHECK(original == MPI_ERRORS_ARE_FATAL);
  MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
  MPI_Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_RETURN);
  MPI_Comm_dup(MPI_COMM_WORLD, &comm);
  test_arguments(comm);
  test_truncation(comm);
  test_handlers(comm);
  MPI_Comm_free(&comm);
  MPI_Comm_set_errhandler(MPI_COMM_WORLD, original);
  MPI_Comm_set_errhandler(MPI_COMM_SELF, original);
  MPI_Errhandler_free(&original);
}
