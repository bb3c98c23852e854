#pragma once

#include "platform/cost_model.hpp"
#include "protocol/command.hpp"

namespace tutti::protocol {

// What a sender can tell without asking the engine.
struct SendTerms {
  bool completes_at_once;
  Seconds overhead;  // paid before the send is posted
};

inline SendTerms terms_of_send(const CostModel& model, const MessageFields& send, Bytes bytes) {
  const bool at_once = send.buffered || (!send.synchronous && bytes < model.calls.buffered_below);
  if (!send.blocking) return {at_once, model.calls.isend_overhead.at(bytes)};
  return {at_once,
          at_once || send.synchronous || model.calls.overheads_on_rendezvous ? model.calls.send_overhead.at(bytes) : 0};
}

}  // namespace tutti::protocol
