// A rank that accepts a connection, as before MPI_Comm_join, may be waiting for another that has yet to be resumed.

#include <fcntl.h>
#include <sys/socket.h>

#include "rank/clock/clock.hpp"
#include "rank/interposing.hpp"

namespace tutti::rank {
namespace {

void await_connection(int socket) {
  int listens = 0;
  timeval timeout{};
  socklen_t lengths[] = {sizeof listens, sizeof timeout};
  getsockopt(socket, SOL_SOCKET, SO_ACCEPTCONN, &listens, &lengths[0]);
  getsockopt(socket, SOL_SOCKET, SO_RCVTIMEO, &timeout, &lengths[1]);
  const bool may_wait_for_ever = (fcntl(socket, F_GETFL) & O_NONBLOCK) == 0 && timeout.tv_sec + timeout.tv_usec == 0;
  if (listens != 0 && may_wait_for_ever) await_input_in_simulation(socket);
}

}  // namespace
}  // namespace tutti::rank

extern "C" int accept(int socket, sockaddr* address, socklen_t* length) {
  tutti::rank::await_connection(socket);
  return TUTTI_REAL(accept)(socket, address, length);
}

extern "C" int accept4(int socket, sockaddr* address, socklen_t* length, int flags) {
  tutti::rank::await_connection(socket);
  return TUTTI_REAL(accept4)(socket, address, length, flags);
}
