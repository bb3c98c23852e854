#include "world/ports.hpp"

#include "support/quantity.hpp"
#include "world/failure.hpp"

namespace tutti::world {

using PortAction = protocol::PortFields::Action;

void Ports::use(const Posted& command, std::string_view names) {
  requests_.begin(command);
  const std::string name(names.substr(0, names.find('\0')));
  const std::string_view port = names.substr(std::min(names.size(), name.size() + 1));
  const auto answer = [&](std::string_view text = {}) { requests_.answer(command, arena_, text); };
  const auto refuse = [&](std::string_view why) {
    requests_.fail(command, arena_, fmt::format("the service \"{:.200}\" is {}", name, why));
  };
  switch (command.port.action) {
    case PortAction::open:
      return answer(open_.emplace(fmt::format("tutti-port-{}", open_.size() + closed_.size()), Port{command.process})
                        .first->first);
    case PortAction::close:
      if (open_.contains(name)) close(name);
      return closed_.contains(name) ? answer() : refuse_unknown(command, name);
    case PortAction::accept:
    case PortAction::connect:
      return open_.contains(name) ? meet(command, name) : refuse_unknown(command, name);
    case PortAction::publish:
      return services_.try_emplace(name, port).first->second == port ? answer() : refuse("published for another port");
    case PortAction::unpublish:
      return services_.erase(name) > 0 ? answer() : refuse("not published");
    case PortAction::look_up:
      return services_.contains(name) ? answer(services_[name]) : refuse("not published");
  }
  report_stray_write(command.process);
}

void Ports::refuse_unknown(const Posted& command, const std::string& name) {
  requests_.fail(command, arena_,
                 fmt::format("the port \"{:.200}\" {}", name,
                             closed_.contains(name) ? "has been closed" : "was not opened by any process of this run"));
}

void Ports::meet(const Posted& command, const std::string& name) {
  require_sane(command.port.timeout >= 0, command.process);
  std::list<OperationId>& queue = open_[name].queue;
  if (queue.empty() || waiters_.at(queue.front()).command.port.action == command.port.action) {
    queue.push_back(command.operation);
    waiters_.emplace(command.operation, Waiter{command, name});
    if (command.port.timeout != never) set_alarm(command);
    return;
  }
  const Posted earlier = waiters_.extract(queue.front()).mapped().command;
  queue.pop_front();
  constexpr int tags = 1 << 20;
  meetings_ = meetings_ % tags + 1;
  for (const auto& [own, other] : {std::pair(&earlier, &command), std::pair(&command, &earlier)}) {
    requests_.complete(
        own->process,
        {.request = own->request, .sender_rank = other->rank(), .tag = meetings_, .matched = command.operation});
  }
}

// An alarm cannot be taken back, and would carry the clock to a deadline that no longer matters. So it goes in steps.
void Ports::set_alarm(const Posted& command) {
  const Seconds step = std::max(1e-6, (simulation_.now() - command.time) / 64);
  simulation_.at(std::min(simulation_.now() + step, command.time + command.port.timeout),
                 Callback::to<&Ports::on_alarm>(this, static_cast<std::uint64_t>(command.operation)));
}

void Ports::on_alarm(std::uint64_t operation) {
  const auto found = waiters_.find(OperationId{operation});
  if (found == waiters_.end()) return;
  const auto& [command, name] = found->second;
  if (simulation_.now() + simulation_.platform().model.precision < command.time + command.port.timeout)
    return set_alarm(command);
  open_[name].queue.remove(command.operation);
  requests_.fail(command, arena_,
                 fmt::format("nobody came to the port \"{}\" within {}", name, readable_seconds(command.port.timeout)));
  waiters_.erase(found);
}

void Ports::close(const std::string& name) {
  closed_.insert(name);
  const auto port = open_.extract(name);
  for (const OperationId waiter : port.mapped().queue) refuse_unknown(waiters_.extract(waiter).mapped().command, name);
}

void Ports::close_those_of(ProcessId process) {
  for (auto next = open_.begin(); next != open_.end();) {
    if (const auto& [name, port] = *next++; port.owner == process) close(name);
  }
}

std::string Ports::describe(const Posted& command) const {
  const auto found = waiters_.find(command.operation);
  if (found == waiters_.end()) return std::string(command.call_name);
  const std::string& name = found->second.port;
  return fmt::format("MPI_Comm_{} on {}, which rank {} opened",
                     command.port.action == PortAction::accept ? "connect" : "accept", name,
                     world_rank_of(open_.at(name).owner));
}

}  // namespace tutti::world
