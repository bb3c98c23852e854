#pragma once

#include <array>
#include <cstdint>
#include <stdexcept>
#include <string>
#include <string_view>

namespace tutti::inline verify {

enum class FaultKind : std::uint8_t {
  wrong_data,
  wrong_contributions,
  wrong_order,
  early_exit,
  deadlock,
  leftover_message,
  unequal_sizes,
  buffer_in_flight,
  unset_read,
  stray_write,
  out_of_range,
  invalid_step,
  unfinished_batch,
  too_many_steps,
  exception,
  never_ran,
};

constexpr std::string_view name_of(FaultKind kind) {
  constexpr std::array<std::string_view, 16> names = {
      "wrong data",       "wrong contributions", "wrong operand order", "early exit",
      "deadlock",         "leftover message",    "unequal sizes",       "buffer in flight",
      "unset read",       "stray write",         "out of range",        "invalid step",
      "unfinished batch", "too many steps",      "exception",           "never ran"};
  return names[static_cast<std::size_t>(kind)];
}

// Something that an algorithm did wrong. The first one ends a check.
struct Fault : std::runtime_error {
  Fault(FaultKind kind, const std::string& message) : std::runtime_error(message), kind(kind) {}

  FaultKind kind;
};

}  // namespace tutti::inline verify
