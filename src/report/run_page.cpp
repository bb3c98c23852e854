#include "report/run_page.hpp"

#include <absl/strings/match.h>
#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <cmath>

#include "report/html.hpp"
#include "report/svg.hpp"
#include "support/quantity.hpp"

namespace tutti::report {
namespace {

constexpr std::string_view side_by_side =
    ".pair { display: flex; flex-wrap: wrap; gap: 16px 40px; align-items: flex-start; }";

std::string run_section(std::string_view heading, const std::string& html) {
  return fmt::format("<section>\n<h2>{}</h2>\n{}</section>\n", heading, html);
}

std::string pair_of(const std::string& left_html, const std::string& right_html) {
  return fmt::format("<div class=\"pair\"><div>{}</div><div>{}</div></div>\n", left_html, right_html);
}

std::string percentage(Seconds part, Seconds whole) {
  return whole > 0 ? fmt::format("{:.1f}%", 100 * part / whole) : "-";
}

Axis rank_axis(Rank ranks, std::string title) {
  Axis axis{.most = static_cast<double>(ranks), .title = std::move(title)};
  const auto step = static_cast<Rank>(std::bit_ceil(to_size((ranks + 7) / 8)));
  for (Rank rank = 0; rank < ranks; rank += step) axis.ticks.push_back({rank + 0.5, std::to_string(rank)});
  return axis;
}

struct RankBin {
  RankBin(const RunAccount& account, Rank ranks, std::size_t bin)
      : first(static_cast<double>(bin) * account.ranks_per_bin),
        end(std::min<double>(ranks, first + account.ranks_per_bin)) {}
  std::string name() const {
    return end - first > 1 ? fmt::format("ranks {:.0f}-{:.0f}", first, end - 1) : fmt::format("rank {:.0f}", first);
  }

