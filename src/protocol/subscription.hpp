#pragma once

#include <array>
#include <atomic>
#include <cstdint>
#include <span>

namespace tutti::protocol {

// The letters that a rank lacks in order to get on without the engine, known by hashes of their addresses. Whoever
// ends it, by sending the last letter or by stopping after that has come, gives the rank its turn.
class Subscription {
 public:
  static constexpr std::size_t most_letters = 8;

  // For the owner
  void open(std::span<const std::uint32_t> hashes) {
    for (std::size_t i = 0; i < hashes.size(); ++i) hashes_[i].store(hashes[i], std::memory_order_relaxed);
    state_ = (state_.load(std::memory_order_relaxed) | all_conditions) + 1 + (awake | (bit(hashes.size()) - 1));
  }
  void note_found(std::size_t letter) { state_ &= ~bit(letter); }
  bool ends_by_stopping() { return (state_.fetch_and(~awake) & all_conditions) == awake; }

  // For a sender
  bool ends_with(std::uint32_t hash) {
    std::uint64_t state = state_;
    for (std::size_t letter = 0; letter < most_letters && (state & all_conditions) >= bit(letter);) {
      if ((state & bit(letter)) == 0 || hashes_[letter].load(std::memory_order_relaxed) != hash) {
        ++letter;
      } else if (state_.compare_exchange_strong(state, state & ~bit(letter))) {
        return (state & all_conditions) == bit(letter);
      } else {
        letter = 0;
      }
    }
    return false;
  }

  // For the engine, before it gives the turn itself
  void cancel() { state_ |= awake; }

 private:
  static constexpr std::uint64_t bit(std::size_t index) { return std::uint64_t{1} << index; }
  static constexpr std::uint64_t awake = std::uint64_t{1} << most_letters;
  static constexpr std::uint64_t all_conditions = 2 * awake - 1;

  std::atomic<std::uint64_t> state_;  // a bit for each missing letter, then `awake`, then a count of subscriptions
  std::array<std::atomic<std::uint32_t>, most_letters> hashes_;
};

}  // namespace tutti::protocol
