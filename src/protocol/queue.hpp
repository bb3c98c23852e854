#pragma once

#include <algorithm>
#include <atomic>
#include <cstring>
#include <optional>
#include <span>

// Both ends of a queue of messages in shared memory. Each is a fixed header and a payload, and `length` says how much
// has been written, so the reader may follow while the writer goes on.
namespace tutti::protocol {

using QueueLength = std::atomic<std::uint32_t>;

constexpr std::size_t padded(std::size_t bytes) { return (bytes + 7) & ~std::size_t{7}; }

template <typename Header>
class QueueWriter {
 public:
  QueueWriter(std::span<std::byte> memory, QueueLength& length) : memory_(memory), length_(&length) {}

  bool has_room(std::size_t payload) const { return used_ + sizeof(Header) + padded(payload) <= memory_.size(); }

  // There must be room.
  void push(const Header& header, std::span<const std::byte> payload = {}) {
    std::memcpy(&memory_[used_], &header, sizeof header);
    std::ranges::copy(payload, memory_.data() + used_ + sizeof header);
    used_ += static_cast<std::uint32_t>(sizeof header + padded(payload.size()));
    length_->store(used_, std::memory_order_release);
  }

 private:
  std::span<std::byte> memory_;
  QueueLength* length_;
  std::uint32_t used_ = 0;
};

// It stays inside the memory, whatever has been written there.
template <typename Header>
class QueueReader {
 public:
  QueueReader(std::span<const std::byte> memory, const QueueLength& length) : memory_(memory), length_(&length) {}

  // Nothing if no whole header has been written yet.
  std::optional<Header> pop() {
    const auto bytes = pop_payload(sizeof(Header));
    if (!bytes) return std::nullopt;
    Header header{};
    std::memcpy(static_cast<void*>(&header), bytes->data(), sizeof header);
    return header;
  }

  std::optional<std::span<const std::byte>> pop_payload(std::size_t bytes) {
    const std::size_t end = std::min<std::size_t>(length_->load(std::memory_order_acquire), memory_.size());
    if (read_ + padded(bytes) > end) return std::nullopt;
    const auto payload = memory_.subspan(read_, bytes);
    read_ += padded(bytes);
    return payload;
  }

 private:
  std::span<const std::byte> memory_;
  const QueueLength* length_;
  std::size_t read_ = 0;
};

}  // namespace tutti::protocol
