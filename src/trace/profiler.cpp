#include "trace/profiler.hpp"

#include <absl/strings/ascii.h>
#include <absl/strings/strip.h>

#include "report/fallback_note.hpp"

namespace tutti::trace {
namespace {

// "neighbor_alltoall" for MPI_Neighbor_alltoall and its non-blocking and large-count forms.
std::string collective_of(std::string_view call) {
  absl::string_view name = absl::StripSuffix(absl::StripPrefix({call.data(), call.size()}, "MPI_"), "_c");
  return name.substr(0, 5) == "Start" ? "persistent" : absl::AsciiStrToLower(absl::StripPrefix(name, "I"));
}

}  // namespace

Seconds Profiler::RankState::change_calls(int change, Seconds now) {
  if (open_calls > 0) share += std::max(0.0, now - time) / open_calls;
  time = std::max(time, now);
  open_calls += change;
  return share;
}

void Profiler::on_command(const world::Posted& command) {
  RankState& rank = ranks_[to_size(command.rank())];
  if (command.kind == protocol::Kind::finalize) {
    profile_.simulated_seconds = std::max(profile_.simulated_seconds.value_or(0), command.time);
    if (const auto [measured, discounted, cold, threads] = command.computation; measured > 0) {
      const auto before = profile_.computation.value_or(report::MeasuredComputation{0, 0, 0, threads, threads});
      profile_.computation = {before.measured + measured, before.discounted + discounted, before.cold + cold,
                              std::min(before.fewest_threads, threads), std::max(before.most_threads, threads)};
    }
    if (++finalized_ == profile_.ranks && profile_.computation)
      profile_.computation->stolen = steal_time() - stolen_before_;
  } else if (command.kind == protocol::Kind::direct) {
    const auto [member, operations, block_bytes] = command.direct;
    report::DirectCalls& total = profile_.direct[collective_of(command.call_name)];
    total.calls += member == 0 ? 1 : 0;
    total.bytes += member == 0 ? block_bytes : 0;
    if (operations == 0) return;
    rank.posting = std::make_shared<DirectCall>(&total, rank.change_calls(1, command.time), operations, operations);
  } else if (rank.posting && starts_operation(command.kind)) {
    direct_[command.operation] = rank.posting;
    if (--rank.posting->unposted == 0) rank.posting.reset();
  }
}

void Profiler::on_complete(const world::Posted& command, const protocol::Result& /*result*/, Seconds now) {
  if (direct_.empty()) return;
  const auto part = direct_.extract(command.operation);
  if (part && --part.mapped()->unfinished == 0)
    part.mapped()->total->rank_seconds +=
        ranks_[to_size(command.rank())].change_calls(-1, now) - part.mapped()->share_before;
}

void Profiler::on_entry(const world::CallArguments& own, const world::CollectiveRun& call) {
  if (own.command.collective.is_internal) return;
  OpenCall& open = open_[call.number];
  open.input_bytes += own.command.payload_bytes;
  open.rank_seconds -= ranks_[to_size(own.command.rank())].change_calls(1, own.command.time);
}

void Profiler::on_exit(const world::CallArguments& own, const world::CollectiveRun& call, Seconds now) {
  if (own.command.collective.is_internal) return;
  OpenCall& open = open_[call.number];
  open.rank_seconds += ranks_[to_size(own.command.rank())].change_calls(-1, now);
  if (++open.finished < call.members.size()) return;
  const Shape& shape = own.shape;
  profile_.add({shape.collective, std::string(call.algorithm), report::fallback_note(call.plan), shape.size(),
                shape.layout.most_per_node(), 1, world::nominal_bytes(shape, open.input_bytes),
                std::max(0.0, open.rank_seconds)});
  open_.erase(call.number);
}

}  // namespace tutti::trace
