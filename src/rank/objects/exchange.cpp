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
  return peer == any_process ? any_process : world_destination(communicator, peer, "source rank");
}

protocol::ProcessId process_at(Rank world_peer) {
  return world_peer == any_process ? client::any_source : protocol::process_of(world_peer);
}

}  // namespace

std::optional<Sighting> probe(Communicator& communicator, Rank source, int tag, Request::Patience patience,
                              bool claim) {
  if (source == no_process) return Sighting{{no_process}};
  const client::Envelope envelope{communicator.context(), process_at(world_source(communicator, source)), tag};
  const auto probed = client::probe(envelope, patience == Request::Patience::block, claim);
  if (!probed) return std::nullopt;
  return Sighting{{probed->sender_rank, probed->tag, probed->bytes}, probed->matched};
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

void Exchange::add_send(const Buffer& buffer, Rank destination, int tag, SendMode mode) {
  add_leg(buffer, world_destination(communicator(), destination), tag).send_mode = mode;
}

void Exchange::add_receive(const Buffer& buffer, Rank source, int tag) {
  add_leg(buffer, world_source(communicator(), source), tag);
}

void Exchange::add_receive(const Buffer& buffer, const Message& message) {
  add_leg(buffer, message.communicator ? any_process : no_process, client::any_tag).claim = message.claim;
}

void Exchange::post(client::Context context, bool blocking) {
  unfinished_ = used_ - to_size(std::ranges::count(legs(), no_process, &Leg::peer));
  if (collective()) {
    const Bytes block = used_ == 0 ? 0 : legs().back().region.bytes();
    client::announce_direct_collective(
        context, {communicator().rank_in_context(), static_cast<std::uint32_t>(unfinished_), block});
  }
  for (Leg& leg : legs()) {
    if (leg.peer == no_process) continue;
    transfers_.push_back(&leg);
    if (leg.send_mode) {
      client::pay_for_packing(leg.region.runs(), leg.region.bytes());
      const protocol::MessageFields message{.peer = process_at(leg.peer),
                                            .tag = leg.tag,
                                            .sender_rank = communicator().rank(),
                                            .mode = *leg.send_mode,
                                            .is_blocking = blocking && used_ == 1,
                                            .signature = leg.region.signature(leg.region.bytes())};
      client::post_send(leg, context, message, leg.region.packed());
    } else if (leg.claim) {
      client::post_claimed_receive(leg, *leg.claim, leg.region.landing());
    } else {
      client::post_receive(leg, {context, process_at(leg.peer), leg.tag}, leg.region.landing());
    }
  }
}

void Exchange::Leg::on_done() {
  if (has_received()) region.deliver(result.bytes);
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
    if (leg.peer == no_process) {
      if (!leg.send_mode) status = {no_process};
    } else if (leg.result.ending == protocol::Ending::cancelled) {
      status = {.cancelled = true};
    } else if (!leg.send_mode) {
      status = {leg.result.sender_rank, leg.result.tag, std::min(leg.result.bytes, leg.region.bytes())};
    }
  }
  return status;
}

std::optional<Error> Exchange::conclude() {
  for (const Leg& leg : legs()) {
    if (auto error = leg.has_received() ? check_received(leg) : std::nullopt) return error;
  }
  return std::nullopt;
}

std::optional<Error> Exchange::check_received(const Leg& leg) {
  const protocol::Result& result = leg.result;
  const auto error = [&](Fault fault, const std::string& what) {
    const std::string tag = collective() ? "" : fmt::format(" with tag {}", result.tag);
    return Error{fault, fmt::format("the message from rank {}{} {}", result.sender_rank, tag, what), &communicator()};
  };
  if (result.bytes > leg.region.bytes()) {
    return error(Fault::truncation, fmt::format("was truncated: it has {} bytes, but the receive buffer holds {} bytes",
                                                result.bytes, leg.region.bytes()));
  }
  if (leg.region.splits_element(result.bytes))
    return error(
        Fault::type,
        fmt::format("has {} bytes, which end in the middle of an element of the receive's datatype", result.bytes));
  if (result.bytes == 0) return std::nullopt;
  client::pay_for_packing(leg.region.runs() * result.bytes / leg.region.bytes(), result.bytes);
  if (const protocol::Signature own = leg.region.signature(result.bytes); own.conflicts_with(result.signature)) {
    client::warn(fmt::format("mismatched datatypes: a message was sent as {} but received as {} in {}",
                             result.signature.name(), own.name(), client::current_call()));
  }
  return std::nullopt;
}

}  // namespace tutti::rank
