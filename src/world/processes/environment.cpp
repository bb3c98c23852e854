#include "world/processes/environment.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>

#include "support/error.hpp"
#include "support/files.hpp"

namespace tutti::world {

std::vector<std::string> rank_environment(const Mailboxes& mailboxes, const Job& job, Rank first,
                                          std::optional<Rank> end, const abi::Abi* abi) {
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

  const auto append_path = [&](std::string_view prefix, const std::filesystem::path& name) {
    const std::string path = installed_library(name.string());
    if (path.find_first_of(": ") != std::string::npos) {
      throw InputError(
          fmt::format("the loader cannot preload '{}'; move Tutti to a path with no space or colon", path));
    }
    value_of(prefix) += value_of(prefix) == prefix ? path : ":" + path;
  };
  if (abi != nullptr) {
    abi::for_each_preloaded(*abi, [&](const std::filesystem::path& folder, const char* name) {
      append_path("LD_PRELOAD=", folder / name);
    });
  } else {
    append_path("LD_PRELOAD=", abi::runtime_library);
    append_path("LD_LIBRARY_PATH=", abi::substitutes_folder);
  }
  const auto set = [&](std::string_view prefix, const auto& value) {
    value_of(prefix) = fmt::format("{}{}", prefix, value);
  };
  set(protocol::control_variable, mailboxes.descriptor());
  set(protocol::process_variable, end ? fmt::format("{}-{}", first, *end) : std::to_string(first));
  set(protocol::rank_variable, end.value_or(first) - job.first);
  set("PMI_SIZE=", job.size);

  // As C's standard output is from MPI_Init on, so that no line dies with its rank.
  set_default("GFORTRAN_UNBUFFERED_PRECONNECTED=", "y");
  set_default("PYTHONUNBUFFERED=", "1");

  // OpenMP should see the simulated node's cores, and idle threads must not spin, since CPU time is what is charged.
  const double cores = mailboxes.mailbox(main_thread_of(protocol::process_of(job.first))).cores;
  set_default("OMP_NUM_THREADS=", std::to_string(std::max(1, static_cast<int>(cores))));
  set_default("OMP_WAIT_POLICY=", "passive");
  value_of("ASAN_OPTIONS=") += ":verify_asan_link_order=0";
  return variables;
}

}  // namespace tutti::world
