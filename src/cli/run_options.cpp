#include "cli/run_options.hpp"

#include <fmt/core.h>

#include "platform/limits.hpp"
#include "support/error.hpp"
#include "support/quantity.hpp"

namespace tutti::cli {
namespace {

void add_folder_option(CLI::App& command, std::string& folder) {
  command.add_option("--wdir", folder, "Run the program in this folder")->type_name("FOLDER");
}

// From its ':' up to the next.
protocol::Application parse_later_application(std::vector<std::string> words) {
  protocol::Application application;
  CLI::App command;
  command.set_help_flag();
  add_count(command, "-n,--np", application.processes, "");
  add_folder_option(command, application.folder);
  command.add_option("PROGRAM", application.words)->required();
  command.positionals_at_end();
  double_the_dashes(command, words);
  try {
    command.parse(std::vector<std::string>(words.rbegin(), words.rend() - 1));
  } catch (const CLI::ParseError& error) {
    throw InputError(fmt::format("{}; after ':' write [-np N] [--wdir FOLDER] PROGRAM ARGS", error.what()));
  }
  return application;
}

}  // namespace

void RunOptions::add_to(CLI::App& command) {
  cluster.add_to(command);
  command.get_option("--map-by")->each([this](const std::string&) { has_map_by = true; });
  add_count(command, "--universe-size,--usize", cluster.universe_size,
            "Slots for the ranks and those that they spawn (default: all on their nodes)")
      ->type_name("N");
  selector.add_to(command);
  command.add_option("--compute", compute, "Charge the ranks' CPU time (default), or leave it out so that runs repeat")
      ->transform(CLI::IsMember({"measured", "off"}, CLI::ignore_case).description(""))
      ->type_name("measured|off");
  command.add_option("--cpu-speed", cluster.cpu_speed, "A simulated core is this many times as fast as this machine's")
      ->type_name("FACTOR")
      ->check(number_between(1e-6, 1e6))
      ->each([this](const std::string&) { has_cpu_speed = true; });
  command.add_option("--report", reports, "Write the summary as F.json, or a page as F.html; repeatable")
      ->type_name("F")
      ->allow_extra_args(false);
  command.add_option("--what-if", what_if, "Predict gains from a sample of the run (default), from all of it, or not")
      ->transform(CLI::IsMember({"sample", "full", "off"}, CLI::ignore_case).description(""))
      ->type_name("sample|full|off");
  command.add_option("--trace", timeline, "Write a timeline that Perfetto opens")->type_name("FILE");
  command.add_flag("--trace-messages", timeline_has_messages, "Draw an arrow for each message in the timeline");
  command.add_option("--record", record, "Write a recording, for `tutti replay`")->type_name("FILE");
  command.add_flag("--trace-ti", wants_simgrid_trace, "Write a time-independent trace in SimGrid's format");
  command.add_option("--trace-file", trace_file, "Where to write it (default: smpi_simgrid.txt)")->type_name("FILE");
  command.add_flag("--map", shows_map, "Print each rank's host");
  command.add_flag("-q,--quiet", cluster.quiet, "Print no summary and no notes");
}

void RunOptions::add_folding_to(CLI::App& command) {
  const auto set_threshold = [this](const std::string& text) {
    fold_threshold = located("--fold-memory", [&] { return parse_bytes(text); });
    if (fold_threshold < 4 * KiB) throw InputError("--fold-memory: memory folds by pages, so give 4KiB or more");
  };
  command
      .add_option_function<std::string>("--fold-memory", set_threshold,
                                        "Fold each allocation of at least this size, which spoils its data")
      ->type_name("SIZE");
}

void RunOptions::add_program_to(CLI::App& command) {
  add_folding_to(command);
  command.add_option("--replay", replay, "Play a trace or a recording in place of a program")->type_name("FILE");
  std::map<std::string, const abi::Abi*> abis;
  for (const abi::Abi* abi : abi::all) abis[abi->keyword] = abi;
  command
      .add_option_function<std::string>(
          "--abi", [this, abis](const std::string& keyword) { program.abi = abis.at(keyword); },
          "The MPI library's binary interface: mpich, openmpi or standard (default: detected)")
      ->type_name("ABI")
      ->transform(CLI::IsMember(abis, CLI::ignore_case).description(""));
  add_folder_option(command, folder_);
  command.add_option("--wrapper", wrapper_, "Run the ranks under a command, such as valgrind")->type_name("COMMAND");
  command.add_option("--wrap-rank", program.wrapped_rank, "Wrap only this rank, and give it standard input")
      ->type_name("R")
      ->check(CLI::NonNegativeNumber.description(""));
  const auto add_debugger = [&](const std::string& name, const std::string& wrapper) {
    const auto choose = [this, wrapper] {
      wrapper_ = wrapper;
      program.wrapped_rank = program.wrapped_rank.value_or(0);
    };
    return command.add_flag_callback(name, choose,
                                     "Run rank 0, or --wrap-rank, under " + wrapper.substr(0, wrapper.find(' ')));
  };
  add_debugger("--gdb", "gdb --args");
  add_debugger("--lldb", "lldb --")->group("");
  add_debugger("--vgdb", "valgrind --vgdb=yes --vgdb-error=0")->group("");
  command
      .add_option("--poll-limit", poll_limit,
                  "Call it a deadlock when so many polls in a row find nothing (default: never)")
      ->type_name("N")
      ->check(CLI::NonNegativeNumber.description(""));
  command
      .add_option("PROGRAM", program.words, "The MPI program and its arguments; `: -np N PROGRAM ARGS` adds another")
      ->type_name("ARGS");
  command.positionals_at_end();

  // The rest of smpirun's flags. Its -trace takes no file, so main() sends it to a name of its own.
  command.add_flag("--bare-trace", wants_timeline)->group("");
  command.add_flag_callback("--version", [] { throw CLI::CallForVersion("tutti " TUTTI_VERSION, 0); })->group("");
  const auto needless = [&](const std::string& name, const std::string& why, bool takes_value = false) {
    const auto note = [this, text = fmt::format("{} has no effect: {}", name, why)] { needless_.push_back(text); };
    CLI::Option* option =
        takes_value ? command.add_option_function<std::string>("-" + name, [note](const std::string&) { note(); })
                    : command.add_flag_callback("-" + name, note);
    option->group("")->multi_option_policy(CLI::MultiOptionPolicy::TakeLast);
  };
  needless("-log", "there is no log; -quiet leaves out the summary", true);
  needless("-keep-temps", "there are no temporary files");
  needless("-no-privatize", "each rank is a process, with global variables of its own");
  needless("-analyze", "arguments are always checked; --report F.html shows where the time went");
  needless("-trace-grouped", "the timeline always groups ranks by host");
  needless("-trace-resource", "--report F.html shows the busiest links");
  needless("-trace-comment", "the timeline has no header", true);
  needless("-foreground", "the run is always in the foreground");
}

void RunOptions::split_into_applications() {
  const std::vector<std::string>& words = program.words;
  auto colon = std::ranges::find(words, ":");
  if (colon == words.begin()) throw InputError("name a program before ':', as in: tutti run -np 1 ./a : -np 4 ./b");
  program.applications = {{.words = {words.begin(), colon}, .folder = folder_}};
  while (colon != words.end()) {
    const auto first = std::exchange(colon, std::find(colon + 1, words.end(), ":"));
    const Rank more = program.applications.emplace_back(parse_later_application({first, colon})).processes;
    cluster.ranks = within_limit(std::int64_t{std::max(cluster.ranks, 1)} + more, most_ranks, "ranks");
  }
}

void RunOptions::settle() {
  // smpirun takes these from after the program's name too.
  std::erase_if(program.words, [&](const std::string& word) {
    const bool is_setting =
        word.starts_with("--cfg=") && word.find(':') != std::string::npos && word.find('/') < word.find(':');
    if (is_setting) cluster.cfg.push_back(word.substr(word.find('=') + 1));
    const bool is_log =
        word.starts_with("--log=") && word.find(".thres") != std::string::npos && word.find(':') != std::string::npos;
    if (is_log) needless_.push_back(fmt::format("'{}' is taken for smpirun's, and not passed to the program", word));
    return is_setting || is_log;
  });
  if (replay.empty() && !program.words.empty()) split_into_applications();
  if (!trace_file.empty() && !wants_simgrid_trace && !wants_timeline)
    throw InputError("--trace-file needs -trace-ti; for a timeline, use --trace FILE");
  if (program.words.empty() && replay.empty())
    throw InputError("name the MPI program to run, as in: tutti run -np 4 ./app");
  if (!replay.empty() && !program.words.empty())
    needless_.push_back(fmt::format("a replay does not run '{}'", program.words[0]));
  if (!replay.empty() && fold_threshold > 0) needless_.emplace_back("a replay has no memory to fold");
  program.wrapper = CLI::detail::split_up(wrapper_);
  if (program.wrapped_rank && program.wrapper.empty()) throw InputError("--wrap-rank needs --wrapper or --gdb");
  if (timeline_has_messages && timeline.empty() && !wants_timeline)
    throw InputError("--trace-messages needs --trace FILE");
  for (const std::string& note : needless_) {
    if (!cluster.quiet) fmt::print(stderr, "tutti: note: {}\n", note);
  }
}

}  // namespace tutti::cli
