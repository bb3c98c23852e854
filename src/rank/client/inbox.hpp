#pragma once

#include <span>

#include "protocol/shared_memory.hpp"

namespace tutti::client {

// The short messages that have been sent to a rank and that it has not received yet, in the order of sending. Senders
// write them, and the engine never looks. They let the owner learn what a receive will get without asking when.
class Inbox {
 public:
  struct Address {
    protocol::Context context;
    Rank sender;
    int tag;

    bool operator==(const Address&) const = default;
    std::uint32_t hash() const;
  };

  // Its data follows it, or lies in the annex.
  struct alignas(32) Letter {
    enum class State : std::uint8_t { unmatched, claimed, taken };

    std::atomic<std::uint64_t> stamp;  // of its position, once the rest is written
    Address address;
    Rank sender_rank;
    std::uint16_t bytes;
    State state;
    bool uses_annex;

    std::uint32_t stride() const;
  };

  // A receive without wildcards.
  struct Expectation {
    std::uint64_t serial;  // in the order of posting
    Address address;
    protocol::Ticket ticket;
    const Letter* letter = nullptr;
  };

  enum class Prospect : std::uint8_t { all_there, may_yet_come, unknowable };

  Inbox() = default;
  Inbox(protocol::Header& header, Rank owner);

  // Gives protocol::absent_letter if the message is long or the inbox is full.
  protocol::LetterId put(const Address& address, Rank sender_rank, std::span<const std::byte> data) const;

  // The rest is for the owner.

  // `receives` are all that it has in progress, in order. Gives each the letter that MPI's matching gives it.
  Prospect match(std::span<Expectation> receives);
  // The same, but keeps trying for a moment.
  Prospect await_match(std::span<Expectation> receives);

  protocol::LetterId id_of(const Letter& letter) const;
  // Takes a probed message out of matching.
  void claim(protocol::LetterId id) const;
  // Once for every message that it receives. Copies as much as there is room for, if the message has a letter.
  void take(protocol::LetterId id, std::span<std::byte> room) const;

 private:
  // A place in the ring of letters and one in that of the annex. Both count all bytes ever used.
  struct Places {
    static constexpr std::uint64_t letter_mask = (std::uint64_t{1} << 40) - 1;
    static constexpr std::uint64_t annex_mask = (std::uint64_t{1} << 24) - 1;

    std::uint64_t letter : 40;  // once it would overflow, the inbox counts as full
    std::uint64_t annex : 24;
  };
  struct Slot {
    alignas(64) std::atomic<Places> end;
    std::atomic<Places> start_as_seen;  // by senders, who thus seldom need the owner's cache line
    alignas(64) std::atomic<Places> start;
    alignas(64) std::atomic<std::int32_t> absent;  // messages under way that have no letter, and might come before any
  };

  Letter& letter_at(std::uint64_t position) const;
  Letter& letter_of(protocol::LetterId id) const;
  bool is_written(std::uint64_t position) const;
  bool has_room_up_to(Places end) const;

  Slot* slot_ = nullptr;  // the ring follows it
  std::uint32_t capacity_ = 0;
  Bytes annex_offset_ = 0;
  std::uint64_t searched_up_to_ = 0;  // by the last match()
};

}  // namespace tutti::client
