#pragma once

#include <algorithm>
#include <optional>
#include <string>
#include <string_view>

#include "rank/objects/object.hpp"

namespace tutti::rank {

// Hints, in the order in which they were first set.
struct Info final : Object {
  struct Hint {
    std::string key;
    std::string value;
  };

  static constexpr std::size_t longest_portable_value = 255;  // that every ABI takes

  auto find(std::string_view key) { return std::ranges::find(hints, key, &Hint::key); }

  std::optional<std::string_view> value_of(std::string_view key) const {
    const auto hint = std::ranges::find(hints, key, &Hint::key);
    return hint == hints.end() ? std::nullopt : std::optional<std::string_view>(hint->value);
  }

  void set(std::string_view key, std::string_view value) {
    if (const auto hint = find(key); hint != hints.end()) {
      hint->value = value;
    } else {
      hints.push_back({std::string(key), std::string(value)});
    }
  }

  std::vector<Hint> hints;
};

}  // namespace tutti::rank
