#include "conformance.h"

// Checks that a communicator holds `count` world ranks from `first` in steps of `stride`, and works; then frees it.
static void check_and_free(MPI_Comm* comm, int first, int stride, int count) {
  int rank, size, *members = allocate(world_size, sizeof(int));
  MPI_Comm_rank(*comm, &rank);
  MPI_Comm_size(*comm, &size);
  CHECK_EQUAL(size, count);
  CHECK_EQUAL(first + rank * stride, world_rank);
  MPI_Allgather(&world_rank, 1, MPI_INT, members, 1, MPI_INT, *comm);
  for (int i = 0; i < size; ++i)
    CHECK(members[i] == first + i * stride && world_rank_of(*comm, i, false) == members[i]);
  MPI_Status status;
  MPI_Sendrecv_replace(&rank, 1, MPI_INT, (rank + 1) % size, 0, MPI_ANY_SOURCE, 0, *comm, &status);
  CHECK_EQUAL(status.MPI_SOURCE, rank);
  MPI_Comm_free(comm);
  CHECK(*comm == MPI_COMM_NULL);
  free(members);
}

static int compare_groups(MPI_Group a, MPI_Group b) {
  int result;
  MPI_Group_compare(a, b, &result);
  return result;
}

static int compare_with_world(MPI_Comm comm) {
  int result;
  MPI_Comm_compare(comm, MPI_COMM_WORLD, &result);
  return result;
}

static void test_groups(void) {
  enum { WORLD, EVEN, ODD, BACKWARDS, TAIL, UNION, COMMON, REST, GROUPS };
  MPI_Group groups[GROUPS];
  const int last = world_size - 1, evens = last / 2 + 1;
  int rank, size, translated[2];
  MPI_Comm_group(MPI_COMM_WORLD, &groups[WORLD]);
  MPI_Group_range_incl(groups[WORLD], 1, (int[][3]){{0, last, 2}}, &groups[EVEN]);
  MPI_Group_range_excl(groups[WORLD], 1, (int[][3]){{0, last, 2}}, &groups[ODD]);
  MPI_Group_range_incl(groups[WORLD], 1, (int[][3]){{last, 0, -1}}, &groups[BACKWARDS]);
  MPI_Group_excl(groups[WORLD], 1, (int[]){0}, &groups[TAIL]);
  MPI_Group_union(groups[EVEN], groups[BACKWARDS], &groups[UNION]);
  MPI_Group_intersection(groups[UNION], groups[EVEN], &groups[COMMON]);
  MPI_Group_difference(groups[TAIL], groups[EVEN], &groups[REST]);

  MPI_Group_size(groups[ODD], &size);
  MPI_Group_rank(groups[ODD], &rank);
  CHECK(size == world_size / 2 && rank == (world_rank % 2 ? world_rank / 2 : MPI_UNDEFINED));
  MPI_Group_rank(groups[UNION], &rank);
  CHECK_EQUAL(rank, world_rank % 2 ? evens + (last - world_rank) / 2 : world_rank / 2);
  MPI_Group_translate_ranks(groups[BACKWARDS], 2, (int[]){last, MPI_PROC_NULL}, groups[TAIL], translated);
  CHECK(translated[0] == MPI_UNDEFINED && (translated[1] == MPI_PROC_NULL || (is_open_mpi && last == 0)));
  CHECK_EQUAL(compare_groups(groups[COMMON], groups[EVEN]), MPI_IDENT);
  CHECK_EQUAL(compare_groups(groups[REST], groups[ODD]), MPI_IDENT);
  CHECK_EQUAL(compare_groups(groups[BACKWARDS], groups[WORLD]), last ? MPI_SIMILAR : MPI_IDENT);
  CHECK_EQUAL(compare_groups(groups[ODD], groups[EVEN]), MPI_UNEQUAL);

  MPI_Comm comm;
  MPI_Comm_create(MPI_COMM_WORLD, groups[world_rank % 2 ? ODD : EVEN], &comm);
  check_and_free(&comm, world_rank % 2, 2, world_rank % 2 ? size : evens);
  MPI_Comm_create(MPI_COMM_WORLD, groups[TAIL], &comm);
  CHECK_EQUAL(comm == MPI_COMM_NULL, world_rank == 0);
  if (world_rank > 0) check_and_free(&comm, 1, 1, last);
  for (int again = 0; again < 2 && world_rank % 2 == 0; ++again) {
    MPI_Comm_create_group(MPI_COMM_WORLD, groups[EVEN], 3, &comm);
    check_and_free(&comm, 0, 2, evens);
  }
  for (int i = 0; i < GROUPS; ++i) {
    if (groups[i] != MPI_GROUP_EMPTY) MPI_Group_free(&groups[i]);
  }
}

