#include "world/processes.hpp"

#include <fcntl.h>
#include <sched.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include <algorithm>
#include <cstring>
#include <fstream>
#include <system_error>

#include "support/error.hpp"
#include "world/environment.hpp"
#include "world/failure.hpp"

namespace tutti::world {
namespace {

volatile std::sig_atomic_t stop_signal = 0;
volatile std::sig_atomic_t child_ended = 0;

void note_signal(int signal) { (signal == SIGCHLD ? child_ended : stop_signal) = signal; }

std::pair<Descriptor, Descriptor> make_pipe() {
  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC) != 0) throw std::system_error(errno, std::generic_category(), "cannot make a pipe");
  return {Descriptor(ends[0]), Descriptor(ends[1])};
}

std::vector<char*> null_terminated(std::vector<std::string>& words) {
  std::vector<char*> pointers;
  pointers.reserve(words.size() + 1);
  for (std::string& word : words) pointers.push_back(word.data());
  pointers.push_back(nullptr);
  return pointers;
}

std::string describe_end(int wait_status) {
  if (!WIFSIGNALED(wait_status)) return fmt::format("exited with status {}", WEXITSTATUS(wait_status));
  const int signal = WTERMSIG(wait_status);
  return fmt::format("was killed by signal {} ({})", signal, strsignal(signal));
}

int failure_status(int wait_status) {
  return WIFSIGNALED(wait_status) ? 128 + WTERMSIG(wait_status) : std::max(1, WEXITSTATUS(wait_status));
}

// Orphans become this process's children, so in the end this reaches every descendant.
void kill_descendants() {
  for (;;) {
    std::ifstream list(fmt::format("/proc/self/task/{}/children", getpid()));
    const std::vector<pid_t> children{std::istream_iterator<pid_t>(list), {}};
    if (children.empty()) return;
    for (const pid_t child : children) kill(child, SIGKILL);
    for (const pid_t child : children) waitpid(child, nullptr, 0);
  }
}

}  // namespace

Processes::Processes(const Program& program, Mailboxes& mailboxes, Rank ranks)
    : program_(program), mailboxes_(mailboxes), ranks_(ranks) {
  auto [reader, writer] = make_pipe();
  lifeline_reader_ = inheritable(std::move(reader));
  lifeline_writer_ = std::move(writer);
  mailboxes.header().lifeline = lifeline_reader_.number();
  mailboxes.header().wrapped_rank = program.wrapped_rank.value_or(-1);
  prctl(PR_SET_CHILD_SUBREAPER, 1);
  stop_signal = 0;
  for (const int signal : {SIGINT, SIGTERM, SIGHUP, SIGCHLD}) {
    struct sigaction action {};
    sigaction(signal, nullptr, &action);
    if (action.sa_handler == SIG_IGN && signal != SIGCHLD) continue;  // as under nohup
    former_actions_.emplace_back(signal, action);
    action = {};
    action.sa_handler = signal == SIGINT && program.wrapped_rank ? SIG_IGN : note_signal;  // Ctrl-C is the debugger's
    sigaction(signal, &action, nullptr);
  }

  std::vector<std::string> bare = program.words;
  bare[0] = locate_program(bare[0]);
  std::vector<std::string> wrapped = program.wrapper;
  wrapped.insert(wrapped.end(), bare.begin(), bare.end());
  if (program.wrapped_rank) wrapper_ = spawn(wrapped, std::nullopt);
  for (int line = 0; line < mailboxes.lines().count(); ++line)
    supervisors_.push_back(spawn(program.wrapped_rank ? bare : wrapped, line));
}

Processes::~Processes() {
  for (const Child& supervisor : supervisors_) {
    if (supervisor.pid > 0) kill(supervisor.pid, SIGKILL);
  }
  if (!ended_well_) kill_descendants();
  for (const auto& [signal, action] : former_actions_) sigaction(signal, &action, nullptr);
}

Processes::Child Processes::spawn(std::vector<std::string> words, std::optional<int> line) const {
  const std::string rank =
      line ? fmt::format("-{:0{}}", *line, protocol::line_digits) : std::to_string(*program_.wrapped_rank);
  const bool keeps_input = !line || !program_.wrapped_rank;
  std::vector<std::string> variables = rank_environment(mailboxes_, rank);
  const std::vector<char*> arguments = null_terminated(words);
  const std::vector<char*> environment = null_terminated(variables);
  auto [error_reader, error_writer] = make_pipe();
  const pid_t engine = getpid();
  const pid_t child = fork();
  if (child < 0) throw std::system_error(errno, std::generic_category(), "cannot start a process");
  if (child == 0) {
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    if (!keeps_input) dup2(open("/dev/null", O_RDONLY | O_CLOEXEC), STDIN_FILENO);
    if (line && mailboxes_.header().lines_take_turns)
      protocol::keep_to_core(0, mailboxes_.header().lines[to_size(*line)].core);
    if (getppid() == engine) execvpe(arguments[0], arguments.data(), environment.data());
    const int error = errno;
    _exit(write(error_writer.number(), &error, sizeof error) > 0 ? 127 : 1);
  }
  error_writer = Descriptor();
  int error = 0;
  if (read(error_reader.number(), &error, sizeof error) <= 0) return {child};
  waitpid(child, nullptr, 0);
  throw InputError(fmt::format("cannot run '{}': {}", words[0], std::strerror(error)));
}

