#include "cli/run.hpp"

namespace tutti::cli {
namespace {

Command::Action define_replay(CLI::App& command) {
  auto options = std::make_shared<RunOptions>();
  options->summary_stream = stdout;
  command.add_option("RECORDING", options->replay, "What --record wrote, or a time-independent trace of SimGrid's")
      ->type_name("FILE")
      ->required();
  options->add_to(command);
  command.add_flag("--json", options->prints_json, "Print the report as JSON");
  return [options] { return run_simulation(*options); };
}

const Command replay_command("replay", "Play a recorded run again; what no option changes is as recorded",
                             "tutti replay app.rec --platform dragonfly --selector intel --cpu-speed 2", define_replay);

}  // namespace
}  // namespace tutti::cli
