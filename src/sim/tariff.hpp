#pragma once

#include <array>

#include "platform/cost_model.hpp"
#include "sim/directory.hpp"

namespace tutti {

// What the model says of a standard send of one size.
struct MessageTerms {
  Bytes payload = -1;
  bool is_eager = false;
  bool completes_at_once = false;
  double latency_factor = 0;
  double work = 0;  // bytes of its share that the flow needs
  Seconds send_overhead = 0;
  Seconds isend_overhead = 0;
  Seconds receive_overhead = 0;
};

// Looks up terms, and is quick when a few sizes repeat, as they mostly do.
class Tariff {
 public:
  explicit Tariff(const CostModel& model) : model_(model) {}

  // They last until the next call.
  const MessageTerms& terms(Bytes payload) {
    MessageTerms& known = recent_[scramble(to_size(payload)) % recent_.size()];
    if (known.payload != payload) known = look_up(payload);
    return known;
  }

 private:
  MessageTerms look_up(Bytes payload) const;

  const CostModel& model_;
  std::array<MessageTerms, 64> recent_;
};

}  // namespace tutti
