#pragma once

#include <functional>
#include <memory>
#include <mutex>
#include <optional>

namespace tutti::inline support {

// A value that may be made only when it is first read, by any thread. Copies share that work.
template <typename Value>
class Lazy {
 public:
  Lazy() : own_(std::in_place) {}
  explicit Lazy(std::function<Value()> make) : shared_(std::make_shared<Shared>()) { shared_->make = std::move(make); }

  const Value& get() const {
    if (own_) return *own_;
    std::call_once(shared_->made, [this] { shared_->value = shared_->make(); });
    return *shared_->value;
  }

  // Other copies do not see the changes.
  Value& edit() {
    if (!own_) own_ = get();
    return *own_;
  }

 private:
  struct Shared {
    std::function<Value()> make;
    std::once_flag made;
    std::optional<Value> value;
  };

  std::optional<Value> own_;
  std::shared_ptr<Shared> shared_;
};

}  // namespace tutti::inline support
