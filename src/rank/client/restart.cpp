#include "rank/client/restart.hpp"

#include <unistd.h>

#include <climits>
#include <string>
#include <vector>

#include "protocol/folding.hpp"

namespace tutti::client {
namespace {

constexpr std::string_view preload_variable = "LD_PRELOAD=";
constexpr std::string_view search_variable = "LD_LIBRARY_PATH=";
// Holds the id of the process that was restarted.
constexpr std::string_view restart_variable = "TUTTI_RESTARTED=";

// Takes Tutti's entries off the list. They come last, but for the allocator of --fold-memory.
std::string_view without_own_paths(std::string_view variable) {
  const std::size_t allocator = variable.find(protocol::folding_allocator);
  variable = variable.substr(0, variable.find(own_folder(), allocator == variable.npos ? 0 : allocator));
  return variable.substr(0, variable.size() - (variable.ends_with(':') ? 1 : 0));
}

}  // namespace

bool restart_in_place_of(const RealLibrary& real, char** arguments, char** environment) {
  if (real.abi == nullptr) return false;
  const bool has_its_abi = real.abi == preloaded_abi();
  std::string own_preloads;
  const auto add = [&](std::string_view folder, const char* name) {
    own_preloads.append(":").append(own_folder()).append(folder).append(folder.empty() ? "" : "/").append(name);
  };
  abi::for_each_preloaded(*real.abi, add);
  // No substitute keeps this library out, so the names MPI_ must come before its own too.
  if (has_its_abi || !abi::contains(real.abi->sonames, file_name_of(real.path))) add("", real.abi->forwarders);

  const std::string mark = std::string(restart_variable) + std::to_string(getpid());
  std::vector<std::string> variables = {mark};
  for (char** entry = environment; *entry != nullptr; ++entry) {
    const std::string_view variable = *entry;
    if (variable == mark && !has_its_abi) return false;  // the program has libraries of two ABIs
    if (variable.starts_with(preload_variable)) {
      if (has_its_abi && variable.find(real.abi->forwarders) != std::string_view::npos) return true;
      variables.push_back(std::string(without_own_paths(variable)) + own_preloads);
    } else if (!variable.starts_with(restart_variable)) {
      variables.emplace_back(variable);
    }
    // A program that this one starts must not find a second copy of Tutti's library.
    const std::string substitutes = std::string(own_folder()).append(abi::substitutes_folder);
    if (const std::size_t at = variable.find(substitutes); variable.starts_with(search_variable) && at != variable.npos)
      variables.back().replace(at, substitutes.size(), "/dev/null");
  }
  std::vector<char*> pointers;
  pointers.reserve(variables.size() + 1);
  for (std::string& variable : variables) pointers.push_back(variable.data());
  pointers.push_back(nullptr);
  // By its own path, so that the process keeps its name.
  std::array<char, PATH_MAX> program{};
  if (readlink("/proc/self/exe", program.data(), program.size() - 1) > 0)
    execve(program.data(), arguments, pointers.data());
  return false;
}

}  // namespace tutti::client
