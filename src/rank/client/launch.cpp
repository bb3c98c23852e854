// The engine starts the program once for each line. Before any of its code or any other library's constructor has run,
// that process forks the ranks and stays behind to reap them. So ranks share the dynamic loader's work, and nothing
// else.
#include "rank/client/launch.hpp"

#include <fcntl.h>
#include <link.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include <algorithm>
#include <charconv>
#include <csignal>
#include <cstdio>
#include <cstring>
#include <span>

#include "protocol/lines.hpp"
#include "protocol/mapping.hpp"
#include "rank/client/image.hpp"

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

// A descendant may have closed the descriptor and used its number again.
protocol::Header* map_header(int file) {
  protocol::Header copy;
  if (pread(file, &copy, sizeof copy, 0) != sizeof copy || copy.signature != protocol::signature) return nullptr;
  return reinterpret_cast<protocol::Header*>(
      protocol::map_for_huge_pages(file, protocol::mailbox_offset(copy.ranks, 0)));
}

[[noreturn]] void give_up(protocol::LaunchFault fault) {
  this_launch.header->launch_fault = fault;
  protocol::raise_alarm(*this_launch.header);
  _exit(1);
}

// Waiting for whichever child ends next takes the kernel a scan of them all, so this goes round them instead.
[[noreturn]] void reap(Rank first, std::span<pid_t> children) {
  protocol::Header& header = *this_launch.header;
  const std::chrono::microseconds pause(std::min(50 * std::ssize(children), 200'000L));
  for (siginfo_t ended{}; waitid(P_ALL, 0, &ended, WEXITED | WNOWAIT) == 0;) {
    for (std::size_t i = 0; i < children.size(); ++i) {
      protocol::ProcessRecord& record = protocol::process_records(header)[to_size(first) + i];
      pid_t& child = children[i];
      int status = 0;
      if (child == 0 || waitpid(child, &status, header.finalized == header.ranks ? 0 : WNOHANG) <= 0) continue;
      child = 0;
      record.wait_status = status;
      record.ended = 1;
      if (!record.finalized) protocol::raise_alarm(header);
    }
    const std::uint32_t heard = header.reapers_bell;
    if (header.finalized != header.ranks) protocol::await_ring(header.reapers_bell, heard, pause);
  }
  _exit(0);
}

// Returns only in the ranks.
Rank fork_ranks(int line) {
  const protocol::Header& header = *this_launch.header;
  const protocol::Lines lines(*this_launch.header);
  const Rank first = lines.first_of(line);
  const Rank end = lines.first_of(line + 1);
  const std::size_t count = to_size(end - first);
  void* memory = mmap(nullptr, count * sizeof(pid_t), PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (memory == MAP_FAILED) give_up(protocol::LaunchFault::fork_failed);
  madvise(memory, count * sizeof(pid_t), MADV_DONTFORK);
  const std::span children(static_cast<pid_t*>(memory), count);
  const pid_t supervisor = getpid();
  bool has_input = true;
  if (count >= 16) share_page_tables();
  for (Rank rank = first; rank < end; ++rank) {
    if (rank == header.wrapped_rank) continue;
    if (rank > 0 && std::exchange(has_input, false)) {  // standard input is rank 0's alone
      close(STDIN_FILENO);
      open("/dev/null", O_RDONLY);
    }
    const pid_t pid = _Fork();
    if (pid < 0) give_up(protocol::LaunchFault::fork_failed);
    if (pid == 0) {
      prctl(PR_SET_PDEATHSIG, SIGKILL);
      if (getppid() != supervisor) _exit(1);
      if (header.ranks_keep_apart) protocol::keep_to_share_of_cores(rank, header.ranks);
      return rank;
    }
    children[to_size(rank - first)] = pid;
  }
  reap(first, children);
}

[[gnu::constructor]] void become_rank(int /*argc*/, char** /*argv*/, char** environment) {
  const char* control = find_variable(environment, protocol::control_variable);
  char* rank_text = find_variable(environment, protocol::rank_variable);
  if (control == nullptr || rank_text == nullptr) return;
  this_launch.control_file = number_in(control);
  this_launch.header = map_header(this_launch.control_file);
  if (this_launch.header == nullptr) return;
  refuse_open_mpi();
  if (*rank_text != '-') {
    this_launch.rank = number_in(rank_text);
    return;
  }
  this_launch.rank = fork_ranks(number_in(rank_text + 1));
  this_launch.forked_pid = getpid();
  *std::to_chars(rank_text, rank_text + protocol::line_digits, this_launch.rank).ptr = '\0';
}

}  // namespace

const Launch& launch() { return this_launch; }

void refuse_open_mpi() {
  static constinit unsigned long long libraries_checked = 0;
  const auto check = [](dl_phdr_info* library, std::size_t /*size*/, void* loaded) {
    *static_cast<unsigned long long*>(loaded) = library->dlpi_adds;
    if (library->dlpi_adds == libraries_checked) return 1;
    if (std::strstr(library->dlpi_name, "/libopen-pal.so") != nullptr) give_up(protocol::LaunchFault::open_mpi);
    return 0;
  };
  unsigned long long loaded = 0;
  dl_iterate_phdr(check, &loaded);
  libraries_checked = loaded;
}

void tie_to_engine() {
  if (getpid() == this_launch.forked_pid) return;  // it dies with the supervisor, which dies with the engine
  // A pipe signals its owner when the last writer goes. Opening it afresh gives this process one of its own to own.
  std::array<char, 32> path{};
  std::snprintf(path.data(), path.size(), "/proc/self/fd/%d", this_launch.header->lifeline);
  const int line = open(path.data(), O_RDONLY | O_NONBLOCK | O_CLOEXEC);
  if (line < 0) return;
  fcntl(line, F_SETOWN, getpid());
  fcntl(line, F_SETSIG, SIGKILL);
  fcntl(line, F_SETFL, O_ASYNC | O_NONBLOCK);
  char nothing = 0;
  if (read(line, &nothing, 1) == 0) _exit(1);
}

}  // namespace tutti::client
