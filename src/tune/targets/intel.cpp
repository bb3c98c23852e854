#include "select/vendors/intel/intel.hpp"

#include <fmt/format.h>

#include "support/text.hpp"
#include "tune/library.hpp"
#include "tune/targets/coverage.hpp"

namespace tutti::tune {
namespace {

// Rising ranges without gaps or an @, and a bare number last: the one form that Intel MPI obeys as it is written.
std::string intel_line(const Outcome& outcome) {
  const Collective collective = outcome.tuning_case.collective;
  std::string value;
  Bytes from = 0;
  for (const auto& [up_to, candidate] : outcome.bands) {
    value += std::to_string(candidate.choice.number);
    const Bytes to = bound_as(intel_variable_lookup(collective), outcome.tuning_case, up_to);
    if (to >= largest_intel_bound) break;
    value += fmt::format(":{}-{};", std::exchange(from, to + 1), to);
  }
  return fmt::format("export {}={}\n", intel_variable(collective), shell_word(value));
}

class IntelTarget final : public Target {
 public:
  explicit IntelTarget(Promises promises) : promises_(promises) {}

  std::string library() const override { return "intel"; }

  bool can_keep_default_at_some_sizes() const override { return false; }
  bool works_without_file() const override { return true; }

  // A variable chooses by size or by ranks, never by both, so it serves one job: the largest.
  Export write(std::span<const Outcome> outcomes, const ExportSettings& settings) const override {
    std::map<Job, std::string, std::greater<>> lines;
    std::vector<std::string_view> unset;
    for (const Outcome& outcome : outcomes) {
      std::string& of_job = lines[outcome.tuning_case.job];
      if (!outcome.keeps_default()) of_job += intel_line(outcome);
    }
    const auto& [largest, exports] = *lines.begin();
    for (const Outcome& outcome : outcomes) {
      const auto& [collective, job, commutative] = outcome.tuning_case;
      if (job == largest && outcome.keeps_default()) unset.push_back(name_of(collective));
    }

    Export result{.file = hash_comments(settings), .usage = exports + "mpiexec ... PROGRAM"};
    for (const auto& [job, text] : lines) {
      result.file += fmt::format("\n# For {}\n", job.text());
      for (const std::string& line : split_fields(text, "\n"))
        result.file += (job == largest ? "" : "# ") + line + '\n';
    }
    if (!exports.empty()) {
      result.notes.push_back(
          fmt::format("Intel MPI applies a variable to every size and communicator, so set these only for jobs of {}",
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

 private:
  std::string danger_of(const Choice& choice) const override {
    return needs_commutativity(choice.spec) && !promises_.commutative ? "it needs --commutative" : "";
  }

  Promises promises_;
};

}  // namespace

std::unique_ptr<Target> intel_target(Promises promises) { return std::make_unique<IntelTarget>(promises); }

}  // namespace tutti::tune
