#include "collective/frame_pool.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <memory_resource>
#include <utility>

namespace tutti {
namespace {

#ifdef __SANITIZE_ADDRESS__
constexpr bool pooling = false;  // so that the sanitizer sees a frame's end
#else
constexpr bool pooling = true;
#endif

class FramePool {
 public:
  void* take(std::size_t bytes) {
    const SizeClass size = class_of(bytes);
    FreeFrame*& head = free_[size.index];
    return head ? std::exchange(head, head->next) : memory_.allocate(size.bytes);
  }

  void give_back(void* frame, std::size_t bytes) {
    FreeFrame*& head = free_[class_of(bytes).index];
    head = new (frame) FreeFrame{head};
  }

 private:
  struct FreeFrame {
    FreeFrame* next;
  };
  struct SizeClass {
    std::size_t index;
    std::size_t bytes;
  };

  // Fine steps for frames, of which there may be millions; powers of two for vectors.
  static constexpr std::size_t step = 32;
  static constexpr std::size_t fine_classes = 128;
  static SizeClass class_of(std::size_t bytes) {
    const std::size_t steps = std::max<std::size_t>(1, (bytes + step - 1) / step);
    if (steps < fine_classes) return {steps, steps * step};
    return {fine_classes + std::bit_width(bytes - 1), std::bit_ceil(bytes)};
  }

  std::array<FreeFrame*, fine_classes + 64> free_{};
  std::pmr::monotonic_buffer_resource memory_;
};

thread_local FramePool frame_pool;

}  // namespace

void* take_frame(std::size_t bytes) { return pooling ? frame_pool.take(bytes) : ::operator new(bytes); }

void return_frame(void* frame, std::size_t bytes) noexcept {
  if (pooling) {
    frame_pool.give_back(frame, bytes);
  } else {
    ::operator delete(frame);
  }
}

}  // namespace tutti
