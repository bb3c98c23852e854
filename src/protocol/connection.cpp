#include "protocol/connection.hpp"

#include <sys/mman.h>

namespace tutti::protocol {

Connection::Connection(Header& header, Mailbox& mailbox, ConnectionHost& host)
    : header_(header),
      mailbox_(mailbox),
      host_(host),
      config_(header.config),
      client_(*this, config_.costs, config_.reports_collects),
      commands_(mailbox.data, mailbox.command_bytes) {}

// Mapping the arena instead would cost each process a page fault for every piece, and more to undo.
void Connection::copy_whole(auto read_or_write, auto data, Bytes offset) {
  const int file = config_.arena_files.at(arena_file_of(offset));
  while (!data.empty()) {
    const ssize_t moved = read_or_write(file, data.data(), data.size(), within_arena_file(offset));
    if (moved < 0 && errno == EINTR) continue;
    if (moved <= 0) host_.on_arena_error(moved < 0 ? errno : 0);
    offset += moved;
    data = data.subspan(to_size(moved));
  }
}

// Calls `visit` with each stretch and its offset.
void Connection::for_each_unfolded(auto data, const auto& visit) {
  for (std::size_t at = 0; at < data.size();) {
    const std::span<const std::byte> folded = host_.first_folded(data.subspan(at));
    const std::size_t end = to_size(folded.data() - data.data());
    if (end > at) visit(data.subspan(at, end - at), static_cast<Bytes>(at));
    at = end + folded.size();
  }
}

bool Connection::is_blank(const Command& command, std::span<const std::byte> payload) {
  constexpr std::size_t always_carried = 512;  // takes no more memory than the message's own records
  return payload.size() > always_carried && may_be_blank(command.kind) &&
         host_.first_folded(payload).size() == payload.size();
}

void Connection::post(const Command& command, std::span<const std::byte> payload) {
  if (is_blank(command, payload)) {
    Command blank = command;
    blank.is_blank = 1;
    return post(blank, {});
  }
  const bool is_inline = command.payload_bytes <= largest_inline_payload || command.is_blank != 0;
  if (!is_inline || !commands_.has_room(payload.size() + sizeof(Command))) {
    commands_.push({.kind = Kind::make_room,
                    .call = command.call,
                    .time = command.time,
                    .room = is_inline ? 0 : command.payload_bytes});
    block();
  }
  if (!is_inline) {
    for_each_unfolded(std::exchange(payload, {}),
                      [&](std::span<const std::byte> part, Bytes at) { copy_whole(pwrite, part, reserved_ + at); });
  }
  commands_.push(command, payload);
}

void Connection::block() {
  if (config_.threads_spin) mailbox_.core.store(sched_getcpu(), std::memory_order_relaxed);
  do protocol::block(mailbox_.state, header_.engine, config_.threads_spin ? &spinner_ : nullptr);
  while (!take_replies());
}

// Returns whether they end the wait.
bool Connection::take_replies() {
  QueueReader<Reply> replies(mailbox_.data, mailbox_.reply_bytes);
  commands_ = {mailbox_.data, mailbox_.command_bytes};
  Seconds work = 0;
  while (const std::optional<Reply> reply = replies.pop()) {
    switch (reply->kind) {
      case Reply::Kind::fragment:
        take_fragment(reply->fragment, replies);
        break;
      case Reply::Kind::result:
        client_.complete(reply->result);
        break;
      case Reply::Kind::apply_operation:
        work = apply_operation(reply->operands);
        break;
      case Reply::Kind::resume:
        reserved_ = reply->resumption.reserved;
        client_.resume(reply->resumption);
        return true;
    }
  }
  commands_.push({.kind = Kind::acknowledge, .work = work});
  return false;
}

void Connection::take_fragment(const Fragment& fragment, QueueReader<Reply>& replies) {
  std::span<std::byte>& unfilled = client_.unfilled(fragment.request);
  fault_in(unfilled.first(to_size(fragment.length_of_all)));
  const std::span<std::byte> into = unfilled.first(to_size(fragment.length));
  if (fragment.is_inline) {
    std::ranges::copy(*replies.pop_payload(into.size()), into.begin());
  } else {
    for_each_unfolded(into, [&](std::span<std::byte> part, Bytes at) {
      if (fragment.is_blank) return static_cast<void>(std::ranges::fill(part, std::byte{}));
      copy_whole(pread, part, fragment.offset + at);
    });
  }
  unfilled = unfilled.subspan(into.size());
}

// A fresh buffer would take a page fault for every page copied, and asking for them all at once costs far less.
void Connection::fault_in(std::span<std::byte> buffer) {
  constexpr std::uintptr_t page = 4 * KiB;
  constexpr int populate_for_writing = 23;  // MADV_POPULATE_WRITE, which older kernels refuse
  const auto start = reinterpret_cast<std::uintptr_t>(buffer.data());
  std::uintptr_t& known = faulted_in_[start / page % faulted_in_.size()];
  if (buffer.size() < 16 * page || std::exchange(known, start ^ buffer.size()) == (start ^ buffer.size())) return;
  if (!host_.first_folded(buffer).empty()) return;
  madvise(reinterpret_cast<void*>(start / page * page), buffer.size() + start % page, populate_for_writing);
}

// The user's function gets private, aligned copies.
Seconds Connection::apply_operation(const Operands& operands) {
  std::vector<std::byte> left(to_size(operands.bytes));
  std::vector<std::byte> right(left.size());
  copy_whole(pread, std::span(left), operands.left);
  copy_whole(pread, std::span(right), operands.right);
  const Seconds work = host_.apply(client_.transfer_of(operands.request), left.data(), right.data(), operands.elements);
  copy_whole(pwrite, std::span(right), operands.into);
  return work;
}

}  // namespace tutti::protocol
