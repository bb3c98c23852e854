#pragma once

#include <coroutine>
#include <utility>

#include "collective/frame_pool.hpp"

namespace tutti::inline collective {

// One rank's part in an algorithm: a coroutine that starts when it is begun or awaited.
// Take coroutine arguments by value, because the caller's may be gone by then.
class [[nodiscard]] Steps {
 public:
  struct promise_type {
    struct ResumeCaller : std::suspend_always {
      std::coroutine_handle<> await_suspend(std::coroutine_handle<promise_type> self) const noexcept {
        const std::coroutine_handle<> caller = self.promise().caller;
        return caller ? caller : std::noop_coroutine();
      }
    };

    static void* operator new(std::size_t bytes) { return take_frame(bytes); }
    static void operator delete(void* frame, std::size_t bytes) { return_frame(frame, bytes); }

    Steps get_return_object() { return Steps(std::coroutine_handle<promise_type>::from_promise(*this)); }
    std::suspend_always initial_suspend() noexcept { return {}; }
    ResumeCaller final_suspend() noexcept { return {}; }
    void return_void() {}
    void unhandled_exception() { throw; }  // straight to the executor, which abandons the call

    std::coroutine_handle<> caller;
  };

  Steps() = default;  // nothing to do
  Steps(Steps&& other) noexcept : frame_(std::exchange(other.frame_, {})) {}
  Steps& operator=(Steps&& other) noexcept {
    std::swap(frame_, other.frame_);
    return *this;
  }
  ~Steps() {
    if (frame_) frame_.destroy();
  }

  // For executors: runs until the first wait that suspends. Check done() after this and after each resumption.
  void begin() const {
    if (frame_) frame_.resume();
  }
  bool done() const { return !frame_ || frame_.done(); }

  // The callee runs on the caller's stack until it first suspends, so a loop of short callees cannot overflow it.
  bool await_ready() const {
    begin();
    return done();
  }
  void await_suspend(std::coroutine_handle<> caller) const { frame_.promise().caller = caller; }
  void await_resume() const {}

 private:
  explicit Steps(std::coroutine_handle<promise_type> frame) : frame_(frame) {}

  std::coroutine_handle<promise_type> frame_;
};

}  // namespace tutti::inline collective
