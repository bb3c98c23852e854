#include "sim/simulation.hpp"

#include "sim/cores.hpp"
#include "sim/network.hpp"

namespace tutti::inline sim {

struct Simulation::State {
  struct Message {
    Rank from;
    Rank to;
    Bytes payload;
    Seconds sent;
    SendMode mode;
    bool has_arrived = false;
    Callback on_sent;
    Callback on_arrival;
  };

  State(const Platform& platform, const Placement& placement)
      : platform(platform), placement(placement), network(platform, events), cores(platform, events) {}

  void arrive(std::uint64_t id) {
    const auto index = static_cast<Index>(id);
    messages[index].has_arrived = true;
    const Message message = messages[index];
    if (observer) observer->on_message(message.from, message.to, message.payload, message.sent, events.now());
    if (!message.on_arrival) return;
    messages.release(index);
    if (message.on_sent) message.on_sent();
    message.on_arrival();
  }

  const Platform& platform;
  const Placement& placement;
  EventQueue events;
  Network network;
  Cores cores;
  Pool<Message> messages;
  std::int64_t messages_sent = 0;
  MessageObserver* observer = nullptr;
};

Simulation::Simulation(const Platform& platform, const Placement& placement)
    : state_(std::make_unique<State>(platform, placement)) {}

Simulation::~Simulation() = default;

const Platform& Simulation::platform() const { return state_->platform; }
const Placement& Simulation::placement() const { return state_->placement; }
Seconds Simulation::now() const { return state_->events.now(); }
std::int64_t Simulation::messages_sent() const { return state_->messages_sent; }
void Simulation::observe(MessageObserver* observer) { state_->observer = observer; }

void Simulation::at(Seconds time, Callback callback) { state_->events.push(time, callback); }

MessageId Simulation::send(Rank from, Rank to, Bytes payload, SendMode mode, Callback on_sent) {
  if (calls().completes_at_once(payload, mode)) on_sent = {};
  const Index index = state_->messages.add({from, to, payload, now(), mode, false, on_sent, {}});
  if (calls().is_eager(payload, mode)) {
    transfer(from, to, payload, mode, now(), Callback::to<&State::arrive>(state_.get(), index));
  }
  return MessageId{index};
}

void Simulation::receive(MessageId id, Callback on_arrival) {
  const auto index = static_cast<Index>(id);
  State::Message& message = state_->messages[index];
  if (message.has_arrived) {
    state_->messages.release(index);
    at(now(), on_arrival);
    return;
  }
  message.on_arrival = on_arrival;
  if (calls().is_eager(message.payload, message.mode)) return;
  transfer(message.from, message.to, message.payload, message.mode, now(),
           Callback::to<&State::arrive>(state_.get(), index));
}

void Simulation::transfer(Rank from, Rank to, Bytes payload, SendMode mode, Seconds ready, const Callback& on_arrival) {
  ++state_->messages_sent;
  const Ends hosts{placement()[to_size(from)], placement()[to_size(to)]};
  state_->network.start({from, to}, hosts, payload, mode, ready, on_arrival);
}

void Simulation::report_arrival(Rank from, Rank to, Bytes payload, Seconds sent) const {
  if (state_->observer) state_->observer->on_message(from, to, payload, sent, now());
}

void Simulation::compute(Rank rank, Seconds work, Callback on_done) {
  state_->cores.compute(placement()[to_size(rank)], work, on_done);
}

void Simulation::use_storage(Bytes bytes, Callback on_done) { state_->cores.use_storage(bytes, on_done); }

bool Simulation::advance(Seconds limit) {
  EventQueue& events = state_->events;
  if (events.next_time() <= now()) {
    if (now() > limit) return false;
    events.run(events.move_to(now(), now()));
    return true;
  }
  const Seconds precision = platform().model.precision;
  const Seconds time = std::max(std::min(events.next_time(), state_->network.next_arrival()), now() + precision);
  if (time > limit || time == never) return false;
  // What is a whole `precision` away has an instant of its own, whichever way its time was rounded.
  const Seconds horizon = time + 0.999 * precision;
  CallbackList due = events.move_to(time, horizon);
  state_->network.take_arrivals(horizon, due);
  events.run(due);
  return true;
}

bool Simulation::idle() const { return state_->events.next_time() == never && state_->network.idle(); }

}  // namespace tutti::inline sim
