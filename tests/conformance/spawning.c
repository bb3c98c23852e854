// The children are this program again, started as: conformance --child ROLE ARGS...
// Each reports its failures to the parents, and by its exit status.

#include <libgen.h>
#include <limits.h>
#include <unistd.h>

#include "conformance.h"

static char program[PATH_MAX];

static void find_program(void) { CHECK(readlink("/proc/self/exe", program, sizeof program - 1) > 0); }

static int remote_size_of(MPI_Comm inter) {
  int size = -1;
  MPI_Comm_remote_size(inter, &size);
  return size;
}

static int predefined(int key) {
  int *value, found;
  MPI_Comm_get_attr(MPI_COMM_WORLD, key, &value, &found);
  return found ? *value : -1;
}

MPI_Comm spawn_role(const char* role, int processes, MPI_Comm parents) {
  MPI_Comm children;
  find_program();
  MPI_Comm_spawn(program, (char*[]){"--child", (char*)role, NULL}, processes, MPI_INFO_NULL, 0, parents, &children,
                 MPI_ERRCODES_IGNORE);
  return children;
}

// Both groups call it.
void part_from(MPI_Comm* inter, bool is_parent) {
  int others_failures = -1;
  MPI_Allreduce(&(int){failures}, &others_failures, 1, MPI_INT, MPI_SUM, *inter);
  if (is_parent) CHECK_EQUAL(others_failures, 0);
  MPI_Comm_disconnect(inter);
  CHECK(*inter == MPI_COMM_NULL);
}

// Both groups call it.
static void use_together(MPI_Comm inter, bool is_parent) {
  const int remote_size = remote_size_of(inter);
  int rank, size, value;
  MPI_Comm merged, copy;
  MPI_Status status;
  MPI_Intercomm_merge(inter, is_parent, &merged);
  MPI_Comm_rank(merged, &rank);
  MPI_Comm_size(merged, &size);
  CHECK_EQUAL(size, world_size + remote_size);
  CHECK_EQUAL(rank, world_rank + (is_parent ? remote_size : 0));
  CHECK_EQUAL(world_rank_of(inter, 0, true), MPI_UNDEFINED);
  MPI_Allreduce(&rank, &value, 1, MPI_INT, MPI_SUM, merged);
  CHECK_EQUAL(value, size * (size - 1) / 2);

  const int own_rank = world_rank;
  numbering = merged;
  world_rank = rank;
  test_collectives_between(inter);
  world_rank = own_rank;
  current_case[0] = '\0';
  numbering = MPI_COMM_WORLD;

  MPI_Comm_dup(inter, &copy);
  if (!is_parent) MPI_Send(&world_rank, 1, MPI_INT, remote_size - 1, 7, copy);
  for (int i = 0; is_parent && world_rank == world_size - 1 && i < remote_size; ++i) {
    MPI_Recv(&value, 1, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG, copy, &status);
    CHECK(value == status.MPI_SOURCE && status.MPI_TAG == 7);
  }
  MPI_Comm_disconnect(&copy);

  MPI_Comm_split(merged, rank % 2, -rank, &copy);
  MPI_Allreduce(&(int){1}, &value, 1, MPI_INT, MPI_SUM, copy);
  CHECK_EQUAL(value, (size + 1 - rank % 2) / 2);
  MPI_Comm_free(&copy);
  MPI_Intercomm_create(MPI_COMM_WORLD, 0, merged, is_parent ? 0 : world_size, 3, &copy);
  MPI_Comm_compare(copy, inter, &value);
  CHECK_EQUAL(value, MPI_CONGRUENT);
  MPI_Comm_free(&copy);
  MPI_Comm_free(&merged);
}

// The arguments matter at the root alone.
static void test_spawn(void) {
  const int root = world_size - 1;
  const bool is_root = world_rank == root;
  int codes[4] = {-1, -1, -1, -1}, is_inter = 0;
  // MPICH's launcher fails on an empty argument.
  char* arguments[] = {"--child", "partner", "two words", "-np", is_mpich_family ? NULL : "", NULL};
  MPI_Comm children;
  MPI_Comm_spawn(is_root ? program : NULL, is_root ? arguments : MPI_ARGV_NULL, is_root ? 3 : 0, MPI_INFO_NULL, root,
                 MPI_COMM_WORLD, &children, codes);
  if (is_root) CHECK(codes[0] == MPI_SUCCESS && codes[1] == MPI_SUCCESS && codes[2] == MPI_SUCCESS && codes[3] == -1);
  MPI_Comm_test_inter(children, &is_inter);
  CHECK(is_inter);
  CHECK_EQUAL(remote_size_of(children), 3);
  use_together(children, true);
  part_from(&children, true);
}

