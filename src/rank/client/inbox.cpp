#include "rank/client/inbox.hpp"

#include <algorithm>

#include "rank/client/launch.hpp"
#include "rank/client/shared_files.hpp"

namespace tutti::client {
namespace {

using Letter = Inbox::Letter;

constexpr std::size_t annex_bytes = protocol::annex_bytes;
constexpr std::size_t letters_to_a_ring = 4;  // at least

// Old data may lie where a letter is yet to be written. It looks like the stamp with a chance of 2^-64.
constexpr std::uint64_t stamp_of(std::uint64_t position) { return ~position * 0x9e3779b97f4a7c15; }

constexpr std::uint32_t stride_for(std::size_t bytes) {
  return static_cast<std::uint32_t>((bytes + 2 * sizeof(Letter) - 1) / sizeof(Letter) * sizeof(Letter));
}

// Nothing wraps around a ring.
constexpr std::uint64_t next_place(std::uint64_t end, std::size_t bytes, std::size_t ring) {
  const std::size_t rest = ring - end % ring;
  return rest < bytes ? end + rest : end;
}

// Follows a letter whose data is in the annex.
struct AnnexNote {
  std::uint32_t start;
};

std::byte* data_of(Letter& letter) { return reinterpret_cast<std::byte*>(&letter + 1); }
AnnexNote& note_of(Letter& letter) { return *reinterpret_cast<AnnexNote*>(&letter + 1); }

}  // namespace

std::uint32_t Letter::stride() const { return stride_for(uses_annex ? sizeof(AnnexNote) : bytes); }

std::uint32_t Inbox::Address::hash() const {
  const std::uint64_t salt = to_size(sender) << 32 | static_cast<std::uint32_t>(tag);
  return static_cast<std::uint32_t>(protocol::derive_context(context, salt));
}

Inbox::Inbox(protocol::Header& header, Rank owner)
    : slot_(
          reinterpret_cast<Slot*>(reinterpret_cast<std::byte*>(&header) + protocol::inbox_offset(header.ranks, owner))),
      capacity_(static_cast<std::uint32_t>(to_size(protocol::inbox_bytes(header.ranks)) - sizeof(Slot))),
      annex_offset_(protocol::annex_offset(header.ranks, owner)) {}

Letter& Inbox::letter_at(std::uint64_t position) const {
  return reinterpret_cast<Letter*>(slot_ + 1)[position % capacity_ / sizeof(Letter)];
}

Letter& Inbox::letter_of(protocol::LetterId id) const {
  return letter_at((id - protocol::first_letter) * sizeof(Letter));
}

protocol::LetterId Inbox::id_of(const Letter& letter) const {
  return protocol::first_letter + static_cast<protocol::LetterId>(&letter - &letter_at(0));
}

bool Inbox::is_written(std::uint64_t position) const { return letter_at(position).stamp == stamp_of(position); }

bool Inbox::has_room_up_to(Places end) const {
  const auto leaves_room = [&](Places start) {
    return end.letter >= start.letter && end.letter - start.letter <= capacity_ &&
           ((std::uint64_t{end.annex} - start.annex) & Places::annex_mask) <= annex_bytes;
  };
  return leaves_room(slot_->start_as_seen) || leaves_room(slot_->start_as_seen = slot_->start.load());
}

protocol::LetterId Inbox::put(const Address& address, Rank sender_rank, std::span<const std::byte> data) const {
  const bool uses_annex = data.size() > capacity_ / letters_to_a_ring;
  const std::uint32_t stride = stride_for(uses_annex ? sizeof(AnnexNote) : data.size());
  const std::size_t annexed = uses_annex ? data.size() : 0;
  Places end = slot_->end;
  std::uint64_t at = 0;
  std::uint64_t annex_at = 0;
  for (Places next{};;) {
    at = next_place(end.letter, stride, capacity_);
    annex_at = next_place(end.annex, annexed, annex_bytes);
    next = {(at + stride) & Places::letter_mask, (annex_at + annexed) & Places::annex_mask};
    if (annexed > annex_bytes / letters_to_a_ring || !has_room_up_to(next)) {
      ++slot_->absent;
      return protocol::absent_letter;
    }
    if (slot_->end.compare_exchange_weak(end, next)) break;
  }

