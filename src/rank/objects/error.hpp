#pragma once

#include <fmt/core.h>

#include <cstdint>
#include <functional>
#include <string>

#include "rank/objects/attributes.hpp"
#include "support/units.hpp"

namespace tutti::rank {

// The error classes that this library raises.
enum class Fault : std::uint8_t {
  // Of files
  access,
  access_mode,
  bad_file,
  conversion,
  duplicate_representation,
  file,
  file_exists,
  file_in_use,
  input_output,
  no_space,
  no_such_file,
  not_same,
  quota,
  read_only,
  unsupported_representation,

  argument,
  buffer,
  communicator,
  count,
  dimensions,
  group,
  in_status,
  info,
  info_key,
  info_no_key,
  info_value,
  keyval,
  no_memory,
  operation,
  other,
  rank,
  request,
  root,
  session,
  tag,
  topology,
  truncation,
  type,
  unsupported,

  // Of process creation
  name,
  port,
  service,
  spawn,

  // Of windows
  assertion,
  displacement,
  epoch,
  lock_type,
  window,
  window_flavor,
  window_range,
  window_size,
};

struct ErrorContext;

struct ErrorHandler final : Object {
  using Function = std::function<void(ErrorContext&, int code)>;

  explicit ErrorHandler(bool fatal, Function function = {}) : fatal(fatal), function(std::move(function)) {}

  bool fatal;
  Function function;
  const char* owner_noun = nullptr;  // of the only kind of object that the function is for
};

// An object on which errors are raised: in MPI's terms a communicator, window, file or session.
struct ErrorContext : Attributed {
  bool errors_are_fatal() const { return !error_handler || error_handler->fatal; }

  Ref<ErrorHandler> error_handler;  // none means that errors are fatal
};

// Thrown up to the entry point, which gives it to an error handler.
struct Error {
  Fault fault;
  std::string message;
  Ref<ErrorContext> context;  // whose handler applies, if the call's arguments do not say
  std::optional<int> code;    // what a callback of the program's returned, which stands in for the class
};

// Gives the errors of `body` to the handler of `context`, for a call whose arguments do not name it.
void raising_on(ErrorContext& context, const auto& body) {
  try {
    body();
  } catch (Error& error) {
    error.context = &context;
    throw;
  }
}

[[noreturn, gnu::cold]] void throw_error(Fault fault, fmt::string_view pattern, fmt::format_args arguments);

template <class... Arguments>
[[noreturn, gnu::cold]] void fail(Fault fault, fmt::format_string<Arguments...> pattern, Arguments... arguments) {
  throw_error(fault, pattern, fmt::make_format_args(arguments...));
}

inline Count non_negative(Count value, const char* what, Fault fault = Fault::count) {
  if (value < 0) fail(fault, "the {} is negative ({})", what, value);
  return value;
}

inline Rank rank_below(Count size, Count rank, const char* what, Fault fault = Fault::rank) {
  if (rank < 0 || rank >= size) fail(fault, "the {} is {}, and must be from 0 to {}", what, rank, size - 1);
  return static_cast<Rank>(rank);
}

inline Count checked_product(Count a, Count b) {
  Count product = 0;
  if (__builtin_mul_overflow(a, b, &product)) fail(Fault::count, "a size of {} times {} overflows 64 bits", a, b);
  return product;
}

inline Count checked_sum(Count a, Count b) {
  Count sum = 0;
  if (__builtin_add_overflow(a, b, &sum)) fail(Fault::count, "a size of {} plus {} overflows 64 bits", a, b);
  return sum;
}

}  // namespace tutti::rank