static void be_partner(MPI_Comm parent, char** arguments) {
  MPI_Comm again;
  char name[MPI_MAX_OBJECT_NAME];
  CHECK_EQUAL(world_size, 3);
  CHECK(strcmp(arguments[0], "two words") == 0 && strcmp(arguments[1], "-np") == 0);
  if (is_tutti) CHECK(strcmp(arguments[2], "") == 0 && !arguments[3]);
  MPI_Comm_get_parent(&again);
  CHECK(again == parent);
  MPI_Comm_get_name(parent, name, &(int){0});
  CHECK(strcmp(name, "MPI_COMM_PARENT") == 0);
  use_together(parent, false);
}

static void test_spawn_multiple(void) {
  char folder[PATH_MAX], name[PATH_MAX], host[MPI_MAX_PROCESSOR_NAME];
  MPI_Info hints[2];
  MPI_Comm children;
  int codes[3] = {-1, -1, -1};
  MPI_Get_processor_name(host, &(int){0});
  MPI_Bcast(host, sizeof host, MPI_CHAR, world_size - 1, MPI_COMM_WORLD);
  for (int i = 0; i < 2; ++i) MPI_Info_create(&hints[i]);
  MPI_Info_set(hints[0], "wdir", "/");
  MPI_Info_set(hints[1], "host", host);
  MPI_Info_set(hints[1], "path", dirname(strcpy(folder, program)));
  char* commands[] = {program, is_open_mpi ? program : basename(strcpy(name, program))};  // which ignores "path"
  char** arguments[] = {(char*[]){"--child", "application", "0", "/", NULL},
                        (char*[]){"--child", "application", "1", host, NULL}};
  MPI_Comm_spawn_multiple(2, commands, arguments, (int[]){1, 2}, hints, 0, MPI_COMM_WORLD, &children, codes);
  if (world_rank == 0) CHECK(codes[0] == MPI_SUCCESS && codes[1] == MPI_SUCCESS && codes[2] == MPI_SUCCESS);
  CHECK_EQUAL(remote_size_of(children), 3);
  for (int i = 0; i < 2; ++i) MPI_Info_free(&hints[i]);
  part_from(&children, true);
}

static void be_application(char** arguments) {
  char place[PATH_MAX] = "";
  const int application = atoi(arguments[0]);
  CHECK_EQUAL(world_size, 3);
  CHECK_EQUAL(application, world_rank > 0);
  CHECK_EQUAL(predefined(MPI_APPNUM), application);
  if (application == 0) CHECK(getcwd(place, sizeof place) != NULL);
  if (application == 1) MPI_Get_processor_name(place, &(int){0});
  CHECK(strcmp(place, arguments[1]) == 0);
}

// A child and its own children, merged with the parents step by step.
static void be_ancestor(MPI_Comm parent, int generation) {
  MPI_Comm elders = MPI_COMM_WORLD, all;
  int size, value = generation == 0 && world_rank == 0 ? 42 : 0;
  if (generation > 0) MPI_Intercomm_merge(parent, true, &elders);
  all = elders;
  MPI_Comm children = MPI_COMM_NULL;
  if (generation == 0) {
    children = spawn_role("child", 1, MPI_COMM_WORLD);
    MPI_Intercomm_merge(children, false, &elders);
  }
  MPI_Comm grandchildren = MPI_COMM_NULL;
  if (generation < 2) {
    MPI_Comm_size(elders, &size);
    MPI_Comm_spawn(program, (char*[]){"--child", "grandchild", NULL}, 2, MPI_INFO_NULL, size - 1, elders,
                   &grandchildren, MPI_ERRCODES_IGNORE);
    MPI_Intercomm_merge(grandchildren, false, &all);
  }
  MPI_Bcast(&value, 1, MPI_INT, 0, all);
  CHECK_EQUAL(value, 42);
  MPI_Allreduce(&generation, &value, 1, MPI_INT, MPI_SUM, all);
  CHECK_EQUAL(value, 1 + 2 * 2);
  MPI_Comm_free(&all);
  if (generation < 2) part_from(&grandchildren, true), MPI_Comm_free(&elders);
  if (generation == 0) part_from(&children, true);
}

