#include "world/stop_signals.hpp"

#include <cstring>

#include "world/failure.hpp"

namespace tutti::world {
namespace {

volatile std::sig_atomic_t stop_signal = 0;
std::atomic<protocol::EngineSignal*> engine_to_alarm = nullptr;

void note_signal(int signal) {
  const int error = errno;
  if (signal != SIGCHLD) stop_signal = signal;
  if (protocol::EngineSignal* engine = engine_to_alarm) raise_alarm(*engine);
  errno = error;
}

}  // namespace

StopSignals::StopSignals(protocol::EngineSignal* engine, bool ignores_ctrl_c) {
  stop_signal = 0;
  engine_to_alarm = engine;
  for (const int signal : {SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGPIPE, SIGXCPU, SIGCHLD}) {
    struct sigaction action {};
    sigaction(signal, nullptr, &action);
    if (action.sa_handler == SIG_IGN && signal != SIGCHLD) continue;  // as under nohup
    former_actions_.emplace_back(signal, action);
    action = {};
    action.sa_handler = signal == SIGINT && ignores_ctrl_c ? SIG_IGN : note_signal;
    sigaction(signal, &action, nullptr);
  }
}

StopSignals::~StopSignals() {
  for (const auto& [signal, action] : former_actions_) sigaction(signal, &action, nullptr);
  engine_to_alarm = nullptr;
}

bool StopSignals::has_come() { return stop_signal != 0; }

void StopSignals::check() {
  if (stop_signal == 0) return;
  RunFailure failure(fmt::format("stopped by signal {} ({})", int{stop_signal}, strsignal(stop_signal)),
                     128 + stop_signal);
  failure.signal = stop_signal;
  throw RunFailure(failure);
}

}  // namespace tutti::world
