#pragma once

#include <bit>

#include "collective/catalogue.hpp"

// The parameters and requirements that catalogue entries share.

namespace tutti::takes {

inline Parameter radix(std::int64_t default_value, std::int64_t least = 2) {
  return {"radix", default_value, least, 1024, {2, 4, 8}};
}
// Zero leaves the message in one piece.
inline Parameter segment(Bytes default_value) {
  return {"segment", default_value, 0, 1024 * GiB, {0, 8 * KiB, 64 * KiB, 512 * KiB}, true};
}
// Messages under way at once; zero sets no limit.
inline Parameter window(std::int64_t default_value, std::vector<std::int64_t> worth_trying = {}) {
  return {"window", default_value, 0, Blocks::endless, std::move(worth_trying)};
}
inline Parameter fanout(std::int64_t default_value) { return {"fanout", default_value, 1, 32, {2, 4, 8}}; }
inline Parameter dimensions() { return {"dimensions", 2, 2, 3, {2, 3}}; }
inline Parameter flag(std::string_view name) { return {name, 0, 0, 1}; }

}  // namespace tutti::takes

namespace tutti::needs {

inline constexpr Requirement commutative{"a commutative operation", [](const Shape& s) { return s.commutative; }};
inline constexpr Requirement uniform{"equally many ranks on every node",
                                     [](const Shape& s) { return s.layout.uniform(); }};
inline constexpr Requirement blocked{"consecutive ranks on each node",
                                     [](const Shape& s) { return s.layout.blocked(); }};
inline constexpr Requirement even_size{"an even number of ranks", [](const Shape& s) { return s.size() % 2 == 0; }};
inline constexpr Requirement power_of_two{"a power of two of ranks",
                                          [](const Shape& s) { return std::has_single_bit(to_size(s.size())); }};

}  // namespace tutti::needs
