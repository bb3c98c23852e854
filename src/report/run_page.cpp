#include "report/run_page.hpp"

#include <absl/strings/match.h>
#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <numeric>

#include "report/diagnosis_text.hpp"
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

std::string remark(std::string_view text) { return fmt::format("<p class=\"faint\">{}</p>\n", escape_html(text)); }

// Rows past the first few are folded away.
std::string long_table(const TextTable& table) {
  constexpr std::ptrdiff_t shown = 8;
  constexpr std::ptrdiff_t most = 200;
  const auto rows = table.rows.begin();
  const std::ptrdiff_t count = std::ssize(table.rows);
  std::string first = html_table(table.headings, {rows, rows + std::min(count, shown)});
  if (count <= shown) return first;
  return fmt::format("{}<details><summary>The next {}</summary>\n{}</details>\n", first, std::min(count, most) - shown,
                     html_table(table.headings, {rows + shown, rows + std::min(count, most)}));
}

// One stacked bar for each bin of ranks. `seconds` gives each layer's time by rank, and a bar shows their mean or sum.
enum class Bar : bool { mean, sum };
std::string bars_by_rank(const RunAccount& account, const std::vector<LegendEntry>& layers,
                         const std::vector<std::vector<Seconds>>& seconds, Bar bar, std::string_view description) {
  const auto ranks = static_cast<Rank>(seconds.front().size());
  std::vector<std::vector<Seconds>> bins(account.traffic.size(), std::vector<Seconds>(layers.size()));
  Seconds tallest = 0;
  for (std::size_t index = 0; index < bins.size(); ++index) {
    const RankBin bin(account, ranks, index);
    for (std::size_t layer = 0; layer < layers.size(); ++layer) {
      const auto first = seconds[layer].begin();
      bins[index][layer] = std::reduce(first + std::lround(bin.first), first + std::lround(bin.end)) /
                           (bar == Bar::mean ? bin.end - bin.first : 1);
    }
    tallest = std::max(tallest, std::reduce(bins[index].begin(), bins[index].end()));
  }
  Chart chart(rank_axis(ranks, "rank"), linear_seconds_axis(0, tallest), 1080, 190);
  for (std::size_t index = 0; index < bins.size(); ++index) {
    const RankBin bin(account, ranks, index);
    const double gap = (bin.end - bin.first) / 16;
    Seconds below = 0;
    for (std::size_t layer = 0; layer < layers.size(); below += bins[index][layer++]) {
      chart.add_box({bin.first + gap, below}, {bin.end - gap, below + bins[index][layer]}, layers[layer].colour,
                    fmt::format("{}: {} {}", bin.name(), readable_seconds(bins[index][layer]), layers[layer].label));
    }
  }
  return html_legend(layers) + chart.svg(description);
}

const LegendEntry& layer_of(Activity activity) {
  static const std::array<LegendEntry, 3> layers = {
      {{series_colour(2), "computing"}, {series_colour(0), "transferring"}, {series_colour(1), "waiting"}}};
  return layers.at(static_cast<std::size_t>(activity));
}

std::string gains_section(const Diagnosis& diagnosis) {
  if (!diagnosis.what_if) return "";
  const TextTable table = gains_table(diagnosis);
  return run_section("What would help",
                     remark(gains_remark(diagnosis)) + (table.rows.empty() ? "" : long_table(table)));
}

std::string time_section(const Diagnosis& diagnosis, const RunAccount& account) {
  using enum Activity;
  std::vector<std::vector<Seconds>> seconds(3);
  for (const TimeSplit& time : diagnosis.by_rank) {
    seconds[0].push_back(time.computing);
    seconds[1].push_back(time.transferring);
    seconds[2].push_back(time.waiting);
  }
  return run_section("Where the time went",
                     bars_by_rank(account, {layer_of(computing), layer_of(transferring), layer_of(waiting)}, seconds,
                                  Bar::mean, "Each rank's time, by activity") +
                         remark("Times are those of the mean rank.") + long_table(sites_table(diagnosis, true)));
}

std::string causes_section(const Diagnosis& diagnosis, const RunAccount& account) {
  constexpr std::string_view heading = "Who made others wait";
  if (diagnosis.causes.empty()) return run_section(heading, "<p>No rank waited for another.</p>");
  std::vector<Seconds> caused(diagnosis.by_rank.size());
  for (const Cause& cause : diagnosis.causes) caused[to_size(cause.rank)] += cause.seconds;
  return run_section(heading, bars_by_rank(account, {{series_colour(3), "of waiting caused"}}, {caused}, Bar::sum,
                                           "The waiting that each rank caused") +
                                  remark("Each chain of waits is followed back to the rank that began it.") +
                                  long_table(causes_table(diagnosis)));
}

std::string path_section(const Diagnosis& diagnosis, const RunAccount& account) {
  std::vector<std::vector<Seconds>> seconds(2, std::vector<Seconds>(diagnosis.by_rank.size()));
  for (const PathPart& part : diagnosis.critical_path)
    seconds[part.activity == Activity::computing ? 0 : 1][to_size(part.rank)] += part.seconds;
  return run_section("The critical path",
                     bars_by_rank(account, {layer_of(Activity::computing), layer_of(Activity::transferring)}, seconds,
                                  Bar::sum, "Each rank's part of the critical path") +
                         remark("The chain of computation and transfers that set the run's time.") +
                         long_table(path_table(diagnosis)));
}

std::string collectives_section(const Profile& profile) {
  if (profile.groups.empty() && profile.direct.empty())
    return run_section("Collectives", "<p>The program made no collective calls.</p>");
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
  for (const auto& [name, use] : profile.direct) {
    rows.push_back({name, "-", readable_bytes(use.bytes / std::max<std::int64_t>(1, use.calls)),
                    std::to_string(use.calls), "-", readable_seconds(use.rank_seconds / profile.ranks), "direct"});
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
  if (account != nullptr) {
    const Diagnosis& diagnosis = profile.diagnosis.value();
    const auto share = [&](Seconds seconds) { return percentage(seconds, diagnosis.seconds); };
    return html_page("Tutti run", subtitle,
                     html_headlines({{readable_seconds(diagnosis.seconds), "of simulated time"},
                                     {share(diagnosis.time.computing), "computing"},
                                     {share(diagnosis.time.transferring), "transferring"},
                                     {share(diagnosis.time.waiting), "waiting"},
                                     {std::to_string(account->messages), "messages"}}) +
                         gains_section(diagnosis) + time_section(diagnosis, *account) +
                         causes_section(diagnosis, *account) + path_section(diagnosis, *account) +
                         collectives_section(profile) + traffic_section(profile, *account),
                     side_by_side);
  }
  Seconds in_collectives = 0;
  std::int64_t calls = 0;
  for (const AlgorithmUse& use : uses_of(profile)) {
    in_collectives += use.seconds;
    calls += use.calls;
  }
  return html_page("Tutti on real MPI", subtitle,
                   html_headlines({{readable_seconds(in_collectives), "in collectives, per rank"},
                                   {std::to_string(calls), "collective calls"}}) +
                       collectives_section(profile));
}

}  // namespace tutti::report
