#pragma once

#include <cstddef>
#include <cstdint>

namespace tutti::inline support {

using Rank = std::int32_t;
using Bytes = std::int64_t;
using Count = std::int64_t;  // of elements
using Seconds = double;
using BytesPerSecond = double;

inline constexpr Bytes KiB = 1024;
inline constexpr Bytes MiB = 1024 * KiB;
inline constexpr Bytes GiB = 1024 * MiB;

// Ranks and sizes are signed, so that differences are safe; containers want them unsigned.
constexpr std::size_t to_size(std::int64_t non_negative) { return static_cast<std::size_t>(non_negative); }

}  // namespace tutti::inline support
