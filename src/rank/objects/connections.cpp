#include "rank/objects/connections.hpp"

#include <sys/socket.h>

#include <cstring>

#include "rank/clock/clock.hpp"
#include "rank/objects/collectives.hpp"
#include "rank/objects/exchange.hpp"

namespace tutti::rank {
namespace {

using PortAction = protocol::PortFields::Action;

constinit Communicator* parent = nullptr;

// What a root has found out.
struct Introduction {
  Rank remote_leader = 0;  // as a world rank
  int tag = 0;
  Rank processes = 0;  // that it has tried to spawn
  std::optional<Fault> fault;
};

// Runs `find` at the root, and gives all ranks the intercommunicator or else an error.
Ref<Communicator> connect_through(Communicator& side, Rank root, Introduction& introduction, const auto& find) {
  std::optional<Error> error;
  if (rank_below(side.size(), root, "root", Fault::root) == side.rank()) {
    try {
      find();
    } catch (const Error& thrown) {
      introduction.fault = error.emplace(thrown).fault;
      // The others' message would say less, and might come first.
      if (side.errors_are_fatal()) throw;
    }
  }
  broadcast_internally(side, {&introduction, sizeof introduction}, root);
  if (error) throw Error(*error);
  if (introduction.fault) fail(*introduction.fault, "the call has failed at its root, rank {}", root);
  return side.connect(root, &Communicator::everyone(), introduction.remote_leader, introduction.tag);
}

client::Answer checked(client::Answer answer, Fault fault) {
  if (answer.result.ending != protocol::Ending::done) fail(fault, "{}", answer.text);
  return answer;
}

}  // namespace

Ref<Communicator> spawn(Communicator& parents, Rank root,
                        const std::function<std::vector<protocol::Application>()>& describe, Rank& processes) {
  Introduction introduction;
  try {
    Ref<Communicator> made = connect_through(parents, root, introduction, [&] {
      const std::vector<protocol::Application> applications = describe();
      for (const protocol::Application& application : applications) introduction.processes += application.processes;
      introduction.remote_leader = checked(client::spawn(encode(applications)), Fault::spawn).result.sender_rank;
    });
    processes = introduction.processes;
    return made;
  } catch (const Error&) {
    processes = introduction.processes;
    throw;
  }
}

void meet_parents() {
  const Rank spawner = world_rank_of(client::job().spawner);
  if (spawner < 0) return;
  const ClientUse use("MPI_Init");
  const Ref<Communicator> made = Communicator::world().connect(0, &Communicator::everyone(), spawner, 0);
  made->name = "MPI_COMM_PARENT";
  made->retain();
  parent = made.get();
}

Communicator* parent_communicator() { return parent; }

void forget_if_parent(const Communicator& communicator) {
  if (&communicator == parent) std::exchange(parent, nullptr)->release();
}

std::string open_port() { return client::use_port({PortAction::open}, "").text; }
void close_port(std::string_view port) { checked(client::use_port({PortAction::close}, port), Fault::port); }

Ref<Communicator> meet_at_port(Communicator& side, Rank root, PortAction action,
                               const std::function<Rendezvous()>& describe) {
  Introduction introduction;
  return connect_through(side, root, introduction, [&] {
    const auto [port, timeout] = describe();
    const protocol::Result met = checked(client::use_port({action, timeout}, port), Fault::port).result;
    introduction = {met.sender_rank, met.tag};
    if (met.sender_rank == client::world_rank()) fail(Fault::port, "a process cannot connect to itself");
    // A recording holds messages and no ports, so it is this message that the earlier one waits for in a replay.
    const auto knock = Exchange::on(Communicator::everyone());
    const Buffer nothing(&introduction, 0);
    if (world_rank_of(process_of(met.matched)) == client::world_rank()) {
      knock->add_send(nothing, met.sender_rank, leaders_tag(met.tag));
    } else {
      knock->add_receive(nothing, met.sender_rank, leaders_tag(met.tag));
    }
    knock->run();
  });
}

Ref<Communicator> join(int socket) {
  struct Greeting {
    std::array<char, 8> mark = {'T', 'u', 't', 't', 'i'};
    pid_t run = client::engine_pid();
    Rank process = client::world_rank();
  };
  const Greeting own;
  Greeting other;
  const auto refuse = [&](const char* why) { fail(Fault::argument, "cannot use the socket {}: {}", socket, why); };
  if (::send(socket, &own, sizeof own, MSG_NOSIGNAL) != sizeof own) refuse(std::strerror(errno));
  for (std::span unread = std::as_writable_bytes(std::span(&other, 1)); !unread.empty();) {
    client::await_input(socket);
    const ssize_t bytes = ::recv(socket, unread.data(), unread.size(), 0);
    if (bytes == 0) refuse("its other end has been closed");
    if (bytes < 0 && errno != EINTR && errno != EAGAIN) refuse(std::strerror(errno));
    unread = unread.subspan(to_size(std::max<ssize_t>(bytes, 0)));
  }
  if (other.mark != own.mark || other.run != own.run) return {};
  return Communicator::self().connect(0, &Communicator::everyone(), other.process, 0);
}

void publish_name(std::string_view service, std::string_view port) {
  checked(client::use_port({PortAction::publish}, std::string(service) + '\0' + std::string(port)), Fault::service);
}

void unpublish_name(std::string_view service) {
  checked(client::use_port({PortAction::unpublish}, service), Fault::service);
}

std::string look_up_name(std::string_view service) {
  return checked(client::use_port({PortAction::look_up}, service), Fault::name).text;
}

}  // namespace tutti::rank
