#pragma once

#include <string>
#include <string_view>

#include "support/units.hpp"

namespace tutti::inline platform {

// The values in platform files. All parsers ignore blanks around a value, and throw InputError.

// Whether a number without a unit means seconds, bytes a second or flops. Zero never needs a unit.
enum class BareNumber : std::uint8_t { accepted, refused };

Seconds parse_duration(std::string_view text, BareNumber bare);          // "50us", "1.2 ms"
BytesPerSecond parse_bandwidth(std::string_view text, BareNumber bare);  // "125MBps", "100 Gb/s"; never 0
double parse_speed(std::string_view text, BareNumber bare);              // "20Gf", "20 Gflop/s"; never 0
double parse_real(std::string_view text);
std::int64_t parse_whole(std::string_view text, std::int64_t least, std::int64_t most);

// To six digits, and accepted back: "1.2 us", "12.5 GB/s", "20 Gflop/s".
std::string duration_text(Seconds seconds);
std::string bandwidth_text(BytesPerSecond bandwidth);
std::string speed_text(double flops_per_second);

}  // namespace tutti::inline platform
