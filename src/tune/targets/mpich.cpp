#include "select/vendors/mpich.hpp"

#include <fmt/core.h>

#include <set>

#include "tune/targets/coverage.hpp"
#include "tune/targets/mpich_defaults.hpp"

namespace tutti::tune {
namespace {

// MPICH checks an algorithm's conditions when a variable forces it, but not when a file names it.
Condition mpich_fit(Collective collective, const std::string& algorithm) {
  // In place and with unequal blocks, this one stops at an assertion.
  Condition fit =
      Condition::parse(collective == Collective::reduce_scatter && algorithm == "pairwise" ? "equal_blocks" : "");
  for (const std::string_view unfit : find_mpich_algorithm(collective, algorithm)->unfit_when) {
    // MPICH cannot ask whether a scan commutes, and its own tree does not.
    if (collective == Collective::scan && unfit == "not commutative") continue;
    fit = fit & Condition::parse(unfit == "count < pof2"     ? "count >= pof2"
                                 : unfit.starts_with("not ") ? std::string(unfit.substr(4))
                                                             : fmt::format("not {}", unfit));
  }
  return fit;
}

// Only the user's own communicators: those that `smp` makes for a node and for the leaders keep the defaults.
void add_tuned_leaves(std::vector<MpichLeaf>& leaves, const Outcome& outcome, const Condition& layout) {
  const TuningCase& tuning_case = outcome.tuning_case;
  const Product lookup = mpich_lookup(tuning_case.collective);
  const Condition own = Condition::parse(tuning_case.job.ranks_per_node > 1 ? "parent" : "not among_leaders");
  Bytes from = 0;
  for (const auto& [up_to, candidate] : outcome.bands) {
    const Bytes to = bound_as(lookup, tuning_case, up_to);
    if (!candidate.is_default()) {
      const std::string& name = candidate.choice.listed;
      leaves.push_back(
          {own & layout & Condition::within(lookup.text(), from, to) & mpich_fit(tuning_case.collective, name),
           mpich_leaf_name(tuning_case.collective, name)});
    }
    if (to != unbounded) from = to + 1;
  }
}

std::vector<MpichLeaf> tuned_leaves(std::span<const Outcome> outcomes, Collective collective, bool everywhere) {
  std::map<Rank, std::vector<Outcome>> by_ppn;
  std::vector<std::int64_t> shared;  // the tuned ranks per node above 1
  for (const Outcome& outcome : outcomes) {
    const Job& job = outcome.tuning_case.job;
    if (outcome.tuning_case.collective != collective) continue;
    by_ppn[job.ranks_per_node].push_back(outcome);
    if (job.ranks_per_node > 1) shared.push_back(job.ranks_per_node);
  }
  std::vector<MpichLeaf> leaves;
  for (const auto& [ppn, alike] : by_ppn) {
    const Condition density = ppn > 1 ? Condition::within("ppn", 0, reach_of(ppn, shared, true).most) : Condition();
    std::vector<std::string> no_notes;
    for (const auto& [ranks, outcome] : rank_blocks(alike, collective, everywhere, no_notes)) {
      add_tuned_leaves(leaves, *outcome, Condition::within("ranks", ranks.least, ranks.most) & density);
    }
  }
  return leaves;
}

class MpichTarget final : public Target {
 public:
  std::string library() const override { return "mpich"; }

  // For the others, MPICH's tree cannot ask for a size in bytes.
  bool chooses_by_size(Collective collective) const override {
    using enum Collective;
    return !std::set{scan, exscan, gather, scatter}.contains(collective) && Target::chooses_by_size(collective);
  }

  Export write(std::span<const Outcome> outcomes, const ExportSettings& settings) const override {
    std::vector<MpichDefaults> trees = mpich_defaults();
    for (const Collective collective : all_collectives) {
      const std::vector<MpichLeaf> tuned = tuned_leaves(outcomes, collective, settings.everywhere);
      std::vector<MpichLeaf>& leaves = trees[index_of(collective)].intra;
      leaves.insert(leaves.begin(), tuned.begin(), tuned.end());
    }
    std::string file;
    for (const auto& [collective, intra, inter] : trees) {
      const std::string tree = inter.empty()
                                   ? mpich_tree(intra, 2)
                                   : fmt::format("{{\n    \"comm_type=intra\": {},\n    \"comm_type=inter\": {}\n  }}",
                                                 mpich_tree(intra, 4), mpich_tree(inter, 4));
      file += fmt::format("{}\n  \"collective={}\": {}", file.empty() ? '{' : ',', collective, tree);
    }
    return {.file = file + "\n}\n",
            .usage = fmt::format("export MPIR_CVAR_DEVICE_COLLECTIVES=none\n"
                                 "export MPIR_CVAR_COLL_SELECTION_TUNING_JSON_FILE={}\nmpiexec ... PROGRAM",
                                 shell_word(settings.path))};
  }

 private:
  std::string danger_of(const Choice& choice) const override {
    return choice.listed == "noncommutative" ? "it overruns its buffer with a datatype that has gaps" : "";
  }
};

}  // namespace

std::unique_ptr<Target> mpich_target() { return std::make_unique<MpichTarget>(); }

}  // namespace tutti::tune
