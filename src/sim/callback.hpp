#pragma once

#include <cstdint>

namespace tutti {

// A member function to call later with one number. Small, and never allocates.
class Callback {
 public:
  Callback() = default;

  // Callback::to<&Engine::on_arrival>(this, message_index)
  template <auto member, typename Owner>
  static Callback to(Owner* owner, std::uint64_t argument) {
    Callback callback;
    callback.function_ = [](void* self, std::uint64_t value) { (static_cast<Owner*>(self)->*member)(value); };
    callback.owner_ = owner;
    callback.argument_ = argument;
    return callback;
  }

  explicit operator bool() const { return function_ != nullptr; }
  void operator()() const { function_(owner_, argument_); }

 private:
  void (*function_)(void*, std::uint64_t) = nullptr;
  void* owner_ = nullptr;
  std::uint64_t argument_ = 0;
};

}  // namespace tutti
