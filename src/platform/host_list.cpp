#include "platform/host_list.hpp"

#include <absl/strings/ascii.h>
#include <fmt/format.h>

#include <algorithm>

#include "platform/limits.hpp"
#include "platform/values.hpp"
#include "support/error.hpp"
#include "support/text.hpp"

namespace tutti::inline platform {
namespace {

constexpr std::string_view name_separators = ", \t\n";

// What "08-10,15" stands for. The lower bound sets the padding.
std::vector<std::string> bracket_numbers(std::string_view bracket) {
  const auto is_number = [](const std::string& text) {
    return !text.empty() && text.size() <= 18 && std::ranges::all_of(text, absl::ascii_isdigit);
  };
  std::vector<std::string> numbers;
  for (const std::string& range : trimmed_parts(bracket, ",")) {
    const std::vector<std::string> ends = trimmed_parts(range, "-");
    if (ends.size() > 2 || !std::ranges::all_of(ends, is_number) || std::stoll(ends[0]) > std::stoll(ends.back())) {
      throw InputError(
          fmt::format("cannot read '[{:.80}]'; write numbers and rising ranges, as in [01-08,12]", bracket));
    }
    const std::int64_t first = std::stoll(ends[0]);
    const std::int64_t last = std::stoll(ends.back());
    within_limit(std::ssize(numbers) + last - first + 1, most_listed_hosts, "names in a list");
    for (std::int64_t number = first; number <= last; ++number) {
      numbers.push_back(fmt::format("{:0{}}", number, ends[0].size()));
    }
  }
  return numbers;
}

// Takes one name, with its brackets, off the front of the list.
std::vector<std::string> take_names(std::string_view& list) {
  const std::string_view whole = list;
  const auto is_of_a_name = [](char letter) {
    return absl::ascii_isalnum(static_cast<unsigned char>(letter)) ||
           std::string_view("-_.:/+").find(letter) != std::string_view::npos;
  };
  std::vector<std::string> names(1);
  while (!list.empty() && name_separators.find(list.front()) == std::string_view::npos) {
    const auto plain = to_size(std::ranges::find_if_not(list, is_of_a_name) - list.begin());
    const std::size_t close = list.starts_with('[') ? list.find(']') : std::string_view::npos;
    if (plain == 0 && close == std::string_view::npos) {
      throw InputError(fmt::format("cannot read the list '{:.80}'; write names like elm[01-08,12],oak7", whole));
    }
    const std::vector<std::string> endings =
        plain > 0 ? std::vector{std::string(list.substr(0, plain))} : bracket_numbers(list.substr(1, close - 1));
    list.remove_prefix(plain > 0 ? plain : close + 1);
    within_limit(std::ssize(names) * std::ssize(endings), most_listed_hosts, "names in a list");
    within_limit(std::ssize(names.back()) + std::ssize(endings.back()), longest_name, "characters in a name");
    std::vector<std::string> longer;
    for (const std::string& name : names) {
      for (const std::string& ending : endings) longer.push_back(name + ending);
    }
    names = std::move(longer);
  }
  return names;
}

}  // namespace

std::vector<std::string> expand_host_list(std::string_view list) {
  std::vector<std::string> names;
  while (true) {
    list.remove_prefix(std::min(list.find_first_not_of(name_separators), list.size()));
    if (list.empty()) return names;
    std::ranges::move(take_names(list), std::back_inserter(names));
    within_limit(std::ssize(names), most_listed_hosts, "names in a list");
  }
}

std::vector<std::int64_t> expand_task_counts(std::string_view list) {
  std::vector<std::int64_t> counts;
  for (const std::string& item : trimmed_parts(list, ",")) {
    const std::size_t open = item.ends_with(')') ? item.find("(x") : std::string::npos;
    const std::int64_t nodes = open == std::string::npos
                                   ? 1
                                   : parse_whole(item.substr(open + 2, item.size() - open - 3), 1, most_listed_hosts);
    counts.resize(to_size(within_limit(std::ssize(counts) + nodes, most_listed_hosts, "nodes in a list")),
                  parse_whole(item.substr(0, open), 0, most_ranks));
  }
  return counts;
}

std::string short_host_name(std::string_view name) {
  const bool is_address = name.find_first_not_of("0123456789.") == std::string_view::npos;
  return lower_trimmed(is_address ? name : name.substr(0, name.find('.')));
}

std::string some_names(std::span<const std::string> names) {
  constexpr std::size_t shown = 3;
  if (names.size() > shown + 1) {
    return fmt::format("{} and {} more", fmt::join(names.first(shown), ", "), names.size() - shown);
  }
  if (names.size() < 2) return names.empty() ? "" : names[0];
  return fmt::format("{} and {}", fmt::join(names.first(names.size() - 1), ", "), names.back());
}

}  // namespace tutti::inline platform
