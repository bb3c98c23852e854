#pragma once

#include <map>
#include <span>

#include "calibrate/import/job_facts.hpp"

namespace tutti::calibrate {

// How a benchmark was started, as far as a job's log shows it.
struct Launch {
  JobFacts job;                                 // its collective is that of an OSU program
  std::map<std::string, std::string> settings;  // that bear on algorithms; in lower case, and without OMPI_MCA_
  std::string program;                          // in lower case; empty if no command was echoed
  bool is_cyclic = false;                       // the ranks go to the nodes in turn
  bool is_under_tutti = false;

  bool operator==(const Launch&) const = default;
};

// Follows the echoed commands, variables and schedulers' directives of a log.
class ShellEchoes {
 public:
  // Returns the launch, if the line starts a benchmark. Throws InputError.
  std::optional<Launch> read(const std::string& line);
  // What a benchmark would run with, whose command is not echoed.
  Launch surroundings() const;

 private:
  void read_assignments(std::span<const std::string> words, bool is_traced);
  Launch read_command(std::span<const std::string> words, std::size_t launcher, std::size_t program);

  JobFacts allocation_;
  std::map<std::string, std::string> exported_;
  std::map<std::string, std::string> for_next_command_;
};

struct ForcedAlgorithm {
  std::string name;   // as library_algorithm() takes it; empty if nothing is forced, or if it is unknown
  std::string doubt;  // why it is unknown, or else what it rests on
};

ForcedAlgorithm forced_algorithm(const Launch& launch, Collective collective);

}  // namespace tutti::calibrate
