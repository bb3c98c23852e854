#include "rank/link/channel.hpp"

#include <sys/mman.h>

#include <bit>
#include <cerrno>
#include <cstdio>
#include <cstring>
#include <utility>

namespace tutti::link {

bool has_buffered_lines() { return stdout->_IO_write_ptr > stdout->_IO_write_base && stdout->_IO_write_ptr[-1] == '\n'; }

void Channel::open(wire::Header& header, wire::Mailbox& mailbox, Rank rank) {
  rank_ = rank;
  spins_ = header.ranks_spin != 0;
  header_ = &header;
  mailbox_ = &mailbox;
}

wire::Ticket Channel::track(Transfer& transfer, std::span<std::byte> into, UserOperation* operation) {
  if (free_tickets_.empty()) {
    free_tickets_.push_back(static_cast<wire::Ticket>(entries_.size()));
    entries_.emplace_back();
  }
  transfer.ticket = free_tickets_.back();
  free_tickets_.pop_back();
  transfer.done = false;
  entries_[transfer.ticket] = {&transfer, into, operation};
  return transfer.ticket;
}

void Channel::post(wire::Command command, std::span<const std::byte> payload) {
  command.payload_bytes = std::ssize(payload);
  if (command.payload_bytes > wire::largest_inline_payload) {
    catch_up(command.payload_bytes);
    write_heap(mailbox_->reserved_offset, payload);
    payload = {};
  }
  // Room always remains for a wait.
  const std::size_t room = 2 * sizeof command + to_size(wire::padded(std::ssize(payload)));
  if (command_bytes_ + room > mailbox_->data.size()) catch_up(0);
  append(command, payload);
}

void Channel::append(const wire::Command& command, std::span<const std::byte> inline_payload) {
  auto* stamped = new (&mailbox_->data[command_bytes_]) wire::Command(command);
  stamped->time = clock;
  stamped->computed = std::exchange(computed, 0);
  stamped->slept = std::exchange(slept, 0);
  for (std::size_t i = 0; i < stamped->call.size() && call[i] != '\0'; ++i) stamped->call[i] = call[i];
  if (!inline_payload.empty())
    std::memcpy(static_cast<void*>(stamped + 1), inline_payload.data(), inline_payload.size());
  command_bytes_ += sizeof command + to_size(wire::padded(std::ssize(inline_payload)));
  mailbox_->command_bytes.store(static_cast<std::uint32_t>(command_bytes_), std::memory_order_release);
}

void Channel::catch_up(Bytes reserve_bytes) {
  mailbox_->reserve_bytes = reserve_bytes;
  append({.kind = wire::Kind::wait, .wait = {}}, {});
  block();
  mailbox_->reserve_bytes = 0;
}

void Channel::await(std::span<Transfer* const> transfers, std::size_t needed, bool futile_poll) {
  awaited_.clear();
  for (const Transfer* transfer : transfers) {
    if (!transfer->done) awaited_.push_back(transfer->ticket);
  }
  for (const wire::Ticket ticket : awaited_) entries_[ticket].pays_at_once = needed == awaited_.size();
  post({.kind = wire::Kind::wait, .wait = {static_cast<std::uint32_t>(needed), futile_poll}},
       std::as_bytes(std::span(awaited_)));
  block();
}

void Channel::block() {
  for (;;) {
    // The engine has ranks flush in the order of simulated time.
    mailbox_->has_output = has_buffered_lines();
    hand_over();
    await_turn();
    switch (mailbox_->errand) {
      case wire::Errand::resume:
        take_replies();
        clock = std::max(clock, mailbox_->now);
        command_bytes_ = 0;
        return;
      case wire::Errand::take_replies:
        take_replies();
        break;
      case wire::Errand::apply_operation:
        apply_operation(mailbox_->operands);
        break;
      case wire::Errand::flush_output:
        std::fflush(stdout);
        break;
    }
  }
}

void Channel::close() {
  append({.kind = wire::Kind::finalize}, {});
  mailbox_->has_output = 0;
  hand_over();
}

void Channel::hand_over() {
  mailbox_->turn.store(wire::Turn::engine);
  if (--header_->running == header_->ring_at) wire::ring(header_->engine_bell);
}

void Channel::await_turn() {
  const auto has_turn = [&] { return mailbox_->turn.load() == wire::Turn::rank; };
  if (spins_ && spinner_.spin_until(has_turn)) return;
  wire::Turn awake = wire::Turn::engine;
  mailbox_->turn.compare_exchange_strong(awake, wire::Turn::engine_and_rank_asleep);
  wire::Bell& bell = header_->rank_bells[wire::bell_of(rank_)];
  for (;;) {
    const std::uint32_t heard = bell;
    if (has_turn()) return;
    wire::await_ring(bell, heard, wire::bell_bit_of(rank_));
    if (has_turn()) return;
  }
}

void Channel::take_replies() {
  for (std::size_t at = 0; at < mailbox_->reply_bytes;) {
    const auto& reply = reinterpret_cast<const wire::Reply&>(mailbox_->data[at]);
    at += sizeof reply;
    if (reply.is_result) {
      finish(reply.result);
      continue;
    }
    const auto [length, heap_offset, length_of_all] = reply.fragment;
    const bool is_inline = heap_offset == wire::follows_inline;
    std::span<std::byte>& unfilled = entries_[reply.ticket].unfilled;
    if (length_of_all > 0) fault_in(unfilled.first(to_size(length_of_all)));
    std::memcpy(unfilled.data(), is_inline ? &mailbox_->data[at] : heap_at(heap_offset, length), to_size(length));
    unfilled = unfilled.subspan(to_size(length));
    if (is_inline) at += to_size(wire::padded(length));
  }
}

// A fresh buffer would take a page fault for every page copied, and asking for them all at once costs far less.
void Channel::fault_in(std::span<std::byte> buffer) {
  constexpr std::uintptr_t page = 4 * KiB;
  constexpr int populate_for_writing = 23;  // MADV_POPULATE_WRITE, which older kernels refuse
  const auto start = reinterpret_cast<std::uintptr_t>(buffer.data());
  std::uintptr_t& known = faulted_in_[start / page % faulted_in_.size()];
  if (buffer.size() < 16 * page || std::exchange(known, start ^ buffer.size()) == (start ^ buffer.size())) return;
  madvise(reinterpret_cast<void*>(start / page * page), buffer.size() + start % page, populate_for_writing);
}

void Channel::finish(const wire::Result& result) {
  const Entry entry = entries_[result.ticket];
  free_tickets_.push_back(result.ticket);
  if (result.handle != 0) last_handle = result.handle;
  // Results come in the order in which they ended, so paying for one overlaps with waiting for the next.
  if (entry.pays_at_once) clock = std::max(clock, result.finished) + result.overhead;
  entry.transfer->unpaid_overhead = entry.pays_at_once ? 0 : result.overhead;
  entry.transfer->outcome = {result.sender_rank, result.tag, result.bytes, result.cancelled != 0};
  entry.transfer->done = true;
  entry.transfer->on_done();
}

// The user's function gets private, aligned copies.
void Channel::apply_operation(const wire::Operands& operands) {
  const auto copy_of = [&](Bytes offset) {
    const std::byte* data = heap_at(offset, operands.bytes);
    return std::vector<std::byte>(data, data + operands.bytes);
  };
  const std::vector<std::byte> left = copy_of(operands.left);
  std::vector<std::byte> right = copy_of(operands.right);
  entries_[operands.ticket].operation->apply(left.data(), right.data(), operands.elements);
  write_heap(operands.into, right);
}

const std::byte* Channel::heap_at(Bytes offset, Bytes length) {
  if (offset + length > std::ssize(heap_)) {
    const std::size_t size = std::bit_ceil(to_size(std::max(offset + length, 256 * MiB)));
    void* memory = heap_.empty() ? mmap(nullptr, size, PROT_READ, MAP_SHARED, header_->heap_file, 0)
                                 : mremap(heap_.data(), heap_.size(), size, MREMAP_MAYMOVE);
    if (memory == MAP_FAILED) abort(1, "cannot map the memory that holds its messages");
    heap_ = {static_cast<std::byte*>(memory), size};
  }
  return heap_.data() + offset;
}

void Channel::write_heap(Bytes offset, std::span<const std::byte> data) const {
  while (!data.empty()) {
    const ssize_t written = pwrite(header_->heap_file, data.data(), data.size(), offset);
    if (written < 0 && errno == EINTR) continue;
    if (written < 0)
      abort(1, errno == EFAULT ? "passed a buffer that is shorter than its count" : std::strerror(errno));
    offset += written;
    data = data.subspan(to_size(written));
  }
}

}  // namespace tutti::link
