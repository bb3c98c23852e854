#pragma once

#include <array>
#include <cstdint>

namespace tutti::denoise {

inline std::uint64_t scrambled(std::uint64_t bits) { return (bits ^ bits >> 31U) * 0x9e3779b97f4a7c15; }
inline std::size_t slot_of(std::uint64_t key, std::size_t slots) { return (scrambled(key) >> 40U) % slots; }

// Entries by the number of a call site, where two numbers may share one. They lie in the order of their first use,
// since every page that a rank touches costs it a page fault. All zeros is an empty table.
template <typename Entry>
class SiteTable {
 public:
  Entry& entry_for(std::uint64_t key) {
    std::uint16_t& position = positions_[slot_of(key, slots)];
    if (position == 0) position = ++used_;
    return entries_[position];
  }
  // All zeros if there is none.
  const Entry& peek(std::uint64_t key) const { return entries_[positions_[slot_of(key, slots)]]; }

 private:
  static constexpr std::size_t slots = 1024;

  std::uint16_t used_;
  std::array<std::uint16_t, slots> positions_;
  std::array<Entry, slots + 1> entries_;
};

}  // namespace tutti::denoise
