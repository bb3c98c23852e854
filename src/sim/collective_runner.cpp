#include "sim/collective_runner.hpp"

#include <fmt/core.h>

#include <deque>

#include "sim/directory.hpp"
#include "sim/tariff.hpp"

namespace tutti {

struct CollectiveRunner::State {
  class Participant;

  // Messages from one rank of the placement to another in one call, which match in order.
  struct Channel {
    std::uint64_t call;
    Rank from;
    Rank to;
    std::uint64_t hash() const { return hash_of_pair(from, to, call); }
    bool operator==(const Channel&) const = default;
  };
  struct Side {
    Participant* participant = nullptr;  // null if there is nobody to tell of the arrival
    Batch* batch = nullptr;
  };
  struct Message {
    Channel key;
    Index next_in_slot;
    Index next_unmatched;  // of its channel
    Index last_unmatched;  // kept by the first
    bool is_sent;
    bool has_arrived;
    Bytes bytes;
    Seconds posted;  // the send, or until then the receive
    Side sender;
    Side receiver;
  };
  // What an unmatched message keeps when there are payloads.
  struct Cargo {
    Payloads::Parcel parcel;
    Slice into;
  };

  explicit State(Simulation& simulation) : simulation(simulation), model(simulation.platform().model) {}

  // The oldest message of the channel that lacks this half, or else a new one that lacks the other.
  struct Match {
    Index index;
    bool is_new;
  };
  Match match(const Channel& channel, bool is_send, Bytes bytes, Seconds posted) {
    Index& place = unmatched.find(channel);
    const Index first = place;
    if (first != no_index && messages[first].is_sent != is_send) {
      const Message& message = messages[first];
      if (message.next_unmatched == no_index) {
        unmatched.erase(place);
      } else {
        messages[message.next_unmatched].last_unmatched = message.last_unmatched;
        unmatched.replace(place, message.next_unmatched);
      }
      return {first, false};
    }
    const Index index = messages.take();
    messages[index] = {channel, no_index, no_index, index, is_send, false, bytes, posted, {}, {}};
    if (first == no_index) {
      unmatched.insert(index);
    } else {
      messages[std::exchange(messages[first].last_unmatched, index)].next_unmatched = index;
    }
    return {index, true};
  }

  Cargo& cargo_of(Index message) {
    if (message >= cargo.size()) cargo.resize(messages.extent());
    return cargo[message];
  }

  void start_flow(Index index, Seconds ready) {
    const Message& message = messages[index];
    simulation.transfer(message.key.from, message.key.to, message.bytes, SendMode::standard, ready,
                        Callback::to<&State::arrive>(this, index));
  }
  void arrive(std::uint64_t id);

  Simulation& simulation;
  const CostModel& model;
  Tariff tariff{model};
  Pool<Message> messages;
  Directory<Message> unmatched{messages};
  std::vector<Cargo> cargo;
  std::deque<Participant> participants;
  std::vector<Participant*> idle_participants;
};

// One rank in one call. Its own clock runs ahead of the simulation's by the CPU time that it has spent, so it needs no
// event except to wait for a message.
class CollectiveRunner::State::Participant final : public Executor {
 public:
  explicit Participant(State& runner) : runner_(runner) {}

  void begin(const Participation& participation) {
    call_ = participation.call;
    members_ = participation.members.data();
    rank_ = members_[participation.arguments.rank];
    element_bytes_ = participation.plan->shape().element_bytes;
    payloads_ = participation.payloads;
    on_done_ = participation.on_done;
    clock_ = runner_.simulation.now();
    next_buffer_ = static_cast<std::int32_t>(Buffer::first_scratch);
    steps_ = participation.plan->start(*this, participation.arguments);
    steps_.begin();
    leave_if_done();
  }

  void post_send(Rank to, Slice data, Batch& batch) override {
    const Bytes bytes = data.count * element_bytes_;
    const MessageTerms& terms = runner_.tariff.terms(bytes);
    clock_ += &batch == &immediate && !is_exchanging_ ? terms.send_overhead : terms.isend_overhead;
    const auto [index, is_new] = runner_.match({call_, rank_, members_[to]}, true, bytes, clock_);
    Message& message = runner_.messages[index];
    if (payloads_ && is_new) {
      runner_.cargo_of(index).parcel = payloads_->pack(data);
    } else if (payloads_) {
      message.receiver.participant->payloads_->unpack(payloads_->pack(data), runner_.cargo_of(index).into);
    }
    check_sizes(message.key, bytes, message.bytes);
    if (!terms.completes_at_once) message.sender = expect(batch);
    const Seconds both_posted = std::max(clock_, std::exchange(message.posted, clock_));
    if (terms.is_eager || !is_new) runner_.start_flow(index, terms.is_eager ? clock_ : both_posted);
  }