// MPI_Comm_disconnect completes a receive whose request has been freed.
static void test_repeated_spawns(void) {
  for (int round = 0; round < 3 && world_rank < 2; ++round) {
    MPI_Comm child = spawn_role("echo", 1, MPI_COMM_SELF), copy;
    MPI_Request request;
    int sent = 10 * world_rank + round, echo = -1;
    MPI_Comm_dup(child, &copy);
    MPI_Irecv(&echo, 1, MPI_INT, 0, 0, copy, &request);
    MPI_Request_free(&request);
    MPI_Send(&sent, 1, MPI_INT, 0, 0, copy);
    MPI_Comm_disconnect(&copy);
    if (!is_open_mpi) CHECK_EQUAL(echo, sent);
    part_from(&child, true);
  }
}

static void be_echo(MPI_Comm parent) {
  int value;
  MPI_Comm copy;
  MPI_Comm_dup(parent, &copy);
  MPI_Recv(&value, 1, MPI_INT, 0, 0, copy, MPI_STATUS_IGNORE);
  MPI_Send(&value, 1, MPI_INT, 0, 0, copy);
  MPI_Comm_disconnect(&copy);
}

// The other libraries end the job instead.
static void test_failed_spawns(void) {
  MPI_Comm parents, children = MPI_COMM_WORLD;
  MPI_Info hints;
  int codes[2] = {MPI_SUCCESS, MPI_SUCCESS};
  MPI_Comm_dup(MPI_COMM_WORLD, &parents);
  MPI_Comm_set_errhandler(parents, MPI_ERRORS_RETURN);
  CHECK_FAILS(MPI_Comm_spawn("./no such program", MPI_ARGV_NULL, 2, MPI_INFO_NULL, 0, parents, &children, codes),
              MPI_ERR_SPAWN);
  CHECK(children == MPI_COMM_NULL && class_of(codes[0]) == MPI_ERR_SPAWN && class_of(codes[1]) == MPI_ERR_SPAWN);
  CHECK_FAILS(MPI_Comm_spawn(program, MPI_ARGV_NULL, -1, MPI_INFO_NULL, 0, parents, &children, codes), MPI_ERR_ARG);
  CHECK_FAILS(MPI_Comm_spawn(program, MPI_ARGV_NULL, 1, MPI_INFO_NULL, -5, parents, &children, codes), MPI_ERR_ROOT);
  const char* const keys[] = {"wdir", "host"};
  for (int i = 0; i < LENGTH(keys); ++i) {
    MPI_Info_create(&hints);
    MPI_Info_set(hints, keys[i], "nowhere at all");
    CHECK_FAILS(MPI_Comm_spawn(program, MPI_ARGV_NULL, 1, hints, 0, parents, &children, codes), MPI_ERR_SPAWN);
    MPI_Info_free(&hints);
  }
  MPI_Comm_free(&parents);
}

void test_spawning(void) {
  MPI_Comm parent;
  find_program();
  MPI_Comm_get_parent(&parent);
  CHECK(parent == MPI_COMM_NULL);
  CHECK(predefined(MPI_UNIVERSE_SIZE) != 0);
  test_spawn();
  test_spawn_multiple();
  be_ancestor(MPI_COMM_NULL, 0);
  test_repeated_spawns();
  if (is_tutti) test_failed_spawns();
}

void play_child(const char* role, char** arguments) {
  MPI_Comm parent;
  find_program();
  snprintf(current_case, sizeof current_case, "as %s", role);
  MPI_Comm_get_parent(&parent);
  if (strcmp(role, "partner") == 0) be_partner(parent, arguments);
  if (strcmp(role, "application") == 0) be_application(arguments);
  if (strcmp(role, "child") == 0) be_ancestor(parent, 1);
  if (strcmp(role, "grandchild") == 0) be_ancestor(parent, 2);
  if (strcmp(role, "echo") == 0) be_echo(parent);
  if (strcmp(role, "server") == 0 || strcmp(role, "client") == 0) meet_other_children(parent, role[0] == 's');
  part_from(&parent, false);
  MPI_Comm_get_parent(&parent);
  CHECK(parent == MPI_COMM_NULL);
}
