#pragma once

#include <CLI/CLI.hpp>
#include <functional>
#include <string_view>
#include <vector>

namespace tutti::cli {

// A subcommand. Defining one at namespace scope adds it to the program.
struct Command {
  // Does the work once the options are parsed, and returns the exit status.
  using Action = std::function<int()>;

  Command(std::string_view name, std::string_view summary, std::string_view example, Action (*define)(CLI::App&));
  static std::vector<const Command*>& all();

  std::string_view name;
  std::string_view summary;
  std::string_view example;
  Action (*define)(CLI::App&);  // declares the options
};

// mpirun and smpirun spell long options with one dash, as in -np, and CLI11 wants two. Where a program's name ends
// the options, the words from there on are the program's own. The first word is the command.
void double_the_dashes(const CLI::App& command, std::vector<std::string>& words);

// CLI::Range alone lets "nan" through.
inline CLI::Validator number_between(double least, double most) {
  const auto is_not_nan = [](const std::string& text) {
    return std::isnan(std::strtod(text.c_str(), nullptr)) ? "write a number" : "";
  };
  return (CLI::Validator(is_not_nan, "") & CLI::Range(least, most)).description("");
}

}  // namespace tutti::cli
