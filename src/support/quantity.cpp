#include "support/quantity.hpp"

#include <fmt/format.h>

#include <array>
#include <charconv>
#include <cmath>
#include <map>

#include "support/error.hpp"
#include "support/text.hpp"

namespace tutti::inline support {
namespace {

std::string three_digits(double value, std::string_view unit) {
  return fmt::format("{:.{}f} {}", value, value < 9.995 ? 2 : value < 99.95 ? 1 : 0, unit);
}

}  // namespace

Bytes parse_bytes(std::string_view text) {
  static const std::map<std::string, double> units = {
      {"", 1},     {"b", 1},      {"k", 0x1p10},   {"kib", 0x1p10}, {"kb", 1e3},   {"m", 0x1p20},   {"mib", 0x1p20},
      {"mb", 1e6}, {"g", 0x1p30}, {"gib", 0x1p30}, {"gb", 1e9},     {"t", 0x1p40}, {"tib", 0x1p40}, {"tb", 1e12}};
  const std::string word = lower_trimmed(text);
  double number = 0;
  const auto [rest, error] = std::from_chars(word.data(), word.data() + word.size(), number);
  const auto unit = units.find(trimmed(rest));
  const double bytes = unit == units.end() ? -1 : number * unit->second;
  if (error != std::errc() || !(bytes >= 0) || bytes != std::floor(bytes)) {
    throw InputError(fmt::format("'{}' is not a size; write a whole number of bytes, such as 4096 or 64KiB", text));
  }
  if (bytes > static_cast<double>(largest_size))
    throw InputError(fmt::format("the size '{}' is past the limit of 1024TiB", text));
  return static_cast<Bytes>(bytes);
}

std::vector<Bytes> parse_byte_list(std::string_view text) {
  std::vector<Bytes> sizes;
  for (const std::string& item : trimmed_parts(text, ",")) {
    if (!sizes.empty() && item.size() >= 3 && item[0] == '0' && whole_number(item.substr(0, 3))) {
      throw InputError(fmt::format("commas separate sizes; write '{}' without thousands separators", text));
    }
    const std::size_t dots = item.find("..");
    const Bytes first = parse_bytes(item.substr(0, dots));
    const Bytes last = dots == std::string::npos ? first : parse_bytes(item.substr(dots + 2));
    if (last < first) throw InputError(fmt::format("the range '{}' is empty; put the smaller size first", item));
    for (Bytes size = first; size <= last; size = std::max<Bytes>(1, 2 * size)) sizes.push_back(size);
  }
  return sizes;
}

std::string exact_bytes(Bytes bytes) {
  if (bytes != 0 && bytes % GiB == 0) return fmt::format("{}GiB", bytes / GiB);
  if (bytes != 0 && bytes % MiB == 0) return fmt::format("{}MiB", bytes / MiB);
  if (bytes != 0 && bytes % KiB == 0) return fmt::format("{}KiB", bytes / KiB);
  return std::to_string(bytes);
}

std::string readable_bytes(Bytes bytes) {
  if (bytes < KiB) return fmt::format("{} B", bytes);
  constexpr std::array units = {"KiB", "MiB", "GiB", "TiB", "PiB"};
  double value = static_cast<double>(bytes) / KiB;
  std::size_t unit = 0;
  for (; value >= KiB && unit + 1 < units.size(); ++unit) value /= KiB;
  return three_digits(value, units[unit]);
}

std::string readable_seconds(Seconds seconds) {
  if (seconds == 0) return "0 s";
  if (seconds < 0.9995e-6) return three_digits(seconds * 1e9, "ns");
  if (seconds < 0.9995e-3) return three_digits(seconds * 1e6, "us");
  if (seconds < 0.9995) return three_digits(seconds * 1e3, "ms");
  return three_digits(seconds, "s");
}

}  // namespace tutti::inline support
