#pragma once

#include <span>
#include <vector>

#include "protocol/lines.hpp"
#include "rank/client/client.hpp"
#include "rank/client/inbox.hpp"

namespace tutti::client {

// The rank's end of its mailbox: queues commands, hands the turn to the engine, and files the replies.
//
// A rank that waits for all that it has in progress, and finds all of it in its inbox, passes the wait and runs ahead.
// The engine gets the same commands either way, and so the same times: they count from the end of the wait before.
class Channel {
 public:
  void open(protocol::Header& header, protocol::Mailbox& mailbox, Rank rank);

  // Enters an operation whose data goes `into`, and returns its ticket.
  protocol::Ticket track(Transfer& transfer, std::span<std::byte> into = {}, UserOperation* operation = nullptr);
  // Marks a receive as one that a letter in the inbox may answer, or takes that back.
  void expect(protocol::Ticket ticket, std::optional<Inbox::Address> address);
  protocol::LetterId put_letter(Rank to, const Inbox::Address& address, Rank sender_rank,
                                std::span<const std::byte> data);
  bool has_unfinished() const { return entries_.size() > free_tickets_.size(); }

  // Stamps the command with the clock and the current call. Blocks only if the mailbox is too full for it.
  void post(protocol::Command command, std::span<const std::byte> payload = {});

  // Blocks until `needed` of the unfinished transfers are done. If that is all of them, pays for each as it ends.
  void await(std::span<Transfer* const> transfers, std::size_t needed, bool futile_poll = false);

  // Gives the engine the turn for good.
  void close();

  // The rank's clock. If it has run ahead, this waits for the engine to catch up.
  Seconds clock();

  Seconds elapsed = 0;   // since the end of the last wait
  Seconds computed = 0;  // since the last command
  Seconds slept = 0;
  const char* call = "";
  std::uint64_t last_handle = 0;  // of the latest result that had one

 private:
  struct Entry {
    Transfer* transfer = nullptr;
    std::span<std::byte> unfilled;
    UserOperation* operation = nullptr;
    std::optional<Inbox::Address> expected;
    std::uint64_t serial = 0;
  };

  void append(const protocol::Command& command, std::span<const std::byte> inline_payload);
  void catch_up(Bytes reserve_bytes);
  bool may_pass();
  Inbox::Prospect match_or_subscribe();
  void pass();
  void block(bool passable);
  protocol::Errand stop(bool has_subscribed = false);
  bool hand_over(bool has_subscribed = false);
  void await_turn();
  void prefetch() const;
  void take_replies();
  void fault_in(std::span<std::byte> buffer);
  void finish(const protocol::Result& result);
  void apply_operation(const protocol::Operands& operands);

  protocol::Header* header_ = nullptr;
  protocol::Mailbox* mailbox_ = nullptr;
  protocol::ProcessRecord* record_ = nullptr;
  protocol::Lines lines_;
  Rank rank_ = 0;
  bool spins_ = false;
  protocol::Spinner spinner_;
  bool is_closed_ = false;
  Inbox inbox_;
  std::uint32_t command_bytes_ = 0;
  std::uint32_t passed_bytes_ = 0;  // of those, up to the end of the last wait that it passed
  std::uint32_t longest_lead_ = 0;  // that those may be
  std::size_t unwaited_bytes_ = 0;  // since the last wait, counting what letters carry too
  std::uint64_t receives_posted_ = 0;
  std::vector<Inbox::Expectation> expectations_;
  std::vector<Entry> entries_;  // by ticket
  std::vector<protocol::Ticket> free_tickets_;
  std::vector<protocol::Ticket> awaited_;
  std::array<std::uintptr_t, 7> faulted_in_{};  // marks of recent buffers
};

// Whether standard output holds finished lines that it has not written yet.
bool has_buffered_lines();

}  // namespace tutti::client
