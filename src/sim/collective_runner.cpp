#include "sim/collective_runner.hpp"

#include <fmt/core.h>

#include "sim/local_work.hpp"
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
  std::vector<Seconds> memory_busy_until;  // by host
};

// One rank in one call. Its own clock runs ahead of the simulation's by the CPU time that it has spent, so it needs no
// event except to wait for a message.
class alignas(64) CollectiveRunner::State::Participant final : public Executor {
 public:
  explicit Participant(State& runner) : runner_(runner) {}

  void begin(Index self, const Participation& participation) {
    self_ = self;
    call_ = participation.call;
    members_ = participation.members.data();
    rank_ = members_[participation.arguments.rank];
    element_bytes_ = participation.plan->shape().element_bytes;
    payloads_ = participation.payloads;
    on_done_ = participation.on_done;
    cpu_seconds_ = participation.cpu_seconds;
    reduction_time_ = participation.reduction_time;
    clock_ = runner_.simulation.now();
    work_.begin(runner_.model.memory, participation.plan->shape(), participation.arguments);
    if (participation.members.size() > 1) spend(runner_.model.collective_overhead);
    steps_ = participation.plan->start(*this, participation.arguments);
    steps_.begin();
    leave_if_done();
  }

  void post_send(Rank to, Slice data, Batch& batch) override {
    const Bytes bytes = data.count * element_bytes_;
    const MessageCost& cost = runner_.costs.of(bytes);
    spend(&batch == &immediate && !is_exchanging_ ? cost.blocking_overhead : cost.nonblocking_overhead);
    const auto [index, is_new] = runner_.matcher.match({call_, rank_, members_[to]}, true, bytes, clock_);
    StepMessage& message = runner_.matcher.messages[index];
    if (payloads_ && is_new) {
      runner_.cargo_of(index).parcel = payloads_->pack(data);
    } else if (payloads_) {
      runner_.participants[message.receiver].payloads_->unpack(payloads_->pack(data), runner_.cargo_of(index).into);
    }
    check_sizes(message.key, bytes, message.bytes);
    message.sender = self_;
    message.send_batch = cost.completes_at_once ? nullptr : &batch;
    batch.unfinished += cost.completes_at_once ? 0 : 1;
    const Seconds both_posted = std::max(clock_, std::exchange(message.posted, clock_));
    if (cost.is_eager || !is_new) runner_.start_flow(index, message, cost.is_eager ? clock_ : both_posted);
  }

  void post_receive(Rank from, Slice into, Batch& batch) override {
    const Bytes bytes = into.count * element_bytes_;
    page_faults_ += work_.first_touch(into);
    is_exchanging_ = is_exchanging_ || &batch == &immediate;
    const auto [index, is_new] = runner_.matcher.match({call_, members_[from], rank_}, false, bytes, clock_);
    StepMessage& message = runner_.matcher.messages[index];
    if (payloads_ && is_new) {
      runner_.cargo_of(index).into = into;
    } else if (payloads_) {
      payloads_->unpack(runner_.cargo_of(index).parcel, into);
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
    if (!is_new && !runner_.costs.of(bytes).is_eager)
      runner_.start_flow(index, message, std::max(clock_, message.posted));
  }

  bool suspend_for(Batch& batch, std::coroutine_handle<> waiter) override {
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
    if (payloads_) payloads_->copy(from, to);
  }

  void copy_strided(Slice from, Count from_stride, Slice to, Count to_stride, Count runs) override {
    if (payloads_) {
      Executor::copy_strided(from, from_stride, to, to_stride, runs);
    } else {
      copy(from, to.first(to.count * runs));
    }
  }

  void reduce(Slice left, Slice right, Slice into) override {
    Seconds measured = payloads_ ? payloads_->reduce(left, right, into) : 0;
    if (reduction_time_) {
      measured += reduction_time_->assumed_per_element * static_cast<double>(into.count);
      reduction_time_->seconds += measured;
      reduction_time_->elements += into.count;
    }
    LocalWork::Cost cost = work_.reduce(left, right, into);
    cost.core = std::max(cost.core, measured);
    spend(cost);
  }

  Buffer allocate(Count count) override { return work_.allocate(count); }

  // A rank that is waiting pays for each message as it comes, while the others are still under way.
  void finish_one_of(Batch& batch, Seconds cost) {
    --batch.unfinished;
    if (&batch != awaited_) {
      batch.cost_of_waiting += cost;
      return;
    }
    clock_ = std::max(clock_, runner_.simulation.now());
    spend(cost);
    if (batch.unfinished > 0) return;
    awaited_ = nullptr;
    spend(std::exchange(page_faults_, 0));
    waiter_.resume();
    leave_if_done();
  }

  void prefetch() const {
    __builtin_prefetch(this);
    __builtin_prefetch(&page_faults_);
    __builtin_prefetch(&call_);
  }
  void prefetch_frame() const {
    constexpr int usual_frame_bytes = 512;
    if (awaited_ == nullptr) return;
    for (int at = 0; at < usual_frame_bytes; at += 64) __builtin_prefetch(static_cast<char*>(waiter_.address()) + at);
  }

 private:
  static void check_sizes(const MatchKey& key, Bytes sent, Bytes expected) {
    if (sent != expected) refuse_sizes(key, sent, expected);
  }

  void spend(Seconds cpu_time) {
    clock_ += cpu_time;
    if (cpu_seconds_) *cpu_seconds_ += cpu_time;
  }

  void spend(LocalWork::Cost cost) {
    spend(cost.memory == 0 ? cost.core : std::max(cost.core, runner_.occupy_memory(rank_, cost.memory) - clock_));
  }

  void leave_if_done() {
    if (!steps_.done()) return;
    steps_ = {};
    runner_.simulation.at(clock_, on_done_);
    runner_.participants.release(self_);
  }

  State& runner_;
  Seconds clock_ = 0;
  Batch* awaited_ = nullptr;
  std::coroutine_handle<> waiter_;
  Steps steps_;
  std::uint64_t call_ = 0;
  const Rank* members_ = nullptr;
  Bytes element_bytes_ = 1;
  Payloads* payloads_ = nullptr;
  Seconds* cpu_seconds_ = nullptr;
  ReductionTime* reduction_time_ = nullptr;
  Rank rank_ = 0;
  bool is_exchanging_ = false;  // a send that is waited for together with a receive is not a blocking one
  Index self_ = 0;
  Seconds page_faults_ = 0;  // of the receives under way, paid once the data have come
  LocalWork work_;
  Callback on_done_;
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
  if (message.send_batch) participants[message.sender].finish_one_of(*message.send_batch, 0);
  matcher.messages.release(index);
  participants[message.receiver].finish_one_of(*message.receive_batch, costs.of(message.bytes).receive_overhead);
}

CollectiveRunner::CollectiveRunner(Simulation& simulation) : state_(std::make_unique<State>(simulation)) {}

CollectiveRunner::~CollectiveRunner() = default;

void CollectiveRunner::join(const Participation& participation) {
  const Index index = state_->participants.take(*state_);
  state_->participants[index].begin(index, participation);
}

std::string CollectiveRunner::unmatched_step() const {
  const StepMessage* message = state_->matcher.any_unmatched();
  if (message == nullptr) return {};
  return fmt::format("a message of {} bytes from rank {} to rank {} is {}", message->bytes, message->key.from,
                     message->key.to,
                     message->sender == StepMessage::nobody ? "awaited but never sent" : "never received");
}

}  // namespace tutti::inline sim
