#pragma once

#include <list>
#include <set>

#include "protocol/one_sided.hpp"

namespace tutti::world {

struct Lock {
  bool is_exclusive;
  protocol::ProcessId target;  // a shared one may be on all_targets
  protocol::ProcessId origin;

  auto operator<=>(const Lock&) const = default;
};

// The locks of one window. A request waits for the earlier ones that it conflicts with, so none starves.
class LockTable {
 public:
  using Ticket = std::uint32_t;

  // Whether it is granted at once. Otherwise grant() will return its ticket.
  bool request(const Lock& lock, Ticket ticket);
  // False if it was not held.
  bool release(const Lock& lock) { return held_.erase(lock) > 0; }
  // Unless `in_turn`, a request waits only for the locks that are held.
  std::vector<Ticket> grant(bool in_turn);

  // The world ranks that hold a lock which conflicts with this one, in order.
  std::vector<Rank> holders_against(const Lock& lock) const;

 private:
  std::set<Lock> held_;
  std::set<Lock> wanted_;
  std::list<std::pair<Lock, Ticket>> queue_;  // the same, by arrival
};

}  // namespace tutti::world
