#include "native/driver/exec.hpp"

#include "cli/selector_options.hpp"

namespace tutti::cli {
namespace {

Command::Action define_exec(CLI::App& command) {
  const auto selector = std::make_shared<SelectorOptions>();
  const auto settings = std::make_shared<native::ExecSettings>();
  selector->add_to(command, "native (the library itself; the default)");
  command
      .add_option("--learn", settings->learn,
                  "Try algorithms on the program's own calls and keep the fastest, going on from the rules in FILE and "
                  "adding to them. Floating-point sums may differ in their last bits from call to call")
      ->type_name("FILE");
  command
      .add_option("--report", settings->report,
                  "Write the profile of the collectives as JSON, or as a page if FILE ends in .html")
      ->type_name("FILE");
  command.add_option("--record", settings->record, "Write a recording, for `tutti replay`")->type_name("FILE");
  command.add_flag("--quiet", settings->quiet, "Print no summary");
  command.add_flag("--host-buffers", settings->host_buffers,
                   "Use Tutti's algorithms though a GPU runtime is loaded: no collective's buffer is in device memory");
  command.add_option("program", settings->command, "The MPI program and its arguments")->required();
  command.positionals_at_end();
  return [=]() -> int {
    settings->rules = selector->real_mpi_settings();
    native::exec_preloaded(*settings);
  };
}

const Command exec_command("exec",
                           "Run a program on real MPI with Tutti's algorithms; with no selector, only profile it",
                           "mpirun -np 64 tutti exec --selector rules.toml --report profile.json ./my_mpi_program",
                           define_exec);

}  // namespace
}  // namespace tutti::cli
