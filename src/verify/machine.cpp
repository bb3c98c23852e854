#include "verify/machine.hpp"

#include <fmt/core.h>

#include "verify/fault.hpp"

namespace tutti::inline verify {

template <typename Item>
SymbolicMachine::Index SymbolicMachine::Pool<Item>::add(Item item) {
  if (free.empty()) {
    items.push_back(std::move(item));
    return static_cast<Index>(items.size() - 1);
  }
  const Index index = free.back();
  free.pop_back();
  (*this)[index] = std::move(item);
  return index;
}

SymbolicMachine::SymbolicMachine(const Case& call, std::int64_t step_limit, std::vector<std::vector<std::string>>* log)
    : ranks_(call.ranks),
      is_barrier_(call.collective == Collective::barrier),
      step_limit_(step_limit),
      log_(log),
      postcondition_(call),
      terms_(call.ranks, call.commutative) {
  if (log_) log_->assign(to_size(ranks_), {});
  for (Rank rank = 0; rank < ranks_; ++rank) {
    Process& added = processes_.emplace_back(*this, rank, postcondition_.buffers(rank));
    if (!is_barrier_) continue;
    added.entered.resize(to_size(ranks_ + 63) / 64);
    added.entered[to_size(rank / 64)] = std::uint64_t{1} << rank % 64;
  }
}

void SymbolicMachine::run(const Plan& plan, std::span<const Arguments> arguments) {
  for (Process& starting : processes_) {
    starting.steps = plan.start(starting, arguments[to_size(starting.rank)]);
    starting.steps.begin();
    while (!ready_.empty()) {
      Process& resuming = process(ready_.back());
      ready_.pop_back();
      finish_wait(resuming);
      resuming.waiter.resume();
    }
  }
  check_all_ended();
  for (const Process& ended : processes_) {
    if (is_barrier_) check_all_entered(ended);
    postcondition_.check(ended.rank, ended.memory.output(), terms_);
  }
}

template <typename Describe>
void SymbolicMachine::count_step(const Process& process, Describe describe) {
  if (++steps_ > step_limit_) {
    throw Fault(FaultKind::too_many_steps, fmt::format("the ranks have not ended after {} steps", step_limit_));
  }
  if (log_) (*log_)[to_size(process.rank)].push_back(describe());
}

void SymbolicMachine::Process::copy(Slice from, Slice to) {
  machine.count_step(*this, [&] { return fmt::format("{} = {}", describe_slice(to), describe_slice(from)); });
  memory.copy(from, to);
}

void SymbolicMachine::Process::reduce(Slice left, Slice right, Slice into) {
  machine.count_step(*this, [&] {
    return fmt::format("{} = {} op {}", describe_slice(into), describe_slice(left), describe_slice(right));
  });
  memory.reduce(left, right, into, machine.terms_);
}

bool SymbolicMachine::Process::suspend_for(Batch& batch, std::coroutine_handle<> handle) {
  machine.count_step(*this, [] { return "wait"; });
  if (batch.unfinished == 0) return false;
  awaited = machine.record_of(*this, batch);
  batch.unfinished = 0;
  waiter = handle;
  if (machine.batches_[awaited].unmatched > 0) return true;
  machine.finish_wait(*this);
  return false;
}

SymbolicMachine::Index SymbolicMachine::record_of(const Process& process, const Batch& batch) {
  const Index index = batch.unfinished - 1;
  if (to_size(index) >= batches_.items.size() || batches_[index].address != &batch) {
    throw Fault(FaultKind::unfinished_batch,
                fmt::format("rank {} has moved, copied or changed a Batch before waiting for it", process.rank));
  }
  return index;
}

void SymbolicMachine::post(Process& process, bool is_send, Rank peer, Slice slice, Batch& batch) {
  Transfer transfer{.owner = process.rank, .peer = peer, .is_send = is_send, .slice = slice};
  count_step(process, [&] { return describe(transfer); });
  if (peer < 0 || peer >= ranks_) {
    throw Fault(FaultKind::out_of_range,
                fmt::format("rank {} posts '{}', but there is no such rank", process.rank, describe(transfer)));
  }
  process.memory.claim(slice, is_send);
  if (batch.unfinished == 0) {
    batch.unfinished = 1 + batches_.add({&batch});
  }
  transfer.batch = record_of(process, batch);
  OpenBatch& record = batches_[transfer.batch];
  transfer.next_in_batch = record.last_posted;
  if (is_barrier_ && is_send) transfer.entered = process.entered;
  const Index index = record.last_posted = transfers_.add(std::move(transfer));
  ++record.unmatched;

  const std::int64_t pair = std::int64_t{is_send ? process.rank : peer} * ranks_ + (is_send ? peer : process.rank);
  const auto [entry, was_empty] = queues_.try_emplace(pair, Queue{index, index});
  if (was_empty) return;
  Queue& queue = entry->second;
  Transfer& oldest = transfers_[queue.first];
  if (oldest.is_send == is_send) {
    transfers_[std::exchange(queue.last, index)].next_in_queue = index;
    return;
  }
  queue.first = oldest.next_in_queue;
  if (queue.first == none) queues_.erase(entry);
  match(is_send ? transfers_[index] : oldest, is_send ? oldest : transfers_[index]);
}

void SymbolicMachine::match(Transfer& send, Transfer& receive) {
  if (send.slice.count != receive.slice.count) {
    throw Fault(FaultKind::unequal_sizes, fmt::format("rank {}'s '{}' meets rank {}'s '{}'", send.owner, describe(send),
                                                      receive.owner, describe(receive)));
  }
  process(send.owner).memory.deliver(send.slice, process(receive.owner).memory, receive.slice);
  // The sender learns nothing, because a real send may be buffered.
  receive.entered.swap(send.entered);
  for (Transfer* side : {&send, &receive}) {
    side->is_matched = true;
    const bool finishes_batch = --batches_[side->batch].unmatched == 0;
    if (finishes_batch && process(side->owner).awaited == side->batch) ready_.push_back(side->owner);
  }
}

void SymbolicMachine::finish_wait(Process& process) {
  const Index batch = std::exchange(process.awaited, none);
  for (Index index = batches_[batch].last_posted; index != none; index = transfers_[index].next_in_batch) {
    const Transfer& transfer = transfers_[index];
    process.memory.release(transfer.slice, transfer.is_send);
    for (std::size_t word = 0; word < transfer.entered.size(); ++word) process.entered[word] |= transfer.entered[word];
    transfers_.free.push_back(index);
  }
  batches_[batch] = {};
  batches_.free.push_back(batch);
}

void SymbolicMachine::check_all_ended() {
  const auto has_ended = [&](Rank rank) { return process(rank).steps.done(); };
  for (const OpenBatch& batch : batches_.items) {
    if (batch.last_posted == none) continue;
    const Transfer& transfer = transfers_[batch.last_posted];
    if (!has_ended(transfer.owner)) continue;
    throw Fault(FaultKind::unfinished_batch,
                fmt::format("rank {} ends without waiting for '{}'", transfer.owner, describe(transfer)));
  }
  for (const Transfer& transfer : transfers_.items) {
    if (transfer.is_matched || !transfer.is_send || !has_ended(transfer.peer)) continue;
    throw Fault(FaultKind::leftover_message, fmt::format("rank {} ends without receiving rank {}'s '{}'", transfer.peer,
                                                         transfer.owner, describe(transfer)));
  }
  for (Rank rank = 0; rank < ranks_; ++rank) {
    if (!has_ended(rank)) throw Fault(FaultKind::deadlock, "if no send is buffered, " + describe_waits());
  }
}

void SymbolicMachine::check_all_entered(const Process& process) const {
  for (Rank rank = 0; rank < ranks_; ++rank) {
    if ((process.entered[to_size(rank / 64)] >> rank % 64 & 1) != 0) continue;
    throw Fault(FaultKind::early_exit, fmt::format("rank {} can leave before rank {} has entered", process.rank, rank));
  }
}

std::string SymbolicMachine::describe_waits() {
  constexpr int most_shown = 6;
  std::string text;
  int stuck = 0;
  for (const Process& waiting : processes_) {
    if (waiting.awaited == none || ++stuck > most_shown) continue;
    Index index = batches_[waiting.awaited].last_posted;
    while (transfers_[index].is_matched) index = transfers_[index].next_in_batch;
    text += fmt::format("{}rank {} waits for '{}'", stuck > 1 ? "; " : "", waiting.rank, describe(transfers_[index]));
  }
  return stuck > most_shown ? fmt::format("{}; and {} more", text, stuck - most_shown) : text;
}

std::string SymbolicMachine::describe(const Transfer& transfer) {
  return fmt::format("{} {} {} {}", transfer.is_send ? "send" : "receive", describe_slice(transfer.slice),
                     transfer.is_send ? "to" : "from", transfer.peer);
}

}  // namespace tutti::inline verify
