#pragma once

#include <functional>

#include "protocol/application.hpp"
#include "rank/objects/communicator.hpp"

// Intercommunicators between processes that have no communicator in common. The two leaders find each other through the
// engine, and then do as in MPI_Intercomm_create. The functions that take a `root` are collective, and so are their
// errors.
namespace tutti::rank {

// `describe` is called at the root alone. Once that has succeeded, every rank gets the number of `processes`.
Ref<Communicator> spawn(Communicator& parents, Rank root,
                        const std::function<std::vector<protocol::Application>()>& describe, Rank& processes);

// As the rank starts. In a job that was spawned, this is the other half of spawn().
void meet_parents();
// Null in the first job, and once it has been forgotten.
Communicator* parent_communicator();
void forget_if_parent(const Communicator& communicator);

std::string open_port();
void close_port(std::string_view port);

struct Rendezvous {
  std::string_view port;
  Seconds timeout;
};
// `action` is to accept or to connect. `describe` is called at the root alone.
Ref<Communicator> meet_at_port(Communicator& side, Rank root, protocol::PortFields::Action action,
                               const std::function<Rendezvous()>& describe);

// With the process at the other end of the socket. Null if that is not one of this run.
Ref<Communicator> join(int socket);

void publish_name(std::string_view service, std::string_view port);
void unpublish_name(std::string_view service);
std::string look_up_name(std::string_view service);

}  // namespace tutti::rank
