#include "sim/collective_runner.hpp"

#include <fmt/core.h>

#include <deque>

#include "sim/local_work.hpp"
#include "sim/loop_sampler.hpp"
#include "sim/message_cost.hpp"
#include "sim/step_matcher.hpp"

namespace tutti::inline sim {
namespace {

[[noreturn]] void refuse_sizes(const MatchKey& key, Bytes sent, Bytes expected) {
  throw std::runtime_error(fmt::format("in a collective, rank {} sends {} bytes to rank {}, which expects {}", key.from,
                                       sent, key.to, expected));
}

}  // namespace

struct CollectiveRunner::State {
  class Participant;

  // What an unmatched message keeps when there are payloads.
  struct Cargo {
    Payloads::Parcel parcel;
    Slice into;
  };

  explicit State(Simulation& simulation);

  Cargo& cargo_of(Index message) {
    if (message >= cargo.size()) cargo.resize(matcher.messages.extent());
    return cargo[message];
  }

  void start_flow(Index index, const StepMessage& message, Seconds ready) {
    simulation.transfer(message.key.from, message.key.to, message.bytes, SendMode::standard, ready,
                        Callback::to<&State::arrive_all>(this, index));
  }
  // When the memory of a rank's node has done this work, after all that it was given before.
  Seconds occupy_memory(Rank rank, Seconds length) {
    const auto host = to_size(simulation.placement()[to_size(rank)]);
    if (host >= memory_busy_until.size()) memory_busy_until.resize(host + 1);
    return memory_busy_until[host] = std::max(memory_busy_until[host], simulation.now()) + length;
  }
  void arrive_all(Callback::Numbers arrivals);
  void arrive(Index index);

  Simulation& simulation;
  const CostModel& model;
  MessageCostCache costs{model};
  StepMatcher matcher;
  std::vector<Cargo> cargo;
  Pool<Participant> participants;
  std::deque<Participation> entries;  // by participant, for those that have one of their own
  std::int64_t arrived = 0;
  Seconds now = 0;                         // of the latest arrivals
  std::vector<Seconds> memory_busy_until;  // by host
};

// One rank in one call. Its own clock runs ahead of the simulation's by the CPU time that it has spent, so it needs no
// event except to wait for a message.
class CollectiveRunner::State::Participant final : public Executor {
 public:
  explicit Participant(State& runner) : runner_(runner) {}

  void begin(Index self, const Participation& entry, Rank member) {
    self_ = self;
    entry_ = &entry;
    member_ = member;
    rank_ = entry.members[to_size(member)];
    clock_ = runner_.simulation.now();
    is_sampled_ = false;
    waits_ = 0;
    can_rerun_ = entry.saves_memory;
    if (entry.members.size() > 1) spend(runner_.model.collective_overhead);
    run_from_the_start();
  }

  void post_send(Rank to, Slice data, Batch& batch) override {
    if (is_rerunning()) return;
    can_rerun_ = can_rerun_ && &batch == &immediate;
    const Bytes bytes = work_.bytes_of(data);
    const MessageCost& cost = runner_.costs.of(bytes);
    spend(&batch == &immediate && !is_exchanging_ ? cost.blocking_overhead : cost.nonblocking_overhead);
    const MatchKey key{entry_->call, rank_, entry_->members[to_size(to)]};
    const auto [index, is_new] = runner_.matcher.match(key, true, bytes, clock_);
    StepMessage& message = runner_.matcher.messages[index];
    if (Payloads* const payloads = entry_->payloads; payloads && is_new) {
      runner_.cargo_of(index).parcel = payloads->pack(data);
    } else if (payloads) {
      Payloads& theirs = *runner_.participants[message.receiver].entry_->payloads;
      theirs.unpack(payloads->pack(data), runner_.cargo_of(index).into);
    }
    check_sizes(message.key, bytes, message.bytes);
    if (is_sampled_) {
      entry_->sampler->count_send(rank_);
      if (cost.is_eager || clock_ >= message.posted) entry_->sampler->note_start(index, rank_);
    }
    message.sender = self_;
    message.send_batch = cost.completes_at_once ? nullptr : &batch;
    batch.unfinished += cost.completes_at_once ? 0 : 1;
    const Seconds both_posted = std::max(clock_, std::exchange(message.posted, clock_));
    if (cost.is_eager || !is_new) runner_.start_flow(index, message, cost.is_eager ? clock_ : both_posted);
  }

