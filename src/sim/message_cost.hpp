#pragma once

#include <array>

#include "platform/cost_model.hpp"
#include "sim/hash_index.hpp"

namespace tutti::inline sim {

// What the model says of a standard send of one size, and of its flow.
struct MessageCost : SendCost {
  Bytes payload = -1;
  double latency_factor = 0;
  double work = 0;  // bytes of its share that the flow needs
};

// Quick when a few sizes repeat, as they mostly do.
class MessageCostCache {
 public:
  explicit MessageCostCache(const CostModel& model) : model_(model) {}

  // It lasts until the next call.
  const MessageCost& of(Bytes payload) {
    MessageCost& known = recent_[scramble(to_size(payload)) % recent_.size()];
    if (known.payload != payload) known = look_up(payload);
    return known;
  }

 private:
  [[gnu::noinline]] MessageCost look_up(Bytes payload) const {
    const Bytes size = payload + model_.envelope_bytes;
    return {model_.calls.send_cost(payload, SendMode::standard), payload, model_.latency_factor.at(size),
            static_cast<double>(size) / model_.bandwidth_factor.at(size)};
  }

  const CostModel& model_;
  std::array<MessageCost, 64> recent_;
};

}  // namespace tutti::inline sim
