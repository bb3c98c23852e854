#include "support/error.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>
#include <utility>

namespace tutti::inline support {
namespace {

std::size_t edit_distance(std::string_view a, std::string_view b) {
  std::vector<std::size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char letter : a) {
    std::size_t diagonal = row[0]++;
    for (std::size_t j = 1; j <= b.size(); ++j) {
      const std::size_t replace = diagonal + (letter == b[j - 1] ? 0 : 1);
      diagonal = std::exchange(row[j], std::min({replace, row[j] + 1, row[j - 1] + 1}));
    }
  }
  return row.back();
}

}  // namespace

InputError::InputError(std::string_view file, std::size_t line, std::string_view message)
    : std::runtime_error(fmt::format("{}:{}: {}", file, line, message)) {}

std::string unknown_name(std::string_view what, std::string_view name, const std::vector<std::string>& known) {
  constexpr std::size_t longest_echo = 80;
  constexpr std::size_t most_listed = 24;
  name = name.substr(0, longest_echo);
  std::string message = fmt::format("unknown {} '{}'", what, name);
  if (known.empty()) return message;
  const auto distance = [&](const std::string& candidate) { return edit_distance(name, candidate); };
  const std::string& nearest = *std::ranges::min_element(known, {}, distance);
  if (distance(nearest) <= std::max<std::size_t>(1, name.size() / 3)) {
    return fmt::format("{}; did you mean '{}'?", message, nearest);
  }
  if (known.size() > most_listed) return message;
  return fmt::format("{}; choose from {}", message, fmt::join(known, ", "));
}

}  // namespace tutti::inline support
