#pragma once

#include <cstddef>
#include <vector>

namespace tutti::inline collective {

// Recycles coroutine frames within each thread, so that a repeated call allocates nothing.
// Any thread may return a frame, at any time until the process ends.
void* take_frame(std::size_t bytes);
void return_frame(void* frame, std::size_t bytes) noexcept;

template <typename T>
struct FrameAllocator {
  using value_type = T;
  FrameAllocator() = default;
  template <typename Other>
  explicit FrameAllocator(FrameAllocator<Other> /*stateless*/) {}
  T* allocate(std::size_t count) { return static_cast<T*>(take_frame(count * sizeof(T))); }
  void deallocate(T* items, std::size_t count) noexcept { return_frame(items, count * sizeof(T)); }
  bool operator==(const FrameAllocator&) const = default;
};

// The vector for use inside algorithms.
template <typename T>
using FrameVector = std::vector<T, FrameAllocator<T>>;

}  // namespace tutti::inline collective
