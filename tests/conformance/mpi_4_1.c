// The small additions of MPI 4.1, and the tool interface. They are looked up as the program runs, since mpi.h may be
// older than the library.
#define _GNU_SOURCE
#include <dlfcn.h>

#include "conformance.h"

// NOLINTNEXTLINE(bugprone-macro-parentheses): the parameters are part of a type
#define CALL(name, parameters) (__extension__(int(*) parameters) dlsym(RTLD_DEFAULT, "MPI_" #name))

static void test_statuses_of_many(void) {
  int value = 0, flag = 0, count = 0, indices[2];
  MPI_Status statuses[2];
  MPI_Request requests[2] = {MPI_REQUEST_NULL};
  int (*const all)(int, MPI_Request*, int*, MPI_Status*) =
      CALL(Request_get_status_all, (int, MPI_Request*, int*, MPI_Status*));
  MPI_Irecv(&value, 1, MPI_INT, left, 5, MPI_COMM_WORLD, &requests[1]);
  all(2, requests, &flag, statuses);
  CHECK(!flag);
  MPI_Barrier(MPI_COMM_WORLD);
  MPI_Send(&world_rank, 1, MPI_INT, right, 5, MPI_COMM_WORLD);
  while (!flag) all(2, requests, &flag, statuses);
  CHECK(statuses[1].MPI_TAG == 5 && value == left);
  CALL(Request_get_status_any, (int, MPI_Request*, int*, int*, MPI_Status*))(2, requests, indices, &flag, statuses);
  CHECK(flag && indices[0] == 1 && statuses[0].MPI_SOURCE == left);
  CALL(Request_get_status_some, (int, MPI_Request*, int*, int*, MPI_Status*))(2, requests, &count, indices, statuses);
  CHECK(count == 1 && indices[0] == 1 && requests[1] != MPI_REQUEST_NULL);
  MPI_Wait(&requests[1], MPI_STATUS_IGNORE);
}

static void test_buffer_of_communicator(void) {
  static char buffer[1000];
  void* address = NULL;
  int value = -1, size = 0;
  MPI_Request flush;
  CALL(Comm_attach_buffer, (MPI_Comm, void*, int))(MPI_COMM_WORLD, buffer, sizeof buffer);
  MPI_Bsend(&world_rank, 1, MPI_INT, right, 0, MPI_COMM_WORLD);
  CALL(Comm_iflush_buffer, (MPI_Comm, MPI_Request*))(MPI_COMM_WORLD, &flush);
  MPI_Recv(&value, 1, MPI_INT, left, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  MPI_Wait(&flush, MPI_STATUS_IGNORE);
  CALL(Comm_flush_buffer, (MPI_Comm))(MPI_COMM_WORLD);
  CALL(Comm_detach_buffer, (MPI_Comm, void*, int*))(MPI_COMM_WORLD, &address, &size);
  CHECK(value == left && address == buffer && size == sizeof buffer);
}

static void test_removing_errors(void) {
  int error_class, code, length;
  char text[MPI_MAX_ERROR_STRING];
  MPI_Add_error_class(&error_class);
  MPI_Add_error_code(error_class, &code);
  MPI_Add_error_string(code, "text");
  CALL(Remove_error_string, (int))(code);
  MPI_Error_string(code, text, &length);
  CHECK(strstr(text, "text") == NULL);
  MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
  CHECK(CALL(Remove_error_class, (int))(error_class) != MPI_SUCCESS);
  CHECK_EQUAL(CALL(Remove_error_code, (int))(code), MPI_SUCCESS);
  CHECK_EQUAL(CALL(Remove_error_class, (int))(error_class), MPI_SUCCESS);
  MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_ARE_FATAL);
}

static void test_value_index(void) {
  MPI_Datatype pair;
  CALL(Type_get_value_index, (MPI_Datatype, MPI_Datatype, MPI_Datatype*))(MPI_DOUBLE, MPI_INT, &pair);
  CHECK(pair == MPI_DOUBLE_INT);
  CALL(Type_get_value_index, (MPI_Datatype, MPI_Datatype, MPI_Datatype*))(MPI_DOUBLE, MPI_FLOAT, &pair);
  CHECK(pair == MPI_DATATYPE_NULL);
}

static void test_names_of_null_handles(void) {
  char name[MPI_MAX_OBJECT_NAME];
  MPI_Comm_get_name(MPI_COMM_NULL, name, &(int){0});
  CHECK(strcmp(name, "MPI_COMM_NULL") == 0);
  MPI_Type_get_name(MPI_DATATYPE_NULL, name, &(int){0});
  CHECK(strcmp(name, "MPI_DATATYPE_NULL") == 0);
  MPI_Win_get_name(MPI_WIN_NULL, name, &(int){0});
  CHECK(strcmp(name, "MPI_WIN_NULL") == 0);
}

static void test_tool_interface(void) {
  int count = -1;
  MPI_T_pvar_session session;
  MPI_T_cvar_handle variable;
  MPI_T_init_thread(MPI_THREAD_SINGLE, &count);
  MPI_T_cvar_get_num(&count);
  const int code = MPI_T_cvar_handle_alloc(count, NULL, &variable, &count);
  CHECK(is_open_mpi ? code != MPI_SUCCESS : code == MPI_T_ERR_INVALID_INDEX);
  CHECK_EQUAL(MPI_T_pvar_session_create(&session), MPI_SUCCESS);
  CHECK_EQUAL(MPI_T_pvar_start(session, MPI_T_PVAR_ALL_HANDLES), MPI_SUCCESS);
  CHECK_EQUAL(MPI_T_pvar_session_free(&session), MPI_SUCCESS);
  CHECK(session == MPI_T_PVAR_SESSION_NULL);
  MPI_T_finalize();
}

void test_additions_of_mpi_4_1(void) {
  test_tool_interface();
  if (dlsym(RTLD_DEFAULT, "MPI_Request_get_status_all") == NULL) return;
  test_statuses_of_many();
  test_buffer_of_communicator();
  test_removing_errors();
  test_value_index();
  test_names_of_null_handles();
}
