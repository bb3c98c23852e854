#pragma once

#include <absl/strings/str_split.h>

#include "native/exec_variables.hpp"
#include "select/load.hpp"

// The options of `tutti exec`, as the program's process sees them.
namespace tutti::native {

inline std::string exec_variable(const char* name) {
  const char* value = std::getenv(name);
  return value ? value : "";
}

inline std::vector<std::string> exec_list(const char* name) {
  return absl::StrSplit(exec_variable(name), '\n', absl::SkipEmpty());
}

inline SelectorSettings exec_settings() {
  SelectorSettings settings{.selector = exec_variable(exec_selector_variable),
                            .forced = exec_list(exec_forced_variable),
                            .environment = environment_variables(),
                            .on_real_mpi = true};
  for (const std::string& item : exec_list(exec_mca_variable)) {
    settings.mca.insert(absl::StrSplit(item, absl::MaxSplits('=', 1)));
  }
  return settings;
}

}  // namespace tutti::native
