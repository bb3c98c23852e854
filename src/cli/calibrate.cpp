#include <fmt/core.h>

#include <filesystem>

#include "calibrate/fit_report.hpp"
#include "cli/cluster_options.hpp"
#include "cli/timing_options.hpp"
#include "native/driver/launcher.hpp"
#include "native/driver/probe.hpp"
#include "support/error.hpp"
#include "support/files.hpp"

namespace tutti::cli {
namespace {

struct CalibrateOptions {
  std::vector<std::string> measurements;
  calibrate::JobFacts job;
  std::string output;
  std::string save;
  std::string library;
  Seconds duration = 60;
  calibrate::FitSettings fit;
};

int run_calibration(const CalibrateOptions& options) {
  const bool speaks = native::launcher_rank().value_or(0) == 0;
  if (options.measurements.empty() && !native::launcher_rank() && options.library.empty()) {
    throw InputError("start this under mpirun to measure the cluster, or give --measurements FILE.csv");
  }
  calibrate::check_fit_settings(options.fit);
  for (const std::string& path : {options.save, options.output}) {
    claim_output(path);
    for (const std::string& input : {options.fit.start, options.fit.native_selector, options.library}) {
      if (std::filesystem::exists(input)) refuse_to_overwrite(input, path);  // before the measuring, not after it
    }
  }
  if (speaks && !options.output.empty()) check_writable(options.output);
  std::vector<calibrate::Measurement> rows = read_timings(options.measurements, options.job);
  if (rows.empty()) rows = native::probe_cluster(options.duration, options.library, options.save);
  if (!speaks || rows.empty()) return 0;

  calibrate::FitSettings settings = options.fit;
  settings.output = options.output;
  const calibrate::Fit fit = calibrate::fit_platform(rows, settings);
  if (!options.output.empty()) write_file(options.output, fit.toml);
  // Without a file, standard output is the platform.
  fmt::print(options.output.empty() ? stderr : stdout, "{}", calibrate::fit_report(fit, rows));
  fmt::print("{}", options.output.empty() ? fit.toml : fmt::format("\nwrote {}\n", options.output));
  return 0;
}

Command::Action define_calibrate(CLI::App& command) {
  const auto options = std::make_shared<CalibrateOptions>();
  command.add_option("-o,--output", options->output, "The platform file to write; default: standard output")
      ->type_name("FILE.toml");
  CLI::Option* given = command
                           .add_option("--measurements", options->measurements,
                                       "Fit these timings (CSV, or logs of OSU or IMB), and measure nothing")
                           ->type_name("FILE");
  add_job_facts(command, options->job);
  for (const char* name : {"--np", "--ppn"}) command.get_option(name)->needs(given);
  command
      .add_option("--platform", options->fit.start,
                  "A topology file, or a TOML or built-in platform, whose topology is kept")
      ->type_name("NAME|FILE");
  add_host_options(command, options->fit.hostfile);
  for (const char* name : {"--hostfile", "--nodelist"}) command.get_option(name)->needs("--platform");
  command.add_option("--selector", options->fit.native_selector, "The selector that stands for rows of 'native'")
      ->type_name("NAME|FILE");
  command.add_option("--effort", options->fit.effort, "Scales how much of a large job's rows is simulated")
      ->check(number_between(0.01, 1000))
      ->capture_default_str();
  command.add_option("--seconds", options->duration, "How long to measure")
      ->check(number_between(0.1, 86400))
      ->capture_default_str()
      ->excludes(given);
  command.add_option("--save", options->save, "Also keep what was measured")->type_name("FILE.csv")->excludes(given);
  command.add_option("--mpi-library", options->library, "The MPI library to load; default: the launcher's own")
      ->type_name("FILE")
      ->excludes(given);
  return [options] { return run_calibration(*options); };
}

const Command calibrate_command("calibrate", "Fit a platform file to a real cluster, or to a file of timings",
                                "mpirun -np 64 tutti calibrate -o cluster.toml\n"
                                "  tutti calibrate --measurements timings.csv -o cluster.toml",
                                define_calibrate);

}  // namespace
}  // namespace tutti::cli
