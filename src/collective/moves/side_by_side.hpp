#pragma once

#include "collective/call.hpp"

namespace tutti::inline collective {

// Passes one series of steps on to a call's executor, but keeps each wait for whoever drives it.
class Strand final : public Executor {
 public:
  explicit Strand(const Call& call) : outer_(call.wait(immediate).executor) {}

  void post_send(Rank to, Slice data, Batch& batch) override { outer_->post_send(to, data, batch); }
  void post_receive(Rank from, Slice into, Batch& batch) override { outer_->post_receive(from, into, batch); }
  bool suspend_for(Batch& batch, std::coroutine_handle<> waiter) override {
    awaited_ = &batch;
    waiter_ = waiter;
    return true;
  }
  void copy(Slice from, Slice to) override { outer_->copy(from, to); }
  void copy_strided(Slice from, Count from_stride, Slice to, Count to_stride, Count runs) override {
    outer_->copy_strided(from, from_stride, to, to_stride, runs);
  }
  void reduce(Slice left, Slice right, Slice into) override { outer_->reduce(left, right, into); }
  Buffer allocate(Count count) override { return outer_->allocate(count); }

  // Null once the steps have ended.
  Batch* awaited() const { return awaited_; }
  void resume() {
    awaited_ = nullptr;
    waiter_.resume();
  }

 private:
  Executor* outer_;
  Batch* awaited_ = nullptr;
  std::coroutine_handle<> waiter_;
};

// Runs first(call) and second(call) at once. They take turns to wait, so the order of steps never depends on timing.
// They must have no peer in common, and the peers of `second` must get on without any rank's `first`.
template <typename First, typename Second>
Steps side_by_side(Call c, First first, Second second) {
  Strand one(c);
  Strand other(c);
  const Steps of_one = first(c.through(one));
  const Steps of_other = second(c.through(other));
  of_one.begin();
  of_other.begin();
  while (one.awaited() != nullptr || other.awaited() != nullptr) {
    for (int turn = 0; turn < 2; ++turn) {
      Strand& strand = turn == 0 ? other : one;
      if (strand.awaited() == nullptr) continue;
      co_await c.wait(*strand.awaited());
      strand.resume();
    }
  }
}

}  // namespace tutti::inline collective