void Processes::reap(int options) {
  const auto reaps = [&](Child& child) {
    if (child.pid == 0 || stop_signal != 0 || waitpid(child.pid, &child.wait_status, options) <= 0) return;
    child.pid = 0;
  };
  reaps(wrapper_);
  std::ranges::for_each(supervisors_, reaps);
  if (!program_.wrapped_rank || wrapper_.pid != 0) return;
  mailboxes_.record(*program_.wrapped_rank).wait_status = wrapper_.wait_status;
  mailboxes_.record(*program_.wrapped_rank).ended = 1;
}

const Processes::Child& Processes::starter_of(Rank rank) const {
  return rank == program_.wrapped_rank ? wrapper_ : supervisors_[to_size(mailboxes_.lines().line_of(rank))];
}

int Processes::wait_status_of(Rank rank) const {
  const protocol::ProcessRecord& record = mailboxes_.record(rank);
  return record.ended ? record.wait_status.load() : starter_of(rank).wait_status;
}

bool Processes::needs_check() const {
  return stop_signal != 0 || child_ended != 0 || mailboxes_.header().alarms != alarms_checked_;
}

bool Processes::has_failed(Rank rank) const {
  const protocol::ProcessRecord& record = mailboxes_.record(rank);
  const bool is_gone = record.ended || starter_of(rank).pid == 0;
  return record.aborted || (is_gone && (!record.finalized || mailboxes_.has_turn(rank)));
}

bool Processes::any_has_failed() const {
  for (Rank rank = 0; rank < ranks_; ++rank) {
    if (has_failed(rank)) return true;
  }
  return false;
}

// Such a failure counts only once the engine has got there, or else it would hide an earlier one by chance.
bool Processes::has_failed_ahead(Rank rank) const {
  if (!mailboxes_.is_ahead(rank)) return false;
  // The program may outlive a script that started it.
  return mailboxes_.record(rank).aborted || kill(mailboxes_.record(rank).pid, 0) != 0;
}

bool Processes::check() {
  if (stop_signal != 0) throw Interrupted{stop_signal};
  child_ended = 0;
  alarms_checked_ = mailboxes_.header().alarms;
  reap(WNOHANG);
  for (Rank rank = 0; rank < ranks_; ++rank) {
    if (!has_failed(rank)) continue;
    if (!has_failed_ahead(rank)) return true;
    mailboxes_.stop_in_its_place(rank);
  }
  return mailboxes_.header().launch_fault != protocol::LaunchFault::none;
}

void Processes::throw_failure() const {
  const std::string& name = program_.words[0];
  const protocol::LaunchFault fault = mailboxes_.header().launch_fault;
  if (fault == protocol::LaunchFault::open_mpi) {
    throw InputError(
        fmt::format("'{}' is linked to Open MPI, and `tutti run` offers MPICH's interface; build it with "
                    "mpicc.mpich, or run it on real MPI with `tutti exec`",
                    name));
  }
  if (fault == protocol::LaunchFault::fork_failed) {
    throw InputError(
        fmt::format("this machine would not start {} processes; use fewer ranks, or raise its limits", ranks_));
  }
  if (fault != protocol::LaunchFault::none) report_stray_write();

  std::vector<Rank> failed;
  std::vector<Rank> failed_later;
  bool any_attached = false;
  for (Rank rank = 0; rank < ranks_; ++rank) {
    if (has_failed(rank)) (has_failed_ahead(rank) ? failed_later : failed).push_back(rank);
    any_attached = any_attached || mailboxes_.record(rank).attached;
  }
  if (failed.empty()) failed = failed_later;
  if (failed.empty()) report_stray_write();
  const Rank rank = failed.front();
  const protocol::ProcessRecord& record = mailboxes_.record(rank);
  const protocol::Mailbox& mailbox = mailboxes_.mailbox(rank);
  const int status = wait_status_of(rank);
  failed.erase(failed.begin());
  const std::string others = failed.empty() ? "" : fmt::format(" ({} failed too)", name_ranks(failed));

  if (record.aborted) {
    const std::string_view message(mailbox.abort_message.data(),
                                   strnlen(mailbox.abort_message.data(), mailbox.abort_message.size()));
    throw RunFailure(fmt::format("rank {}: {}{}", rank, message, others), std::max(1, mailbox.abort_status & 0xff));
  }
  if (!any_attached && !WIFSIGNALED(status)) {
    throw InputError(
        fmt::format("'{}' {} without calling MPI_Init; is it an MPI program, linked dynamically to MPICH, "
                    "MVAPICH or Intel MPI?",
                    name, describe_end(status)));
  }
  if (!record.ended)
    throw RunFailure(fmt::format("the process that starts the ranks {}", describe_end(status)), failure_status(status));
  const std::string_view when = WIFSIGNALED(status) ? ""
                                : record.attached   ? " without calling MPI_Finalize"
                                                    : " without calling MPI_Init";
  throw RunFailure(fmt::format("rank {} {}{}{}", rank, describe_end(status), when, others), failure_status(status));
}

void Processes::wait_for_exits() {
  while (wrapper_.pid > 0 || std::ranges::any_of(supervisors_, &Child::pid)) {
    if (stop_signal != 0) throw Interrupted{stop_signal};
    reap(0);
  }
  for (Rank rank = 0; rank < ranks_; ++rank) {
    const int status = wait_status_of(rank);
    if (status != 0)
      throw RunFailure(fmt::format("rank {} {} after MPI_Finalize", rank, describe_end(status)),
                       failure_status(status));
  }
  ended_well_ = true;
}

}  // namespace tutti::world
