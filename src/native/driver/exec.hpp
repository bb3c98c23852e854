#pragma once

#include <string>
#include <vector>

#include "select/load.hpp"

namespace tutti::native {

struct ExecSettings {
  SelectorSettings rules;
  std::string learn;   // the rule file to start from and add to; empty for none
  std::string report;  // likewise
  std::string record;  // likewise
  bool quiet = false;
  bool host_buffers = false;  // even if a GPU runtime is loaded
  std::vector<std::string> command;
};

// Checks the settings, and replaces this process by the command with Tutti preloaded. Throws InputError.
[[noreturn]] void exec_preloaded(const ExecSettings& settings);

}  // namespace tutti::native
