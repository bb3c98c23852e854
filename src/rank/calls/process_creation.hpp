#pragma once

#include <unistd.h>

#include <cstdlib>
#include <limits>

#include "rank/calls/communicators.hpp"
#include "rank/objects/connections.hpp"

namespace tutti::rank {

inline protocol::Application application_of(const char* command, char** arguments, int processes, const Info* hints) {
  if (command == nullptr) fail(Fault::argument, "the command is a null pointer");
  if (processes < 1) fail(Fault::argument, "the number of processes is {}, and must be at least 1", processes);
  protocol::Application application{processes, {command}};
  for (; arguments != nullptr && *arguments != nullptr; ++arguments) application.words.emplace_back(*arguments);
  std::array<char, PATH_MAX> here{};
  application.origin = getcwd(here.data(), here.size()) != nullptr ? here.data() : ".";
  if (hints) {
    application.folder = hints->value_of("wdir").value_or("");
    application.search_path = hints->value_of("path").value_or("");
    application.hosts = hints->value_of("host").value_or("");
  }
  return application;
}

inline void spawn_with_codes(Communicator& parents, int root, Handles<Communicator> result, Pointer<int> codes,
                             const std::function<std::vector<protocol::Application>()>& describe) {
  const auto within_limit = [&] {
    std::vector<protocol::Application> applications = describe();
    Count all = 0;
    for (const protocol::Application& application : applications) all += application.processes;
    if (all > protocol::most_spawned)
      fail(Fault::spawn, "a run can spawn at most {} processes in all", protocol::most_spawned);
    return applications;
  };
  Rank processes = 0;
  const auto report = [&](int code) {
    if (codes.get() != MPI_ERRCODES_IGNORE) std::fill_n(codes.get(), processes, code);
  };
  result.clear();
  try {
    result.set(counted(spawn(intra(parents), root, within_limit, processes)));
  } catch (const Error&) {
    report(MPI_ERR_SPAWN);
    throw;
  }
  report(MPI_SUCCESS);
}

// The hint and the variable are MPICH's.
inline Seconds timeout_in(const Info* hints, const char* variable) {
  const char* const preset = variable != nullptr ? std::getenv(variable) : nullptr;
  const auto hint = hints ? hints->value_of("timeout") : std::nullopt;
  const Seconds seconds = std::strtod(std::string(hint.value_or(preset != nullptr ? preset : "")).c_str(), nullptr);
  return seconds > 0 ? seconds : std::numeric_limits<Seconds>::infinity();
}

inline void meet_with_hints(protocol::PortFields::Action action, Pointer<const char> port, In<Info> hints, int root,
                            Communicator& side, Handles<Communicator> result) {
  const bool connects = action == protocol::PortFields::Action::connect;
  result.clear();
  result.set(counted(meet_at_port(intra(side), root, action, [&] {
    return Rendezvous{port, timeout_in(hints, connects ? "MPIR_CVAR_CH3_COMM_CONNECT_TIMEOUT" : nullptr)};
  })));
}

namespace local {

// Each call gives the same handle, which is freed once.
inline void Comm_get_parent(Handles<Communicator> result) {
  Communicator* const parent = parent_communicator();
  if (parent != nullptr && parent->holders > 0) return result.lend(*parent);
  result.set(parent);
}

}  // namespace local

namespace communicating {

inline void Comm_spawn(Pointer<const char> command, char** arguments, int processes, const Info* hints, int root,
                       Communicator& parents, Handles<Communicator> result, Pointer<int> codes) {
  spawn_with_codes(parents, root, result, codes,
                   [&] { return std::vector{application_of(command.get(), arguments, processes, hints)}; });
}

inline void Comm_spawn_multiple(int count, char** commands, char*** arguments, Pointer<const int> processes,
                                Handles<Info> hints, int root, Communicator& parents, Handles<Communicator> result,
                                Pointer<int> codes) {
  spawn_with_codes(parents, root, result, codes, [&] {
    if (count < 1) fail(Fault::argument, "the number of commands is {}, and must be at least 1", count);
    if (commands == nullptr) fail(Fault::argument, "array_of_commands is a null pointer");
    std::vector<protocol::Application> applications;
    applications.reserve(to_size(count));
    for (int i = 0; i < count; ++i) {
      applications.push_back(application_of(commands[i], arguments != nullptr ? arguments[i] : nullptr, processes[i],
                                            hints.is_null(i) ? nullptr : &hints[i]));
    }
    return applications;
  });
}

// As in MPICH, it waits for this process's own communication only.
inline void Comm_disconnect(Handles<Communicator> handle) {
  Request::await_abandoned(handle[0]);
  local::Comm_free(handle);
}

inline void Open_port(Info* /*hints*/, Pointer<char> port) { write_text(open_port(), port, MPI_MAX_PORT_NAME); }
inline void Close_port(std::string_view port) { close_port(port); }

inline void Comm_accept(Pointer<const char> port, In<Info> hints, int root, Communicator& side,
                        Handles<Communicator> result) {
  meet_with_hints(protocol::PortFields::Action::accept, port, hints, root, side, result);
}

inline void Comm_connect(Pointer<const char> port, In<Info> hints, int root, Communicator& side,
                         Handles<Communicator> result) {
  meet_with_hints(protocol::PortFields::Action::connect, port, hints, root, side, result);
}

inline void Comm_join(int socket, Handles<Communicator> result) {
  result.clear();
  result.set(counted(join(socket)));
}

inline void Publish_name(std::string_view service, Info* /*hints*/, std::string_view port) {
  publish_name(service, port);
}

inline void Unpublish_name(std::string_view service, Info* /*hints*/, std::string_view /*port*/) {
  unpublish_name(service);
}

inline void Lookup_name(std::string_view service, Info* /*hints*/, Pointer<char> port) {
  write_text(look_up_name(service), port, MPI_MAX_PORT_NAME);
}

}  // namespace communicating
}  // namespace tutti::rank
