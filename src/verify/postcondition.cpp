#include "verify/postcondition.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "verify/fault.hpp"

namespace tutti {
namespace {

// A call seen from outside: how much each rank puts in, and what it gets out.
class Semantics {
 public:
  explicit Semantics(const Case& call) : call_(call), starts_{0}, dealt_(to_size(call.ranks)) {
    for (Rank rank = 0; rank < call.ranks; ++rank) starts_.push_back(starts_.back() + call.block(rank));
  }

  Count input_size(Rank rank) const {
    using enum Collective;
    const Collective c = call_.collective;
    if (c == barrier || ((c == bcast || scatters()) && rank != call_.root)) return 0;
    if (scatters() || c == reduce_scatter || c == reduce_scatter_block) return starts_.back();
    if (!is_alltoall(c)) return call_.block(rank);
    Count total = 0;
    for (Rank to = 0; to < call_.ranks; ++to) total += call_.block(rank, to);
    return total;
  }

  // Call it for each rank in turn.
  std::vector<Run> result(Rank rank) {
    using enum Collective;
    const Term everyone{0, call_.ranks - 1};
    std::vector<Run> runs;
    switch (call_.collective) {
      case barrier:
        break;
      case bcast:
        return {{Term::of(call_.root), 0, call_.count}};
      case scatter:
      case scatterv:
        return {{Term::of(call_.root), start(rank), call_.block(rank)}};
      case gather:
      case gatherv:
        if (rank != call_.root) break;
        [[fallthrough]];
      case allgather:
      case allgatherv:
        for (Rank from = 0; from < call_.ranks; ++from) runs.push_back({Term::of(from), 0, call_.block(from)});
        break;
      case alltoall:
      case alltoallv:
      case alltoallw:
        for (Rank from = 0; from < call_.ranks; ++from) {
          runs.push_back({Term::of(from), dealt_[to_size(from)], call_.block(from, rank)});
          dealt_[to_size(from)] += runs.back().count;
        }
        break;
      case reduce:
        if (rank != call_.root) break;
        [[fallthrough]];
      case allreduce:
        return {{everyone, 0, call_.count}};
      case reduce_scatter:
      case reduce_scatter_block:
        return {{everyone, start(rank), call_.block(rank)}};
      case scan:
        return {{{0, rank}, 0, call_.count}};
      case exscan:
        if (rank > 0) return {{{0, rank - 1}, 0, call_.count}};
    }
    return runs;
  }

  RankContract contract(Rank rank) {
    using enum Collective;
    const Collective c = call_.collective;
    RankContract contract{.send_size = input_size(rank), .result = result(rank)};
    std::erase_if(contract.result, [](const Run& run) { return run.count == 0; });
    for (const Run& run : contract.result) contract.receive_size += run.count;
    if (c == exscan && rank == 0) {
      contract.receive_size = call_.count;
      contract.may_write = false;
    }
    const bool in_place = c == bcast || (call_.in_place && (!has_root(c) || rank == call_.root));
    if (!in_place) return contract;
    if (scatters()) return {.send_size = contract.send_size};  // the root's block stays where it is
    const bool gathers = c == gather || c == gatherv || c == allgather || c == allgatherv;
    contract.input_offset = gathers ? start(rank) : 0;
    contract.input_in_place = std::exchange(contract.send_size, 0);
    contract.receive_size = std::max(contract.receive_size, contract.input_in_place);
    return contract;
  }

 private:
  bool scatters() const { return call_.collective == Collective::scatter || call_.collective == Collective::scatterv; }
  Count start(Rank block) const { return starts_[to_size(block)]; }

  const Case& call_;
  std::vector<Count> starts_;
  std::vector<Count> dealt_;  // how much of each rank's input has gone to the ranks so far
};

Fault wrong_result(Rank rank, Count position, const Run& found, const Run& wanted, const Terms& terms) {
  const std::string place = fmt::format("rank {} ends with output[{}]", rank, position);
  const std::vector<Rank> right = terms.operands(wanted.term);
  const std::string should = fmt::format("it should be element {} of {}", wanted.element, describe_ranks(right));
  if (!found.term.is_set()) return {FaultKind::wrong_data, fmt::format("{} unset; {}", place, should)};
  const std::vector<Rank> ranks = terms.operands(found.term);
  const bool misplaced = found.element != wanted.element || (ranks.size() == 1 && right.size() == 1);
  const FaultKind kind = misplaced                                   ? FaultKind::wrong_data
                         : std::ranges::is_permutation(ranks, right) ? FaultKind::wrong_order
                                                                     : FaultKind::wrong_contributions;
  return {kind, fmt::format("{} = element {} of {}; {}", place, found.element, describe_ranks(ranks), should)};
}

}  // namespace

std::vector<RankContract> contracts_of(const Case& call) {
  Semantics semantics(call);
  std::vector<RankContract> contracts;
  contracts.reserve(to_size(call.ranks));
  for (Rank rank = 0; rank < call.ranks; ++rank) contracts.push_back(semantics.contract(rank));
  return contracts;
}

void check_result(Rank rank, const RankContract& contract, const SymbolicBuffer& received, Terms& terms) {
  std::vector<Run> runs;
  Count position = 0;
  for (Run wanted : contract.result) {
    received.read(position, wanted.count, runs);
    for (const Run& found : runs) {
      if (found.element != wanted.element || !terms.equals(found.term, wanted.term)) {
        throw wrong_result(rank, position, found, wanted, terms);
      }
      wanted = wanted.from(found.count);
      position += found.count;
    }
  }
}

}  // namespace tutti
