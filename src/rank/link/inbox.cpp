#include "rank/link/inbox.hpp"

#include <algorithm>
#include <cstring>

namespace tutti::link {
namespace {

constexpr wire::LetterId absent_letter = 1;

std::uint32_t hash_of(const Inbox::Address& address) {
  const std::uint64_t salt = to_size(address.sender) << 32 | static_cast<std::uint32_t>(address.tag);
  return static_cast<std::uint32_t>(wire::derive_context(address.context, salt)) | 1;
}

}  // namespace

Inbox::Inbox(wire::Header& header, Rank owner)
    : header_(&header),
      slot_(reinterpret_cast<Slot*>(reinterpret_cast<std::byte*>(&header) + wire::inbox_offset(header.ranks, owner))),
      owner_(owner),
      capacity_(static_cast<std::uint32_t>(to_size(wire::inbox_bytes(header.ranks)) - sizeof(Slot))) {}

Inbox::Letter& Inbox::letter_at(std::uint64_t position) const {
  return reinterpret_cast<Letter*>(slot_ + 1)[position % capacity_ / sizeof(Letter)];
}

wire::LetterId Inbox::id_of(const Letter& letter) const {
  return absent_letter + 1 + static_cast<wire::LetterId>(&letter - &letter_at(0));
}

wire::LetterId Inbox::note_absent() const {
  ++slot_->absent;
  stop_listening();
  return absent_letter;
}

wire::LetterId Inbox::put(const Address& address, Rank sender_rank, std::span<const std::byte> data) const {
  if (data.size() > longest_letter()) return note_absent();
  const auto stride =
      static_cast<std::uint32_t>((data.size() + 2 * sizeof(Letter) - 1) / sizeof(Letter) * sizeof(Letter));
  std::uint64_t end = slot_->end.fetch_add(0);  // a plain read would have the kernel map the neighbouring pages too
  std::uint32_t gap = 0;                        // a letter does not wrap around
  do {
    const auto rest = static_cast<std::uint32_t>(capacity_ - end % capacity_);
    gap = rest < stride ? rest : 0;
    if (end + gap + stride > slot_->start + capacity_) return note_absent();
  } while (!slot_->end.compare_exchange_weak(end, end + gap + stride));

  if (gap > 0) {
    letter_at(end).is_taken = true;
    letter_at(end).stride = gap;
  }
  Letter& letter = letter_at(end + gap);
  letter.bytes = static_cast<std::uint32_t>(data.size());
  letter.address = address;
  letter.sender_rank = sender_rank;
  std::ranges::copy(data, reinterpret_cast<std::byte*>(&letter + 1));
  letter.stride = stride;
  stop_listening();
  if (std::uint32_t wanted = slot_->subscription;
      wanted == hash_of(address) && slot_->subscription.compare_exchange_strong(wanted, 0)) {
    const std::uint32_t place = header_->news_count++;
    if (place < to_size(header_->ranks)) wire::news(*header_, header_->ranks)[place] = owner_;
  }
  return id_of(letter);
}

Inbox::Prospect Inbox::match(std::span<Expectation> receives) const {
  // In this order: a sender counts an absent message before it makes room for its next.
  const std::uint64_t end = slot_->end;
  if (slot_->absent != 0) return Prospect::unknowable;

  for (Expectation& receive : receives) receive.letter = nullptr;
  std::size_t unmatched = receives.size();
  for (std::uint64_t at = slot_->start; at < end && letter_at(at).stride != 0; at += letter_at(at).stride) {
    const Letter& letter = letter_at(at);
    if (letter.is_taken) continue;
    const auto first = std::ranges::find_if(
        receives, [&](const Expectation& receive) { return !receive.letter && receive.address == letter.address; });
    if (first == receives.end()) continue;
    first->letter = &letter;
    if (--unmatched == 0) return Prospect::all_there;
  }
  return Prospect::may_yet_come;
}

Inbox::Prospect Inbox::await_match(std::span<Expectation> receives, wire::Spinner& spinner) const {
  const std::uint64_t end = slot_->end;
  Prospect prospect = match(receives);
  // An answer that is on its way comes sooner than the rank could tell everyone that it is idle.
  if (prospect == Prospect::may_yet_come && header_->running > 1 &&
      wire::glance_until([&] { return slot_->end != end && letter_at(end).stride != 0; })) {
    prospect = match(receives);
  }
  for (bool has_news = true; has_news && prospect == Prospect::may_yet_come;) {
    ++header_->listening;
    slot_->is_listening = true;
    prospect = match(receives);
    if (prospect == Prospect::may_yet_come) {
      spinner.spin_until([&] { return !slot_->is_listening || header_->listening >= header_->running; });
      has_news = !slot_->is_listening;
    }
    stop_listening();
    if (prospect == Prospect::may_yet_come) prospect = match(receives);
  }
  return prospect;
}

Inbox::Prospect Inbox::match_or_subscribe(std::span<Expectation> receives) const {
  const Prospect prospect = match(receives);
  if (prospect != Prospect::may_yet_come || std::ranges::count(receives, nullptr, &Expectation::letter) > 1)
    return prospect;
  slot_->subscription = hash_of(std::ranges::find(receives, nullptr, &Expectation::letter)->address);
  return match(receives);
}

// A sender does this for the owner, which then counts as at work before it has noticed.
void Inbox::stop_listening() const {
  if (slot_->is_listening && slot_->is_listening.exchange(false)) --header_->listening;
}

void Inbox::discard(wire::LetterId id) const {
  if (id == wire::no_letter) return;
  if (id == absent_letter) {
    --slot_->absent;
    return;
  }
  letter_at((id - absent_letter - 1) * sizeof(Letter)).is_taken = true;
  std::uint64_t start = slot_->start;
  for (const std::uint64_t end = slot_->end;
       start < end && letter_at(start).stride != 0 && letter_at(start).is_taken;) {
    Letter& oldest = letter_at(start);
    start += oldest.stride;
    std::memset(static_cast<void*>(&oldest), 0, oldest.stride);  // any part of it may become a letter's head
  }
  slot_->start.store(start, std::memory_order_release);
}

}  // namespace tutti::link
