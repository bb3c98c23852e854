#pragma once

#include <sys/resource.h>

#include <chrono>

#include "world/mailboxes.hpp"

namespace tutti::world {

// Passes the ranks' standard output and error on, in whole lines. Each rank writes to pipes of its own without
// buffering, so what it has printed is safe however it ends.
class OutputRelay {
 public:
  // Tells each process which pipes to open, but for the reader of standard input if it is an interactive debugger.
  OutputRelay(Mailboxes& mailboxes, ProcessId reader_of_input, bool is_interactive);

  // For the processes that have been spawned since.
  void add_pipes();

  // What the limit on open files was before the pipes needed more.
  const rlimit& file_limit() const { return file_limit_; }

  // Writes the lines of these processes, in this order, and any that have waited long. Says whether a process has
  // written anything since the last time. Throws a RunFailure if it cannot write.
  bool relay(std::span<const ProcessId> processes);
  // Writes all that is left. With `awaits_writers`, children of the ranks get a moment to finish.
  void finish(bool awaits_writers);

 private:
  using RealClock = std::chrono::steady_clock;
  struct Pipe {
    Descriptor reader;
    int destination;
    std::string text;
    RealClock::time_point since;  // of the oldest of it
    bool has_writers = false;
    bool is_watched = false;  // so an unfinished line may be a prompt or a progress bar
  };

  std::span<Pipe> pipes_of(ProcessId process) {
    return std::span(pipes_).subspan(to_size(world_rank_of(process)) * streams_ % pipes_.size(), streams_);
  }
  bool read_pipes(int timeout_milliseconds);
  void write(Pipe& pipe, bool unfinished_line_too);
  std::size_t index_of(const Pipe& pipe) const { return to_size(&pipe - pipes_.data()); }

  Mailboxes& mailboxes_;
  Rank processes_ = 0;  // that have pipes
  std::size_t most_pipes_ = 0;
  rlimit file_limit_{};
  std::size_t streams_;  // 1 if both go to the same file, so that they keep their order
  Descriptor poller_;
  std::vector<Pipe> pipes_;  // by process, then stream; processes share them if descriptors are short
  std::set<std::size_t> unwritten_;
  RealClock::time_point next_sweep_;
};

}  // namespace tutti::world
