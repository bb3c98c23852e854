#include "select/vendors/openmpi.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "tune/library.hpp"
#include "tune/targets/coverage.hpp"

namespace tutti::tune {
namespace {

bool is_in_4_1(const Choice& choice) {
  static const OpenMpiLibrary release{.only_4_1 = true};
  try {
    release.choose(choice.spec.algorithm->collective, {std::to_string(choice.number)});
  } catch (const InputError&) {
    return false;
  }
  return true;
}

// Open MPI cuts a message by each rank's own count and datatype, and these need not agree.
bool cuts_by_count(const Choice& choice) {
  const Collective collective = choice.spec.algorithm->collective;
  const bool splits = choice.listed.starts_with("split_") || choice.listed.starts_with("scatter_");
  return !reduces(collective) && (splits || parameter_of(choice.spec, "segment") != 0);
}

bool reorders_operands(const Choice& choice) {
  const Collective collective = choice.spec.algorithm->collective;
  const auto guards_it = [&](const Substitution& fallback) {
    return fallback.from == choice.listed && fallback.when.text() == "not commutative";
  };
  return needs_commutativity(choice.spec) &&
         std::ranges::none_of(vendor_table("openmpi", collective).substitutions, guards_it);
}

std::string block_text(std::int64_t ranks, const Outcome* outcome) {
  const std::vector<Band> bands = outcome ? outcome->bands : std::vector<Band>(1);
  std::string text = fmt::format("  {} {}  # ranks from, rules\n", ranks, bands.size());
  Bytes from = 0;
  for (const auto& [up_to, candidate] : bands) {
    const Spec& spec = candidate.choice.spec;
    const std::string rule = fmt::format("{} {} {} {}", from, candidate.choice.number, parameter_of(spec, "fanout"),
                                         parameter_of(spec, "segment"));
    text +=
        fmt::format("    {:<24}# {}\n", rule + ' ', candidate.is_default() ? "the default" : candidate.choice.listed);
    if (up_to == unbounded) break;
    from = bound_as(openmpi_file_lookup(outcome->tuning_case.collective), outcome->tuning_case, up_to) + 1;
  }
  return text;
}

// The first block also serves smaller communicators and the last one larger ones, so these leave the default.
std::string collective_text(Collective collective, const std::vector<RankBlock>& blocks) {
  std::vector<std::string> parts;
  if (blocks.front().ranks.least > 2) parts.push_back(block_text(1, nullptr));
  for (const auto& [ranks, outcome] : blocks)
    parts.push_back(block_text(std::max<std::int64_t>(ranks.least, 1), outcome));
  if (blocks.back().ranks.most != unbounded) parts.push_back(block_text(blocks.back().ranks.most + 1, nullptr));
  std::string text = fmt::format("{} {}  # {}, blocks\n", openmpi_id(collective), parts.size(), name_of(collective));
  for (const std::string& part : parts) text += part;
  return text;
}

// Writes the classic format with the algorithms of 4.1, which every release up to 5.0 reads alike.
class OpenMpiTarget final : public Target {
 public:
  explicit OpenMpiTarget(Promises promises) : promises_(promises) {}

  std::string library() const override { return "openmpi"; }

  bool can_set(const Choice& choice, std::string_view parameter) const override {
    const Collective collective = choice.spec.algorithm->collective;
    if (parameter == "fanout") return true;
    if (parameter != "segment" || !(reduces(collective) || promises_.same_types)) return false;
    static const OpenMpiLibrary release;
    return parameter_of(release.choose(collective, {std::to_string(choice.number), 0, KiB}).spec, "segment") == KiB;
  }

  // For these, each rank looks up send arguments that may differ from rank to rank; a scan looks up no size at all.
  bool chooses_by_size(Collective collective) const override {
    using enum Collective;
    if (collective == gather || collective == scatter || collective == allgatherv) return promises_.same_types;
    return collective != scan && collective != exscan && Target::chooses_by_size(collective);
  }

  Export write(std::span<const Outcome> outcomes, const ExportSettings& settings) const override {
    Export result;
    std::string body;
    int collectives = 0;
    for (const Collective collective : all_collectives) {
      const std::vector<RankBlock> blocks = rank_blocks(outcomes, collective, settings.everywhere, result.notes);
      const auto keeps_default = [](const RankBlock& block) {
        return std::ranges::all_of(block.outcome->bands, &Candidate::is_default, &Band::candidate);
      };
      if (std::ranges::all_of(blocks, keeps_default)) continue;
      body += collective_text(collective, blocks);
      ++collectives;
    }
    result.file = fmt::format("{}# A rule is: bytes from, algorithm, fan-out, segment size.\n{}  # collectives\n{}",
                              hash_comments(settings), collectives, body);
    // These components would take the collectives away from `tuned`, which alone reads the file.
    result.usage = fmt::format(
        "mpirun --mca coll {} --mca coll_tuned_use_dynamic_rules 1 --mca coll_tuned_dynamic_rules_filename {} PROGRAM",
        shell_word("^han,hcoll,ucc"), shell_word(settings.path));
    return result;
  }

 private:
  std::string danger_of(const Choice& choice) const override {
    if (choice.listed == "two_proc") return "it fails unless there are exactly 2 ranks";
    if (!is_in_4_1(choice)) return "Open MPI 4.1 lacks it";
    if (reorders_operands(choice) && !promises_.commutative) return "it needs --commutative";
    const bool confuses_types = choice.listed == "modified_bruck";  // those that it sends and receives
    return (cuts_by_count(choice) || confuses_types) && !promises_.same_types ? "it needs --same-types" : "";
  }

  Promises promises_;
};

}  // namespace

std::unique_ptr<Target> openmpi_target(Promises promises) { return std::make_unique<OpenMpiTarget>(promises); }

}  // namespace tutti::tune
