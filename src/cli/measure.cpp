#include "native/driver/measure.hpp"

#include "cli/command.hpp"
#include "collective/spec.hpp"
#include "support/files.hpp"
#include "support/quantity.hpp"

namespace tutti::cli {
namespace {

Command::Action define_measure(CLI::App& command) {
  struct Options {
    native::MeasureSettings settings;
    std::string bytes = "8,64,512,4KiB,32KiB,256KiB,2MiB";
    std::vector<std::string> candidates;
  };
  const auto options = std::make_shared<Options>();
  native::MeasureSettings& settings = options->settings;
  CLI::Option* collectives = command.add_option(
      "collective", settings.collectives, "What to time, or 'all'; default: allgather allreduce alltoall bcast reduce");
  CLI::Option* bytes = command.add_option("--bytes", options->bytes, "Sizes, such as 8,64KiB or 4..1MiB")
                           ->type_name("B,...")
                           ->capture_default_str();
  CLI::Option* candidates =
      command
          .add_option("--candidates,--algorithm", options->candidates,
                      "Only these: Tutti's SPECs, 'native', or the library's own such as native:openmpi:4")
          ->type_name("SPEC,...")
          ->allow_extra_args(false);
  command.add_option("--like", settings.like, "Time the rows of this CSV file again")
      ->type_name("FILE")
      ->excludes(collectives, bytes, candidates);
  command.add_option("--budget", settings.budget, "Seconds for each row, which takes four calls at least")
      ->check(number_between(0, 3600))
      ->capture_default_str();
  command.add_option("--mpi-library", settings.library, "The MPI library to load; default: the launcher's own")
      ->type_name("FILE");
  command.add_option("-o,--output", settings.output, "Write the rows as CSV")->type_name("FILE");
  return [options] {
    claim_output(options->settings.output);
    refuse_to_overwrite(options->settings.library, options->settings.output);
    options->settings.sizes = parse_byte_list(options->bytes);
    for (const std::string& list : options->candidates) {
      std::ranges::move(split_spec_list(list), std::back_inserter(options->settings.candidates));
    }
    return native::measure(options->settings);
  };
}

const Command measure_command("measure", "Time Tutti's algorithms and the MPI library's own on a real cluster",
                              "mpirun -np 64 tutti measure allreduce bcast --bytes 4..1MiB -o timings.csv",
                              define_measure);

}  // namespace
}  // namespace tutti::cli