  if (at != end.letter) {
    Letter& gap = letter_at(end.letter);
    gap.bytes = static_cast<std::uint16_t>(at - end.letter - sizeof(Letter));
    gap.state = Letter::State::taken;
    gap.uses_annex = false;
    gap.stamp = stamp_of(end.letter);
  }
  Letter& letter = letter_at(at);
  if (uses_annex) {
    write_shared(launch().control_file, data, annex_offset_ + static_cast<Bytes>(annex_at % annex_bytes));
    note_of(letter).start = static_cast<std::uint32_t>(annex_at);
  } else {
    std::ranges::copy(data, data_of(letter));
  }
  letter.address = address;
  letter.sender_rank = sender_rank;
  letter.bytes = static_cast<std::uint16_t>(data.size());
  letter.state = Letter::State::unmatched;
  letter.uses_annex = uses_annex;
  letter.stamp = stamp_of(at);
  return id_of(letter);
}

Inbox::Prospect Inbox::match(std::span<Expectation> receives) {
  for (Expectation& receive : receives) receive.letter = nullptr;
  std::size_t unmatched = receives.size();
  std::uint64_t& at = searched_up_to_;
  for (at = slot_->start.load().letter; unmatched > 0 && is_written(at); at += letter_at(at).stride()) {
    const Letter& letter = letter_at(at);
    if (letter.state != Letter::State::unmatched) continue;
    const auto first = std::ranges::find_if(
        receives, [&](const Expectation& receive) { return !receive.letter && receive.address == letter.address; });
    if (first == receives.end()) continue;
    first->letter = &letter;
    --unmatched;
  }
  // Only now: a sender counts an absent message before it writes its next letter.
  if (slot_->absent != 0) return Prospect::unknowable;
  return unmatched == 0 ? Prospect::all_there : Prospect::may_yet_come;
}

Inbox::Prospect Inbox::await_match(std::span<Expectation> receives) {
  const Prospect prospect = match(receives);
  if (prospect != Prospect::may_yet_come) return prospect;
  const std::uint64_t end = searched_up_to_;
  const std::atomic<std::uint64_t>& next = letter_at(end).stamp;
  const auto has_news = [&] { return next == stamp_of(end) || slot_->absent != 0; };
  return protocol::glance_until(has_news) ? match(receives) : prospect;
}

void Inbox::claim(protocol::LetterId id) const {
  if (id >= protocol::first_letter) letter_of(id).state = Letter::State::claimed;
}

void Inbox::take(protocol::LetterId id, std::span<std::byte> room) const {
  if (id == protocol::absent_letter) --slot_->absent;
  if (id < protocol::first_letter) return;
  Letter& letter = letter_of(id);
  room = room.first(std::min<std::size_t>(letter.bytes, room.size()));
  if (letter.uses_annex) {
    read_shared(launch().control_file, room, annex_offset_ + static_cast<Bytes>(note_of(letter).start % annex_bytes));
  } else {
    std::copy_n(data_of(letter), room.size(), room.begin());
  }
  letter.state = Letter::State::taken;
  Places start = slot_->start;
  while (is_written(start.letter) && letter_at(start.letter).state == Letter::State::taken) {
    Letter& oldest = letter_at(start.letter);
    if (oldest.uses_annex) start.annex = (note_of(oldest).start + oldest.bytes) & Places::annex_mask;
    start.letter = (start.letter + oldest.stride()) & Places::letter_mask;
  }
  slot_->start.store(start, std::memory_order_release);
}

}  // namespace tutti::client
