#pragma once

#include <span>
#include <vector>

#include "rank/link/link.hpp"
#include "wire/futex.hpp"

namespace tutti::link {

// The rank's end of its mailbox: queues commands, hands the turn to the engine, and files the replies.
class Channel {
 public:
  void open(wire::Header& header, wire::Mailbox& mailbox, Rank rank);

  // Enters an operation whose data goes `into`, and returns its ticket.
  wire::Ticket track(Transfer& transfer, std::span<std::byte> into = {}, UserOperation* operation = nullptr);
  bool has_unfinished() const { return entries_.size() > free_tickets_.size(); }

  // Stamps the command with the clock and the current call. Blocks only if the mailbox is too full for it.
  void post(wire::Command command, std::span<const std::byte> payload = {});

  // Blocks until `needed` of the unfinished transfers are done. If that is all of them, pays for each as it ends.
  void await(std::span<Transfer* const> transfers, std::size_t needed, bool futile_poll = false);

  // Gives the engine the turn for good.
  void close();

  Seconds clock = 0;
  Seconds computed = 0;  // since the last command
  Seconds slept = 0;
  const char* call = "";
  std::uint64_t last_handle = 0;  // of the latest result that had one

 private:
  struct Entry {
    Transfer* transfer = nullptr;
    std::span<std::byte> unfilled;
    UserOperation* operation = nullptr;
    bool pays_at_once = false;
  };

  void append(const wire::Command& command, std::span<const std::byte> inline_payload);
  void catch_up(Bytes reserve_bytes);
  void block();
  void hand_over();
  void await_turn();
  void take_replies();
  void fault_in(std::span<std::byte> buffer);
  void finish(const wire::Result& result);
  void apply_operation(const wire::Operands& operands);
  const std::byte* heap_at(Bytes offset, Bytes length);
  void write_heap(Bytes offset, std::span<const std::byte> data) const;

  wire::Header* header_ = nullptr;
  wire::Mailbox* mailbox_ = nullptr;
  Rank rank_ = 0;
  bool spins_ = false;
  wire::Spinner spinner_;
  std::size_t command_bytes_ = 0;
  std::vector<Entry> entries_;  // by ticket
  std::vector<wire::Ticket> free_tickets_;
  std::vector<wire::Ticket> awaited_;
  std::span<std::byte> heap_;  // mapped only as far as it has been needed
  std::array<std::uintptr_t, 7> faulted_in_{};  // marks of recent buffers
};

// Whether standard output holds finished lines that it has not written yet.
bool has_buffered_lines();

}  // namespace tutti::link
