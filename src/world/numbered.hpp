#pragma once

#include <cstdint>
#include <utility>
#include <vector>

namespace tutti::world {

// Values that go by a small number, such as a callback's argument, from put() until take().
template <typename T>
class Numbered {
 public:
  std::uint32_t put(T&& value) {
    if (unused_.empty()) {
      values_.push_back(std::move(value));
      return static_cast<std::uint32_t>(values_.size() - 1);
    }
    const std::uint32_t number = unused_.back();
    unused_.pop_back();
    values_[number] = std::move(value);
    return number;
  }

  T take(std::uint64_t number) {
    unused_.push_back(static_cast<std::uint32_t>(number));
    return std::move(values_[number]);
  }

 private:
  std::vector<T> values_;
  std::vector<std::uint32_t> unused_;
};

}  // namespace tutti::world
