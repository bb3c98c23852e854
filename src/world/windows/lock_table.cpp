#include "world/windows/lock_table.hpp"

#include <algorithm>

namespace tutti::world {
namespace {

// Whether `accept` takes any of the locks that conflict with this one.
bool any_conflicting(const std::set<Lock>& locks, const Lock& lock, const auto& accept) {
  const auto among = [&](bool is_exclusive, protocol::ProcessId target) {
    const bool on_any = is_exclusive && target == protocol::all_targets;
    for (auto other = locks.lower_bound({is_exclusive, target, {}});
         other != locks.end() && other->is_exclusive == is_exclusive && (on_any || other->target == target); ++other) {
      if (accept(*other)) return true;
    }
    return false;
  };
  return among(true, lock.target) ||
         (lock.is_exclusive && (among(false, lock.target) || among(false, protocol::all_targets)));
}

bool conflicts(const std::set<Lock>& locks, const Lock& lock) {
  return any_conflicting(locks, lock, [](const Lock&) { return true; });
}

}  // namespace

bool LockTable::request(const Lock& lock, Ticket ticket) {
  if (!conflicts(held_, lock) && !conflicts(wanted_, lock)) return held_.insert(lock), true;
  wanted_.insert(lock);
  queue_.emplace_back(lock, ticket);
  return false;
}

std::vector<LockTable::Ticket> LockTable::grant(bool in_turn) {
  std::vector<Ticket> granted;
  std::set<Lock> earlier;
  queue_.remove_if([&](const auto& entry) {
    const auto& [lock, ticket] = entry;
    if (conflicts(held_, lock) || conflicts(earlier, lock)) {
      // Whose they are does not matter here, and leaving it out keeps the set small.
      if (in_turn) earlier.insert({lock.is_exclusive, lock.target});
      return false;
    }
    held_.insert(lock);
    wanted_.erase(lock);
    granted.push_back(ticket);
    return true;
  });
  return granted;
}

std::vector<Rank> LockTable::holders_against(const Lock& lock) const {
  std::set<Rank> ranks;
  any_conflicting(held_, lock, [&](const Lock& other) { return ranks.insert(world_rank_of(other.origin)), false; });
  return {ranks.begin(), ranks.end()};
}

}  // namespace tutti::world
