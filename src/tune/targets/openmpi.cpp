#include "select/vendors/openmpi/openmpi.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <functional>

#include "tune/library.hpp"
#include "tune/targets/coverage.hpp"

namespace tutti::tune {
namespace {

bool is_in_4_1(const Choice& choice) {
  static const OpenMpiLibrary release{.release = OpenMpiRelease::v4_1};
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

// Open MPI 6 takes the fan-out of an allgather for Bruck's radix, and never ends with one below 2.
std::int64_t fanout_of(Collective collective, const Candidate& candidate) {
  return collective == Collective::allgather && !candidate.is_default() ? 2
                                                                        : parameter_of(candidate.choice.spec, "fanout");
}

// The rules for the communicators from one size on, up to the next span.
struct RankSpan {
  std::int64_t least;
  const Outcome* outcome;  // null where the default stays

  std::vector<Band> bands() const { return outcome != nullptr ? outcome->bands : std::vector<Band>(1); }
};

// They cover all rank counts. Empty if they would change nothing.
std::vector<RankSpan> spans_of(const std::vector<RankBlock>& blocks,
                               const std::function<bool(const Outcome&)>& is_wanted) {
  std::vector<RankSpan> spans = {{1, nullptr}};
  const auto start = [&](std::int64_t least, const Outcome* outcome) {
    if (least <= 2) {
      spans[0].outcome = outcome;
    } else if (outcome != spans.back().outcome) {
      spans.push_back({least, outcome});
    }
  };
  for (const auto& [ranks, outcome] : blocks) {
    start(ranks.least, !outcome->keeps_default() && is_wanted(*outcome) ? outcome : nullptr);
  }
  if (!blocks.empty() && blocks.back().ranks.most != unbounded) start(blocks.back().ranks.most + 1, nullptr);
  return spans.size() == 1 && spans[0].outcome == nullptr ? std::vector<RankSpan>() : spans;
}

std::string tuned_rules(Collective collective, const RankSpan& span) {
  std::string text;
  Bytes from = 0;
  for (const auto& [up_to, candidate] : span.bands()) {
    const std::string rule = fmt::format("{} {} {} {}", from, candidate.choice.number, fanout_of(collective, candidate),
                                         parameter_of(candidate.choice.spec, "segment"));
    text +=
        fmt::format("    {:<24}# {}\n", rule + ' ', candidate.is_default() ? "the default" : candidate.choice.listed);
    if (up_to != unbounded) from = bound_as(openmpi_file_lookup(collective), span.outcome->tuning_case, up_to) + 1;
  }
  return text;
}

// Up to release 5 a block starts at its rank count; in 6 it ends just below it. So each span is written at both of its
// ends, and every release finds one of the two blocks empty.
std::string tuned_text(Collective collective, const std::vector<RankSpan>& spans) {
  std::string text =
      fmt::format("{} {}  # {}, blocks\n", openmpi_id(collective), 2 * spans.size() - 1, name_of(collective));
  for (std::size_t i = 0; i < spans.size(); ++i) {
    const std::string rules = tuned_rules(collective, spans[i]);
    const std::size_t count = spans[i].bands().size();
    text += fmt::format("  {} {}  # ranks from, rules\n{}", spans[i].least, count, rules);
    if (i + 1 == spans.size()) break;
    text += fmt::format("  {} {}  # ranks below, rules: the same for Open MPI 6\n{}", spans[i + 1].least, count, rules);
  }
  return text;
}

// Hands `tuned` the calls that have a pick, and leaves han all others. Its sizes are the vector or one block.
std::string han_text(Collective collective, const std::vector<RankSpan>& spans) {
  std::string text = fmt::format("{} 1\n  global_communicator {}\n", name_of(collective), spans.size());
  for (const RankSpan& span : spans) {
    std::vector<std::string> rules;
    Bytes from = 0;
    std::string_view previous;
    for (const auto& [up_to, candidate] : span.bands()) {
      const std::string_view component = candidate.is_default() ? "han" : "tuned";
      if (std::exchange(previous, component) != component)
        rules.push_back(fmt::format("      {} {}\n", from, component));
      if (up_to != unbounded) from = up_to + 1;
    }
    text += fmt::format("    {} {}  # ranks from, rules\n{}", span.least, rules.size(), fmt::join(rules, ""));
  }
  return text;
}

std::string file_of(const std::vector<std::string>& collectives, const ExportSettings& settings,
                    std::string_view rule) {
  return fmt::format("{}# A rule is: {}.\n{}  # collectives\n{}", hash_comments(settings), rule, collectives.size(),
                     fmt::join(collectives, ""));
}

// Writes the classic format with the algorithms of 4.1, in a form that 4.1, 5 and 6 read alike.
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
    std::vector<std::string> for_tuned;
    std::vector<std::string> for_han;
    for (const Collective collective : all_collectives) {
      const std::vector<RankBlock> blocks = rank_blocks(outcomes, collective, settings.everywhere, result.notes);
      const std::vector<RankSpan> changed = spans_of(blocks, [](const Outcome&) { return true; });
      const std::vector<RankSpan> taken_from_han = spans_of(
          blocks, [&](const Outcome& outcome) { return han_takes(collective, outcome.tuning_case.job.layout()); });
      if (!changed.empty()) for_tuned.push_back(tuned_text(collective, changed));
      if (!taken_from_han.empty()) for_han.push_back(han_text(collective, taken_from_han));
    }
    result.file = file_of(for_tuned, settings, "bytes from, algorithm, fan-out, segment size");
    result.usage = "mpirun --mca coll_tuned_use_dynamic_rules 1 --mca coll_tuned_dynamic_rules_filename " +
                   shell_word(settings.path);
    if (!for_han.empty()) {
      const std::string path = settings.companion_path(".han");
      result.companions[path] = file_of(for_han, settings, "bytes from, component");
      result.usage +=
          " --mca coll_han_use_dynamic_file_rules 1 --mca coll_han_dynamic_rules_filename " + shell_word(path);
    }
    result.usage += " PROGRAM";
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
