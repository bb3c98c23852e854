#include "native/driver/exec.hpp"

#include <absl/strings/str_join.h>
#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>
#include <filesystem>

#include "learn/learned_file.hpp"
#include "native/driver/launcher.hpp"
#include "native/exec_variables.hpp"
#include "support/carried_files.hpp"
#include "support/error.hpp"
#include "support/executable.hpp"
#include "support/files.hpp"
#include "support/text.hpp"

namespace tutti::native {
namespace {

// The program may change its folder before MPI_Init.
std::string anchored_selector(const std::string& selector) {
  const std::string name = lower_trimmed(selector);
  const std::vector<std::string> built_in = built_in_selectors();
  if (name.empty() || name == "native") return "native";
  const bool is_file = std::ranges::count(built_in, name) == 0 && std::filesystem::is_regular_file(selector);
  return is_file ? std::filesystem::absolute(selector).string() : selector;
}

void set_list(const char* variable, std::vector<std::string> items) {
  for (std::string& item : items) std::ranges::replace(item, '\n', ' ');
  setenv(variable, absl::StrJoin(items, "\n").c_str(), 1);
}

// Ours comes last, so that a profiler that is preloaded too sees the program's calls, and hands them to us.
void add_preload(const std::string& library) {
  if (library.find_first_of(" :") != std::string::npos) {
    throw InputError(
        fmt::format("'{}' cannot be preloaded; install Tutti in a path without spaces or colons", library));
  }
  const char* others = std::getenv("LD_PRELOAD");
  setenv("LD_PRELOAD", (others && *others ? fmt::format("{}:{}", others, library) : library).c_str(), 1);
}

// The loader ignores LD_PRELOAD in a program that takes on another user's or group's rights.
bool changes_identity(const std::string& path) {
  struct stat file {};
  return stat(path.c_str(), &file) == 0 && (((file.st_mode & S_ISUID) != 0 && file.st_uid != getuid()) ||
                                            ((file.st_mode & S_ISGID) != 0 && file.st_gid != getgid()));
}

std::string preloadable_program(const std::string& name) {
  std::string path = find_executable(name);
  const bool is_static = is_elf_without_loader(path);
  if (!is_static && !changes_identity(path)) return path;
  throw InputError(
      fmt::format("cannot preload Tutti into '{0}': it is {1}. If it only starts the MPI program, write 'env {0}'",
                  name, is_static ? "linked statically" : "set-user-ID or set-group-ID"));
}

// So that a fault in the file shows before the program starts.
void check_learned_file(const std::string& path, SelectorSettings rules) {
  if (!rules.selector.empty()) {
    throw InputError(
        fmt::format("--learn takes the place of --selector; to start from other rules, copy them to '{}', "
                    "or name them there as its base",
                    path));
  }
  carry_file(path, learn::read_learned_file(path));
  rules.selector = path;
  load_selector(rules);
}

std::string anchored_file(const std::string& path) { return path.empty() ? "" : std::filesystem::absolute(path); }

}  // namespace

void exec_preloaded(const ExecSettings& settings) {
  const bool is_first_rank = launcher_rank().value_or(0) == 0;
  SelectorSettings rules = settings.rules;
  rules.warn = [&](const std::string& message) {
    if (is_first_rank) fmt::print(stderr, "tutti: warning: {}\n", message);
  };
  claim_output(settings.report);
  claim_output(settings.record);
  claim_output(settings.learn, settings.learn);
  if (settings.learn.empty()) {
    load_selector(rules);
  } else {
    check_learned_file(anchored_file(settings.learn), rules);
  }
  const std::string program = preloadable_program(settings.command.front());
  for (const std::string& output : {settings.report, settings.record, settings.learn}) {
    if (!output.empty() && is_first_rank) check_writable(output);
    refuse_to_overwrite(program, output);
    // The program's input files, or the program itself behind a wrapper.
    for (const std::string& word : settings.command) {
      for (const std::string& path : {word, word.substr(word.find('=') + 1)}) {
        if (std::error_code absent; std::filesystem::exists(path, absent)) refuse_to_overwrite(path, output);
      }
    }
  }

  std::vector<std::string> mca;
  for (const auto& [name, value] : rules.mca) mca.push_back(fmt::format("{}={}", name, value));
  setenv(exec_selector_variable, anchored_selector(rules.selector).c_str(), 1);
  set_list(exec_forced_variable, rules.forced);
  set_list(exec_mca_variable, mca);
  setenv(exec_learn_variable, anchored_file(settings.learn).c_str(), 1);
  setenv(exec_report_variable, anchored_file(settings.report).c_str(), 1);
  setenv(exec_quiet_variable, settings.quiet ? "1" : "", 1);
  setenv(exec_host_buffers_variable, settings.host_buffers ? "1" : "", 1);
  setenv(exec_process_variable, std::to_string(getpid()).c_str(), 1);
  if (!settings.record.empty()) {
    setenv(exec_record_variable, std::filesystem::absolute(settings.record).c_str(), 1);
    setenv(exec_program_variable, absl::StrJoin(settings.command, " ").substr(0, 4 * KiB).c_str(), 1);
  }
  add_preload(installed_library(settings.record.empty() ? exec_library : "libtutti_exec_record.so"));

  std::vector<std::string> words = settings.command;
  std::vector<char*> arguments;
  arguments.reserve(words.size() + 1);
  for (std::string& word : words) arguments.push_back(word.data());
  arguments.push_back(nullptr);
  execvp(program.c_str(), arguments.data());
  throw InputError(fmt::format("cannot run '{}': {}", words[0], std::strerror(errno)));
}

}  // namespace tutti::native
