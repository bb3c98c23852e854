#include "cli/option_lists.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <filesystem>

#include "platform/limits.hpp"
#include "platform/values.hpp"
#include "support/error.hpp"
#include "support/text.hpp"

namespace tutti::cli {
namespace {

// "8", or "8..64", which doubles.
std::vector<Rank> rank_counts(const std::string& text) {
  const std::vector<std::string> ends = trimmed_parts(text, "..");
  if (ends.size() > 2) throw InputError(fmt::format("write '{}' as FIRST..LAST", text));
  const std::int64_t first = parse_whole(ends.front(), 1, most_ranks);
  const std::int64_t last = parse_whole(ends.back(), first, most_ranks);
  std::vector<Rank> counts;
  for (std::int64_t count = first; count <= last; count *= 2) counts.push_back(static_cast<Rank>(count));
  return counts;
}

std::vector<std::string> split_outside_brackets(const std::string& text) {
  std::vector<std::string> items;
  bool is_inside = false;
  for (const std::string& part : trimmed_parts(text, ",")) {
    (is_inside ? items.back() += ',' : items.emplace_back()) += part;
    is_inside = items.back().starts_with('[') && !items.back().ends_with(']');
  }
  std::erase(items, "");
  return items;
}

}  // namespace

void JobLists::add_to(CLI::App& command) {
  const auto has_items = [](const std::string& text) { return split_fields(text, ",").empty() ? "give a number" : ""; };
  command.add_option("-n,--np", ranks, "Rank counts (also spelled -np); 8..64 doubles, and 64/4 has its own --ppn")
      ->type_name("N,...")
      ->check(has_items);
  command.add_option("--ppn", ranks_per_node, "Ranks per node (default: a node's cores)")
      ->type_name("K,...")
      ->check(has_items);
}

std::vector<JobSize> JobLists::jobs() const {
  std::vector<Rank> usual;
  for (const std::string& item : split_fields(ranks_per_node, ",")) {
    std::ranges::copy(located("--ppn", [&] { return rank_counts(item); }), std::back_inserter(usual));
  }
  std::vector<JobSize> jobs;
  for (const Rank per_node : ranks.empty() ? usual : std::vector<Rank>()) jobs.push_back({0, per_node});
  if (usual.empty()) usual = {0};
  for (const std::string& item : split_fields(ranks, ",")) {
    located("-np", [&] {
      const std::size_t slash = item.find('/');
      for (const Rank count : rank_counts(item.substr(0, slash))) {
        for (const Rank per_node : slash == std::string::npos ? usual : rank_counts(item.substr(slash + 1))) {
          jobs.push_back({count, per_node});
        }
      }
    });
  }
  return jobs;
}

std::vector<std::string> listed_names(const std::string& option, const std::vector<std::string>& arguments) {
  std::vector<std::string> names;
  for (const std::string& argument : arguments) {
    std::error_code ignored;
    const std::vector<std::string> items =
        std::filesystem::exists(argument, ignored) ? std::vector{argument} : split_outside_brackets(argument);
    if (items.empty() && !argument.empty()) throw InputError(fmt::format("{} has an empty list", option));
    for (const std::string& item : items) {
      if (std::ranges::count(names, item) == 0) names.push_back(item);
    }
  }
  return names;
}

}  // namespace tutti::cli
