#define _GNU_SOURCE
#include "exit_status.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

static const char process_variable[] = "TUTTI_EXEC_PROCESS";

static _Atomic pid_t watched;  // the process that must start a job; not one that it forks
static _Atomic bool called_mpi;
static _Atomic bool started_job;
static _Atomic bool failed;
static int spare_stderr = -1;  // many programs close the real one as they exit

// Then it may be a script or a wrapper, and nothing is known of what it started.
static bool has_had_children(void) {
  siginfo_t child;
  struct rusage ended;
  return waitid(P_ALL, 0, &child, WEXITED | WNOHANG | WNOWAIT) == 0 ||
         (getrusage(RUSAGE_CHILDREN, &ended) == 0 && ended.ru_maxrss > 0);
}

static bool is_set(const char* variable) {
  const char* value = getenv(variable);
  return value && *value;
}

bool is_under_exec(void) { return getenv("TUTTI_EXEC_SELECTOR") != NULL; }

// A program that uses only MPI sessions has run as it would without Tutti. That fails it only if a file was wanted.
static bool may_pass_without_job(void) {
  const bool may_have_used_sessions = called_mpi || dlsym(RTLD_DEFAULT, "PMPI_Session_init");
  return may_have_used_sessions && !is_set("TUTTI_EXEC_REPORT") && !is_set("TUTTI_EXEC_RECORD") &&
         !is_set("TUTTI_EXEC_LEARN");
}

// It is registered before the program starts, and so runs after all of the program's handlers and destructors.
static void correct_the_status(int status, void* unused) {
  (void)unused;
  if (status != 0 || watched != getpid() || !is_under_exec()) return;
  if (!failed && (started_job || (!called_mpi && has_had_children()))) return;
  fflush(NULL);
  if (failed) _exit(2);
  const bool passes = may_pass_without_job();
  if (passes && called_mpi) return;  // its first call has brought a warning
  dprintf(spare_stderr >= 0 ? spare_stderr : STDERR_FILENO,
          "tutti: %s'%s' never called MPI_Init in a shared MPI library, so Tutti selected and profiled nothing%s\n",
          passes ? "warning: " : "", program_invocation_name,
          called_mpi ? "; with MPI sessions alone, leave out --report, --record and --learn" : "");
  if (!passes) _exit(2);
}

__attribute__((constructor)) static void watch_the_exit(void) {
  on_exit(correct_the_status, NULL);
  const char* process = getenv(process_variable);
  if (!process || strtol(process, NULL, 10) != getpid()) return;
  watched = getpid();
  const int above_those_that_scripts_name = 256;
  spare_stderr = fcntl(STDERR_FILENO, F_DUPFD_CLOEXEC, above_those_that_scripts_name);
}

void note_failure(void) { failed = true; }

void note_mpi_call(bool starts_job) {
  watched = getpid();
  called_mpi = true;
  if (!starts_job) return;
  started_job = true;
  unsetenv(process_variable);  // the process may go on to become another program
}
