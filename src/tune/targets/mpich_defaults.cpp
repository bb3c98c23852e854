#include "tune/targets/mpich_defaults.hpp"

#include <fmt/core.h>

#include <map>

namespace tutti::tune {
namespace {

using Shorthand = std::vector<std::pair<std::string_view, std::string>>;  // a condition, and a name without prefix

std::string leaf_key(std::string_view prefix, std::string collective, std::string_view rest) {
  collective[0] = static_cast<char>(std::toupper(collective[0]));
  return fmt::format("{}_{}_{}", prefix, collective, rest);
}

std::string full_name(const std::string& collective, std::string_view rest) {
  return leaf_key("algorithm=MPIR", collective, rest);
}

std::vector<MpichLeaf> spelled_out(const std::string& collective, std::string_view kind, const Shorthand& leaves) {
  std::vector<MpichLeaf> result;
  for (const auto& [when, name] : leaves) {
    result.push_back({Condition::parse(when), full_name(collective, fmt::format("{}_{}", kind, name))});
  }
  return result;
}

// A leaf has no defaults, so it must give all that its algorithm reads.
std::string leaf_parameters(const Choice& choice) {
  if (choice.spec.is_auto()) return "";
  std::string radix = fmt::format(R"("k={}": {{}})", parameter_of(choice.spec, "radix"));
  if (choice.listed.starts_with("k_")) return radix;
  const std::string tree = fmt::format(R"("tree_type=kary": {{}}, {}, "is_non_blocking=1": {{}})", radix);
  if (choice.listed != "pipelined_tree") return choice.listed == "tree" ? tree : "";
  return fmt::format(R"({}, "chunk_size={}": {{}}, "recv_pre_posted=0": {{}})", tree,
                     parameter_of(choice.spec, "segment"));
}

std::vector<MpichLeaf> leaves_of(const RuleSet& layer, Collective collective,
                                 std::string (*key)(Collective, const std::string&)) {
  const CollectiveRules& table = layer[collective];
  std::vector<MpichLeaf> leaves;
  for (const Rule& rule : table.rules) {
    for (const Entry& entry : rule.entries) {
      leaves.push_back({rule.when & Condition::within(table.lookup.text(), 0, entry.up_to),
                        key(collective, entry.choice.listed), leaf_parameters(entry.choice)});
    }
  }
  return leaves;
}

std::string composition_key(Collective collective, const std::string& name) {
  return leaf_key("composition=MPIDI", std::string(name_of(collective)), "intra_composition_" + name);
}

struct OtherDefaults {
  Shorthand non_blocking;
  Shorthand inter;
  Shorthand non_blocking_inter;  // if its names differ
};

const std::map<Collective, OtherDefaults>& other_defaults() {
  using enum Collective;
  const Shorthand allgathers = {{"power_of_two and total_bytes < 512KiB", "recursive_doubling"},
                                {"not power_of_two and total_bytes < 80KiB", "brucks"},
                                {"", "ring"}};
  const OtherDefaults irregular_alltoalls = {{{"in_place", "inplace"}, {"", "blocked"}}, {{"", "pairwise_exchange"}}};
  const auto reduce_scatters = [](std::string_view regular) -> OtherDefaults {
    return {{{"commutative and total_bytes < 512KiB", "recursive_halving"},
             {"commutative", "pairwise"},
             {regular, "noncommutative"},
             {"", "recursive_doubling"}},
            {{"", "remote_reduce_local_scatter"}},
            {{"", "remote_reduce_local_scatterv"}}};
  };
  constexpr std::string_view long_vector = "bytes > 2KiB and builtin_operation and count >= pof2";
  static const std::map<Collective, OtherDefaults> defaults = {
      {allgather, {allgathers, {{"", "local_gather_remote_bcast"}}}},
      {allgatherv, {allgathers, {{"", "remote_gather_local_bcast"}}}},
      {allreduce,
       {{{long_vector, "reduce_scatter_allgather"}, {"", "recursive_doubling"}},
        {{"", "reduce_exchange_bcast"}},
        {{"", "remote_reduce_local_bcast"}}}},
      {alltoall,
       {{{"in_place", "inplace"},
         {"ranks > 8 and bytes <= 2KiB", "brucks"},
         {"bytes <= 32KiB", "permuted_sendrecv"},
         {"", "pairwise"}},
        {{"", "pairwise_exchange"}}}},
      {alltoallv, irregular_alltoalls},
      {alltoallw, irregular_alltoalls},
      {barrier, {{{"", "recursive_doubling"}}, {{"", "bcast"}}}},
      {bcast,
       {{{"parent", "smp"},
         {"ranks < 8", "binomial"},
         {"bytes < 12KiB", "binomial"},
         {"power_of_two and bytes < 512KiB", "scatter_recursive_doubling_allgather"},
         {"", "scatter_ring_allgather"}},
        {{"", "remote_send_local_bcast"}},
        {{"", "flat"}}}},
      {exscan, {{{"", "recursive_doubling"}}}},
      {gather,
       {{{"", "binomial"}},
        {{"total_bytes < 2KiB", "local_gather_remote_send"}, {"", "linear"}},
        {{"total_bytes < 2KiB", "short"}, {"", "long"}}}},
      {gatherv, {{{"", "linear"}}}},
      {reduce,
       {{{"parent and commutative", "smp"}, {long_vector, "reduce_scatter_gather"}, {"", "binomial"}},
        {{"", "local_reduce_remote_send"}}}},
      {reduce_scatter, reduce_scatters("equal_blocks and power_of_two")},
      {reduce_scatter_block, reduce_scatters("power_of_two")},
      {scan, {{{"parent", "smp"}, {"", "recursive_doubling"}}}},
      {scatter, {{{"", "binomial"}}, {{"total_bytes < 2KiB", "remote_send_local_scatter"}, {"", "linear"}}}},
      {scatterv, {{{"", "linear"}}}},
  };
  return defaults;
}

bool serves_all_communicators(Collective collective) {
  return collective == Collective::gatherv || collective == Collective::scatterv;
}

}  // namespace

std::string mpich_leaf_name(Collective collective, const std::string& algorithm) {
  // Release 4.1 renamed the dissemination barrier. The non-blocking barrier sends the same messages in every release.
  if (algorithm == "dissemination") return full_name("barrier", "allcomm_nb");
  return full_name(std::string(name_of(collective)),
                   (serves_all_communicators(collective) ? "allcomm_" : "intra_") + algorithm);
}

std::string mpich_whole_leaf(Collective collective, MpichRelease release) {
  return composition_key(collective, std::string(mpich_whole_composition(collective, release)));
}

std::vector<MpichLeaf> mpich_device_defaults(Collective collective, MpichRelease release) {
  std::vector<MpichLeaf> leaves = leaves_of(built_in_rules("mpich"), collective, composition_key);
  leaves.push_back({{}, mpich_whole_leaf(collective, release)});
  return leaves;
}

std::vector<MpichDefaults> mpich_defaults(MpichRelease release) {
  using enum Collective;
  const RuleSet generic = built_in_rules("mpich-generic");
  const RuleSet own = release == MpichRelease::mvapich4 ? built_in_rules("mvapich") : RuleSet();
  std::vector<MpichDefaults> all;
  for (const auto& [collective, others] : other_defaults()) {
    const std::string name(name_of(collective));
    const RuleSet& tree = own[collective].rules.empty() ? generic : own;
    all.push_back({name, leaves_of(tree, collective, mpich_leaf_name), spelled_out(name, "inter", others.inter)});
  }
  for (const auto& [collective, others] : other_defaults()) {
    const std::string name = fmt::format("i{}", name_of(collective));
    const std::string_view kind = serves_all_communicators(collective) ? "allcomm_sched" : "intra_sched";
    const Shorthand& inter = others.non_blocking_inter.empty() ? others.inter : others.non_blocking_inter;
    all.push_back({name, spelled_out(name, kind, others.non_blocking), spelled_out(name, "inter_sched", inter)});
  }
  for (const Collective collective : {allgather, allgatherv, alltoall, alltoallv, alltoallw}) {
    const std::string name = fmt::format("neighbor_{}", name_of(collective));
    all.push_back({name, spelled_out(name, "allcomm", {{"", "nb"}})});
    all.push_back({'i' + name, spelled_out('i' + name, "allcomm_sched", {{"", "linear"}})});
  }
  return all;
}

}  // namespace tutti::tune