  double first;
  double end;
};

std::string time_section(const Profile& profile, const RunAccount& account) {
  const Seconds total = profile.simulated_seconds.value_or(0);
  std::vector<std::pair<std::string, Seconds>> activities(account.by_activity.begin(), account.by_activity.end());
  std::ranges::stable_sort(activities, std::greater(), [](const auto& activity) { return activity.second; });
  std::vector<std::vector<std::string>> rows;
  for (const auto& [name, seconds] : activities) {
    if (seconds > 0) rows.push_back({name, readable_seconds(seconds), percentage(seconds, total)});
  }

  const std::vector<LegendEntry> kinds = {{series_colour(2), "computation and sleep"},
                                          {series_colour(0), "collectives"},
                                          {series_colour(1), "other calls"}};
  Chart chart(rank_axis(profile.ranks, "rank"), linear_seconds_axis(0, std::max(total, 1e-9)), 700, 290);
  for (std::size_t index = 0; index < account.by_bin.size(); ++index) {
    const RankBin bin(account, profile.ranks, index);
    const auto [computation, collectives, other_calls] = account.by_bin[index];
    Seconds below = 0;
    auto kind = kinds.begin();
    for (const Seconds seconds : {computation, collectives, other_calls}) {
      const double gap = (bin.end - bin.first) / 16;
      chart.add_box({bin.first + gap, below}, {bin.end - gap, below + seconds}, kind->colour,
                    fmt::format("{}: {} in {}", bin.name(), readable_seconds(seconds), kind->label));
      below += seconds;
      ++kind;
    }
  }
  return run_section("Where the time went", pair_of(html_table({"activity", ">time per rank", ">of the run"}, rows),
                                                    html_legend(kinds) + chart.svg("Each rank's time, by activity")));
}

std::string collectives_section(const Profile& profile) {
  if (profile.groups.empty()) return run_section("Collectives", "<p>The program made no collective calls.</p>");
  std::vector<std::vector<std::string>> rows;
  rows.reserve(profile.groups.size());
  for (const CallGroup& group : profile.groups) {
    rows.push_back(
        {std::string(name_of(group.collective)), std::to_string(group.ranks), readable_bytes(group.mean_bytes()),
         std::to_string(group.calls),
         readable_seconds(group.rank_seconds / static_cast<double>(group.calls) / group.ranks),
         readable_seconds(group.rank_seconds / profile.ranks),
         group.fallback.empty() ? group.algorithm : fmt::format("{}, and {}", group.algorithm, group.fallback)});
  }
  return run_section(
      "Collectives",
      html_table({"collective", ">ranks", ">bytes", ">calls", ">time per call", ">time per rank", "algorithm"}, rows));
}

std::string traffic_section(const Profile& profile, const RunAccount& account) {
  Bytes most = 0;
  Bytes least = std::numeric_limits<Bytes>::max();
  for (const std::vector<Bytes>& row : account.traffic) {
    for (const Bytes bytes : row) {
      most = std::max(most, bytes);
      if (bytes > 0) least = std::min(least, bytes);
    }
  }
  if (most == 0) return run_section("Traffic", "<p>No message carried any data.</p>");
  const auto ratio = [&](Bytes bytes) { return static_cast<double>(bytes) / static_cast<double>(least); };
  const auto shade = [&](Bytes bytes) {
    return fmt::format("rgba(43,108,214,{:.2f})",
                       most == least ? 1 : 0.2 + 0.8 * std::log(ratio(bytes)) / std::log(ratio(most)));
  };
  Chart matrix(rank_axis(profile.ranks, "receiver"), rank_axis(profile.ranks, "sender"), 540, 510);
  for (std::size_t from = 0; from < account.traffic.size(); ++from) {
    for (std::size_t to = 0; to < account.traffic.size(); ++to) {
      const Bytes bytes = account.traffic[from][to];
      if (bytes == 0) continue;
      const RankBin sender(account, profile.ranks, from);
      const RankBin receiver(account, profile.ranks, to);
      matrix.add_box({receiver.first, sender.first}, {receiver.end, sender.end}, shade(bytes),
                     fmt::format("{} to {}: {}", sender.name(), receiver.name(), readable_bytes(bytes)));
    }
  }
  std::vector<LegendEntry> scale = {{shade(most), readable_bytes(most)}};
  if (least < most) scale.insert(scale.begin(), {shade(least), readable_bytes(least)});

  std::vector<std::vector<std::string>> links;
  links.reserve(account.busiest_links.size());
  for (const auto& [name, bytes, busy] : account.busiest_links) {
    links.push_back({name, readable_bytes(bytes), percentage(busy, profile.simulated_seconds.value_or(0))});
  }
  return run_section(
      "Traffic", pair_of("<h3>Bytes between ranks</h3>" + html_legend(scale) + matrix.svg("The traffic matrix"),
                         "<h3>The busiest links</h3>" + html_table({"link", ">carried", ">of its capacity"}, links)));
}

}  // namespace

bool names_a_page(const std::string& path) {
  return absl::EndsWithIgnoreCase(path, ".html") || absl::EndsWithIgnoreCase(path, ".htm");
}

std::string run_page(const std::string& subtitle, const Profile& profile, const RunAccount* account) {
  Seconds in_collectives = 0;
  std::int64_t calls = 0;
  for (const AlgorithmUse& use : uses_of(profile)) {
    in_collectives += use.seconds;
    calls += use.calls;
  }
  std::vector<Headline> headlines = {{readable_seconds(in_collectives), "in collectives, per rank"},
                                     {std::to_string(calls), "collective calls"}};
  if (account == nullptr)
    return html_page("Tutti on real MPI", subtitle, html_headlines(headlines) + collectives_section(profile));

  headlines.insert(headlines.begin(), {readable_seconds(profile.simulated_seconds.value_or(0)), "of simulated time"});
  headlines.push_back({std::to_string(account->messages), "messages"});
  return html_page("Tutti run", subtitle,
                   html_headlines(headlines) + time_section(profile, *account) + collectives_section(profile) +
                       traffic_section(profile, *account),
                   side_by_side);
}

}  // namespace tutti::report
