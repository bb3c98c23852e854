#include "platform/limits.hpp"

#include <fmt/core.h>

#include "support/error.hpp"

namespace tutti::inline platform {

std::int32_t within_limit(std::int64_t count, std::int64_t limit, std::string_view what) {
  if (count > limit) throw InputError(fmt::format("too many {}: the limit is {}", what, limit));
  return static_cast<std::int32_t>(count);
}

}  // namespace tutti::inline platform
