#pragma once

#include <string>
#include <vector>

namespace tutti::inline support {

// Processes that divide some work among them. All make the same calls in the same order.
class Team {
 public:
  virtual ~Team() = default;

  virtual std::size_t size() const = 0;
  virtual std::size_t place() const = 0;  // of this process, from 0
  // Gives what each has passed, by place.
  virtual std::vector<std::string> exchange(const std::string& own) = 0;
  // The last call. It is not left to the destructor, which would wait for ever if one process alone had failed.
  virtual void disband() = 0;

  // The one that prints and writes the results.
  bool leads() const { return place() == 0; }
  bool takes(std::size_t task) const { return task % size() == place(); }
};

class TeamOfOne final : public Team {
 public:
  std::size_t size() const override { return 1; }
  std::size_t place() const override { return 0; }
  std::vector<std::string> exchange(const std::string& own) override { return {own}; }
  void disband() override {}
};

inline Team& alone() {
  static TeamOfOne team;
  return team;
}

}  // namespace tutti::inline support
