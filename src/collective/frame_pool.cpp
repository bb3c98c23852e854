#include "collective/frame_pool.hpp"

#include <pthread.h>

#include <algorithm>
#include <array>
#include <bit>
#include <memory_resource>
#include <mutex>
#include <utility>

namespace tutti::inline collective {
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

// Pools are never destroyed: programs call collectives from exit handlers, and a frame may outlive the thread that took
// it. A thread that ends leaves its pool to the next.
class PoolLender {
 public:
  PoolLender() { pthread_key_create(&loan_, take_back); }
  static PoolLender& instance() {
    static PoolLender& lender = *new PoolLender;
    return lender;
  }

  static FramePool& for_this_thread() {
    if (lent_ == nullptr) lent_ = instance().lend();
    return *lent_;
  }

 private:
  FramePool* lend() {
    const std::lock_guard lock(mutex_);
    if (idle_.empty()) idle_.push_back(new FramePool);
    FramePool* pool = idle_.back();
    idle_.pop_back();
    pthread_setspecific(loan_, pool);
    return pool;
  }

  static void take_back(void* pool) {
    const std::lock_guard lock(instance().mutex_);
    instance().idle_.push_back(static_cast<FramePool*>(pool));
    lent_ = nullptr;
  }

  static inline thread_local FramePool* lent_ = nullptr;
  pthread_key_t loan_{};
  std::mutex mutex_;
  std::vector<FramePool*> idle_;
};

}  // namespace

void* take_frame(std::size_t bytes) {
  return pooling ? PoolLender::for_this_thread().take(bytes) : ::operator new(bytes);
}

void return_frame(void* frame, std::size_t bytes) noexcept {
  if (pooling) {
    PoolLender::for_this_thread().give_back(frame, bytes);
  } else {
    ::operator delete(frame);
  }
}

}  // namespace tutti::inline collective
