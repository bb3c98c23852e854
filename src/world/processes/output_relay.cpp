#include "world/processes/output_relay.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sys/epoll.h>
#include <sys/stat.h>

#include <cstring>

#include "world/stop_signals.hpp"

namespace tutti::world {
namespace {

using namespace std::chrono_literals;

constexpr std::size_t most_unwritten_bytes = 256 * KiB;

bool is_same_file(int one, int other) {
  struct stat first {};
  struct stat second {};
  return fstat(one, &first) == 0 && fstat(other, &second) == 0 && first.st_dev == second.st_dev &&
         first.st_ino == second.st_ino;
}

}  // namespace

OutputRelay::OutputRelay(Mailboxes& mailboxes, ProcessId reader_of_input, bool is_interactive)
    : mailboxes_(mailboxes),
      streams_(is_same_file(STDOUT_FILENO, STDERR_FILENO) ? 1 : 2),
      poller_(epoll_create1(EPOLL_CLOEXEC)) {
  constexpr rlim_t other_files = 128;
  getrlimit(RLIMIT_NOFILE, &file_limit_);
  const rlimit raised{file_limit_.rlim_max, file_limit_.rlim_max};
  const rlim_t limit = setrlimit(RLIMIT_NOFILE, &raised) == 0 ? raised.rlim_cur : file_limit_.rlim_cur;
  most_pipes_ = (std::max<rlim_t>(limit, other_files + streams_) - other_files) / streams_ * streams_;
  add_pipes();
  for (Pipe& pipe : pipes_of(reader_of_input)) pipe.is_watched = lseek(pipe.destination, 0, SEEK_CUR) < 0;
  if (is_interactive) mailboxes.record(reader_of_input).output_pipes = {-1, -1};
}

void OutputRelay::add_pipes() {
  for (std::size_t i = pipes_.size(); i < std::min(to_size(mailboxes_.processes()) * streams_, most_pipes_); ++i) {
    pipes_.push_back({make_pipe(O_NONBLOCK).first, i % streams_ == 0 ? STDOUT_FILENO : STDERR_FILENO});
    epoll_event wish{EPOLLIN | EPOLLET, {.u64 = i}};
    epoll_ctl(poller_.number(), EPOLL_CTL_ADD, pipes_.back().reader.number(), &wish);
  }
  for (; processes_ < mailboxes_.processes(); ++processes_) {
    const ProcessId process = protocol::process_of(processes_);
    const std::span<Pipe> own = pipes_of(process);
    mailboxes_.record(process).output_pipes = {own[0].reader.number(), own[streams_ - 1].reader.number()};
  }
}

bool OutputRelay::read_pipes(int timeout_milliseconds) {
  bool has_read = false;
  std::array<epoll_event, 256> events;
  std::array<char, 64 * KiB> block;
  for (int count = events.size(); count == events.size();) {
    count = epoll_wait(poller_.number(), events.data(), events.size(), std::exchange(timeout_milliseconds, 0));
    for (const epoll_event& event : std::span(events).first(to_size(std::max(count, 0)))) {
      Pipe& pipe = pipes_[event.data.u64];
      pipe.has_writers = (event.events & EPOLLHUP) == 0;
      // One read empties a pipe, unless its rank has enlarged it.
      for (ssize_t bytes = block.size(); (event.events & EPOLLIN) != 0 && bytes == block.size();) {
        bytes = read(pipe.reader.number(), block.data(), block.size());
        if (bytes <= 0) break;
        if (unwritten_.insert(index_of(pipe)).second) pipe.since = RealClock::now();
        pipe.text.append(block.data(), to_size(bytes));
        if (pipe.text.size() > most_unwritten_bytes) write(pipe, pipe.text.find('\n') == std::string::npos);
        has_read = true;
      }
    }
  }
  return has_read;
}

void OutputRelay::write(Pipe& pipe, bool unfinished_line_too) {
  std::string_view due(pipe.text.data(), unfinished_line_too ? pipe.text.size() : pipe.text.rfind('\n') + 1);
  const std::size_t length = due.size();
  while (!due.empty()) {
    const ssize_t written = ::write(pipe.destination, due.data(), due.size());
    const int error = errno;
    if (written >= 0) due.remove_prefix(to_size(written));
    if (written >= 0 || error == EAGAIN || error == EINTR) {
      // Once a signal has come, a reader that has stopped must not hold the run up.
      pollfd room{pipe.destination, POLLOUT};
      if (due.empty() || poll(&room, 1, 100) > 0 || !StopSignals::has_come()) continue;
    }
    pipe.text.clear();
    StopSignals::check();
    throw RunFailure(fmt::format("cannot write the program's output: {}", std::strerror(error)));
  }
  pipe.text.erase(0, length);
  if (length > 0) pipe.since = RealClock::now();
  if (pipe.text.empty()) unwritten_.erase(index_of(pipe));
}

bool OutputRelay::relay(std::span<const ProcessId> processes) {
  const bool has_read = read_pipes(0);
  if (unwritten_.empty()) return has_read;
  for (const ProcessId process : processes) {
    for (Pipe& pipe : pipes_of(process)) write(pipe, false);
  }
  const RealClock::time_point now = RealClock::now();
  if (now < next_sweep_) return has_read;
  next_sweep_ = now + 100ms;
  for (const std::size_t index : std::set(unwritten_)) {
    Pipe& pipe = pipes_[index];
    if (now - pipe.since > (pipe.is_watched ? 500ms : 2s)) write(pipe, pipe.is_watched && unwritten_.size() == 1);
  }
  return has_read;
}

void OutputRelay::finish(bool awaits_writers) {
  const RealClock::time_point deadline = RealClock::now() + 1s;
  read_pipes(0);
  while (awaits_writers && std::ranges::any_of(pipes_, &Pipe::has_writers) && RealClock::now() < deadline)
    read_pipes(10);
  for (const std::size_t index : std::set(unwritten_)) write(pipes_[index], false);
  for (const std::size_t index : std::set(unwritten_)) {
    if (unwritten_.size() > 1) pipes_[index].text += '\n';  // two ranks' last words must not run together
    write(pipes_[index], true);
  }
}

}  // namespace tutti::world
