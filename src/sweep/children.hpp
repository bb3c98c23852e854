#pragma once

#include <sys/types.h>

#include <csignal>
#include <map>
#include <optional>
#include <string>
#include <vector>

namespace tutti::sweep {

// Commands that run side by side. While this exists, a signal to stop is held back and passed on to them, and none of
// them outlives it. For a process with a single thread.
class Children {
 public:
  struct Ending {
    std::size_t tag;
    int status;  // 128 + the signal, if one ended it
  };

  Children();
  Children(const Children&) = delete;
  Children& operator=(const Children&) = delete;
  ~Children();

  // Both of its outputs go to `log`. It reads our standard input from the start if that is a file, and else nothing.
  void start(std::size_t tag, std::vector<std::string> words, const std::string& log);
  // Gives up after a fraction of a second.
  std::optional<Ending> wait();

  std::size_t running() const { return tags_.size(); }
  int stop_signal() const { return stop_signal_; }  // 0 if none has come

 private:
  void signal_all(int signal) const;
  void take_signal(long nanoseconds);

  sigset_t awaited_{};
  sigset_t usual_mask_{};
  std::map<pid_t, std::size_t> tags_;
  int stop_signal_ = 0;
};

}  // namespace tutti::sweep
