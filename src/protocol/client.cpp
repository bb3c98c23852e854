#include "protocol/client.hpp"

#include <algorithm>
#include <string>

namespace tutti::protocol {

Client::Client(Transport& transport, const CallCosts& costs, bool reports_collects)
    : transport_(transport), costs_(costs), reports_collects_(reports_collects), clock_(costs.init_seconds) {}

// Programs loop, so the call is usually the one that followed the previous call last time.
CallId Client::current_call() {
  if (call_id_) return *call_id_;
  const KnownCall* const guess =
      calls_.empty() ? nullptr : &calls_[static_cast<std::size_t>(calls_[previous_call_].next)];
  const bool is_right = guess != nullptr && guess->name == call_name_ && guess->site == site_;
  const CallId id = is_right ? calls_[previous_call_].next : look_up_call();
  calls_[std::exchange(previous_call_, static_cast<std::size_t>(id))].next = id;
  return call_id_.emplace(id);
}

CallId Client::look_up_call() {
  const auto [known, is_new] =
      call_ids_.try_emplace({site_.offset, site_.text, call_name_}, static_cast<CallId>(call_ids_.size()));
  if (is_new) {
    calls_.push_back({call_name_, site_});
    const std::string names = std::string(call_name_) + '\0' + site_.text;
    transport_.post(
        {.kind = Kind::name_call, .time = clock_, .payload_bytes = std::ssize(names), .site_offset = site_.offset},
        std::as_bytes(std::span(names)));
  }
  return known->second;
}

void Client::post(Command command, const Payload& payload) {
  command.call = current_call();
  command.calls_entered = std::exchange(calls_entered_, 0);
  command.time = clock_;
  command.before = std::exchange(interval_, {});
  command.payload_bytes = payload.bytes;
  transport_.post(command, payload.data);
}

void Client::pay_for_packing(Count runs, Bytes bytes) {
  pay(costs_.packing_cost(runs, bytes));
  if (reports_collects_ && runs > 1) post({.kind = Kind::pack, .pack = {runs, bytes}});
}

void Client::start(Transfer& transfer, Command command, const Payload& payload, std::span<std::byte> into) {
  transfer.done = false;
  transfer.serial = ++operations_;
  transfer.result = {.request = command.request = requests_.put({&transfer, into})};
  post(command, payload);
}

void Client::send(Transfer& transfer, Context context, const MessageFields& message, const Payload& payload) {
  const SendCost cost = costs_.send_cost(payload.bytes, message.mode);
  pay(message.is_blocking ? cost.blocking_overhead : cost.nonblocking_overhead);
  const Command command{.kind = Kind::send, .context = context, .message = message};
  if (!cost.completes_at_once) return start(transfer, command, payload);
  post(command, payload);
  transfer.done = true;
  transfer.serial = ++operations_;
  transfer.result = {};
  transfer.on_done();
}

void Client::start_collective(Transfer& transfer, const CollectiveCall& call) {
  for (const std::span<const Count> counts : {call.send_counts, call.receive_counts}) {
    if (!counts.empty()) post({.kind = Kind::counts}, std::as_bytes(counts));
  }
  start(transfer, {.kind = Kind::collective, .context = call.context, .collective = call.fields}, call.input,
        call.output);
}

bool Client::wait_all(Transfers transfers, WaitFields how) {
  for (Transfer* transfer : transfers) collect(*transfer);
  if (std::ranges::all_of(transfers, &Transfer::done)) return false;
  how.until = Until::all;
  wait(how, transfers);
  return true;
}

// Unless it `is_whole`, the list only serves reports.
std::span<const std::byte> Client::list_pending(Transfers transfers, bool is_whole) {
  constexpr std::size_t most_reported = 8;
  awaited_.clear();
  for (const Transfer* transfer : transfers) {
    if (!is_whole && awaited_.size() == most_reported) break;
    if (!transfer->done) awaited_.push_back(transfer->result.request);
  }
  return std::as_bytes(std::span(awaited_));
}

void Client::wait(WaitFields how, Transfers transfers) {
  post({.kind = Kind::wait, .wait = how}, list_pending(transfers, how.until == Until::all));
}

void Client::report(const ThreadFields& caller, Transfers awaited) {
  const std::span<const std::byte> list = list_pending(awaited, false);
  transport_.post({.kind = Kind::thread,
                   .call = current_call(),
                   .time = clock_,
                   .payload_bytes = std::ssize(list),
                   .caller = caller},
                  list);
}

void Client::collect(Transfer& transfer) {
  if (!transfer.done || transfer.serial == 0) return;
  pay(std::exchange(transfer.result.overhead, 0));
  const std::uint64_t serial = std::exchange(transfer.serial, 0);
  if (reports_collects_) post({.kind = Kind::collect, .serial = serial});
}

void Client::complete(const Result& result) {
  Transfer& transfer = *requests_.take(result.request).transfer;
  if (result.ending != Ending::nothing_found) ++completions_;
  transfer.result = result;
  transfer.done = true;
  transfer.on_done();
}

void Client::resume(const Resumption& resumption) {
  clock_ = resumption.clock;
  arrivals_ = resumption.arrivals;
}

}  // namespace tutti::protocol
