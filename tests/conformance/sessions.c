#include "conformance.h"

#if MPI_VERSION >= 4

static int session_errors;
static MPI_Session handled_session;

static void note_session_error(MPI_Session* session, int* code, ...) {
  session_errors += *code != MPI_SUCCESS;
  handled_session = *session;
}

static void test_process_sets(MPI_Session session) {
  int count = 0, known = 0;
  MPI_Session_get_num_psets(session, MPI_INFO_NULL, &count);
  for (int i = 0; i < count; ++i) {
    char name[MPI_MAX_PSET_NAME_LEN] = "untouched", text[20] = "";
    int length = 0, found, size;
    MPI_Info facts;
    MPI_Group group;
    MPI_Session_get_nth_pset(session, MPI_INFO_NULL, i, &length, name);
    CHECK(strcmp(name, "untouched") == 0);
    const int needed = length;
    MPI_Session_get_nth_pset(session, MPI_INFO_NULL, i, &length, name);
    CHECK_EQUAL((int)strlen(name) + 1, needed);
    const int expected = strcmp(name, "mpi://WORLD") == 0 ? world_size : strcmp(name, "mpi://SELF") == 0;
    if (expected == 0) continue;
    ++known;
    MPI_Session_get_pset_info(session, name, &facts);
    MPI_Info_get(facts, "mpi_size", sizeof text - 1, text, &found);
    CHECK_EQUAL(atoi(text), expected);
    MPI_Info_free(&facts);
    MPI_Group_from_session_pset(session, name, &group);
    MPI_Group_size(group, &size);
    CHECK_EQUAL(size, expected);
    MPI_Group_free(&group);
  }
  CHECK_EQUAL(known, 2);
}

static MPI_Group of_parity(MPI_Group everyone, int parity) {
  MPI_Group group;
  MPI_Group_range_incl(everyone, 1, (int[][3]){{parity, world_size - 1, 2}}, &group);
  return group;
}

static void test_from_groups(MPI_Session session) {
  MPI_Group everyone;
  MPI_Comm comms[2];
  MPI_Errhandler handler;
  MPI_Request sends[2];
  int value, members = 1;
  MPI_Group_from_session_pset(session, "mpi://WORLD", &everyone);
  // The same tag may be used again, and still makes a new context.
  for (int i = 0; i < 2; ++i) MPI_Comm_create_from_group(everyone, "tag", MPI_INFO_NULL, MPI_ERRORS_RETURN, &comms[i]);
  MPI_Comm_get_errhandler(comms[0], &handler);
  CHECK(handler == MPI_ERRORS_RETURN);
  MPI_Errhandler_free(&handler);
  static const int sent[2] = {10, 11};
  for (int i = 0; i < 2; ++i) MPI_Isend(&sent[i], 1, MPI_INT, right, 0, comms[i], &sends[i]);
  for (int i = 1; i >= 0; --i) {
    MPI_Recv(&value, 1, MPI_INT, left, 0, comms[i], MPI_STATUS_IGNORE);
    CHECK_EQUAL(value, sent[i]);
  }
  MPI_Waitall(2, sends, MPI_STATUSES_IGNORE);
  for (int i = 0; i < 2; ++i) MPI_Comm_free(&comms[i]);

  const int parity = world_rank % 2;
  MPI_Group own = of_parity(everyone, parity);
  MPI_Comm_create_from_group(own, parity ? "odd" : "even", MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &comms[0]);
  MPI_Allreduce(MPI_IN_PLACE, &members, 1, MPI_INT, MPI_SUM, comms[0]);
  CHECK_EQUAL(members, (world_size + 1 - parity) / 2);
  MPI_Comm_free(&comms[0]);
  if (world_size > 1) {
    MPI_Group others = of_parity(everyone, 1 - parity);
    MPI_Intercomm_create_from_groups(own, 0, others, 0, "both", MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &comms[0]);
    MPI_Allreduce(&(int){1}, &value, 1, MPI_INT, MPI_SUM, comms[0]);
    CHECK_EQUAL(value, world_size - members);
    MPI_Comm_free(&comms[0]);
    MPI_Group_free(&others);
  }
  MPI_Group_free(&own);
  MPI_Group_free(&everyone);
}

void test_sessions(void) {
  MPI_Session first, second;
  MPI_Errhandler own, found;
  MPI_Info hints;
  MPI_Group group;
  MPI_Info_create(&hints);
  MPI_Info_set(hints, "thread_level", "MPI_THREAD_SINGLE");
  MPI_Session_init(hints, MPI_ERRORS_RETURN, &first);
  MPI_Info_free(&hints);
  MPI_Session_init(MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &second);
  CHECK(first != second);
  MPI_Session_get_info(first, &hints);
  MPI_Info_free(&hints);
  test_process_sets(first);
  // MPICH raises this on MPI_COMM_WORLD.
  if (!is_mpich_family) CHECK_FAILS(MPI_Group_from_session_pset(first, "mpi://NONE", &group), MPI_ERR_ARG);

  MPI_Session_create_errhandler(note_session_error, &own);
  MPI_Session_set_errhandler(first, own);
  MPI_Session_get_errhandler(first, &found);
  CHECK(found == own);
  MPI_Errhandler_free(&found);
  MPI_Errhandler_free(&own);
  MPI_Session_call_errhandler(first, MPI_ERR_OTHER);
  CHECK(session_errors == 1 && handled_session == first);
  MPI_Session_finalize(&first);
  CHECK(first == MPI_SESSION_NULL);

  test_from_groups(second);
  MPI_Session_finalize(&second);
}

#else
void test_sessions(void) {}  // the library has none
#endif
