#include "platform/host_names.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "platform/limits.hpp"
#include "support/error.hpp"

namespace tutti::inline platform {
namespace {

constexpr std::size_t most_digits = 10;

std::string family_key(std::string_view prefix, std::string_view suffix) {
  return std::string(prefix).append(1, '\0').append(suffix);
}

std::string numbered_name(const NameRange& range, std::int64_t number) {
  return fmt::format("{}{}{}", range.prefix, number, range.suffix);
}

}  // namespace

void HostNames::claim(const std::string& name) const {
  within_limit(std::ssize(name), longest_name, "characters in a host name");
  if (find(name)) throw InputError(fmt::format("the host '{}' is declared twice", name));
}

void HostNames::add(const std::string& name) {
  claim(name);
  singles_.emplace(name, count_);
  runs_.push_back({count_, {.prefix = name}});
  count_ = within_limit(count_ + 1, most_hosts, "hosts");
}

void HostNames::add(const NameRange& range) {
  if (range.count == 0) return add(range.prefix);
  const std::int64_t last = range.first + range.count - 1;
  claim(numbered_name(range, range.first));
  claim(numbered_name(range, last));
  auto& family = families_[family_key(range.prefix, range.suffix)];
  if (const auto inside = family.lower_bound(range.first); inside != family.end() && inside->first <= last) {
    claim(numbered_name(range, inside->first));
  }
  family.emplace(last, runs_.size());
  runs_.push_back({count_, range});
  count_ = within_limit(std::int64_t{count_} + range.count, most_hosts, "hosts");
}

std::string HostNames::name(HostId host) const {
  const Run& run = *--std::ranges::upper_bound(runs_, host, {}, &Run::first_host);
  return run.names.count == 0 ? run.names.prefix : numbered_name(run.names, run.names.first + host - run.first_host);
}

std::optional<HostId> HostNames::find(std::string_view name) const {
  if (std::ssize(name) > longest_name) return std::nullopt;
  // A prefix or suffix may itself hold digits, so any stretch of digits may be the number.
  for (std::size_t start = 0; start < name.size() && !families_.empty(); ++start) {
    std::int64_t number = 0;
    for (std::size_t end = start; end < std::min(name.size(), start + most_digits); ++end) {
      if (name[end] < '0' || name[end] > '9' || (end > start && number == 0)) break;
      number = number * 10 + (name[end] - '0');
      const auto family = families_.find(family_key(name.substr(0, start), name.substr(end + 1)));
      if (family == families_.end()) continue;
      const auto range = family->second.lower_bound(number);
      if (range == family->second.end()) continue;
      const Run& run = runs_[range->second];
      if (number >= run.names.first) return run.first_host + static_cast<HostId>(number - run.names.first);
    }
  }
  const auto single = singles_.find(name);
  return single == singles_.end() ? std::nullopt : std::optional(single->second);
}

}  // namespace tutti::inline platform
