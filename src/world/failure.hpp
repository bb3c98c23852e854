#pragma once

#include <fmt/core.h>

#include <map>
#include <set>
#include <stdexcept>
#include <string>
#include <vector>

#include "protocol/ids.hpp"

namespace tutti::world {

// The program under simulation went wrong or was stopped, and the run ends with this exit status.
class RunFailure : public std::runtime_error {
 public:
  explicit RunFailure(const std::string& message, int status = 1) : std::runtime_error(message), status(status) {}
  int status;
  int signal = 0;  // that asked the engine to stop
};

// For what no rank's MPI library would ever write. The process is any_source if it is not known.
[[noreturn]] void report_stray_write(protocol::ProcessId process = protocol::any_source);
inline void require_sane(bool condition, protocol::ProcessId process) {
  if (!condition) report_stray_write(process);
}

// "rank 3", "ranks 0-5, 8, 10 and 412 more". The ranks are ascending.
std::string name_ranks(const std::vector<Rank>& ranks);

// Faults of the program that do not end the run. Each text is given once, with the ranks that it applies to.
class Warnings {
 public:
  void add(Rank rank, const std::string& text);
  // Prints it now, unless it has done so before.
  void announce(Rank rank, const std::string& text);
  std::vector<std::string> lines() const;

 private:
  std::map<std::string, std::set<Rank>> ranks_by_text_;
  std::set<std::string> announced_;
  std::int64_t left_out_ = 0;
};

}  // namespace tutti::world
