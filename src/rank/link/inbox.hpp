#pragma once

#include <span>

#include "wire/futex.hpp"

namespace tutti::link {

// Copies of the short messages that have been sent to a rank and that it has not received yet, in the order of sending.
// Senders write them, and the engine never looks. They let the owner learn what a receive will get without asking when.
class Inbox {
 public:
  struct Address {
    wire::Context context;
    Rank sender;
    int tag;
    bool operator==(const Address&) const = default;
  };

  // Its data follows it.
  struct alignas(32) Letter {
    std::atomic<std::uint32_t> stride;  // to the next one; 0 until it is written
    std::uint32_t bytes;
    Address address;
    Rank sender_rank;
    bool is_taken;

    std::span<const std::byte> data() const { return {reinterpret_cast<const std::byte*>(this + 1), bytes}; }
  };

  // A receive without wildcards.
  struct Expectation {
    std::uint64_t serial;  // in the order of posting
    Address address;
    wire::Ticket ticket;
    const Letter* letter = nullptr;
  };

  enum class Prospect : std::uint8_t { all_there, may_yet_come, unknowable };

  Inbox() = default;
  Inbox(wire::Header& header, Rank owner);

  std::size_t longest_letter() const { return capacity_ / 8; }
  wire::LetterId put(const Address& address, Rank sender_rank, std::span<const std::byte> data) const;

  // The rest is for the owner.

  // `receives` are all that it has in progress, in order. Gives each the letter that MPI's matching gives it.
  Prospect match(std::span<Expectation> receives) const;
  // The same, but keeps trying for a moment, as long as some other rank is at work.
  Prospect await_match(std::span<Expectation> receives, wire::Spinner& spinner) const;

  // The same, but if just one letter is missing, has its sender put the owner in the news.
  Prospect match_or_subscribe(std::span<Expectation> receives) const;
  void unsubscribe() const { slot_->subscription.store(0, std::memory_order_relaxed); }

  wire::LetterId id_of(const Letter& letter) const;
  // Once for every message that it receives.
  void discard(wire::LetterId id) const;

 private:
  struct alignas(32) Slot {
    std::atomic<std::uint64_t> end;           // of the letters, counting all bytes ever used
    std::atomic<std::uint64_t> start;         // likewise
    std::atomic<std::int32_t> absent;         // messages under way that have no letter, and so might come before any
    std::atomic<std::uint32_t> subscription;  // the hash of an address, or 0
    std::atomic<bool> is_listening;
  };

  Letter& letter_at(std::uint64_t position) const;
  wire::LetterId note_absent() const;
  void stop_listening() const;

  wire::Header* header_ = nullptr;
  Slot* slot_ = nullptr;  // the ring follows it
  Rank owner_ = 0;
  std::uint32_t capacity_ = 0;
};

}  // namespace tutti::link
