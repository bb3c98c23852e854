#include "select/vendors/mpich/mpich.hpp"

#include <fmt/format.h>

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

// Only the user's own communicators: those that MPICH makes for a node and for the leaders keep the defaults.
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

// The layouts that a job speaks for. MPICH knows whether there is one node, and the mean number of ranks on each.
Condition layouts_like(const Job& job, const std::vector<std::int64_t>& shared, bool everywhere) {
  if (job.ranks_per_node == 1) return Condition::within("ppn", 0, 1);
  const Reach reach = reach_of(job.ranks_per_node, shared, everywhere);
  if (everywhere) return Condition::within("ppn", 0, reach.most);
  const Rank nodes = job.layout().nodes();
  if (nodes == 1) return Condition::parse("nodes == 1");
  return Condition::parse("nodes > 1") &
         Condition::within("ppn", std::min<std::int64_t>(reach.least, job.ranks / nodes), reach.most);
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
    std::vector<std::string> no_notes;
    for (const auto& [ranks, outcome] : rank_blocks(alike, collective, everywhere, no_notes)) {
      add_tuned_leaves(leaves, *outcome,
                       Condition::within("ranks", ranks.least, ranks.most) &
                           layouts_like(outcome->tuning_case.job, shared, everywhere));
    }
  }
  return leaves;
}

using LeavesByCollective = std::array<std::vector<MpichLeaf>, all_collectives.size()>;

std::string json_file(const std::vector<std::string>& collectives) {
  return fmt::format("{{\n{}\n}}\n", fmt::join(collectives, ",\n"));
}

std::string collective_branch(std::string_view name, const std::vector<MpichLeaf>& intra,
                              const std::vector<MpichLeaf>& inter, bool asks_for_type) {
  if (!asks_for_type) return fmt::format(R"(  "collective={}": {})", name, mpich_tree(intra, 2));
  return fmt::format("  \"collective={}\": {{\n    \"comm_type=intra\": {}{}\n  }}", name, mpich_tree(intra, 4),
                     inter.empty() ? "" : ",\n    \"comm_type=inter\": " + mpich_tree(inter, 4));
}

std::string generic_file(const LeavesByCollective& tuned, MpichRelease release) {
  std::vector<MpichDefaults> trees = mpich_defaults(release);
  for (std::size_t i = 0; i < tuned.size(); ++i)
    trees[i].intra.insert(trees[i].intra.begin(), tuned[i].begin(), tuned[i].end());
  std::vector<std::string> branches;
  branches.reserve(trees.size());
  for (const auto& [collective, intra, inter] : trees)
    branches.push_back(collective_branch(collective, intra, inter, !inter.empty()));
  return json_file(branches);
}

// The device layer splits some calls before the generic tree sees them. This tree lets the tuned ones through whole,
// and is the built-in one for all others. Empty if that is the same thing.
std::string device_file(const LeavesByCollective& tuned, MpichRelease release) {
  std::vector<std::string> branches;
  bool differs = false;
  for (const Collective collective : all_collectives) {
    const std::vector<MpichLeaf> built_in = mpich_device_defaults(collective, release);
    std::vector<MpichLeaf> leaves = tuned[index_of(collective)];
    for (MpichLeaf& leaf : leaves) leaf.key = mpich_whole_leaf(collective, release);
    leaves.insert(leaves.end(), built_in.begin(), built_in.end());
    differs = differs || mpich_tree(leaves, 0) != mpich_tree(built_in, 0);
    branches.push_back(collective_branch(name_of(collective), leaves, {}, !is_scan(collective)));
  }
  return differs ? json_file(branches) : "";
}

// For MPICH it writes what every release from 4.0 reads.
class MpichTarget final : public Target {
 public:
  explicit MpichTarget(MpichRelease release) : release_(release) {}

  std::string library() const override { return release_ == MpichRelease::mvapich4 ? "mvapich" : "mpich"; }

  // For the others, MPICH's tree cannot ask for a size in bytes.
  bool chooses_by_size(Collective collective) const override {
    using enum Collective;
    return !std::set{scan, exscan, gather, scatter}.contains(collective) && Target::chooses_by_size(collective);
  }

  Export write(std::span<const Outcome> outcomes, const ExportSettings& settings) const override {
    LeavesByCollective tuned;
    for (const Collective collective : all_collectives) {
      tuned[index_of(collective)] = tuned_leaves(outcomes, collective, settings.everywhere);
    }
    Export result{
        .file = generic_file(tuned, release_),
        .usage = fmt::format("export MPIR_CVAR_COLL_SELECTION_TUNING_JSON_FILE={}\n", shell_word(settings.path))};
    if (std::string device = device_file(tuned, release_); !device.empty()) {
      const std::string path = settings.companion_path(".ch4.json");
      result.companions[path] = std::move(device);
      result.usage += fmt::format("export MPIR_CVAR_CH4_COLL_SELECTION_TUNING_JSON_FILE={}\n", shell_word(path));
      // Release 4.1 renamed these two compositions. The tree has 4.0's names, and 4.0 ignores the variables.
      if (release_ == MpichRelease::mpich4_0) {
        result.usage += "export MPIR_CVAR_ALLGATHER_COMPOSITION=2 MPIR_CVAR_ALLTOALL_COMPOSITION=2\n";
      }
    }
    result.usage += "mpiexec ... PROGRAM";
    return result;
  }

 private:
  std::string danger_of(const Choice& choice) const override {
    return choice.listed == "noncommutative" ? "it overruns its buffer with a datatype that has gaps" : "";
  }

  MpichRelease release_;
};

}  // namespace

std::unique_ptr<Target> mpich_target(Promises /*promises*/) {
  return std::make_unique<MpichTarget>(MpichRelease::mpich4_0);
}
std::unique_ptr<Target> mvapich_target(Promises /*promises*/) {
  return std::make_unique<MpichTarget>(MpichRelease::mvapich4);
}

}  // namespace tutti::tune
