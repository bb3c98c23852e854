#include "diagnosis/sampler.hpp"

#include <algorithm>
#include <numeric>

#include "diagnosis/dependencies.hpp"

namespace tutti::diagnosis {
namespace {

using StepKind = Excerpt::Step::Kind;

// Costs, relative to that of simulating one message.
constexpr std::int64_t cost_of_operation = 3;
constexpr std::int64_t counts_for_one_message = 16;
constexpr std::int64_t cost_of_process = 1000;
constexpr std::int64_t cost_of_process_switch = 12;
constexpr double cost_of_computing_a_second = 2e6;

std::vector<Count> counts_from(const std::vector<Count>& starts) {
  if (starts.empty()) return {};
  std::vector<Count> counts(starts.size() - 1);
  std::adjacent_difference(starts.begin() + 1, starts.end(), counts.begin());
  return counts;
}

}  // namespace

Sampler::Sampler(const Simulation& simulation, bool keeps_whole_run)
    : simulation_(simulation), keeps_whole_run_(keeps_whole_run) {
  grow_to(static_cast<Rank>(simulation.placement().size()));
}

void Sampler::grow_to(Rank count) {
  cost_.processes += cost_of_process * (count - std::ssize(ranks_));
  ranks_.resize(to_size(count));
  // An excerpt holds several rounds of a usual program, and all samples together take some tens of megabytes.
  const std::int64_t ranks = std::ssize(ranks_);
  usual_cost_ =
      keeps_whole_run_ ? std::numeric_limits<std::int64_t>::max() / 2 : std::max<std::int64_t>(2048, 192 * ranks);
  most_samples_ = to_size(std::clamp<std::int64_t>(4096 / ranks, 2, 16));
  excerpt_.steps.resize(ranks_.size());
}

Excerpt::Step& Sampler::add_step(Rank rank, StepKind kind) {
  std::vector<Excerpt::Step>& steps = excerpt_.steps[to_size(rank)];
  Excerpt::Step& step = !steps.empty() && steps.back().kind == StepKind::none ? steps.back() : steps.emplace_back();
  step.kind = kind;
  step.overhead += std::exchange(ranks_[to_size(rank)].overhead, 0);
  return step;
}

Excerpt::Step& Sampler::add_operation(const world::Posted& command, StepKind kind) {
  Excerpt::Step& step = add_step(command.rank(), kind);
  RankState& rank = ranks_[to_size(command.rank())];
  const auto operation = static_cast<std::uint64_t>(command.operation);
  if (rank.step_of.empty()) rank.first_operation = operation;
  while (rank.step_of.size() < operation - rank.first_operation) rank.step_of.push_back(~0U);
  rank.step_of.push_back(static_cast<std::uint32_t>(excerpt_.steps[to_size(command.rank())].size() - 1));
  step.bytes = command.payload_bytes;
  excerpt_.cost += cost_of_operation;
  return step;
}

Excerpt::Step* Sampler::step_of(Rank rank, world::OperationId operation) {
  const RankState& state = ranks_[to_size(rank)];
  const std::uint64_t place = static_cast<std::uint64_t>(operation) - state.first_operation;
  if (place >= state.step_of.size() || state.step_of[place] == ~0U) return nullptr;
  return &excerpt_.steps[to_size(rank)][state.step_of[place]];
}

void Sampler::on_call(Rank rank, SiteId site, Seconds work, Seconds time) {
  excerpt_.steps[to_size(rank)].push_back({.work = std::clamp(time - began_, 0.0, work),
                                           .overhead = std::exchange(ranks_[to_size(rank)].overhead, 0),
                                           .site = site});
  ++excerpt_.cost;
  if (cost_of_excerpt() > 2 * usual_cost_) cut(simulation_.now());
}

void Sampler::on_command(const world::Posted& command) {
  using enum world::Kind;
  const world::Kind kind = command.kind;
  cost_.processes += static_cast<std::int64_t>(std::min(command.before.computed, 1e3) * cost_of_computing_a_second);
  if (kind == wait) cost_.processes += cost_of_process_switch;
  if (kind == send) {
    Excerpt::Step& step = add_operation(command, StepKind::send);
    step.mode = command.message.mode;
    step.is_blocking = command.message.is_blocking;
    // The replay pays that part by itself.
    const SendCost cost = simulation_.platform().model.calls.send_cost(step.bytes, step.mode);
    step.overhead -= std::min(step.overhead, step.is_blocking ? cost.blocking_overhead : cost.nonblocking_overhead);
  } else if (kind == receive || kind == receive_claimed) {
    add_operation(command, StepKind::receive);
  } else if (kind == finalize) {
    add_step(command.rank(), StepKind::none);
  } else if (starts_operation(kind) && kind != collective && kind != probe && kind != split) {
    ranks_[to_size(command.rank())].awaits_unknown_operation = true;
  }
}

void Sampler::on_match(const world::Posted& command, world::OperationId send_id) {
  const Rank sender = world_rank_of(protocol::process_of(send_id));
  Excerpt::Step* const send = step_of(sender, send_id);
  Excerpt::Step* const receive = step_of(command.rank(), command.operation);
  if (send == nullptr || receive == nullptr) return;
  send->peer = command.rank();
  receive->peer = sender;
  send->number = receive->number = messages_matched_++;
}

void Sampler::on_entry(const world::CallArguments& own, const world::CollectiveRun& run) {
  const world::Posted& command = own.command;
  const auto [known, is_new] = calls_.try_emplace(run.number, static_cast<std::uint32_t>(excerpt_.absent.size()));
  const std::uint32_t call = known->second;
  // In a replay, Context::world has the spawned ranks too.
  const world::Context context = derive_context(command.context, 0);
  if (is_new) {
    excerpt_.absent.push_back(run.members.size());
    excerpt_.communicators.try_emplace(context, run.members.begin(), run.members.end());
  }
  add_operation(command, StepKind::collective).number = static_cast<std::uint32_t>(excerpt_.entries.size());
  excerpt_.entries.push_back(
      {call, context, command.collective, counts_from(own.send_starts), counts_from(own.receive_starts)});
  excerpt_.cost += (std::ssize(own.send_starts) + std::ssize(own.receive_starts)) / counts_for_one_message;
  if (--excerpt_.absent[call] == 0 && run.members.size() == ranks_.size() && command.collective.is_blocking &&
      levels_ranks(own.shape)) {
    call_holding_all_ = run.number;
  }
}

void Sampler::on_exit(const world::CollectiveRun& run) {
  if (call_holding_all_ != run.number) return;
  call_holding_all_.reset();
  if (cost_of_excerpt() > usual_cost_) cut(simulation_.now());
}

// An operation that cannot be replayed takes the time that it took.
void Sampler::on_wait(Rank rank, std::span<const world::OperationId> operations, Seconds seconds) {
  if (std::exchange(ranks_[to_size(rank)].awaits_unknown_operation, false)) on_overhead(rank, seconds);
  bool is_first = true;
  for (const world::OperationId operation : operations) {
    const Excerpt::Step* const awaited = step_of(rank, operation);
    if (awaited == nullptr) continue;
    const auto number = static_cast<std::uint32_t>(awaited - excerpt_.steps[to_size(rank)].data());
    Excerpt::Step& step = add_step(rank, StepKind::wait);
    step.number = number;
    step.joins_previous = !std::exchange(is_first, false);
  }
}

void Sampler::cut(Seconds now) {
  cost_.simulation += excerpt_.cost = cost_of_excerpt();
  messages_before_ = simulation_.messages_sent();
  const Seconds seconds = excerpt_.seconds = now - began_;
  began_ = now;
  samples_.push_back({std::move(excerpt_), seconds});
  if (samples_.size() > most_samples_) merge_shortest(true);
  excerpt_ = {std::move(spare_.steps), std::move(spare_.entries)};
  excerpt_.entries.clear();
  excerpt_.steps.resize(ranks_.size());
  for (std::vector<Excerpt::Step>& steps : excerpt_.steps) steps.clear();
  for (RankState& rank : ranks_) rank.step_of.clear();
  calls_.clear();
  messages_matched_ = 0;
}

// By lot, each moment of the run has the same chance to be in the sample that stands for it. That is fair on average,
// but for the last few samples it is safer to keep the one that stands for more.
void Sampler::merge_shortest(bool by_lot) {
  const auto both = [&](std::size_t first) { return samples_[first].stands_for + samples_[first + 1].stands_for; };
  std::size_t first = 0;
  for (std::size_t other = 1; other + 1 < samples_.size(); ++other) first = both(other) < both(first) ? other : first;
  const Seconds together = both(first);
  const double lot = by_lot ? static_cast<double>(lots_()) / std::minstd_rand::max() : 0.5;
  const std::size_t dropped = lot * together < samples_[first].stands_for ? first + 1 : first;
  spare_ = std::move(samples_[dropped].excerpt);
  samples_.erase(samples_.begin() + static_cast<std::ptrdiff_t>(dropped));
  samples_[first].stands_for = together;
}

}  // namespace tutti::diagnosis
