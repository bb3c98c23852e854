#include "rank/client/channel.hpp"

#include <sys/mman.h>

#include <bit>
#include <cstdio>
#include <cstring>
#include <utility>

#include "rank/client/shared_files.hpp"

namespace tutti::client {
namespace {

// How many bytes of commands a rank may run ahead by. Each page of them takes memory, which adds up in a crowd.
constexpr Bytes room_for_lead = 256 * KiB;
constexpr Bytes all_leads = 64 * MiB;
constexpr std::size_t most_receives_to_pass = 32;

}  // namespace

bool has_buffered_lines() {
  return stdout->_IO_write_ptr > stdout->_IO_write_base && stdout->_IO_write_ptr[-1] == '\n';
}

void Channel::open(protocol::Header& header, protocol::Mailbox& mailbox, Rank rank) {
  rank_ = rank;
  spins_ = header.ranks_spin != 0;
  header_ = &header;
  mailbox_ = &mailbox;
  record_ = &protocol::process_records(header)[rank];
  lines_ = protocol::Lines(header);
  inbox_ = Inbox(header, rank);
  longest_lead_ = static_cast<std::uint32_t>(std::clamp(all_leads / header.ranks, 8 * KiB, room_for_lead));
}

protocol::Ticket Channel::track(Transfer& transfer, std::span<std::byte> into, UserOperation* operation) {
  if (free_tickets_.empty()) {
    free_tickets_.push_back(static_cast<protocol::Ticket>(entries_.size()));
    entries_.emplace_back();
  }
  transfer.ticket = free_tickets_.back();
  free_tickets_.pop_back();
  transfer.done = false;
  entries_[transfer.ticket] = {&transfer, into, operation};
  return transfer.ticket;
}

void Channel::expect(protocol::Ticket ticket, std::optional<Inbox::Address> address) {
  entries_[ticket].expected = address;
  entries_[ticket].serial = ++receives_posted_;
}

protocol::LetterId Channel::put_letter(Rank to, const Inbox::Address& address, Rank sender_rank,
                                       std::span<const std::byte> data) {
  if (!header_->ranks_run_ahead) return protocol::no_letter;
  const protocol::LetterId letter = Inbox(*header_, to).put(address, sender_rank, data);
  protocol::ProcessRecord& receiver = protocol::process_records(*header_)[to];
  if (letter != protocol::absent_letter && receiver.subscription.ends_with(address.hash()))
    lines_.assign(to, protocol::Errand::check_inbox);
  return letter;
}

void Channel::post(protocol::Command command, std::span<const std::byte> payload) {
  command.payload_bytes = std::ssize(payload);
  if (command.payload_bytes > protocol::largest_inline_payload) {
    catch_up(command.payload_bytes);
    write_shared(header_->heap_file, payload, mailbox_->reserved_offset);
    payload = {};
  }
  // Room always remains for a wait. Which waits were passed, and which messages got letters, is chance and must not
  // matter.
  const std::size_t bytes = sizeof command + to_size(protocol::padded(std::ssize(payload)));
  if (unwaited_bytes_ + bytes + sizeof command > mailbox_->data.size() - room_for_lead) catch_up(0);
  unwaited_bytes_ += bytes;
  append(command, payload.first(protocol::is_sent_as_letter(command) ? 0 : payload.size()));
}

void Channel::append(const protocol::Command& command, std::span<const std::byte> inline_payload) {
  auto* stamped = new (&mailbox_->data[command_bytes_]) protocol::Command(command);
  stamped->time = elapsed;
  stamped->computed = std::exchange(computed, 0);
  stamped->slept = std::exchange(slept, 0);
  for (std::size_t i = 0; i < stamped->call.size() && call[i] != '\0'; ++i) stamped->call[i] = call[i];
  if (!inline_payload.empty())
    std::memcpy(static_cast<void*>(stamped + 1), inline_payload.data(), inline_payload.size());
  command_bytes_ += static_cast<std::uint32_t>(sizeof command + to_size(protocol::padded(std::ssize(inline_payload))));
  mailbox_->command_bytes.store(command_bytes_, std::memory_order_release);
}

void Channel::catch_up(Bytes reserve_bytes) {
  mailbox_->reserve_bytes = reserve_bytes;
  append({.kind = protocol::Kind::wait, .wait = {}}, {});
  block(false);
  mailbox_->reserve_bytes = 0;
}

void Channel::await(std::span<Transfer* const> transfers, std::size_t needed, bool futile_poll) {
  awaited_.clear();
  for (const Transfer* transfer : transfers) {
    if (!transfer->done) awaited_.push_back(transfer->ticket);
  }
  post({.kind = protocol::Kind::wait, .wait = {static_cast<std::uint32_t>(needed), futile_poll}},
       std::as_bytes(std::span(awaited_)));
  block(needed > 0 && needed == awaited_.size() && may_pass());
}

// After passing, the rank must know just what it would after stopping, and have no lines that are due out first.
bool Channel::may_pass() {
  if (!header_->ranks_run_ahead || command_bytes_ > longest_lead_) return false;
  if (awaited_.size() != entries_.size() - free_tickets_.size() || awaited_.size() > most_receives_to_pass)
    return false;
  expectations_.clear();
  for (const protocol::Ticket ticket : awaited_) {
    const Entry& entry = entries_[ticket];
    if (!entry.expected) return false;
    expectations_.push_back({entry.serial, *entry.expected, ticket});
  }
  std::ranges::sort(expectations_, {}, &Inbox::Expectation::serial);
  return !has_buffered_lines();
}

Inbox::Prospect Channel::match_or_subscribe() {
  // An answer that is on its way comes sooner than the rank could stop and be woken.
  Inbox::Prospect prospect = spins_ ? inbox_.await_match(expectations_) : inbox_.match(expectations_);
  if (prospect != Inbox::Prospect::may_yet_come) return prospect;
  std::array<const Inbox::Expectation*, protocol::Subscription::most_letters> missing{};
  std::array<std::uint32_t, protocol::Subscription::most_letters> hashes{};
  std::size_t count = 0;
  for (const Inbox::Expectation& receive : expectations_) {
    if (receive.letter != nullptr || count == missing.size()) continue;
    missing[count] = &receive;
    hashes[count++] = receive.address.hash();
  }
  record_->subscription.open(std::span(hashes).first(count));
  prospect = inbox_.match(expectations_);
  for (std::size_t i = 0; i < count; ++i) {
    if (missing[i]->letter != nullptr) record_->subscription.note_found(i);
  }
  return prospect;
}

void Channel::pass() {
  for (const Inbox::Expectation& receive : expectations_) {
    const Inbox::Letter& letter = *receive.letter;
    finish({receive.ticket, letter.sender_rank, letter.address.tag, 0, inbox_.id_of(letter), letter.bytes});
  }
  mailbox_->passed_up_to = passed_bytes_ = command_bytes_;
}

void Channel::block(bool passable) {
  elapsed = 0;
  unwaited_bytes_ = 0;
  mailbox_->needs_only_time = 0;
  mailbox_->stopped_at = command_bytes_;
  for (protocol::Errand errand = protocol::Errand::check_inbox; errand == protocol::Errand::check_inbox;) {
    const Inbox::Prospect prospect = passable ? match_or_subscribe() : Inbox::Prospect::unknowable;
    if (prospect == Inbox::Prospect::all_there) return pass();
    errand = stop(prospect == Inbox::Prospect::may_yet_come);
  }
  take_replies();
  command_bytes_ = passed_bytes_ = 0;
}

// Does the engine's errands until it is resumed, or a sender wakes it.
protocol::Errand Channel::stop(bool has_subscribed) {
  for (;;) {
    // The engine has ranks flush in the order of simulated time.
    mailbox_->has_output = has_buffered_lines();
    if (!hand_over(std::exchange(has_subscribed, false))) return protocol::Errand::check_inbox;
    await_turn();
    switch (record_->errand) {
      case protocol::Errand::resume:
      case protocol::Errand::check_inbox:
        return record_->errand;
      case protocol::Errand::take_replies:
        take_replies();
        break;
      case protocol::Errand::apply_operation:
        apply_operation(mailbox_->operands);
        break;
      case protocol::Errand::flush_output:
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
      stop();
    }
  }
  return mailbox_->now + elapsed;
}

void Channel::close() {
  append({.kind = protocol::Kind::finalize}, {});
  is_closed_ = true;
  mailbox_->stopped_at = command_bytes_;
  mailbox_->has_output = 0;
  hand_over();
}

// Returns false, and keeps the turn, if the subscription's last letter has come meanwhile.
bool Channel::hand_over(bool has_subscribed) {
  record_->turn = protocol::Turn::engine;
  if (has_subscribed && record_->subscription.ends_by_stopping()) {
    record_->turn = protocol::Turn::rank;
    return false;
  }
  const bool is_awaited = --header_->running == header_->ring_at;
  lines_.pass_on(rank_);
  if (is_awaited) protocol::ring(header_->engine_bell);
  return true;
}

void Channel::await_turn() {
  const auto has_turn = [&] { return record_->turn == protocol::Turn::rank; };
  if (spins_ && spinner_.spin_until(has_turn)) return;
  protocol::Turn awake = protocol::Turn::engine;
  record_->turn.compare_exchange_strong(awake, protocol::Turn::engine_and_rank_asleep);
  protocol::Bell& bell = record_->bell;
  for (;;) {
    const std::uint32_t heard = bell;
    if (has_turn()) return;
    protocol::await_ring(bell, heard);
    prefetch();
    if (has_turn()) return;
  }
}

// Other ranks have pushed all this out of the caches, and many misses at once cost little more than one.
void Channel::prefetch() const {
  const auto fetch = [](const auto*... places) { (__builtin_prefetch(places), ...); };
  fetch(&inbox_, entries_.data(), free_tickets_.data(), stdout, header_);
  fetch(&mailbox_->command_bytes, &mailbox_->reply_bytes, mailbox_->data.data(), mailbox_->data.data() + 64);
}

void Channel::take_replies() {
  for (std::size_t at = 0; at < mailbox_->reply_bytes;) {
    const auto& reply = reinterpret_cast<const protocol::Reply&>(mailbox_->data[at]);
    at += sizeof reply;
    if (reply.is_result) {
      finish(reply.result);
      continue;
    }
    const auto [length, heap_offset, length_of_all] = reply.fragment;
    const bool is_inline = heap_offset == protocol::follows_inline;
    std::span<std::byte>& unfilled = entries_[reply.ticket].unfilled;
    if (length_of_all > 0) fault_in(unfilled.first(to_size(length_of_all)));
    if (is_inline) {
      std::memcpy(unfilled.data(), &mailbox_->data[at], to_size(length));
      at += to_size(protocol::padded(length));
    } else {
      read_shared(header_->heap_file, unfilled.first(to_size(length)), heap_offset);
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

void Channel::finish(const protocol::Result& result) {
  Entry& entry = entries_[result.ticket];
  Transfer& transfer = *entry.transfer;
  if (result.handle != 0) {
    last_handle = result.handle;
    inbox_.claim(result.letter);
  } else {
    inbox_.take(result.letter, entry.unfilled);
  }
  entry = {};
  free_tickets_.push_back(result.ticket);
  transfer.unpaid_overhead = result.overhead;
  transfer.outcome = {result.sender_rank, result.tag, result.bytes, result.cancelled != 0};
  transfer.done = true;
  transfer.on_done();
}

// The user's function gets private, aligned copies.
void Channel::apply_operation(const protocol::Operands& operands) {
  const auto copy_of = [&](Bytes offset) {
    std::vector<std::byte> data(to_size(operands.bytes));
    read_shared(header_->heap_file, std::span(data), offset);
    return data;
  };
  const std::vector<std::byte> left = copy_of(operands.left);
  std::vector<std::byte> right = copy_of(operands.right);
  entries_[operands.ticket].operation->apply(left.data(), right.data(), operands.elements);
  write_shared(header_->heap_file, std::span(right), operands.into);
}

}  // namespace tutti::client
