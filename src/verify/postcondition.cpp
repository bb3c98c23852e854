#include "verify/postcondition.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace tutti::inline verify {
namespace {

using enum Collective;

// The blocks of a gather count as parts of one vector, so that neighbours join into one interval. Otherwise an
// allgather would need an interval for each pair of ranks.
constexpr Term gathered{0, 0};

}  // namespace

Postcondition::Postcondition(const Case& call) : call_(call), starts_{0} {
  const bool by_pair = is_alltoall(call.collective) && call.raggedness != 0;
  for (Rank i = 0; i < (by_pair ? call.ranks * call.ranks : call.ranks); ++i) {
    starts_.push_back(starts_.back() + (by_pair ? call.block(i / call.ranks, i % call.ranks) : call.block(i)));
  }
}

Count Postcondition::start(Rank from, Rank to) const {
  return call_.raggedness == 0 ? start(to) : start(from * call_.ranks + to) - start(from * call_.ranks);
}

Run Postcondition::input(Rank rank) const {
  const Collective c = call_.collective;
  if (c == barrier || ((c == bcast || scatters_from_root(c)) && rank != call_.root)) return {};
  if (gathers(c)) return {gathered, start(rank), call_.block(rank)};
  if (is_alltoall(c)) return {Term::of(rank), 0, start(rank, call_.ranks)};
  return {Term::of(rank), 0, counts_a_vector(c) ? call_.count : start(call_.ranks)};
}

std::vector<Run> Postcondition::result(Rank rank) const {
  const Term everyone{0, call_.ranks - 1};
  const bool is_root = rank == call_.root;
  std::vector<Run> runs;
  switch (call_.collective) {
    case barrier:
      break;
    case bcast:
      return {{Term::of(call_.root), 0, call_.count}};
    case scatter:
    case scatterv:
      if (is_root && call_.in_place) break;  // its block stays in the send buffer
      return {{Term::of(call_.root), start(rank), call_.block(rank)}};
    case gather:
    case gatherv:
      if (!is_root) break;
      [[fallthrough]];
    case allgather:
    case allgatherv:
      return {{gathered, 0, start(call_.ranks)}};
    case alltoall:
    case alltoallv:
    case alltoallw:
      for (Rank from = 0; from < call_.ranks; ++from) {
        runs.push_back({Term::of(from), start(from, rank), call_.block(from, rank)});
      }
      break;
    case reduce:
      if (!is_root) break;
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

StartingBuffers Postcondition::buffers(Rank rank) const {
  const Collective c = call_.collective;
  StartingBuffers buffers{.input = input(rank)};
  for (const Run& run : result(rank)) buffers.receive_size += run.count;
  if (c == exscan && rank == 0) {
    buffers.receive_size = call_.count;
    buffers.may_write = false;
  }
  buffers.in_place = c == bcast || (call_.in_place && !scatters_from_root(c) && (!has_root(c) || rank == call_.root));
  if (buffers.in_place) {
    buffers.input_offset = gathers(c) ? start(rank) : 0;
    buffers.receive_size = std::max(buffers.receive_size, buffers.input.count);
  }
  return buffers;
}

void Postcondition::check(Rank rank, const SymbolicBuffer& received, Terms& terms) const {
  std::vector<Run> runs;
  Count position = 0;
  for (Run wanted : result(rank)) {
    received.read(position, wanted.count, runs);
    for (const Run& found : runs) {
      if (found.element != wanted.element || !terms.equals(found.term, wanted.term)) {
        throw wrong_result(rank, position, with_true_owner(found), with_true_owner(wanted), terms);
      }
      wanted = wanted.from(found.count);
      position += found.count;
    }
  }
}

Run Postcondition::with_true_owner(Run run) const {
  if (!gathers(call_.collective) || run.term != gathered) return run;
  const auto owner = static_cast<Rank>(std::ranges::upper_bound(starts_, run.element) - starts_.begin() - 1);
  return {Term::of(owner), run.element - start(owner), run.count};
}

Fault Postcondition::wrong_result(Rank rank, Count position, const Run& found, const Run& wanted,
                                  const Terms& terms) const {
  const std::string place = fmt::format("rank {} ends with output[{}]", rank, position);
  const std::vector<Rank> right = terms.operands(wanted.term);
  const std::string should = fmt::format("it should be element {} of {}", wanted.element, describe_ranks(right));
  if (!found.term.is_set()) return {FaultKind::wrong_data, fmt::format("{} unset; {}", place, should)};
  const std::vector<Rank> ranks = terms.operands(found.term);
  const bool misplaced = found.element != wanted.element || !reduces(call_.collective);
  const FaultKind kind = misplaced                                   ? FaultKind::wrong_data
                         : std::ranges::is_permutation(ranks, right) ? FaultKind::wrong_order
                                                                     : FaultKind::wrong_contributions;
  return {kind, fmt::format("{} = element {} of {}; {}", place, found.element, describe_ranks(ranks), should)};
}

}  // namespace tutti::inline verify
