#pragma once

#include <limits>
#include <memory>
#include <vector>

#include "platform/platform.hpp"
#include "sim/callback.hpp"

namespace tutti::inline sim {

inline constexpr Seconds never = std::numeric_limits<Seconds>::infinity();

enum class MessageId : std::uint32_t {};

// Sees every message as its last byte arrives. Ranks are those of the placement.
class MessageObserver {
 public:
  virtual void on_message(Rank from, Rank to, Bytes payload, Seconds sent, Seconds arrived) = 0;

 protected:
  ~MessageObserver() = default;
};

// The clock, and the messages and computation of the ranks of one placement. Callbacks run only inside advance(), in
// an order that depends on nothing but the calls made here, and may themselves call anything but advance().
// Matching and CPU overheads are the caller's business.
class Simulation {
 public:
  // Both must outlive the simulation.
  Simulation(const Platform& platform, const Placement& placement);
  ~Simulation();

  const Platform& platform() const;
  const Placement& placement() const;
  Seconds now() const;

  // A time that has passed means now.
  void at(Seconds time, Callback callback);

  // Posts a send now. `on_sent` is called only if the send does not complete at once.
  MessageId send(Rank from, Rank to, Bytes payload, SendMode mode, Callback on_sent);
  // Gives a message its receive, now. `on_arrival` is always called; after that the id is free for reuse.
  void receive(MessageId message, Callback on_arrival);

  // The layer below send() and receive(), for callers who keep their own record of a message and know ahead of the
  // clock when it is posted. Starts its flow, or its handshake, at `ready`, which is now or later.
  // `on_arrival` must call report_arrival().
  void transfer(Rank from, Rank to, Bytes payload, SendMode mode, Seconds ready, const Callback& on_arrival);
  void report_arrival(Rank from, Rank to, Bytes payload, Seconds sent) const;

  // `work` seconds of one core's time, sharing the cores of the rank's host fairly.
  void compute(Rank rank, Seconds work, Callback on_done);
  // Moves bytes to or from storage, sharing its bandwidth fairly. Its latency is the caller's business.
  void use_storage(Bytes bytes, Callback on_done);

  // Handles everything that happens at the next instant, unless that is after `limit`, and says whether it did.
  // The next instant may be now again.
  bool advance(Seconds limit = never);
  // Whether nothing is left to happen.
  bool idle() const;

  // Those whose flow has started, or is set to.
  std::int64_t messages_sent() const;
  void observe(MessageObserver* observer);

 private:
  const CallCosts& calls() const { return platform().model.calls; }

  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace tutti::inline sim
