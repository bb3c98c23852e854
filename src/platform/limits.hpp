#pragma once

#include <string_view>

#include "support/units.hpp"

namespace tutti::inline platform {

inline constexpr std::int64_t most_ranks = 1 << 24;
inline constexpr std::int64_t most_hosts = 1 << 22;
inline constexpr std::int64_t most_cabinet_hosts = 1 << 18;  // which, unlike those of a cluster, take memory
inline constexpr std::int64_t most_links = 1 << 26;
inline constexpr std::int64_t most_cores = 1 << 16;  // of one host
inline constexpr std::int64_t most_levels = 16;      // of a fat tree; also the dimensions of a torus
inline constexpr std::int64_t deepest_zone = 32;
inline constexpr std::int64_t longest_name = 255;
inline constexpr Bytes largest_platform_file = 64 * MiB;  // also a hostfile
// The TOML parser recurses once for each dot of a key, and only the length of the text bounds that.
inline constexpr Bytes largest_machine_file = 32 * KiB;

// Returns `count`, or throws InputError if it is past `limit`. `what` is a plural: "hosts".
std::int32_t within_limit(std::int64_t count, std::int64_t limit, std::string_view what);

}  // namespace tutti::inline platform