  void post_receive(Rank from, Slice into, Batch& batch) override {
    const Bytes bytes = into.count * element_bytes_;
    is_exchanging_ = is_exchanging_ || &batch == &immediate;
    const auto [index, is_new] = runner_.match({call_, members_[from], rank_}, false, bytes, clock_);
    Message& message = runner_.messages[index];
    if (payloads_ && is_new) {
      runner_.cargo_of(index).into = into;
    } else if (payloads_) {
      payloads_->unpack(runner_.cargo_of(index).parcel, into);
    }
    check_sizes(message.key, message.bytes, bytes);
    if (message.has_arrived) {
      batch.cost_of_waiting += runner_.tariff.terms(bytes).receive_overhead;
      runner_.messages.release(index);
      return;
    }
    message.receiver = expect(batch);
    if (!is_new && !runner_.tariff.terms(bytes).is_eager) runner_.start_flow(index, std::max(clock_, message.posted));
  }

  bool suspend_for(Batch& batch, std::coroutine_handle<> waiter) override {
    is_exchanging_ = false;
    clock_ += std::exchange(batch.cost_of_waiting, 0);
    if (batch.unfinished == 0) return false;
    awaited_ = &batch;
    waiter_ = waiter;
    return true;
  }

  void copy(Slice from, Slice to) override {
    clock_ += runner_.model.copy_seconds_per_byte * static_cast<double>(to.count * element_bytes_);
    if (payloads_) payloads_->copy(from, to);
  }

  void reduce(Slice left, Slice right, Slice into) override {
    clock_ += runner_.model.reduce_seconds_per_byte * static_cast<double>(into.count * element_bytes_);
    if (payloads_) payloads_->reduce(left, right, into);
  }

  Buffer allocate(Count /*count*/) override { return Buffer{next_buffer_++}; }

  // A rank that is waiting pays for each message as it comes, while the others are still under way.
  void finish_one_of(Batch& batch, Seconds cost) {
    --batch.unfinished;
    if (&batch != awaited_) {
      batch.cost_of_waiting += cost;
      return;
    }
    clock_ = std::max(clock_, runner_.simulation.now()) + cost;
    if (batch.unfinished > 0) return;
    awaited_ = nullptr;
    waiter_.resume();
    leave_if_done();
  }

 private:
  Side expect(Batch& batch) {
    ++batch.unfinished;
    return {this, &batch};
  }

  static void check_sizes(const Channel& channel, Bytes sent, Bytes expected) {
    if (sent == expected) return;
    throw std::runtime_error(fmt::format("in a collective, rank {} sends {} bytes to rank {}, which expects {}",
                                         channel.from, sent, channel.to, expected));
  }

  void leave_if_done() {
    if (!steps_.done()) return;
    steps_ = {};
    runner_.simulation.at(clock_, on_done_);
    runner_.idle_participants.push_back(this);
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
  Rank rank_ = 0;
  std::int32_t next_buffer_ = 0;
  bool is_exchanging_ = false;  // a send that is waited for together with a receive is not a blocking one
  Callback on_done_;
};

void CollectiveRunner::State::arrive(std::uint64_t id) {
  const auto index = static_cast<Index>(id);
  Message& message = messages[index];
  simulation.report_arrival(message.key.from, message.key.to, message.bytes, message.posted);
  message.has_arrived = true;
  const Side sender = message.sender;
  const Side receiver = message.receiver;
  if (!receiver.participant) return;
  const Seconds cost = tariff.terms(message.bytes).receive_overhead;
  messages.release(index);
  if (sender.participant) sender.participant->finish_one_of(*sender.batch, 0);
  receiver.participant->finish_one_of(*receiver.batch, cost);
}

CollectiveRunner::CollectiveRunner(Simulation& simulation) : state_(std::make_unique<State>(simulation)) {}

CollectiveRunner::~CollectiveRunner() = default;

void CollectiveRunner::join(const Participation& participation) {
  std::vector<State::Participant*>& idle = state_->idle_participants;
  if (idle.empty()) idle.push_back(&state_->participants.emplace_back(*state_));
  State::Participant* participant = idle.back();
  idle.pop_back();
  participant->begin(participation);
}

std::string CollectiveRunner::unmatched_step() const {
  if (state_->unmatched.empty()) return {};
  const State::Message& message = state_->messages[state_->unmatched.any()];
  return fmt::format("a message of {} bytes from rank {} to rank {} is {}", message.bytes, message.key.from,
                     message.key.to, message.is_sent ? "never received" : "awaited but never sent");
}

}  // namespace tutti
