#include <absl/strings/ascii.h>
#include <absl/strings/str_join.h>
#include <fmt/core.h>

#include "tune/library.hpp"
#include "tune/targets/coverage.hpp"

namespace tutti::tune {
namespace {

constexpr std::int64_t largest_intel_number = 2 * GiB - 1;

// Calls that no rule covers keep the default.
void add_intel_rules(std::vector<std::string>& rules, const RankBlock& block) {
  const TuningCase& tuning_case = block.outcome->tuning_case;
  Bytes from = 0;
  for (const auto& [up_to, candidate] : block.outcome->bands) {
    const Bytes to = std::min(bound_as(vendor_table("intel", tuning_case.collective).lookup, tuning_case, up_to),
                              largest_intel_number);
    if (!candidate.is_default() && from <= to) {
      rules.push_back(fmt::format("{}:{}-{}@{}-{}", candidate.choice.number, from, to,
                                  std::max<std::int64_t>(block.ranks.least, 1),
                                  std::min(block.ranks.most, largest_intel_number)));
    }
    from = to + 1;
  }
}

class IntelTarget final : public Target {
 public:
  explicit IntelTarget(Promises promises) : promises_(promises) {}

  std::string library() const override { return "intel"; }

  Export write(std::span<const Outcome> outcomes, const ExportSettings& settings) const override {
    Export result{.file = hash_comments(settings)};
    for (const Collective collective : all_collectives) {
      std::vector<std::string> rules;
      for (const RankBlock& block : rank_blocks(outcomes, collective, settings.everywhere, result.notes)) {
        add_intel_rules(rules, block);
      }
      if (rules.empty()) continue;
      const std::string line =
          fmt::format("export I_MPI_ADJUST_{}={}\n", absl::AsciiStrToUpper(std::string(name_of(collective))),
                      shell_word(absl::StrJoin(rules, ";")));
      result.file += line;
      result.usage += line;
    }
    if (result.usage.empty()) result.notes.emplace_back("nothing beats the default, so there is no variable to set");
    result.usage += "mpiexec ... PROGRAM";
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