  void post_receive(Rank from, Slice into, Batch& batch) override {
    const Seconds page_faults = work_.first_touch(into);
    if (is_rerunning()) return;
    can_rerun_ = can_rerun_ && &batch == &immediate;
    const Bytes bytes = work_.bytes_of(into);
    page_faults_ += page_faults;
    is_exchanging_ = is_exchanging_ || &batch == &immediate;
    const MatchKey key{entry_->call, entry_->members[to_size(from)], rank_};
    const auto [index, is_new] = runner_.matcher.match(key, false, bytes, clock_);
    StepMessage& message = runner_.matcher.messages[index];
    if (Payloads* const payloads = entry_->payloads; payloads && is_new) {
      runner_.cargo_of(index).into = into;
    } else if (payloads) {
      payloads->unpack(runner_.cargo_of(index).parcel, into);
    }
    check_sizes(message.key, message.bytes, bytes);
    if (message.has_arrived) {
      batch.cost_of_waiting += runner_.costs.of(bytes).receive_overhead;
      runner_.matcher.messages.release(index);
      return;
    }
    message.receiver = self_ & StepMessage::nobody;
    message.receive_batch = &batch;
    ++batch.unfinished;
    const bool lets_it_start = !is_new && !runner_.costs.of(bytes).is_eager;
    if (is_sampled_ && (is_new || (lets_it_start && clock_ >= message.posted)))
      entry_->sampler->note_start(index, rank_);
    if (lets_it_start) runner_.start_flow(index, message, std::max(clock_, message.posted));
  }

  bool suspend_for(Batch& batch, std::coroutine_handle<> waiter) override {
    if (is_rerunning()) {
      --waits_to_rerun_;
      return false;
    }
    can_rerun_ = can_rerun_ && &batch == &immediate && ++waits_ < most_waits_to_rerun;
    is_exchanging_ = false;
    spend(std::exchange(batch.cost_of_waiting, 0));
    if (batch.unfinished == 0) {
      spend(std::exchange(page_faults_, 0));
      return false;
    }
    awaited_ = &batch;
    waiter_ = waiter;
    return true;
  }

  void copy(Slice from, Slice to) override {
    spend(work_.copy(to));
    if (entry_->payloads) entry_->payloads->copy(from, to);
  }

  void copy_strided(Slice from, Count from_stride, Slice to, Count to_stride, Count runs) override {
    if (entry_->payloads) {
      Executor::copy_strided(from, from_stride, to, to_stride, runs);
    } else {
      copy(from, to.first(to.count * runs));
    }
  }

  void reduce(Slice left, Slice right, Slice into) override {
    Seconds measured = entry_->payloads ? entry_->payloads->reduce(left, right, into) : 0;
    if (ReductionTime* const time = entry_->reduction_time; time && !is_rerunning()) {
      measured += time->assumed_per_element * static_cast<double>(into.count);
      time->seconds += measured;
      time->elements += into.count;
    }
    LocalWork::Cost cost = work_.reduce(left, right, into);
    cost.core = std::max(cost.core, measured);
    spend(cost);
  }

  Buffer allocate(Count count) override { return work_.allocate(count); }

  Count begin_loop(Count rounds) override {
    const Count to_run = entry_->sampler ? entry_->sampler->begin_loop(rank_, rounds) : rounds;
    is_sampled_ = to_run < rounds;
    return to_run;
  }
  void begin_round() override {
    if (is_sampled_) entry_->sampler->begin_round(rank_, clock_);
  }

  // A rank that is waiting pays for each message as it comes, while the others are still under way.
  void finish(Index message, Batch& batch, Seconds cost) {
    --batch.unfinished;
    if (&batch != awaited_) {
      batch.cost_of_waiting += cost;
      return;
    }
    if (is_sampled_ && clock_ < runner_.now) entry_->sampler->note_wait(message, rank_);
    clock_ = std::max(clock_, runner_.now);
    spend(cost);
    if (batch.unfinished > 0) return;
    awaited_ = nullptr;
    spend(std::exchange(page_faults_, 0));
    if (!waiter_) return run_from_the_start();
    waiter_.resume();
    leave_or_wait();
  }

  void prefetch() const {
    __builtin_prefetch(this);
    __builtin_prefetch(&page_faults_);
    __builtin_prefetch(this + 1);
  }
  void prefetch_frame() const {
    constexpr int usual_frame_bytes = 512;
    if (awaited_ == nullptr || !waiter_) return;
    for (int at = 0; at < usual_frame_bytes; at += 64) __builtin_prefetch(static_cast<char*>(waiter_.address()) + at);
  }

 private:
  // Each wait costs a rerun of all before it.
  static constexpr int most_waits_to_rerun = 64;

  static void check_sizes(const MatchKey& key, Bytes sent, Bytes expected) {
    if (sent != expected) refuse_sizes(key, sent, expected);
  }

  // Steps never depend on timing, so those before the latest wait come again as they were, and are passed over.
  bool is_rerunning() const { return waits_to_rerun_ > 0; }

