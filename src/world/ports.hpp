#pragma once

#include <list>
#include <map>

#include "world/request_table.hpp"

namespace tutti::world {

// The ports that are open, who waits at each, and the names under which they are published.
class Ports {
 public:
  Ports(Simulation& simulation, RequestTable& requests, PayloadArena& arena)
      : simulation_(simulation), requests_(requests), arena_(arena) {}

  void use(const Posted& command, std::string_view names);
  // As it finalizes.
  void close_those_of(ProcessId process);
  // For a deadlock report: what an accept or connect waits for.
  std::string describe(const Posted& command) const;

 private:
  struct Port {
    ProcessId owner;
    std::list<OperationId> queue;  // of accepts, or else of connects
  };
  struct Waiter {
    Posted command;
    std::string port;
  };

  void meet(const Posted& command, const std::string& name);
  void close(const std::string& name);
  void set_alarm(const Posted& command);
  void on_alarm(std::uint64_t operation);
  void refuse_unknown(const Posted& command, const std::string& name);

  Simulation& simulation_;
  RequestTable& requests_;
  PayloadArena& arena_;
  std::map<std::string, Port> open_;
  std::set<std::string> closed_;
  std::map<OperationId, Waiter> waiters_;
  std::map<std::string, std::string> services_;
  int meetings_ = 0;
};

}  // namespace tutti::world
