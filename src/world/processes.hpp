#pragma once

#include <csignal>

#include "world/mailboxes.hpp"
#include "world/program.hpp"

namespace tutti::world {

// The processes of a run. Unless they all end well, none outlives this object, nor does anything that they started.
class Processes {
 public:
  Processes(const Program& program, Mailboxes& mailboxes, Rank ranks);
  Processes(const Processes&) = delete;
  Processes& operator=(const Processes&) = delete;
  ~Processes();

  // Cheap. Whether check() may have something to say.
  bool needs_check() const;
  // Throws Interrupted. Otherwise says whether a rank has failed, or the launch.
  bool check();
  // Even if it ran ahead, and its failure does not count yet.
  bool any_has_failed() const;
  // Throws the first failure: a RunFailure, or an InputError if the program cannot run here at all.
  [[noreturn]] void throw_failure() const;

  // After every rank has finalized: waits for them to exit, and throws if one does not do so with status 0.
  void wait_for_exits();

 private:
  struct Child {
    pid_t pid = 0;  // 0 once reaped
    int wait_status = 0;
  };

  // Of a line, or else of the wrapped rank.
  Child spawn(std::vector<std::string> words, std::optional<int> line) const;
  const Child& starter_of(Rank rank) const;
  int wait_status_of(Rank rank) const;
  void reap(int options);
  bool has_failed(Rank rank) const;
  bool has_failed_ahead(Rank rank) const;

  Program program_;
  Mailboxes& mailboxes_;
  Rank ranks_;
  Descriptor lifeline_reader_;
  Descriptor lifeline_writer_;
  std::vector<std::pair<int, struct sigaction>> former_actions_;
  std::vector<Child> supervisors_;  // by line
  Child wrapper_;
  std::uint32_t alarms_checked_ = 0;
  bool ended_well_ = false;
};

}  // namespace tutti::world