  void run_from_the_start() {
    Arguments arguments = entry_->arguments;
    arguments.rank = member_;
    waits_to_rerun_ = waits_;
    work_.begin(runner_.model.memory, entry_->plan->shape(), arguments);
    steps_ = entry_->plan->start(*this, arguments);
    steps_.begin();
    leave_or_wait();
  }

  void spend(Seconds cpu_time) {
    clock_ += cpu_time;
    if (entry_->cpu_seconds) *entry_->cpu_seconds += cpu_time;
  }

  void spend(LocalWork::Cost cost) {
    if (is_rerunning()) return;
    spend(cost.memory == 0 ? cost.core : std::max(cost.core, runner_.occupy_memory(rank_, cost.memory) - clock_));
  }

  void leave_or_wait() {
    if (steps_.done()) {
      steps_ = {};
      runner_.simulation.at(clock_, entry_->on_done);
      runner_.participants.release(self_);
    } else if (can_rerun_) {
      steps_ = {};
      waiter_ = {};
    }
  }

  State& runner_;
  const Participation* entry_ = nullptr;
  Seconds clock_ = 0;
  Batch* awaited_ = nullptr;
  std::coroutine_handle<> waiter_;
  Seconds page_faults_ = 0;  // of the receives under way, paid once the data have come
  Steps steps_;
  Index self_ = 0;
  Rank member_ = 0;  // of the communicator
  Rank rank_ = 0;    // of the placement
  std::uint8_t waits_ = 0;
  std::uint8_t waits_to_rerun_ = 0;
  bool can_rerun_ = false;
  bool is_sampled_ : 1 = false;
  bool is_exchanging_ : 1 = false;  // a send that is waited for together with a receive is not a blocking one
  LocalWork work_;
};

CollectiveRunner::State::State(Simulation& simulation) : simulation(simulation), model(simulation.platform().model) {}

// With many ranks, fetching a message, then its ranks, then their frames from memory would be most of the work. So
// each is asked for a few messages ahead.
void CollectiveRunner::State::arrive_all(Callback::Numbers arrivals) {
  constexpr std::size_t lead = 4;
  const auto message_at = [&](std::size_t i) -> const StepMessage* {
    return i < arrivals.size() ? &matcher.messages[static_cast<Index>(arrivals[i])] : nullptr;
  };
  const auto is_awaited = [](const StepMessage* message) {
    return message != nullptr && message->receiver != StepMessage::nobody;
  };
  now = simulation.now();
  arrived += std::ssize(arrivals);
  if (arrivals.size() == 1) return arrive(static_cast<Index>(arrivals[0]));
  for (std::size_t i = 0; i < arrivals.size() + 3 * lead; ++i) {
    __builtin_prefetch(message_at(i));
    if (const StepMessage* message = message_at(i - lead); is_awaited(message)) {
      participants[message->receiver].prefetch();
      if (message->send_batch) participants[message->sender].prefetch();
    }
    if (const StepMessage* message = message_at(i - 2 * lead); is_awaited(message)) {
      participants[message->receiver].prefetch_frame();
      if (message->send_batch) participants[message->sender].prefetch_frame();
    }
    if (i >= 3 * lead) arrive(static_cast<Index>(arrivals[i - 3 * lead]));
  }
}

void CollectiveRunner::State::arrive(Index index) {
  StepMessage& message = matcher.messages[index];
  simulation.report_arrival(message.key.from, message.key.to, message.bytes, message.posted);
  if (message.receiver == StepMessage::nobody) {
    message.has_arrived = true;
    return;
  }
  if (message.send_batch) participants[message.sender].finish(index, *message.send_batch, 0);
  matcher.messages.release(index);
  participants[message.receiver].finish(index, *message.receive_batch, costs.of(message.bytes).receive_overhead);
}

CollectiveRunner::CollectiveRunner(Simulation& simulation) : state_(std::make_unique<State>(simulation)) {}

CollectiveRunner::~CollectiveRunner() = default;

void CollectiveRunner::join(const Participation& participation) {
  const Index index = state_->participants.take(*state_);
  if (index >= state_->entries.size()) state_->entries.resize(index + 1);
  state_->entries[index] = participation;
  state_->participants[index].begin(index, state_->entries[index], participation.arguments.rank);
}

void CollectiveRunner::join(const Participation& common, Rank rank) {
  const Index index = state_->participants.take(*state_);
  state_->participants[index].begin(index, common, rank);
}

std::int64_t CollectiveRunner::messages_arrived() const { return state_->arrived; }

std::string CollectiveRunner::unmatched_step() const {
  const StepMessage* message = state_->matcher.any_unmatched();
  if (message == nullptr) return {};
  return fmt::format("a message of {} bytes from rank {} to rank {} is {}", message->bytes, message->key.from,
                     message->key.to,
                     message->sender == StepMessage::nobody ? "awaited but never sent" : "never received");
}

}  // namespace tutti::inline sim
