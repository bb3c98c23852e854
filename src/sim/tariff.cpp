#include "sim/tariff.hpp"

namespace tutti {

MessageTerms Tariff::look_up(Bytes payload) const {
  const Bytes size = payload + model_.envelope_bytes;
  const bool at_once = payload < model_.buffered_below;
  const bool pays = at_once || model_.overheads_on_rendezvous;
  return {.payload = payload,
          .is_eager = at_once && payload < model_.eager_below,
          .completes_at_once = at_once,
          .latency_factor = model_.latency_factor.at(size),
          .work = static_cast<double>(size) / model_.bandwidth_factor.at(size),
          .send_overhead = pays ? model_.send_overhead.at(payload) : 0,
          .isend_overhead = model_.isend_overhead.at(payload),
          .receive_overhead = pays ? model_.receive_overhead.at(payload) : 0};
}

}  // namespace tutti
