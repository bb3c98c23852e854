// The engine starts the program once or a few times, as launchers. Before any of its code or any other library's
// constructor has run, a launcher forks its ranks and stays behind to reap them. So ranks share the dynamic loader's
// work, and nothing else.
#include "rank/client/launch.hpp"

#include <dlfcn.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include <charconv>
#include <csignal>
#include <cstdio>
#include <ostream>

#include "protocol/descriptors.hpp"
#include "rank/client/restart.hpp"

namespace tutti::client {
namespace {

constinit Launch this_launch;

// libc has not set `environ` yet.
char* find_variable(char** environment, std::string_view prefix) {
  for (; *environment != nullptr; ++environment) {
    if (std::string_view(*environment).starts_with(prefix)) return *environment + prefix.size();
  }
  return nullptr;
}

int number_in(std::string_view text) {
  int number = -1;
  std::from_chars(text.data(), text.data() + text.size(), number);
  return number;
}

// It has only as much room as the text that it replaces.
void overwrite(char* text, Rank number) { *std::to_chars(text, text + std::strlen(text), number).ptr = '\0'; }

// A descendant may have closed the descriptor and used its number again.
protocol::Header* map_header(int file) {
  protocol::Header copy;
  if (pread(file, &copy, sizeof copy, 0) != sizeof copy || copy.signature != protocol::layout_signature) return nullptr;
  const std::size_t size = to_size(mailbox_offset(copy.config.processes, protocol::ThreadId{}));
  void* const memory = mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
  return memory == MAP_FAILED ? nullptr : static_cast<protocol::Header*>(memory);
}

[[noreturn]] void give_up(protocol::LaunchFault fault) {
  this_launch.header->launch_fault = fault;
  raise_alarm(this_launch.header->engine);
  _exit(1);
}

// For the engine's message. Ranks that do this at once write the same.
void note_real_library(const RealLibrary& library) {
  auto& path = this_launch.header->real_library;
  library.path.copy(path.data(), path.size() - 1);
}

[[noreturn]] void refuse(const RealLibrary& library) {
  note_real_library(library);
  give_up(library.abi != nullptr ? protocol::LaunchFault::second_abi : protocol::LaunchFault::unknown_abi);
}

// Waiting for whichever child ends next takes the kernel a scan of them all, so this goes round them instead.
[[noreturn]] void reap(Rank first, std::span<pid_t> children) {
  protocol::Header& header = *this_launch.header;
  const timespec pause{0, std::min(50'000 * std::ssize(children), 200'000'000L)};
  for (siginfo_t ended{}; waitid(P_ALL, 0, &ended, WEXITED | WNOWAIT) == 0;) {
    for (Rank rank = first; pid_t & child : children) {
      protocol::ProcessRecord& record = record_of(header, protocol::process_of(rank++));
      int status = 0;
      if (child == 0 || waitpid(child, &status, header.is_over != 0 ? 0 : WNOHANG) <= 0) continue;
      child = 0;
      record.wait_status = status;
      record.has_ended = 1;
      if (record.has_finalized == 0) raise_alarm(header.engine);
    }
    protocol::futex_wait(header.is_over, 0, &pause);
  }
  _exit(0);
}

// Returns only in the ranks.
Rank fork_ranks(Rank first, Rank end) {
  const std::size_t count = to_size(end - first);
  void* memory = mmap(nullptr, count * sizeof(pid_t), PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (memory == MAP_FAILED) give_up(protocol::LaunchFault::fork_failed);
  madvise(memory, count * sizeof(pid_t), MADV_DONTFORK);
  const std::span children(static_cast<pid_t*>(memory), count);
  const pid_t launcher = getpid();
  bool has_input = true;
  for (Rank rank = first; rank < end; ++rank) {
    if (protocol::process_of(rank) == this_launch.header->config.wrapped_process) continue;
    if (rank > 0 && std::exchange(has_input, false)) {  // standard input is rank 0's alone
      close(STDIN_FILENO);
      open("/dev/null", O_RDONLY);
    }
    const pid_t pid = _Fork();
    if (pid < 0) give_up(protocol::LaunchFault::fork_failed);
    if (pid == 0) {
      prctl(PR_SET_PDEATHSIG, SIGKILL);
      if (getppid() != launcher) _exit(1);
      return rank;
    }
    children[to_size(rank - first)] = pid;
  }
  reap(first, children);
}

[[gnu::constructor]] void become_rank(int /*argc*/, char** arguments, char** environment) {
  const char* const control = find_variable(environment, protocol::control_variable);
  char* const range = find_variable(environment, protocol::process_variable);
  if (control == nullptr || range == nullptr) return;
  this_launch.control_file = number_in(control);
  this_launch.header = map_header(this_launch.control_file);
  if (this_launch.header == nullptr) return;
  if (const auto real = find_real_library(); real && !restart_in_place_of(*real, arguments, environment)) refuse(*real);
  refuse_foreign_mpi();
  this_launch.process = protocol::process_of(number_in(range));
  const char* const dash = std::strchr(range, '-');
  if (dash == nullptr) return;
  const Rank rank = fork_ranks(number_in(range), number_in(dash + 1));
  this_launch.process = protocol::process_of(rank);
  this_launch.forked_pid = getpid();
  overwrite(range, rank);
  if (char* const for_scripts = find_variable(environment, protocol::rank_variable))
    overwrite(for_scripts, rank - record_of(*this_launch.header, this_launch.process).job.first);
  redirect_output(*this_launch.header, this_launch.process);
  std::setvbuf(stdout, nullptr, _IOLBF, 0);
}

// A real library that was loaded late, under a name that has no substitute, may have had the calls.
[[gnu::destructor]] void explain_missing_calls() {
  if (!is_rank(this_launch) || record_of(*this_launch.header, this_launch.process).pid != 0) return;
  if (const auto real = find_real_library()) note_real_library(*real);
}

}  // namespace

const Launch& launch() { return this_launch; }

bool is_rank(const Launch& launch) {
  const Rank number = protocol::world_rank_of(launch.process);
  return launch.header != nullptr && number >= 0 && number < launch.header->config.processes + protocol::most_spawned &&
         record_of(*launch.header, launch.process).job.size > 0;
}

void refuse_foreign_mpi() {
  // The launcher has checked most, which spares each rank reading their symbols.
  static constinit unsigned long long loads_checked = 0;
  if (std::exchange(loads_checked, count_of_loads()) == count_of_loads()) return;
  if (preloaded_abi() == nullptr) return;  // then each library has been bound to the ABI that it asked for
  if (const auto real = find_real_library(preloaded_abi())) refuse(*real);
}

void tie_to_engine() {
  if (getpid() == this_launch.forked_pid) return;  // it dies with the launcher, which dies with the engine
  // A pipe signals its owner when the last writer goes. Opening it afresh gives this process one of its own to own.
  const int line = protocol::open_descriptor(getpid(), this_launch.header->config.lifeline, O_RDONLY | O_NONBLOCK);
  if (line < 0) return;
  fcntl(line, F_SETOWN, getpid());
  fcntl(line, F_SETSIG, SIGKILL);
  fcntl(line, F_SETFL, O_ASYNC | O_NONBLOCK);
  char nothing = 0;
  if (read(line, &nothing, 1) == 0) _exit(1);
}

void unbuffer_output() {
  std::fflush(stdout);
  std::setvbuf(stdout, nullptr, _IONBF, 0);
  // The program's own std::cout, if it has been constructed, may have a buffer apart from C's.
  void* const stream = dlsym(RTLD_DEFAULT, "_ZSt4cout");
  if (stream != nullptr && *static_cast<void**>(stream) != nullptr)
    static_cast<std::ostream*>(stream)->setf(std::ios::unitbuf);
}

}  // namespace tutti::client
