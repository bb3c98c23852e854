#pragma once

#include "cli/cluster_options.hpp"
#include "cli/selector_options.hpp"
#include "world/processes/program.hpp"

namespace tutti::cli {

// The options of `tutti run`, with smpirun's flags put in the same terms.
struct RunOptions {
  ClusterOptions cluster;
  SelectorOptions selector;
  world::Program program;
  std::string replay;
  std::string compute;  // empty where not given
  std::int64_t poll_limit = 0;
  Bytes fold_threshold = 0;  // 0 where not given
  bool shows_map = false;
  bool has_cpu_speed = false;  // on the command line
  bool has_map_by = false;

  std::FILE* summary_stream = stderr;
  bool prints_json = false;
  std::string record;
  std::vector<std::string> reports;
  std::string what_if = "sample";
  std::string timeline;
  bool timeline_has_messages = false;
  bool wants_timeline = false;  // smpirun's -trace and -trace-ti, whose file is trace_file or has a standard name
  bool wants_simgrid_trace = false;
  std::string trace_file;

  // Those that `tutti replay` takes too, and the rest.
  void add_to(CLI::App& command);
  void add_program_to(CLI::App& command);
  void add_folding_to(CLI::App& command);
  // After parsing. Throws InputError.
  void settle();

 private:
  void split_into_applications();

  std::string wrapper_;
  std::string folder_;
  std::vector<std::string> needless_;
};

}  // namespace tutti::cli
