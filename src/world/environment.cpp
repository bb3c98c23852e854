#include "world/environment.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>

#include "support/error.hpp"
#include "support/files.hpp"

namespace tutti::world {

std::vector<std::string> rank_environment(const Mailboxes& mailboxes, std::string_view rank) {
  std::vector<std::string> variables;
  for (char** variable = environ; *variable != nullptr; ++variable) variables.emplace_back(*variable);
  const auto value_of = [&](std::string_view prefix) -> std::string& {
    const auto found =
        std::ranges::find_if(variables, [&](const std::string& entry) { return entry.starts_with(prefix); });
    return found != variables.end() ? *found : variables.emplace_back(prefix);
  };
  const auto set_default = [&](std::string_view prefix, const std::string& value) {
    if (value_of(prefix) == prefix) value_of(prefix) += value;
  };

  // Empty libraries under the vendors' names keep the loader from bringing in the real ones.
  for (const char* library : {"libtutti.so", "libmpich.so.12", "libmpi.so.12", "libmpi.so.0"}) {
    const std::string path = installed_library(library);
    if (path.find_first_of(": ") != std::string::npos) {
      throw InputError(
          fmt::format("the loader cannot preload '{}'; move Tutti to a path with no space or colon", path));
    }
    value_of("LD_PRELOAD=") += ":" + path;
  }
  value_of(protocol::control_variable) = fmt::format("{}{}", protocol::control_variable, mailboxes.descriptor());
  value_of(protocol::rank_variable) = fmt::format("{}{}", protocol::rank_variable, rank);

  // OpenMP should see the simulated node's cores, and idle threads must not spin, since CPU time is what is charged.
  set_default("OMP_NUM_THREADS=", std::to_string(std::max(1, static_cast<int>(mailboxes.mailbox(0).cores))));
  set_default("OMP_WAIT_POLICY=", "passive");
  value_of("ASAN_OPTIONS=") += ":verify_asan_link_order=0";
  return variables;
}

}  // namespace tutti::world