static void test_duplicates(void) {
  MPI_Comm first, second;
  MPI_Request requests[2];
  int value;
  MPI_Comm_idup(MPI_COMM_WORLD, &first, &requests[0]);
  MPI_Wait(&requests[0], MPI_STATUS_IGNORE);
  MPI_Comm_dup(first, &second);
  CHECK(compare_with_world(MPI_COMM_WORLD) == MPI_IDENT && compare_with_world(second) == MPI_CONGRUENT);
  // Their messages do not mix.
  MPI_Isend(&(int){1}, 1, MPI_INT, right, 0, first, &requests[0]);
  MPI_Isend(&(int){2}, 1, MPI_INT, right, 0, second, &requests[1]);
  MPI_Recv(&value, 1, MPI_INT, left, MPI_ANY_TAG, second, MPI_STATUS_IGNORE);
  CHECK_EQUAL(value, 2);
  MPI_Recv(&value, 1, MPI_INT, left, MPI_ANY_TAG, first, MPI_STATUS_IGNORE);
  MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
  check_and_free(&first, 0, 1, world_size);
  check_and_free(&second, 0, 1, world_size);
  MPI_Comm_dup(MPI_COMM_SELF, &first);
  check_and_free(&first, world_rank, 1, 1);
}

static void test_splits(void) {
  MPI_Comm comm;
  MPI_Comm_split(MPI_COMM_WORLD, 7, -world_rank, &comm);
  CHECK_EQUAL(compare_with_world(comm), world_size > 1 ? MPI_SIMILAR : MPI_CONGRUENT);
  check_and_free(&comm, world_size - 1, -1, world_size);
  MPI_Comm_split(MPI_COMM_WORLD, world_rank % 3 == 1 ? MPI_UNDEFINED : world_rank % 3, 0, &comm);
  CHECK_EQUAL(comm == MPI_COMM_NULL, world_rank % 3 == 1);
  if (comm != MPI_COMM_NULL) check_and_free(&comm, world_rank % 3, 3, (world_size + 2 - world_rank % 3) / 3);

  // Those who share memory are those with the same processor name.
  char(*names)[MPI_MAX_PROCESSOR_NAME] = allocate(world_size, MPI_MAX_PROCESSOR_NAME);
  int length, size, neighbours = 0;
  MPI_Get_processor_name(names[world_rank], &length);
  MPI_Allgather(MPI_IN_PLACE, 0, MPI_DATATYPE_NULL, names, MPI_MAX_PROCESSOR_NAME, MPI_CHAR, MPI_COMM_WORLD);
  for (int i = 0; i < world_size; ++i) neighbours += strcmp(names[i], names[world_rank]) == 0;
  MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &comm);
  MPI_Comm_size(comm, &size);
  CHECK_EQUAL(size, neighbours);
  MPI_Comm_free(&comm);
  free(names);
}

void test_communicators(void) {
  test_groups();
  test_duplicates();
  test_splits();
}

// The world's first ranks against the rest, who are more.
void test_intercommunicators(void) {
  if (world_size < 2) return;
  const int border = (world_size + 1) / 3;
  const bool upper = world_rank >= border;
  const int rank = upper ? world_rank - border : world_rank, remote_first = upper ? 0 : border;
  MPI_Comm side, inter, made;
  int flag, remote_size, value;
  MPI_Comm_split(MPI_COMM_WORLD, upper, 0, &side);
  MPI_Intercomm_create(side, 0, MPI_COMM_WORLD, remote_first, 5, &inter);
  MPI_Comm_test_inter(inter, &flag);
  MPI_Comm_remote_size(inter, &remote_size);
  CHECK(flag && remote_size == (upper ? border : world_size - border) && world_rank_of(inter, 0, true) == remote_first);
  if (rank < border) {
    MPI_Status status;
    MPI_Sendrecv(&world_rank, 1, MPI_INT, rank, 0, &value, 1, MPI_INT, MPI_ANY_SOURCE, 0, inter, &status);
    CHECK(value == remote_first + rank && status.MPI_SOURCE == rank);
  }

  MPI_Comm_dup(inter, &made);
  test_collectives_between(made);
  MPI_Comm_free(&made);

  MPI_Comm_split(inter, rank == 0 ? 0 : upper ? 1 : MPI_UNDEFINED, 0, &made);
  CHECK_EQUAL(made != MPI_COMM_NULL, rank == 0);
  if (rank == 0) {
    MPI_Allreduce(&world_rank, &value, 1, MPI_INT, MPI_SUM, made);
    CHECK_EQUAL(value, remote_first);
    MPI_Comm_free(&made);
  }

  MPI_Intercomm_merge(inter, upper, &made);
  check_and_free(&made, 0, 1, world_size);
  MPI_Intercomm_merge(inter, !upper, &made);
  MPI_Comm_rank(made, &value);
  CHECK_EQUAL(value, upper ? rank : remote_size + rank);
  MPI_Comm_free(&made);
  MPI_Comm_free(&inter);
  MPI_Comm_free(&side);
}
