#pragma once

#include <cstddef>
#include <memory>
#include <vector>

#include "support/units.hpp"

namespace tutti::native {

// Memory that lasts for one call. It grows to what the calls need, and then allocates no more.
class Scratch {
 public:
  Scratch() = default;
  Scratch(const Scratch&) = delete;
  Scratch& operator=(const Scratch&) = delete;
  ~Scratch();

  std::byte* take(Bytes bytes) {
    const Bytes start = wanted_;
    wanted_ += (bytes + alignment - 1) / alignment * alignment;
    return wanted_ <= capacity_ ? kept_.get() + start : extra_.emplace_back(allocate(bytes)).get();
  }

  void end_call() {
    if (wanted_ > capacity_) grow();
    wanted_ = 0;
  }

 private:
  static constexpr Bytes alignment = 64;
  struct Free {
    void operator()(std::byte* block) const { ::operator delete (block, std::align_val_t{alignment}); }
  };
  using Block = std::unique_ptr<std::byte, Free>;

  static Block allocate(Bytes bytes);
  void grow();

  Block kept_;
  Bytes capacity_ = 0;
  Bytes wanted_ = 0;
  std::vector<Block> extra_;
};

}  // namespace tutti::native
