// The pipelines of Open MPI's han component, and the non-blocking collectives that they run between nodes.

#include "collective/algorithms/families.hpp"
#include "collective/moves/along_trees.hpp"
#include "collective/moves/chosen_ranks.hpp"
#include "collective/moves/side_by_side.hpp"

namespace tutti::inline collective {
namespace {

// One rank's part in a pipeline whose stages lie within its node or across the nodes.
class NodePipeline {
 public:
  // The ranks in the root's position act for their nodes.
  explicit NodePipeline(const Call& c)
      : segments_(segments_of(c, c.shape().count, c.parameter("segment"))),
        position_(c.layout().position_of(c.root)),
        acts_(c.layout().position_of(c.rank) == position_) {
    if (acts_) across_ = chosen_.across_nodes(c);
  }

  bool acts() const { return acts_; }

  Steps reduce_within(const Call& c, Count s, Slice sums) const {
    if (!segments_.has(s)) return {};
    return c.phase("intra", c.node(),
                   {c.input.part(segments_[s]), acts_ ? sums.part(segments_[s]) : Slice{}, position_});
  }
  Steps reduce_across(const Call& c, Count s, Slice sums, std::string_view phase) const {
    if (!segments_.has(s)) return {};
    const Slice part = sums.part(segments_[s]);
    return c.phase(phase, across_, {part, c.is_root() ? part : Slice{}, c.layout().node_of(c.root)});
  }
  Steps bcast_across(const Call& c, Count s, std::string_view phase) const {
    if (!segments_.has(s)) return {};
    return c.phase(phase, across_, {.output = c.output.part(segments_[s]), .root = c.layout().node_of(c.root)});
  }
  Steps bcast_within(const Call& c, Count s, std::string_view phase) const {
    if (!segments_.has(s)) return {};
    return c.phase(phase, c.node(), {.output = c.output.part(segments_[s]), .root = position_});
  }

  // In each beat, across(call, beat) overlaps within(call, beat). One segment leaves nothing to overlap.
  template <typename Across, typename Within>
  Steps run(Call c, Count stages, Across across, Within within) const {
    for (Count beat = 0; beat < segments_.count() + stages - 1; ++beat) {
      const auto first = [&](const Call& call) { return acts_ ? across(call, beat) : Steps(); };
      const auto second = [&](const Call& call) { return within(call, beat); };
      // Also where there is only `second`: strands run every round of a loop, so all ranks of a phase must.
      if (segments_.count() > 1) {
        co_await side_by_side(c, first, second);
        continue;
      }
      co_await first(c);
      co_await second(c);
    }
  }

