#include "rank/link/channel.hpp"

#include <sys/mman.h>

#include <bit>
#include <cerrno>
#include <cstdio>
#include <cstring>
#include <utility>

namespace tutti::link {
namespace {

// How many bytes of commands a rank may run ahead by. With many ranks, a fresh page costs more than it saves.
constexpr std::uint32_t longest_lead = 64 * KiB;
constexpr std::uint32_t longest_lead_in_a_crowd = 6 * KiB;
constexpr std::size_t most_receives_to_pass = 32;

// Ranks read and write the heap as a file. Mapping it would cost each a fault for every piece, and more to undo.
void move_all(auto read_or_write, int file, auto data, Bytes offset) {
  while (!data.empty()) {
    const ssize_t moved = read_or_write(file, data.data(), data.size(), offset);
    if (moved < 0 && errno == EINTR) continue;
    if (moved < 0 && errno == EFAULT) abort(1, "passed a buffer that is shorter than its count");
    if (moved == 0 || (moved < 0 && errno == EBADF)) abort(1, closed_file_message);
    if (moved < 0) abort(1, std::strerror(errno));
    offset += moved;
    data = data.subspan(to_size(moved));
  }
}

}  // namespace

bool has_buffered_lines() {
  return stdout->_IO_write_ptr > stdout->_IO_write_base && stdout->_IO_write_ptr[-1] == '\n';
}

void Channel::open(wire::Header& header, wire::Mailbox& mailbox, Rank rank) {
  rank_ = rank;
  spins_ = header.ranks_spin != 0;
  header_ = &header;
  mailbox_ = &mailbox;
  inbox_ = Inbox(header, rank);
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

void Channel::expect(wire::Ticket ticket, std::optional<Inbox::Address> address) {
  entries_[ticket].expected = address;
  entries_[ticket].serial = ++receives_posted_;
}

wire::LetterId Channel::put_letter(Rank to, const Inbox::Address& address, Rank sender_rank,
                                   std::span<const std::byte> data) {
  return header_->ranks_run_ahead ? Inbox(*header_, to).put(address, sender_rank, data) : wire::no_letter;
}

void Channel::post(wire::Command command, std::span<const std::byte> payload) {
  command.payload_bytes = std::ssize(payload);
  if (command.payload_bytes > wire::largest_inline_payload) {
    catch_up(command.payload_bytes);
    move_all(pwrite, header_->heap_file, payload, mailbox_->reserved_offset);
    payload = {};
  }
  // Room always remains for a wait. Whether earlier ones were passed is chance, and must not matter.
  const std::size_t room = 2 * sizeof command + to_size(wire::padded(std::ssize(payload)));
  if (command_bytes_ - passed_bytes_ + room > mailbox_->data.size() - longest_lead) catch_up(0);
  append(command, payload);
}

void Channel::append(const wire::Command& command, std::span<const std::byte> inline_payload) {
  auto* stamped = new (&mailbox_->data[command_bytes_]) wire::Command(command);
  stamped->time = elapsed;
  stamped->computed = std::exchange(computed, 0);
  stamped->slept = std::exchange(slept, 0);
  for (std::size_t i = 0; i < stamped->call.size() && call[i] != '\0'; ++i) stamped->call[i] = call[i];
  if (!inline_payload.empty())
    std::memcpy(static_cast<void*>(stamped + 1), inline_payload.data(), inline_payload.size());
  command_bytes_ += static_cast<std::uint32_t>(sizeof command + to_size(wire::padded(std::ssize(inline_payload))));
  mailbox_->command_bytes.store(command_bytes_, std::memory_order_release);
}

void Channel::catch_up(Bytes reserve_bytes) {
  mailbox_->reserve_bytes = reserve_bytes;
  append({.kind = wire::Kind::wait, .wait = {}}, {});
  block(false);
  mailbox_->reserve_bytes = 0;
}

void Channel::await(std::span<Transfer* const> transfers, std::size_t needed, bool futile_poll) {
  awaited_.clear();
  for (const Transfer* transfer : transfers) {
    if (!transfer->done) awaited_.push_back(transfer->ticket);
  }
  post({.kind = wire::Kind::wait, .wait = {static_cast<std::uint32_t>(needed), futile_poll}},
       std::as_bytes(std::span(awaited_)));
  block(needed > 0 && needed == awaited_.size() && may_pass());
}

// After passing, the rank must know just what it would after stopping, and have no lines that are due out first.
bool Channel::may_pass() {
  if (!header_->ranks_run_ahead || command_bytes_ > (spins_ ? longest_lead : longest_lead_in_a_crowd)) return false;
  if (awaited_.size() != entries_.size() - free_tickets_.size() || awaited_.size() > most_receives_to_pass)
    return false;
  expectations_.clear();
  for (const wire::Ticket ticket : awaited_) {
    const Entry& entry = entries_[ticket];
    if (!entry.expected) return false;
    expectations_.push_back({entry.serial, *entry.expected, ticket});
  }
  std::ranges::sort(expectations_, {}, &Inbox::Expectation::serial);
  return !has_buffered_lines();
}

bool Channel::pass() {
  const auto room_of = [&](const Inbox::Expectation& receive) { return entries_[receive.ticket].unfilled; };
  const auto is_short = [&](const Inbox::Expectation& receive) {
    return room_of(receive).size() <= inbox_.longest_letter();
  };
  const bool listens = spins_ && std::ranges::all_of(expectations_, is_short);
  const Inbox::Prospect prospect =
      listens ? inbox_.await_match(expectations_, spinner_) : inbox_.match_or_subscribe(expectations_);
  mailbox_->would_listen = (listens || !spins_) && prospect == Inbox::Prospect::may_yet_come;
  if (prospect != Inbox::Prospect::all_there) return false;
  for (const Inbox::Expectation& receive : expectations_) {
    const Inbox::Letter& letter = *receive.letter;
    std::copy_n(letter.data().begin(), std::min(letter.data().size(), room_of(receive).size()),
                room_of(receive).begin());
    finish({receive.ticket, letter.sender_rank, letter.address.tag, 0, inbox_.id_of(letter), letter.bytes});
  }
  return true;
}

void Channel::block(bool passable) {
  elapsed = 0;
  mailbox_->would_listen = mailbox_->needs_only_time = 0;
  mailbox_->stopped_at = command_bytes_;
  do {
    if (passable && pass()) {
      inbox_.unsubscribe();
      mailbox_->passed_up_to = passed_bytes_ = command_bytes_;
      return;
    }
  } while (stop() == wire::Errand::listen);
  if (passable) inbox_.unsubscribe();
  take_replies();
  command_bytes_ = passed_bytes_ = 0;
}

// Does the engine's errands until one lets the rank go on.
wire::Errand Channel::stop() {
  for (;;) {
    // The engine has ranks flush in the order of simulated time.
    mailbox_->has_output = has_buffered_lines();
    hand_over();
    await_turn();
    switch (mailbox_->errand) {
      case wire::Errand::resume:
      case wire::Errand::listen:
        return mailbox_->errand;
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

Seconds Channel::clock() {
  while (mailbox_->heard_up_to.load(std::memory_order_acquire) != passed_bytes_) {
    if (is_closed_) {
      const timespec pause{0, 1'000'000};
      syscall(SYS_nanosleep, &pause, nullptr);
    } else {
      mailbox_->stopped_at = passed_bytes_;
      mailbox_->needs_only_time = 1;
      mailbox_->would_listen = 0;
      stop();
    }
  }
  return mailbox_->now + elapsed;
}

void Channel::close() {
  append({.kind = wire::Kind::finalize}, {});
  is_closed_ = true;
  mailbox_->stopped_at = command_bytes_;
  mailbox_->has_output = mailbox_->would_listen = 0;
  hand_over();
}

void Channel::hand_over() {
  const Rank next = std::exchange(mailbox_->next_in_line, -1);
  if (next >= 0 && next < header_->ranks) wire::ring(wire::process_records(*header_)[next].bell);
  mailbox_->turn.store(wire::Turn::engine);
  if (--header_->running == header_->ring_at) wire::ring(header_->engine_bell);
}

void Channel::await_turn() {
  const auto has_turn = [&] { return mailbox_->turn.load() == wire::Turn::rank; };
  if (spins_ && spinner_.spin_until(has_turn)) return;
  wire::Turn awake = wire::Turn::engine;
  mailbox_->turn.compare_exchange_strong(awake, wire::Turn::engine_and_rank_asleep);
  wire::Bell& bell = wire::process_records(*header_)[rank_].bell;
  for (;;) {
    const std::uint32_t heard = bell;
    if (has_turn()) return;
    wire::await_ring(bell, heard);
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
    if (is_inline) {
      std::memcpy(unfilled.data(), &mailbox_->data[at], to_size(length));
      at += to_size(wire::padded(length));
    } else {
      move_all(pread, header_->heap_file, unfilled.first(to_size(length)), heap_offset);
    }
    unfilled = unfilled.subspan(to_size(length));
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
  Transfer& transfer = *std::exchange(entries_[result.ticket], {}).transfer;
  free_tickets_.push_back(result.ticket);
  inbox_.discard(result.letter);
  if (result.handle != 0) last_handle = result.handle;
  transfer.unpaid_overhead = result.overhead;
  transfer.outcome = {result.sender_rank, result.tag, result.bytes, result.cancelled != 0};
  transfer.done = true;
  transfer.on_done();
}

// The user's function gets private, aligned copies.
void Channel::apply_operation(const wire::Operands& operands) {
  const auto copy_of = [&](Bytes offset) {
    std::vector<std::byte> data(to_size(operands.bytes));
    move_all(pread, header_->heap_file, std::span(data), offset);
    return data;
  };
  const std::vector<std::byte> left = copy_of(operands.left);
  std::vector<std::byte> right = copy_of(operands.right);
  entries_[operands.ticket].operation->apply(left.data(), right.data(), operands.elements);
  move_all(pwrite, header_->heap_file, std::span(right), operands.into);
}

}  // namespace tutti::link
