#include "rank/calls/refusal.hpp"

#include <unistd.h>

#include <cstdlib>

#include "rank/calls/entry.hpp"

namespace tutti::rank {
namespace {

constexpr const char* not_supported = "this function is not supported by Tutti (see docs/mpi-support.md)";
// A program that asks more often than this is waiting for the call to succeed.
constexpr int most_attempts = 1000;

struct Refusal {
  std::string_view call;
  int attempts = 0;
};
constinit std::vector<Refusal> refusals;

void forbid_success_at_exit() {
  static const pid_t rank_process = getpid();
  const auto at_exit = [](int status, void* /*unused*/) {
    // glibc lets a handler call exit, and goes on with the other handlers.
    if (status == 0 && getpid() == rank_process) std::exit(EXIT_FAILURE);
  };
  on_exit(at_exit, nullptr);
}

// A program that has errors returned may never look at them, so the user is told.
void report_refusal(const char* call) {
  const ClientUse use(call);
  client::warn(fmt::format("{}: {}", call, not_supported), true);
  if (refusals.empty()) forbid_success_at_exit();
}

}  // namespace

int refuse(const char* call) {
  if (errors_are_fatal_by_default()) refuse_and_end_run(call);
  auto refusal = std::ranges::find(refusals, call, &Refusal::call);
  if (refusal == refusals.end()) {
    report_refusal(call);
    refusal = refusals.insert(refusal, {call});
  }
  if (++refusal->attempts > most_attempts) {
    end_run(EXIT_FAILURE, fmt::format("the program has tried an unsupported function {} times", most_attempts));
  }
  return raise_error(call, nullptr, {Fault::unsupported, not_supported});
}

void refuse_and_end_run(const char* call) { end_run(EXIT_FAILURE, fmt::format("{}: {}", call, not_supported)); }

void end_run_if_refusal_was_ignored(const char* call) {
  if (refusals.empty()) return;
  end_run(EXIT_FAILURE,
          fmt::format("{}: the program uses a null handle after {} has failed", call, refusals.back().call));
}

// For the unsupported functions, which are in the library of forwarders.
extern "C" [[gnu::visibility("default")]] int tutti_refuse(const char* call) { return refuse(call); }

}  // namespace tutti::rank
