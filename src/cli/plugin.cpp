#include <filesystem>

#include "cli/command.hpp"
#include "cli/compiler.hpp"
#include "collective/plugin_interface.hpp"
#include "support/files.hpp"

namespace tutti::cli {
namespace {

struct PluginOptions {
  std::vector<std::string> sources;
  std::string output;
};

[[noreturn]] void compile_plugin(const PluginOptions& options) {
  const std::filesystem::path archive = installed_library("libtutti_plugin.a");
  const std::filesystem::path headers = installed_headers();
  for (const std::string& source : options.sources) refuse_to_overwrite(source, options.output);

  std::vector<std::string> words = words_of_variable("CXX");
  if (words.empty()) words = {"c++"};
  words.insert(words.end(), {"-std=c++20", "-O2", "-g", "-shared", "-fPIC", "-fvisibility=hidden", "-I", headers});
  words.insert(words.end(), options.sources.begin(), options.sources.end());
  std::ranges::move(words_of_variable("CXXFLAGS"), std::back_inserter(words));
  words.insert(words.end(), {"-Wl,--no-undefined", "-u", plugin_start_symbol, archive, "-o", options.output});
  run_compiler(words, "set CXX to a C++20 compiler");
}

Command::Action define_plugin(CLI::App& command) {
  auto options = std::make_shared<PluginOptions>();
  command.add_option("SOURCE", options->sources, "C++ files, to be compiled with $CXX and $CXXFLAGS")->required();
  command.add_option("-o,--output", options->output, "The plug-in to write")->type_name("F.so")->required();
  return [options]() -> int { compile_plugin(*options); };
}

const Command plugin_command("plugin", "Compile your own algorithms into a file for --plugin",
                             "tutti plugin two_way_ring.cpp -o mine.so", define_plugin);

}  // namespace
}  // namespace tutti::cli
