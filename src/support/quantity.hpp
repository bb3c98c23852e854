#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "support/units.hpp"

namespace tutti::inline support {

// The largest size that can be written.
inline constexpr Bytes largest_size = Bytes{1} << 50;

// "4096", "64KiB", "1.5 MiB", "64k" (1024s) or "64kB" (1000s). Throws InputError.
Bytes parse_bytes(std::string_view text);

// Sizes separated by commas, where "4..1MiB" doubles from 4 up to 1 MiB. Throws InputError.
std::vector<Bytes> parse_byte_list(std::string_view text);

// Exact, and accepted by parse_bytes: "100", "64KiB".
std::string exact_bytes(Bytes bytes);

// Rounded for reading: "1.50 MiB", "12.3 us".
std::string readable_bytes(Bytes bytes);
std::string readable_seconds(Seconds seconds);

}  // namespace tutti::inline support
