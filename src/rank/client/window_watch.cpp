#include "rank/client/window_watch.hpp"

#include <string_view>
#include <utility>

namespace tutti::client {

void WindowWatch::add(std::span<const std::byte> shared) {
  ++windows_;
  shared_bytes_ += std::ssize(shared);
  if (!shared.empty()) shared_.push_back(shared);
}

void WindowWatch::remove(std::span<const std::byte> shared) {
  --windows_;
  shared_bytes_ -= std::ssize(shared);
  std::erase_if(shared_, [&](std::span<const std::byte> memory) { return memory.data() == shared.data(); });
}

bool WindowWatch::has_changed() {
  constexpr Bytes compared_per_call = 64 * KiB;  // costs about as much as a visit to the engine
  if (shared_.empty()) return false;
  affordable_ += compared_per_call;
  if (affordable_ < shared_bytes_) return false;
  affordable_ = 0;
  std::size_t hash = 0;
  for (const std::span<const std::byte> memory : shared_)
    hash = 31 * hash + std::hash<std::string_view>()({reinterpret_cast<const char*>(memory.data()), memory.size()});
  return std::exchange(hash_, hash) != hash;
}

}  // namespace tutti::client
