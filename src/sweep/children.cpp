#include "sweep/children.hpp"

#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <system_error>

namespace tutti::sweep {

Children::Children() {
  std::signal(SIGCHLD, SIG_DFL);
  sigemptyset(&awaited_);
  sigaddset(&awaited_, SIGCHLD);
  for (const int signal : {SIGINT, SIGTERM, SIGHUP}) {
    struct sigaction action = {};
    sigaction(signal, nullptr, &action);
    if (action.sa_handler != SIG_IGN) sigaddset(&awaited_, signal);
  }
  sigprocmask(SIG_BLOCK, &awaited_, &usual_mask_);
}

Children::~Children() {
  signal_all(SIGTERM);
  for (const auto& [process, tag] : tags_) waitpid(process, nullptr, 0);
  sigprocmask(SIG_SETMASK, &usual_mask_, nullptr);
}

void Children::start(std::size_t tag, std::vector<std::string> words, const std::string& log) {
  constexpr int cannot_run = 127;
  std::vector<char*> pointers(words.size() + 1);
  std::ranges::transform(words, pointers.begin(), [](std::string& word) { return word.data(); });
  std::error_code ignored;
  const char* input = std::filesystem::is_regular_file("/dev/stdin", ignored) ? "/dev/stdin" : "/dev/null";
  const pid_t parent = getpid();
  const pid_t process = fork();
  if (process < 0) throw std::system_error(errno, std::generic_category(), "cannot start a run");
  if (process > 0) {
    tags_[process] = tag;
    return;
  }
  const int output = open(log.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_APPEND | O_CLOEXEC, 0666);
  const bool is_ready = prctl(PR_SET_PDEATHSIG, SIGTERM) == 0 && getppid() == parent &&
                        dup2(open(input, O_RDONLY | O_CLOEXEC), STDIN_FILENO) >= 0 &&
                        dup2(output, STDOUT_FILENO) >= 0 && dup2(output, STDERR_FILENO) >= 0;
  sigprocmask(SIG_SETMASK, &usual_mask_, nullptr);
  if (is_ready) execv(pointers[0], pointers.data());
  _exit(cannot_run);
}

std::optional<Children::Ending> Children::wait() {
  constexpr long patience_nanoseconds = 200'000'000;
  constexpr int signalled = 128;
  for (const auto& [process, tag] : tags_) {
    int status = 0;
    if (waitpid(process, &status, WNOHANG) != process) continue;
    const Ending ending{tag, WIFEXITED(status) ? WEXITSTATUS(status) : signalled + WTERMSIG(status)};
    tags_.erase(tags_.find(process));
    take_signal(0);  // Ctrl-C may be what ended it
    return ending;
  }
  take_signal(patience_nanoseconds);
  return std::nullopt;
}

void Children::signal_all(int signal) const {
  for (const auto& [process, tag] : tags_) kill(process, signal);
}

void Children::take_signal(long nanoseconds) {
  const timespec patience{0, nanoseconds};
  const int signal = sigtimedwait(&awaited_, nullptr, &patience);
  if (signal < 0 || signal == SIGCHLD) return;
  signal_all(stop_signal_ == 0 ? SIGTERM : SIGKILL);
  stop_signal_ = signal;
}

}  // namespace tutti::sweep
