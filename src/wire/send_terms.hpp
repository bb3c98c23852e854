#pragma once

#include "platform/cost_model.hpp"
#include "wire/command.hpp"

namespace tutti::wire {

// What a sender can tell without asking the engine.
struct SendTerms {
  bool completes_at_once;
  Seconds overhead;  // paid before the send is posted
};

inline SendTerms terms_of_send(const CostModel& model, const MessageFields& send, Bytes bytes) {
  const bool at_once = send.buffered || (!send.synchronous && bytes < model.buffered_below);
  if (!send.blocking) return {at_once, model.isend_overhead.at(bytes)};
  return {at_once, at_once || send.synchronous || model.overheads_on_rendezvous ? model.send_overhead.at(bytes) : 0};
}

}  // namespace tutti::wire
