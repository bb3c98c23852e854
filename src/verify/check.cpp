#include "verify/check.hpp"

#include "verify/machine.hpp"

namespace tutti::inline verify {
namespace {

// Gives each rank the counts that MPI gives it, and no others.
class CaseArguments {
 public:
  explicit CaseArguments(const Case& call) : call_(call) {
    using enum Collective;
    const Collective collective = call.collective;
    const Blocks all = blocks([&](Rank rank) { return call.block(rank); });
    for (Rank rank = 0; rank < call.ranks; ++rank) {
      const bool is_root = rank == call.root;
      Arguments& own = of_rank.emplace_back(Arguments{rank, call.root});
      own.in_place = call.in_place && (is_root || !has_root(collective));
      if (collective == allgatherv || (collective == gatherv && is_root)) {
        own.receive_blocks = all;
      } else if (collective == reduce_scatter || (collective == scatterv && is_root)) {
        own.send_blocks = all;
      } else if (collective == gatherv) {
        own.send_blocks = Blocks::equal(call.block(rank));
      } else if (collective == scatterv) {
        own.receive_blocks = Blocks::equal(call.block(rank));
      } else if (collective == alltoallv || collective == alltoallw) {
        own.send_blocks = blocks([&](Rank to) { return call.block(rank, to); });
        own.receive_blocks = blocks([&](Rank from) { return call.block(from, rank); });
      }
    }
  }

  std::vector<Arguments> of_rank;

 private:
  // Equal blocks reach an algorithm with or without a table, so even counts try one form and odd counts the other.
  template <typename SizeOf>
  Blocks blocks(SizeOf size_of) {
    if (call_.raggedness == 0 && call_.count % 2 == 0) return Blocks::equal(call_.count);
    std::vector<Count>& starts = tables_.emplace_back(to_size(call_.ranks + 1));
    for (Rank rank = 0; rank < call_.ranks; ++rank) starts[to_size(rank + 1)] = starts[to_size(rank)] + size_of(rank);
    return Blocks::starting_at(starts.data());
  }

  const Case& call_;
  std::vector<std::vector<Count>> tables_;
};

}  // namespace

Verdict check_case(const Case& call, const Selector& selector, const CheckOptions& options) {
  Verdict verdict;
  const NodeTable nodes(call.spread.hosts(call.ranks));
  const Shape shape = call.shape(nodes.layout());
  try {
    const Plan plan(selector, shape, call.spec);
    verdict.fits = call.spec.is_auto() || plan.decision().fallbacks.empty();
    if (!verdict.fits) return verdict;
    verdict.ran = call.ranks > 1 &&
                  (shape.count > 0 || call.collective == Collective::barrier || has_private_counts(call.collective));
    const CaseArguments arguments(call);
    SymbolicMachine machine(call, options.step_limit, options.log_steps ? &verdict.log : nullptr);
    machine.run(plan, arguments.of_rank);
    verdict.steps = machine.steps();
  } catch (const Fault& fault) {
    verdict.fault = fault;
  } catch (const std::exception& error) {
    verdict.fault = Fault(FaultKind::exception, error.what());
  }
  return verdict;
}

}  // namespace tutti::inline verify
