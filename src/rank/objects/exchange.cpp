#include "rank/objects/exchange.hpp"

#include <algorithm>

namespace tutti::rank {
namespace {

Rank world_destination(const Communicator& communicator, Rank peer, const char* what = "destination rank") {
  if (peer == no_process) return no_process;
  if (is_symbolic(peer)) fail(Fault::rank, "the {} must name one process", what);
  return communicator.peers().world_rank(rank_below(communicator.peers().size(), peer, what));
}

Rank world_source(const Communicator& communicator, Rank peer) {
  return peer == any_process ? client::any_source : world_destination(communicator, peer, "source rank");
}

}  // namespace

std::optional<Sighting> probe(Communicator& communicator, Rank source, int tag, Request::Patience patience,
                              bool claim) {
  if (source == no_process) return Sighting{{no_process}};
  const client::Envelope envelope{communicator.context(), world_source(communicator, source), tag};
  const auto probed = client::probe(envelope, patience == Request::Patience::block, claim);
  if (!probed) return std::nullopt;
  return Sighting{{probed->outcome.sender_rank, probed->outcome.tag, probed->outcome.bytes}, probed->claim};
}

Ref<Exchange> Exchange::on(Communicator& communicator, bool collective) {
  Ref<Exchange> exchange = Pool<Exchange>::take();
  exchange->open(communicator, collective);
  return exchange;
}

void Exchange::dispose() {
  for (Leg& leg : legs()) leg.region.clear();
  used_ = 0;
  epilogue = nullptr;
  close();
  Pool<Exchange>::give(this);
}

Exchange::Leg& Exchange::add_leg(const Buffer& buffer, Rank world_peer, int tag) {
  if (used_ == legs_.size()) legs_.emplace_back();
  Leg& leg = legs_[used_++];
  leg.exchange = this;
  leg.region.append(buffer);
  leg.peer = world_peer;
  leg.tag = tag;
  leg.send_mode.reset();
  leg.claim.reset();
  return leg;
}

void Exchange::add_send(const Buffer& buffer, Rank destination, int tag, client::Mode mode) {
  add_leg(buffer, world_destination(communicator(), destination), tag).send_mode = mode;
}

void Exchange::add_receive(const Buffer& buffer, Rank source, int tag) {
  add_leg(buffer, world_source(communicator(), source), tag);
}

void Exchange::add_receive(const Buffer& buffer, const Message& message) {
  add_leg(buffer, message.communicator ? client::any_source : no_process, client::any_tag).claim = message.claim;
}

void Exchange::post(client::Context context, bool blocking) {
  unfinished_ = used_ - to_size(std::ranges::count(legs(), no_process, &Leg::peer));
  for (Leg& leg : legs()) {
    leg.outcome = {};
    if (leg.peer == no_process) continue;
    transfers_.push_back(&leg);
    const client::Envelope envelope{context, leg.peer, leg.tag, communicator().rank()};
    if (leg.send_mode) {
      client::post_send(leg, envelope, leg.region.packed(), *leg.send_mode, blocking && used_ == 1);
    } else if (leg.claim) {
      client::post_claimed_receive(leg, *leg.claim, leg.region.landing());
    } else {
      client::post_receive(leg, envelope, leg.region.landing());
    }
  }
}

void Exchange::Leg::on_done() {
  if (!send_mode && !outcome.cancelled) region.deliver(outcome.bytes);
  if (--exchange->unfinished_ == 0 && exchange->epilogue) exchange->epilogue();
}

void Exchange::cancel() {
  if (collective()) fail(Fault::request, "a collective cannot be cancelled");
  for (client::Transfer* transfer : transfers_) {
    if (!transfer->done) client::cancel(*transfer);
  }
}

Status Exchange::status() const {
  Status status;
  if (collective()) return status;
  for (const Leg& leg : legs()) {
    if (leg.send_mode) continue;
    if (leg.peer == no_process) {
      status = {no_process};
    } else if (leg.outcome.cancelled) {
      status = {.cancelled = true};
    } else {
      status = {leg.outcome.sender_rank, leg.outcome.tag, std::min(leg.outcome.bytes, leg.region.bytes())};
    }
  }
  return status;
}

std::optional<Error> Exchange::conclude() {
  for (const Leg& leg : legs()) {
    const client::Outcome& outcome = leg.outcome;
    if (leg.send_mode || outcome.cancelled || outcome.bytes <= leg.region.bytes()) continue;
    const std::string tag = collective() ? "" : fmt::format(" with tag {}", outcome.tag);
    return Error{
        Fault::truncation,
        fmt::format("the message from rank {}{} was truncated: it has {} bytes, but the receive buffer holds {} bytes",
                    outcome.sender_rank, tag, outcome.bytes, leg.region.bytes()),
        &communicator()};
  }
  return std::nullopt;
}

}  // namespace tutti::rank
