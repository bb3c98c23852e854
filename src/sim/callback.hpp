#pragma once

#include <cstdint>
#include <span>
#include <type_traits>

namespace tutti::inline sim {

// A member function to call later with one number. Small, and never allocates.
class Callback {
 public:
  using Numbers = std::span<const std::uint64_t>;

  Callback() = default;

  // Callback::to<&Engine::on_arrival>(this, message_index)
  // A member that takes Numbers gets those of many callbacks in a row at once, and so can look ahead.
  template <auto member, typename Owner>
  static Callback to(Owner* owner, std::uint64_t argument) {
    Callback callback;
    callback.function_ = [](void* self, Numbers numbers) {
      if constexpr (std::is_invocable_v<decltype(member), Owner*, Numbers>) {
        (static_cast<Owner*>(self)->*member)(numbers);
      } else {
        for (const std::uint64_t number : numbers) (static_cast<Owner*>(self)->*member)(number);
      }
    };
    callback.owner_ = owner;
    callback.argument_ = argument;
    return callback;
  }

  explicit operator bool() const { return function_ != nullptr; }
  void operator()() const { function_(owner_, {&argument_, 1}); }

 private:
  friend class EventQueue;
  using Function = void (*)(void*, Numbers);

  Function function_ = nullptr;
  void* owner_ = nullptr;
  std::uint64_t argument_ = 0;
};

}  // namespace tutti::inline sim
