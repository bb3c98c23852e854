#pragma once

#include <csignal>
#include <vector>

#include "protocol/run_state.hpp"

namespace tutti::world {

// While it lasts, the signals that would end this process are only noted, so that a run can stop cleanly.
class StopSignals {
 public:
  // Each signal, and the end of each child, raises an alarm at `engine`. A debugger may be left to handle Ctrl-C.
  explicit StopSignals(protocol::EngineSignal* engine = nullptr, bool ignores_ctrl_c = false);
  StopSignals(const StopSignals&) = delete;
  StopSignals& operator=(const StopSignals&) = delete;
  ~StopSignals();

  // Throws a RunFailure if one has come.
  static void check();
  static bool has_come();

 private:
  std::vector<std::pair<int, struct sigaction>> former_actions_;
};

}  // namespace tutti::world
