#include "world/processes/processes.hpp"

#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include <algorithm>
#include <cstring>
#include <fstream>
#include <system_error>

#include "protocol/descriptors.hpp"
#include "support/error.hpp"
#include "world/processes/environment.hpp"

namespace tutti::world {
namespace {

using namespace std::chrono_literals;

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

Processes::Processes(const Program& program, Mailboxes& mailboxes, int cores)
    : program_(program),
      mailboxes_(mailboxes),
      cores_(cores),
      signals_(&mailboxes.header().engine, program.wrapped_rank.has_value()) {
  std::tie(lifeline_reader_, lifeline_writer_) = make_pipe();
  lifeline_reader_ = inheritable(std::move(lifeline_reader_));
  protocol::LaunchConfig& config = mailboxes.header().config;
  config.lifeline = lifeline_reader_.number();
  config.wrapped_process = protocol::process_of(program.wrapped_rank.value_or(-1));
  output_.emplace(mailboxes, protocol::process_of(program.wrapped_rank.value_or(0)),
                  program.wrapped_rank && isatty(STDIN_FILENO) != 0);
  prctl(PR_SET_CHILD_SUBREAPER, 1);

  Job job{.size = mailboxes.processes(), .applications = program.applications};
  job.applications[0].processes = job.size;
  for (const Application& later : std::span(job.applications).subspan(1))
    job.applications[0].processes -= later.processes;
  for (Application& application : job.applications) locate(application);
  try {
    start(job);
  } catch (...) {
    kill_descendants();
    throw;
  }
}

Processes::~Processes() {
  if (ended_well_) return;
  kill_descendants();
  try {
    output_->finish(false);
  } catch (const RunFailure&) {  // the run has failed already, and says why
  }
}

void Processes::prepare(std::span<Application> applications) {
  Rank processes = 0;
  for (Application& application : applications) {
    locate(application);
    processes += application.processes;
  }
  check_process_limits(processes);
}

void Processes::start(const Job& job) {
  output_->add_pipes();
  Rank first = job.first;
  for (int number = 0; const Application& application : job.applications) {
    for (Rank rank = first; rank < first + application.processes; ++rank)
      mailboxes_.record(protocol::process_of(rank)).job.application = number;
    launch(job, application, first);
    first += application.processes;
    ++number;
  }
}

void Processes::launch(const Job& job, const Application& application, Rank first) {
  const std::int64_t ranks = application.processes;
  if (const Rank wrapped = program_.wrapped_rank.value_or(-1); wrapped >= first && wrapped < first + ranks)
    start_launcher(job, application, wrapped, wrapped + 1, false);
  // Forking is most of the start, so many ranks are forked on all cores.
  const std::int64_t launchers = std::clamp<std::int64_t>(ranks / 16, 1, cores_);
  for (std::int64_t i = 0; i < launchers; ++i) {
    start_launcher(job, application, first + static_cast<Rank>(ranks * i / launchers),
                   first + static_cast<Rank>(ranks * (i + 1) / launchers), true);
  }
}

void Processes::start_launcher(const Job& job, const Application& application, Rank first, Rank end, bool forks) {
  const std::string& path = application.words[0];
  std::vector<std::string> words = forks && program_.wrapped_rank ? std::vector<std::string>() : program_.wrapper;
  words.insert(words.end(), application.words.begin(), application.words.end());
  std::vector<std::string> variables =
      rank_environment(mailboxes_, job, first, forks ? std::optional(end) : std::nullopt,
                       program_.abi != nullptr ? program_.abi : abi_of_executable(path));
  const std::vector<char*> arguments = null_terminated(words);
  const std::vector<char*> environment = null_terminated(variables);
  auto [error_reader, error_writer] = make_pipe();
  const pid_t engine = getpid();
  const pid_t child = fork();
  if (child < 0) throw std::system_error(errno, std::generic_category(), "cannot start a process");
  if (child == 0) {
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    if (forks && program_.wrapped_rank) dup2(open("/dev/null", O_RDONLY | O_CLOEXEC), STDIN_FILENO);
    if (!forks) redirect_output(mailboxes_.header(), protocol::process_of(first));
    setrlimit(RLIMIT_NOFILE, &output_->file_limit());
    const bool has_folder = application.folder.empty() || chdir(application.folder.c_str()) == 0;
    if (has_folder && getppid() == engine) execvpe(arguments[0], arguments.data(), environment.data());
    const int error = errno;
    _exit(write(error_writer.number(), &error, sizeof error) > 0 ? 127 : 1);
  }
  error_writer = Descriptor();
  int error = 0;
  if (read(error_reader.number(), &error, sizeof error) <= 0) return launchers_.push_back({first, end, path, child});
  waitpid(child, nullptr, 0);
  throw InputError(fmt::format("cannot run '{}': {}", words[0], std::strerror(error)));
}

void Processes::reap() {
  alarms_checked_ = mailboxes_.header().engine.alarms;
  for (Launcher& launcher : launchers_) {
    if (launcher.pid != 0 && waitpid(launcher.pid, &launcher.wait_status, WNOHANG) > 0) launcher.pid = 0;
  }
  StopSignals::check();  // last, since the ranks may have got the signal too
}

const Processes::Launcher& Processes::launcher_of(Rank rank) const {
  return *std::ranges::find_if(launchers_, [&](const Launcher& l) { return rank >= l.first && rank < l.end; });
}

std::optional<int> Processes::wait_status_of(Rank rank) const {
  const protocol::ProcessRecord& record = mailboxes_.record(protocol::process_of(rank));
  if (record.has_ended != 0) return record.wait_status.load();
  const Launcher& launcher = launcher_of(rank);
  return launcher.pid == 0 ? std::optional(launcher.wait_status) : std::nullopt;
}

std::vector<Rank> Processes::failed_ranks() const {
  std::vector<Rank> failed;
  for (Rank rank = 0; rank < mailboxes_.processes(); ++rank) {
    const protocol::ProcessRecord& record = mailboxes_.record(protocol::process_of(rank));
    if (record.has_aborted != 0 || (wait_status_of(rank) && record.has_finalized == 0)) failed.push_back(rank);
  }
  return failed;
}

void Processes::check(bool thorough) {
  if (!thorough && mailboxes_.header().engine.alarms == alarms_checked_) return;
  reap();
  if (mailboxes_.header().launch_fault != protocol::LaunchFault::none || !failed_ranks().empty()) throw_failure();
}

void Processes::throw_failure() {
  // Ranks often fail together, and rank 0's last words are the ones that matter, so the rest get a moment.
  const auto deadline = std::chrono::steady_clock::now() + 500ms;
  bool any_attached = false;
  for (Rank rank = 0; rank < mailboxes_.processes(); ++rank) {
    const ProcessId process = protocol::process_of(rank);
    while (mailboxes_.is_running(main_thread_of(process)) && !wait_status_of(rank) &&
           std::chrono::steady_clock::now() < deadline) {
      usleep(1000);
      output_->relay({});
      reap();
    }
    any_attached = any_attached || mailboxes_.record(process).pid != 0;
  }

  std::vector<Rank> failed = failed_ranks();
  const bool is_of_first = failed.empty() || launcher_of(failed.front()).program == launchers_[0].program;
  const std::string& name = is_of_first ? program_.words[0] : launcher_of(failed.front()).program;
  const protocol::LaunchFault fault = mailboxes_.header().launch_fault;
  const auto& noted = mailboxes_.header().real_library;
  const std::string_view real_library(noted.data(), strnlen(noted.data(), noted.size()));
  if (fault == protocol::LaunchFault::unknown_abi) {
    throw InputError(
        fmt::format("'{}' uses {}, whose ABI is not MPICH's, Open MPI's or the standard one; build it for one of those",
                    name, real_library));
  }
  if (fault == protocol::LaunchFault::second_abi) {
    throw InputError(
        fmt::format("'{}' has loaded {} beside an MPI library of another ABI; build all its parts for one, and give no "
                    "other with --abi",
                    name, real_library));
  }
  if (fault == protocol::LaunchFault::fork_failed) {
    throw InputError(fmt::format("this machine would not start {} processes; use fewer ranks, or raise its limits",
                                 mailboxes_.processes()));
  }
  if (failed.empty() || fault != protocol::LaunchFault::none) report_stray_write();
  const Rank rank = failed.front();
  const protocol::ProcessRecord& record = mailboxes_.record(protocol::process_of(rank));
  const protocol::Mailbox& mailbox = mailboxes_.mailbox(main_thread_of(protocol::process_of(rank)));
  failed.erase(failed.begin());
  const std::string others = failed.empty() ? "" : fmt::format(" ({} failed too)", name_ranks(failed));

  if (record.has_aborted != 0) {
    const std::string_view message(mailbox.abort_message.data(),
                                   strnlen(mailbox.abort_message.data(), mailbox.abort_message.size()));
    throw RunFailure(fmt::format("rank {}: {}{}", rank, message, others), std::max(1, mailbox.abort_status & 0xff));
  }
  const int status = wait_status_of(rank).value_or(0);
  if (!any_attached && !real_library.empty()) {
    throw InputError(
        fmt::format("'{}' loaded {} as it ran, and no MPI call reached Tutti; name that library's ABI with --abi", name,
                    real_library));
  }
  if (!any_attached && !WIFSIGNALED(status)) {
    throw InputError(fmt::format("'{}' {} without calling MPI_Init; is it an MPI program, linked dynamically?", name,
                                 describe_end(status)));
  }
  if (record.has_ended == 0 && rank != program_.wrapped_rank)
    throw RunFailure(fmt::format("the process that starts the ranks {}", describe_end(status)), failure_status(status));
  const std::string_view when = WIFSIGNALED(status) ? ""
                                : record.pid != 0   ? " without calling MPI_Finalize"
                                                    : " without calling MPI_Init";
  throw RunFailure(fmt::format("rank {} {}{}{}", rank, describe_end(status), when, others), failure_status(status));
}

void Processes::wait_for_exits() {
  protocol::Header& header = mailboxes_.header();
  header.is_over = 1;
  protocol::futex_wake(header.is_over);
  std::vector<ProcessId> due = {protocol::process_of(0)};  // lines come in the order of the ranks
  for (reap(); std::ranges::any_of(launchers_, &Launcher::pid); reap()) {
    while (std::ssize(due) < mailboxes_.processes() && wait_status_of(world_rank_of(due.back())))
      due.push_back(protocol::process_of(static_cast<Rank>(due.size())));
    sleep_until(header.engine, -1, alarms_checked_, output_->relay(due) ? 200us : 10ms);
  }
  output_->finish(true);
  for (Rank rank = 0; rank < mailboxes_.processes(); ++rank) {
    if (const int status = wait_status_of(rank).value_or(0); status != 0)
      throw RunFailure(fmt::format("rank {} {} after MPI_Finalize", rank, describe_end(status)),
                       failure_status(status));
  }
  ended_well_ = true;
}

}  // namespace tutti::world