 private:
  Segments segments_;
  Rank position_;
  bool acts_;
  ChosenRanks chosen_;
  Group across_;
};

Steps one_after_another(Steps first, Steps second) {
  co_await first;
  co_await second;
}

Steps allreduce_pipelined_two_level(Call c) {
  c.root = 0;
  const NodePipeline pipeline(c);
  const auto across = [&](const Call& call, Count beat) {
    return one_after_another(pipeline.bcast_across(call, beat - 2, "down"),
                             pipeline.reduce_across(call, beat - 1, c.output, "up"));
  };
  const auto within = [&](const Call& call, Count beat) {
    return one_after_another(pipeline.reduce_within(call, beat, c.output),
                             pipeline.bcast_within(call, beat - 3, "release"));
  };
  co_await pipeline.run(c, 4, across, within);
}

Steps bcast_pipelined_two_level(Call c) {
  const NodePipeline pipeline(c);
  const auto across = [&](const Call& call, Count beat) {
    return pipeline.bcast_across(call, beat, beat == 0 ? "inter" : "later");
  };
  const auto within = [&](const Call& call, Count beat) { return pipeline.bcast_within(call, beat - 1, "intra"); };
  co_await pipeline.run(c, 2, across, within);
}

Steps reduce_pipelined_two_level(Call c) {
  const NodePipeline pipeline(c);
  const Slice sums = c.is_root() ? c.output : c.scratch(pipeline.acts() ? c.input.count : 0);
  const auto across = [&](const Call& call, Count beat) {
    return pipeline.reduce_across(call, beat - 1, sums, "inter");
  };
  const auto within = [&](const Call& call, Count beat) { return pipeline.reduce_within(call, beat, sums); };
  co_await pipeline.run(c, 2, across, within);
}

// libnbc's trees put the root at the top by swapping its number with 0, where others rotate all numbers.
Steps phase_with_root_swapped(Call c, std::string_view name) {
  const auto swapped = [&](Rank rank) { return rank == c.root ? 0 : rank == 0 ? c.root : rank; };
  ChosenRanks chosen;
  const Group group =
      c.root == 0 ? c.everyone() : chosen.choose(c, c.size, swapped(c.rank), c.everyone().scope, swapped);
  const Operands to_first{c.input, c.output};
  co_await c.phase(name, group, to_first);
}

constexpr Rank few_for_libnbc = 4;

Steps bcast_libnbc(Call c) { return phase_with_root_swapped(c, c.size <= few_for_libnbc ? "few" : "many"); }

Steps reduce_libnbc(Call c) {
  if (c.size > 2 && c.input.count >= Count{std::bit_floor(static_cast<std::uint32_t>(c.size))}) {
    return c.phase("split", c.everyone(), c);
  }
  return phase_with_root_swapped(c, c.size > few_for_libnbc || c.shape().bytes() < 64 * KiB ? "short" : "long");
}

}  // namespace

Family pipelined_by_node_algorithms() {
  using enum Collective;
  const Parameter segment = takes::segment(64 * KiB);
  return in_place({
      {.collective = allreduce,
       .name = "pipelined_two_level",
       .body = allreduce_pipelined_two_level,
       .summary = "Segments are reduced in each node and among the leaders, while earlier ones are broadcast back",
       .origin = "Luo and others 2020",
       .rounds = "(S + 3) max(intra + release, up + down)",
       .bytes = "intra + up + down + release",
       .parameters = {segment},
       .phases = {{"intra", reduce}, {"up", reduce, "libnbc"}, {"down", bcast, "libnbc"}, {"release", bcast}},
       .needs = {needs::commutative}},
      {.collective = bcast,
       .name = "pipelined_two_level",
       .body = bcast_pipelined_two_level,
       .summary = "The ranks in the root's position give each segment to their nodes while they receive the next",
       .origin = "Luo and others 2020",
       .rounds = "inter + S max(later, intra)",
       .bytes = "inter + later + intra",
       .parameters = {segment},
       .phases = {{"inter", bcast}, {"later", bcast, "libnbc"}, {"intra", bcast}},
       .needs = {needs::uniform}},
      {.collective = reduce,
       .name = "pipelined_two_level",
       .body = reduce_pipelined_two_level,
       .summary = "The ranks in the root's position reduce each segment among them while their nodes reduce the next",
       .origin = "Luo and others 2020",
       .rounds = "(S + 1) max(intra, inter)",
       .bytes = "intra + inter",
       .parameters = {segment},
       .phases = {{"inter", reduce, "libnbc"}, {"intra", reduce}},
       .needs = {needs::commutative, needs::uniform}},
      {.collective = bcast,
       .name = "libnbc",
       .body = bcast_libnbc,
       .summary = "Open MPI's non-blocking broadcast: runs one of its phases, by whether there are over 4 ranks",
       .origin = "Open MPI",
       .rounds = "one phase",
       .bytes = "one phase",
       .phases = {{"few", bcast, "linear"}, {"many", bcast, "binomial_doubling"}}},
      {.collective = reduce,
       .name = "libnbc",
       .body = reduce_libnbc,
       .summary =
           "Open MPI's non-blocking reduce: splits the vector among over 2 ranks if it can, or else goes by size",
       .origin = "Open MPI",
       .rounds = "one phase",
       .bytes = "one phase",
       .phases = {{"split", reduce, "rabenseifner"}, {"short", reduce, "binomial"}, {"long", reduce, "pipeline"}},
       .needs = {needs::commutative}},
  });
}

}  // namespace tutti::inline collective
