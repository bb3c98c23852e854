#pragma once

#include "platform/cost_model.hpp"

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

// Looks up terms, and is quick when the size repeats, as it mostly does.
class Tariff {
 public:
  explicit Tariff(const CostModel& model) : model_(model) {}

  // They last until the next call.
  const MessageTerms& terms(Bytes payload) {
    if (payload != last_.payload) look_up(payload);
    return last_;
  }

 private:
  void look_up(Bytes payload);

  const CostModel& model_;
  MessageTerms last_;
};

}  // namespace tutti
