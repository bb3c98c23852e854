#include <fmt/core.h>

#include <algorithm>
#include <csignal>
#include <cstring>
#include <iostream>

#include "cli/command.hpp"
#include "collective/plugins.hpp"
#include "native/driver/site_preload.hpp"
#include "support/error.hpp"

namespace tutti::cli {

Command::Command(std::string_view name, std::string_view summary, std::string_view example, Action (*define)(CLI::App&))
    : name(name), summary(summary), example(example), define(define) {
  all().push_back(this);
}

std::vector<const Command*>& Command::all() {
  static std::vector<const Command*> commands;
  return commands;
}

void double_the_dashes(const CLI::App& command, std::vector<std::string>& words) {
  // A compiler's words are all its own.
  if (command.get_prefix_command() && words.size() > 1 && words[1] != "--help") words.insert(words.begin() + 1, "--");
  for (std::size_t i = 1; i < words.size() && words[i] != "--"; ++i) {
    std::string& word = words[i];
    if (!word.starts_with('-')) {
      if (!command.get_positionals_at_end()) continue;
      words.insert(words.begin() + static_cast<std::ptrdiff_t>(i), "--");
      return;
    }
    if (command.get_option_no_throw("--bare" + word) != nullptr) word.insert(0, "--bare");
    const std::string name = word.substr(0, word.find('='));
    const bool has_value = name != word;
    const CLI::Option* option = command.get_option_no_throw(name);
    if (option == nullptr) {
      option = command.get_option_no_throw('-' + name);
      if (option != nullptr) word.insert(0, "-");
    }
    if (option != nullptr && !has_value) i += static_cast<std::size_t>(option->get_items_expected_min());
  }
}

namespace {

constexpr int bad_usage = 2;

// Every command that can name an algorithm takes --plugin.
Command::Action with_plugins(CLI::App& command, Command::Action action) {
  const std::string& name = command.get_name();
  const bool names_algorithms = command.get_option_no_throw("--selector") != nullptr ||
                                command.get_option_no_throw("--algorithm") != nullptr || name == "list" ||
                                name == "rules" || name == "calibrate";
  if (!names_algorithms) return action;
  auto paths = std::make_shared<std::vector<std::string>>();
  command.add_option("--plugin", *paths, "Add your own algorithms, made by `tutti plugin`; repeatable")
      ->type_name("F.so")
      ->allow_extra_args(false);
  return [paths, action = std::move(action)] {
    use_plugins(*paths);
    return action();
  };
}

int dispatch(int argc, char** argv) {
  std::vector<std::string> words(argv + 1, argv + argc);
  if (!words.empty() && words[0] == "help") {
    words.erase(words.begin());
    words.emplace_back("--help");
  }

  CLI::App app("Simulate, verify, explain and tune MPI collectives.", "tutti");
  app.set_version_flag("--version", "tutti " TUTTI_VERSION);
  app.require_subcommand(1);
  app.footer("Example:\n  tutti run -np 64 ./my_mpi_program\n\nEach command has its own --help.");
  std::ranges::sort(Command::all(), {}, &Command::name);
  Command::Action action;
  std::vector<std::string> names;
  for (const Command* command : Command::all()) {
    CLI::App* options = app.add_subcommand(names.emplace_back(command->name), std::string(command->summary));
    options->footer(fmt::format("Example:\n  {}", command->example));
    if (!words.empty() && command->name == words[0]) action = with_plugins(*options, command->define(*options));
  }

  if (words.empty()) {
    fmt::print(stderr, "{}", app.help());
    return bad_usage;
  }
  if (action) {
    double_the_dashes(*app.get_subcommand(words[0]), words);
  } else if (words[0] != "--help" && words[0] != "-h" && words[0] != "--version") {
    throw InputError(unknown_name("command", words[0], names));
  }
  try {
    app.parse(std::vector<std::string>(words.rbegin(), words.rend()));
  } catch (const CLI::Success& request) {
    return app.exit(request);
  } catch (const CLI::ParseError& error) {
    throw InputError(fmt::format("{}; see --help", error.what()));
  }
  return action();
}

// Makes a write to a closed pipe fail like any other. Unlike SIG_IGN, a handler is not passed on to other programs.
void survive_closed_pipes() {
  struct sigaction action = {};
  action.sa_handler = [](int /*signal*/) {};
  action.sa_flags = SA_RESTART;
  sigaction(SIGPIPE, &action, nullptr);
}

void flush_standard_output() {
  errno = 0;
  if (std::cout.flush() && std::fflush(stdout) == 0 && std::ferror(stdout) == 0) return;
  throw std::runtime_error(
      fmt::format("cannot write standard output{}{}", errno == 0 ? "" : ": ", errno == 0 ? "" : std::strerror(errno)));
}

// Standard error may be broken too, and then the status must do.
int fail(const std::exception& error, int status) {
  std::cerr << fmt::format("tutti: {}\n", error.what());
  return status;
}

}  // namespace
}  // namespace tutti::cli

int main(int argc, char** argv) {
  using namespace tutti::cli;
  try {
    tutti::native::restart_without_site_preload(argv);
    survive_closed_pipes();
    const int status = dispatch(argc, argv);
    flush_standard_output();
    return status;
  } catch (const tutti::InputError& error) {
    return fail(error, bad_usage);
  } catch (const std::exception& error) {
    return fail(error, 1);
  }
}
