#pragma once

#include "world/engine.hpp"
#include "world/processes/output_relay.hpp"
#include "world/processes/program.hpp"
#include "world/stop_signals.hpp"

namespace tutti::world {

// The processes of a run. Unless they all end well, none outlives this object, nor does anything that they started.
class Processes final : public Supervisor {
 public:
  Processes(const Program& program, Mailboxes& mailboxes, int cores);
  Processes(const Processes&) = delete;
  Processes& operator=(const Processes&) = delete;
  ~Processes();

  // Throws an InputError too, if the program cannot run here at all.
  void check(bool thorough) override;
  void prepare(std::span<Application> applications) override;
  void start(const Job& job) override;
  bool relay_output(std::span<const ProcessId> processes) override { return output_->relay(processes); }

  // After MPI_Finalize: waits for the ranks to exit, and throws if one does not do so with status 0.
  void wait_for_exits();

 private:
  // A child of the engine: it forks and reaps a range of the ranks, or else is the wrapper of one.
  struct Launcher {
    Rank first;
    Rank end;
    std::string program;
    pid_t pid = 0;  // 0 once reaped
    int wait_status = 0;
  };

  void launch(const Job& job, const Application& application, Rank first);
  void start_launcher(const Job& job, const Application& application, Rank first, Rank end, bool forks);
  const Launcher& launcher_of(Rank rank) const;
  void reap();
  // Nothing while it lives.
  std::optional<int> wait_status_of(Rank rank) const;
  std::vector<Rank> failed_ranks() const;
  [[noreturn]] void throw_failure();

  Program program_;
  Mailboxes& mailboxes_;
  int cores_;
  Descriptor lifeline_reader_;
  Descriptor lifeline_writer_;
  StopSignals signals_;
  std::optional<OutputRelay> output_;
  std::vector<Launcher> launchers_;  // the wrapper before the others of its program
  std::uint32_t alarms_checked_ = 0;
  bool ended_well_ = false;
};

}  // namespace tutti::world
