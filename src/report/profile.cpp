#include "report/profile.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <set>
#include <tuple>

#include "support/quantity.hpp"
#include "support/table.hpp"

namespace tutti::report {
namespace {

auto identity_of(const CallGroup& group) {
  const auto size_class = std::bit_width(to_size(group.mean_bytes()));
  return std::tuple_cat(std::tuple(group.collective, size_class, group.ranks, group.ranks_per_node),
                        std::tie(group.algorithm, group.fallback));
}

std::string size_range(const AlgorithmUse& use) {
  const auto [smallest, largest] = std::ranges::minmax_element(use.groups, {}, &CallGroup::mean_bytes);
  const std::string from = readable_bytes(smallest->mean_bytes());
  const std::string to = readable_bytes(largest->mean_bytes());
  return from == to ? from : fmt::format("{} to {}", from, to);
}

}  // namespace

void Profile::add(const CallGroup& calls) {
  const auto group = std::ranges::lower_bound(groups, identity_of(calls), {}, identity_of);
  if (group == groups.end() || identity_of(*group) != identity_of(calls)) {
    groups.insert(group, calls);
    return;
  }
  group->calls += calls.calls;
  group->bytes += calls.bytes;
  group->rank_seconds += calls.rank_seconds;
}

std::vector<AlgorithmUse> uses_of(const Profile& profile) {
  std::vector<AlgorithmUse> uses;
  for (const CallGroup& group : profile.groups) {
    auto use = std::ranges::find_if(uses, [&](const AlgorithmUse& known) {
      return known.collective == group.collective && known.algorithm == group.algorithm;
    });
    if (use == uses.end()) use = uses.insert(use, {group.collective, group.algorithm});
    use->calls += group.calls;
    use->bytes += group.bytes;
    use->seconds += group.rank_seconds / profile.ranks;
    use->groups.push_back(group);
  }
  return uses;
}

std::string computation_note(const Profile& profile) {
  if (!profile.computation) return "";
  const auto [measured, discounted, cold, fewest, most, stolen] = *profile.computation;
  const std::string threads = fewest == most ? std::to_string(most) : fmt::format("{} to {}", fewest, most);
  const double noise = std::max(0.0, discounted) / measured;
  std::string note =
      fmt::format("each rank computed on {} thread{}; {:.0f}% of their CPU time was discounted as noise\n", threads,
                  most == 1 ? "" : "s", 100 * noise);
  const Seconds run = profile.simulated_seconds.value_or(0);
  const auto matters = [&, all = measured](Seconds part) {
    return part > 0.25 * all && part / profile.ranks > 0.15 * run;
  };
  if (matters(discounted))
    return note + "this machine was too noisy to trust these times: stop other work on it, and run again\n";
  // A busy host also stalls cores unseen, and a stall of any one rank delays them all.
  constexpr Seconds least_steal = 0.015;  // it is counted in steps of 10 ms
  const Seconds work = (measured - discounted) / profile.ranks;
  if (stolen > std::max(least_steal, work) && work > run / 4)
    return note + "this virtual machine's host was too noisy to trust these times, which may be too long: run again\n";
  if (matters(cold))
    return note +
           "ranks compute for only microseconds at a time, with cold caches here: these times may be twice too long\n";
  return note;
}

std::string folding_note(const Profile& profile) {
  if (!profile.folded_memory) return "";
  const auto [threshold, allocations, bytes] = *profile.folded_memory;
  if (allocations == 0)
    return fmt::format("no memory was folded: no allocation had {} or more\n", exact_bytes(threshold));
  return fmt::format("memory was folded{}, so the program's results mean nothing: {} allocation{}, {} at the peak\n",
                     threshold > 0 ? fmt::format(" from {} up", exact_bytes(threshold)) : "", allocations,
                     allocations == 1 ? "" : "s", readable_bytes(bytes));
}

std::string profile_table(const Profile& profile, std::size_t most_rows) {
  if (profile.groups.empty() && profile.direct.empty()) return "no collective calls\n";
  std::vector<std::pair<Seconds, std::vector<std::string>>> rows;
  const auto add_row = [&](std::string_view name, std::int64_t calls, const std::string& size, Seconds seconds,
                           const std::string& algorithm) {
    rows.push_back({seconds, {std::string(name), std::to_string(calls), size, readable_seconds(seconds), algorithm}});
  };
  for (const AlgorithmUse& use : uses_of(profile)) {
    add_row(name_of(use.collective), use.calls, use.collective == Collective::barrier ? "-" : size_range(use),
            use.seconds, use.algorithm);
  }
  for (const auto& [name, use] : profile.direct) {
    add_row(name, use.calls, readable_bytes(use.bytes / std::max<std::int64_t>(1, use.calls)),
            use.rank_seconds / profile.ranks, "direct");
  }
  const std::size_t left_out = rows.size() > most_rows ? rows.size() - most_rows + 1 : 0;
  for (std::size_t i = 0; i < left_out; ++i) rows.erase(std::ranges::min_element(rows));
  Table table({"collective", ">calls", ">bytes per call", ">time per rank", "algorithm"});
  for (const auto& [seconds, cells] : rows) table.add_row(cells);
  std::set<std::string> notes;
  for (const CallGroup& group : profile.groups) {
    if (!group.fallback.empty())
      notes.insert(fmt::format("{} fell back: {}\n", name_of(group.collective), group.fallback));
  }
  std::string text = table.text();
  if (left_out > 0) text += fmt::format("and {} rows of less time, which --report lists\n", left_out);
  for (const std::string& note : notes) text += note;
  return text;
}

}  // namespace tutti::report
