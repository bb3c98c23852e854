#include "tune/targets/variables.hpp"

#include <fmt/format.h>

#include "support/text.hpp"
#include "tune/targets/coverage.hpp"

namespace tutti::tune {

Export VariablesTarget::write(std::span<const Outcome> outcomes, const ExportSettings& settings) const {
  std::map<Job, std::string, std::greater<>> lines;
  std::vector<std::string_view> unset;
  for (const Outcome& outcome : outcomes) {
    std::string& of_job = lines[outcome.tuning_case.job];
    if (!outcome.keeps_default()) of_job += fmt::format("export {}\n", assignment(outcome));
  }
  const auto& [largest, exports] = *lines.begin();
  for (const Outcome& outcome : outcomes) {
    const auto& [collective, job, commutative] = outcome.tuning_case;
    if (job == largest && outcome.keeps_default()) unset.push_back(name_of(collective));
  }

  Export result{.file = hash_comments(settings), .usage = exports + "mpiexec ... PROGRAM"};
  for (const auto& [job, text] : lines) {
    result.file += fmt::format("\n# For {}\n", job.text());
    for (const std::string& line : split_fields(text, "\n")) result.file += (job == largest ? "" : "# ") + line + '\n';
  }
  if (!exports.empty()) {
    result.notes.push_back(
        fmt::format("{} applies a variable to every size and communicator, so set these only for jobs of {}", title(),
                    largest.text()));
  }
  if (lines.size() > 1) result.notes.emplace_back("the lines for the smaller jobs are comments in the file");
  if (!unset.empty()) {
    result.notes.push_back(fmt::format(
        "no variable is set for {}: it would have to beat the default at some size, and keep up at all others",
        fmt::join(unset, ", ")));
  }
  return result;
}

}  // namespace tutti::tune
