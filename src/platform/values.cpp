#include "platform/values.hpp"

#include <fmt/core.h>

#include <array>
#include <charconv>
#include <cmath>
#include <map>
#include <optional>

#include "support/error.hpp"
#include "support/text.hpp"

namespace tutti::inline platform {
namespace {

using Units = std::map<std::string, double>;

// Far beyond anything physical, yet safe to multiply and divide.
constexpr double smallest_value = 1e-30;
constexpr double largest_value = 1e30;

constexpr std::array decimal_prefixes = {"", "k", "M", "G", "T", "P", "E", "Z", "Y"};
constexpr std::array binary_prefixes = {"", "Ki", "Mi", "Gi", "Ti", "Pi", "Ei", "Zi", "Yi"};
constexpr std::array spelled_prefixes = {"", "kilo", "mega", "giga", "tera", "peta", "exa", "zeta", "yotta"};

void add_multiples(Units& units, const std::array<const char*, 9>& prefixes, double step, const Units& bases) {
  for (auto [base, scale] : bases) {
    for (const char* prefix : prefixes) {
      units[prefix + base] = scale;
      scale *= step;
    }
  }
}

struct Reading {
  double number;
  std::string unit;
};

std::optional<Reading> read_number(std::string_view text) {
  const std::string word = trimmed(text);
  double number = 0;
  const auto [rest, error] = std::from_chars(word.data() + word.starts_with('+'), word.data() + word.size(), number);
  if (error != std::errc() || !std::isfinite(number)) return std::nullopt;
  return Reading{number, trimmed(rest)};
}

double parse_with_unit(std::string_view text, const Units& units, BareNumber bare, std::string_view advice) {
  const std::optional<Reading> reading = read_number(text);
  const bool is_bare = reading && reading->unit.empty() && (bare == BareNumber::accepted || reading->number == 0);
  if (!reading || reading->number < 0 || !(is_bare || units.contains(reading->unit))) {
    throw InputError(fmt::format("'{:.80}' is not {}", text, advice));
  }
  const double value = is_bare ? reading->number : reading->number * units.at(reading->unit);
  if (value > largest_value || (value != 0 && value < smallest_value)) {
    throw InputError(fmt::format("'{:.80}' is out of range", text));
  }
  return value;
}

double above_zero(double value, std::string_view what) {
  if (value == 0) throw InputError(fmt::format("{} must be above 0", what));
  return value;
}

std::string with_prefix(double value, std::string_view unit) {
  std::size_t prefix = 0;
  for (; value >= 1000 && prefix + 1 < decimal_prefixes.size(); ++prefix) value /= 1000;
  return fmt::format("{:.6g} {}{}", value, decimal_prefixes[prefix], unit);
}

}  // namespace

Seconds parse_duration(std::string_view text, BareNumber bare) {
  static const Units units = {{"ps", 1e-12},     {"ns", 1e-9}, {"us", 1e-6}, {"\u00b5s", 1e-6},
                              {"\u03bcs", 1e-6}, {"ms", 1e-3}, {"s", 1},     {"m", 60},
                              {"h", 3600},       {"d", 86400}, {"w", 604800}};
  return parse_with_unit(text, units, bare, "a time; write a number and a unit, such as 500ns, 1.5us or 2ms");
}

BytesPerSecond parse_bandwidth(std::string_view text, BareNumber bare) {
  static const Units units = [] {
    const Units bases = {{"Bps", 1}, {"B/s", 1}, {"bps", 0.125}, {"b/s", 0.125}, {"bit/s", 0.125}};
    Units all;
    add_multiples(all, decimal_prefixes, 1000, bases);
    add_multiples(all, binary_prefixes, 1024, bases);
    return all;
  }();
  constexpr auto advice = "a bandwidth; write a number and a unit, such as 500kBps, 12.5GBps (bytes) or 100Gbps (bits)";
  return above_zero(parse_with_unit(text, units, bare, advice), "a bandwidth");
}

double parse_speed(std::string_view text, BareNumber bare) {
  static const Units units = [] {
    Units all;
    add_multiples(all, decimal_prefixes, 1000, {{"f", 1}, {"flops", 1}, {"flop/s", 1}});
    add_multiples(all, spelled_prefixes, 1000, {{"flops", 1}});
    return all;
  }();
  return above_zero(parse_with_unit(text, units, bare, "a speed; write a number and a unit, such as 20Gf"), "a speed");
}

double parse_real(std::string_view text) {
  const std::optional<Reading> reading = read_number(text);
  if (!reading || !reading->unit.empty() || std::abs(reading->number) > largest_value) {
    throw InputError(fmt::format("'{:.80}' is not a number", text));
  }
  return reading->number;
}

std::int64_t parse_whole(std::string_view text, std::int64_t least, std::int64_t most) {
  const std::optional<Reading> reading = read_number(text);
  if (!reading || !reading->unit.empty() || reading->number != std::floor(reading->number) ||
      reading->number < static_cast<double>(least) || reading->number > static_cast<double>(most)) {
    throw InputError(fmt::format("'{:.80}' is not a whole number from {} to {}", text, least, most));
  }
  return static_cast<std::int64_t>(reading->number);
}

std::string duration_text(Seconds seconds) {
  if (seconds == 0 || seconds >= 1) return fmt::format("{:.6g} s", seconds);
  if (seconds >= 1e-3) return fmt::format("{:.6g} ms", seconds * 1e3);
  if (seconds >= 1e-6) return fmt::format("{:.6g} us", seconds * 1e6);
  return fmt::format("{:.6g} ns", seconds * 1e9);
}

std::string bandwidth_text(BytesPerSecond bandwidth) { return with_prefix(bandwidth, "B/s"); }
std::string speed_text(double flops_per_second) { return with_prefix(flops_per_second, "flop/s"); }

}  // namespace tutti::inline platform
