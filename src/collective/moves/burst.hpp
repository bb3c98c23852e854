#pragma once

#include "collective/call.hpp"

namespace tutti::inline collective {

// Posts messages in bursts of a given size, each finished before the next begins. A burst of one is a blocking call;
// a size of zero sets no limit. Await every step, and finish() at the end.
class Burst {
 public:
  Burst(const Call& call, Count size) : call_(&call), size_(size), room_(size) {}
  // Shortens the first burst, so that the last of `messages` ends a full one.
  Burst(const Call& call, Count size, std::size_t messages) : Burst(call, size) {
    if (size > 0) room_ = (static_cast<Count>(messages) + size - 1) % size + 1;
  }

  Wait send(Rank to, Slice data) {
    if (size_ == 1) return call_->send(to, data);
    call_->post_send(to, data, batch_);
    return count_one();
  }
  Wait recv(Rank from, Slice into) {
    if (size_ == 1) return call_->recv(from, into);
    call_->post_recv(from, into, batch_);
    return count_one();
  }
  Wait finish() {
    room_ = size_;
    return std::exchange(is_open_, false) ? call_->wait(batch_) : Wait{};
  }

 private:
  Wait count_one() {
    is_open_ = true;
    return --room_ == 0 ? finish() : Wait{};
  }

  const Call* call_;
  Count size_;
  Count room_;
  bool is_open_ = false;
  Batch batch_;
};

// Keeps a sliding window of a stream's receives posted; a size of zero posts them all.
class ReceiveWindow {
 public:
  ReceiveWindow(Count size, Count receives)
      : receives_(receives), batches_(to_size(size == 0 ? receives : std::min(size, receives))) {}

  Count size() const { return static_cast<Count>(batches_.size()); }
  // Slides the window on to the receive numbered `index`, calling post(number, batch) for those that enter it.
  template <typename Post>
  void slide_to(Count index, const Post& post) {
    for (; posted_ < std::min(index + size(), receives_); ++posted_) post(posted_, batch_of(posted_));
  }
  // The same, and waits for that receive.
  template <typename Post>
  Wait wait(const Call& call, Count index, const Post& post) {
    slide_to(index, post);
    return call.wait(batch_of(index));
  }

 private:
  Batch& batch_of(Count index) { return batches_[to_size(index % size())]; }

  Count receives_;
  Count posted_ = 0;
  FrameVector<Batch> batches_;
};

}  // namespace tutti::inline collective
