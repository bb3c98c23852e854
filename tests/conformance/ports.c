#include <arpa/inet.h>
#include <sys/socket.h>
#include <unistd.h>

#include "conformance.h"

// Both groups call it.
static void greet_and_part(MPI_Comm inter, int expected_remote_size) {
  int remote_size = -1, members = -1;
  MPI_Comm_remote_size(inter, &remote_size);
  MPI_Allreduce(&(int){1}, &members, 1, MPI_INT, MPI_SUM, inter);
  CHECK(remote_size == expected_remote_size && members == remote_size);
  MPI_Comm_disconnect(&inter);
}

// The even ranks serve the odd ones, twice through one port.
static void test_between_halves(void) {
  const bool serves = world_rank % 2 == 0;
  char port[MPI_MAX_PORT_NAME] = "";
  MPI_Comm half, inter;
  int size;
  MPI_Comm_split(MPI_COMM_WORLD, serves, -world_rank, &half);
  MPI_Comm_size(half, &size);
  if (world_rank == 0) MPI_Open_port(MPI_INFO_NULL, port), MPI_Send(port, sizeof port, MPI_CHAR, 1, 0, MPI_COMM_WORLD);
  if (world_rank == 1) MPI_Recv(port, sizeof port, MPI_CHAR, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  for (int round = 0; round < 2; ++round) {
    if (world_rank == round) usleep(2000);
    (serves ? MPI_Comm_accept : MPI_Comm_connect)(port, MPI_INFO_NULL, size - 1, half, &inter);
    greet_and_part(inter, world_size - size);
  }
  if (world_rank == 0) MPI_Close_port(port);
  MPI_Comm_free(&half);
}

// Every other rank looks rank 0 up, and they queue at its port.
static void test_names(void) {
  char port[MPI_MAX_PORT_NAME] = "", found[MPI_MAX_PORT_NAME] = "";
  MPI_Comm inter;
  if (world_rank == 0) MPI_Open_port(MPI_INFO_NULL, port), MPI_Publish_name("conformance", MPI_INFO_NULL, port);
  MPI_Bcast(port, sizeof port, MPI_CHAR, 0, MPI_COMM_WORLD);
  MPI_Lookup_name("conformance", MPI_INFO_NULL, found);
  CHECK(strcmp(found, port) == 0);
  for (int i = 0; i < (world_rank == 0 ? world_size - 1 : 1); ++i) {
    (world_rank == 0 ? MPI_Comm_accept : MPI_Comm_connect)(found, MPI_INFO_NULL, 0, MPI_COMM_SELF, &inter);
    greet_and_part(inter, 1);
  }
  MPI_Barrier(MPI_COMM_WORLD);
  if (world_rank == 0) MPI_Unpublish_name("conformance", MPI_INFO_NULL, port), MPI_Close_port(port);
  MPI_Barrier(MPI_COMM_WORLD);

  MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
  MPI_Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_RETURN);
  CHECK_FAILS(MPI_Lookup_name("conformance", MPI_INFO_NULL, found), MPI_ERR_NAME);
  if (!is_open_mpi) CHECK_FAILS(MPI_Unpublish_name("conformance", MPI_INFO_NULL, port), MPI_ERR_SERVICE);
  if (is_tutti) {
    MPI_Info hints;
    MPI_Info_create(&hints);
    MPI_Info_set(hints, "timeout", "0.001");
    CHECK_FAILS(MPI_Comm_connect(port, MPI_INFO_NULL, 0, MPI_COMM_WORLD, &inter), MPI_ERR_PORT);
    CHECK_FAILS(MPI_Comm_accept("", MPI_INFO_NULL, 0, MPI_COMM_WORLD, &inter), MPI_ERR_PORT);
    MPI_Open_port(MPI_INFO_NULL, port);
    const double before = MPI_Wtime();
    CHECK_FAILS(MPI_Comm_connect(port, hints, 0, MPI_COMM_SELF, &inter), MPI_ERR_PORT);
    CHECK(MPI_Wtime() - before >= 0.001 && MPI_Wtime() - before < 0.5 && inter == MPI_COMM_NULL);
    MPI_Close_port(port);
    MPI_Info_free(&hints);
  }
  MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_ARE_FATAL);
  MPI_Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_ARE_FATAL);
}

// Two jobs that know only their parent, which passes the port on.
static void test_between_children(void) {
  char port[MPI_MAX_PORT_NAME];
  MPI_Comm servers = spawn_role("server", 2, MPI_COMM_SELF);
  MPI_Comm clients = spawn_role("client", 1, MPI_COMM_SELF);
  MPI_Recv(port, sizeof port, MPI_CHAR, 0, 0, servers, MPI_STATUS_IGNORE);
  MPI_Send(port, sizeof port, MPI_CHAR, 0, 0, clients);
  part_from(&servers, true);
  part_from(&clients, true);
}

void meet_other_children(MPI_Comm parent, bool serves) {
  char port[MPI_MAX_PORT_NAME] = "";
  MPI_Comm inter;
  if (serves && world_rank == 0)
    MPI_Open_port(MPI_INFO_NULL, port), MPI_Send(port, sizeof port, MPI_CHAR, 0, 0, parent);
  if (!serves) MPI_Recv(port, sizeof port, MPI_CHAR, 0, 0, parent, MPI_STATUS_IGNORE);
  (serves ? MPI_Comm_accept : MPI_Comm_connect)(port, MPI_INFO_NULL, 0, MPI_COMM_WORLD, &inter);
  greet_and_part(inter, serves ? 1 : 2);
  if (serves && world_rank == 0) MPI_Close_port(port);
}

// Rank 0 waits in accept() while its message is still on the way.
static void test_join(void) {
  struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
  struct sockaddr* const name = (struct sockaddr*)&address;
  int line = socket(AF_INET, SOCK_STREAM, 0);
  MPI_Comm inter;
  if (world_rank == 0) {
    const int listener = line;
    CHECK(bind(listener, name, sizeof address) == 0 && listen(listener, 1) == 0 &&
          getsockname(listener, name, &(socklen_t){sizeof address}) == 0);
    MPI_Send(&address, sizeof address, MPI_BYTE, 1, 0, MPI_COMM_WORLD);
    line = accept(listener, NULL, NULL);
    close(listener);
  } else {
    MPI_Recv(&address, sizeof address, MPI_BYTE, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    CHECK(connect(line, name, sizeof address) == 0);
  }
  MPI_Comm_join(line, &inter);
  // It leaves nothing unread.
  char byte = 'x';
  CHECK(write(line, &byte, 1) == 1);
  greet_and_part(inter, 1);
  CHECK(read(line, &byte, 1) == 1 && byte == 'x');
  close(line);
}

void test_ports(void) {
  if (world_size > 1) test_between_halves();
  test_names();
  if (world_rank == 0) test_between_children();
}

void test_joining(void) {
  if (world_size > 1 && world_rank < 2) test_join();
}
