// `tutti cc`, `tutti c++` and `tutti fort`: an MPI compiler, with SMPI's annotations.
#include <fmt/core.h>

#include <algorithm>

#include "cli/command.hpp"
#include "cli/compiler.hpp"
#include "support/error.hpp"
#include "support/executable.hpp"
#include "support/files.hpp"

namespace tutti::cli {
namespace {

struct SourceLanguage {
  const char* mpi_compiler;
  const char* variable;  // that names another
  bool has_headers;
};

std::vector<std::string> mpi_compiler_for(const SourceLanguage& language) {
  if (std::vector<std::string> chosen = words_of_variable(language.variable); !chosen.empty()) return chosen;
  try {
    // Where Debian has both libraries, MPICH's header declares more of MPI.
    return {find_executable(fmt::format("{}.mpich", language.mpi_compiler))};
  } catch (const InputError&) {
    return {language.mpi_compiler};
  }
}

bool is_linking(const std::vector<std::string>& arguments) {
  const std::array<std::string_view, 6> stops_before = {"-c", "-S", "-E", "-M", "-MM", "-fsyntax-only"};
  return std::ranges::find_first_of(arguments, stops_before) == arguments.end() &&
         arguments != std::vector<std::string>{"-v"};
}

[[noreturn]] void compile_annotated(const SourceLanguage& language, const std::vector<std::string>& arguments) {
  std::vector<std::string> words = mpi_compiler_for(language);
  const std::filesystem::path headers = installed_headers() / "annotations";
  if (language.has_headers) words.insert(words.end(), {"-isystem", headers, "-include", "smpi/annotations.h"});
  words.insert(words.end(), arguments.begin(), arguments.end());
  if (is_linking(arguments)) {
    const std::string folder = std::filesystem::path(installed_library("libtutti_annotations.so")).parent_path();
    words.insert(words.end(), {"-L" + folder, "-Wl,-rpath," + folder, "-ltutti_annotations", "-lm"});
  }
  run_compiler(words, fmt::format("install MPICH or Open MPI, or set {} to an MPI compiler", language.variable));
}

Command::Action define_compiler(CLI::App& command, SourceLanguage language) {
  auto arguments = std::make_shared<std::vector<std::string>>();
  command.add_option("ARGS", *arguments, fmt::format("For {}, or for ${}", language.mpi_compiler, language.variable))
      ->required();
  command.prefix_command();
  return [=]() -> int { compile_annotated(language, *arguments); };
}

const Command cc_command("cc", "Compile a C program that has SMPI's annotations", "tutti cc -O2 app.c -o app",
                         [](CLI::App& command) {
                           return define_compiler(command, {"mpicc", "TUTTI_MPICC", true});
                         });
const Command cxx_command("c++", "Compile a C++ program that has SMPI's annotations", "tutti c++ -O2 app.cpp -o app",
                          [](CLI::App& command) {
                            return define_compiler(command, {"mpicxx", "TUTTI_MPICXX", true});
                          });
const Command fort_command("fort", "Compile a Fortran program that has SMPI's annotations",
                           "tutti fort -O2 app.f90 -o app", [](CLI::App& command) {
                             return define_compiler(command, {"mpif90", "TUTTI_MPIF90", false});
                           });

}  // namespace
}  // namespace tutti::cli
