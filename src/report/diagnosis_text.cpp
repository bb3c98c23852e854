#include "report/diagnosis_text.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "support/quantity.hpp"
#include "support/table.hpp"

namespace tutti::report {
namespace {

// A smaller share of the run is not worth a line.
constexpr double least_share = 0.005;

// The ranks' parts in one site's time.
struct Shares {
  std::size_t site = 0;
  Activity activity{};
  Seconds seconds = 0;
  Rank ranks = 0;
  Rank leader = 0;
  Seconds leader_seconds = 0;

  void add(Rank rank, Seconds part) {
    seconds += part;
    ++ranks;
    if (part > leader_seconds) leader = rank, leader_seconds = part;
  }

  std::string who() const {
    if (leader_seconds >= 0.995 * seconds) return fmt::format("rank {}", leader);
    return fmt::format("rank {} ({:.0f}%) and {} more", leader, 100 * leader_seconds / seconds, ranks - 1);
  }
};

std::vector<Shares> shares_by_site(const std::vector<PathPart>& parts) {
  std::map<std::pair<std::size_t, Activity>, Shares> by_site;
  for (const auto& [rank, site, activity, seconds] : parts)
    by_site.try_emplace({site, activity}, Shares{site, activity}).first->second.add(rank, seconds);
  std::vector<Shares> shares;
  shares.reserve(by_site.size());
  for (const auto& [key, share] : by_site) shares.push_back(share);
  std::ranges::stable_sort(shares, std::greater(), &Shares::seconds);
  return shares;
}

// Names come from the program: a template's may fill a screen, and a file's may hold a terminal's control codes.
std::string for_terminal(std::string text) {
  constexpr std::size_t longest = 88;
  std::ranges::replace_if(
      text, [](unsigned char c) { return c < ' ' || c == 0x7f; }, '?');
  if (text.size() <= longest || text.starts_with("--")) return text;
  const auto start_of_character = [&](std::size_t at) {
    while (at > 0 && (static_cast<unsigned char>(text[at]) & 0xc0U) == 0x80U) --at;
    return at;
  };
  return text.substr(0, start_of_character(longest * 2 / 3)) + "..." +
         text.substr(start_of_character(text.size() - longest / 3));
}

std::string first_rows(const TextTable& text, std::size_t most) {
  if (text.rows.empty() || most == 0) return "";
  Table table(text.headings);
  for (std::size_t index = 0; index < std::min(most, text.rows.size()); ++index) {
    std::vector<std::string> cells = text.rows[index];
    std::ranges::transform(cells, cells.begin(), for_terminal);
    table.add_row(cells);
  }
  return table.text();
}

}  // namespace

std::string percentage(Seconds part, Seconds whole) {
  return whole > 0 ? fmt::format("{:.1f}%", 100 * part / whole) : "-";
}

TextTable sites_table(const Diagnosis& diagnosis, bool with_computing) {
  TextTable table{{"call", ">calls", ">transferring", ">waiting"}};
  if (with_computing) table.headings.emplace_back(">computing before it");
  for (const auto& [place, calls, time] : sorted_sites(diagnosis)) {
    table.rows.push_back(
        {place.text(), std::to_string(calls), readable_seconds(time.transferring), readable_seconds(time.waiting)});
    if (with_computing) table.rows.back().push_back(readable_seconds(time.computing));
  }
  return table;
}

TextTable causes_table(const Diagnosis& diagnosis, Seconds least) {
  std::vector<PathPart> parts;
  parts.reserve(diagnosis.causes.size());
  for (const auto& [rank, site, seconds] : diagnosis.causes) parts.push_back({rank, site, Activity::waiting, seconds});
  TextTable table{{"reached late", ">waiting caused", "by"}};
  for (const Shares& shares : shares_by_site(parts)) {
    if (shares.seconds < least) break;
    table.rows.push_back({diagnosis.sites[shares.site].place.text(), readable_seconds(shares.seconds), shares.who()});
  }
  return table;
}

TextTable path_table(const Diagnosis& diagnosis) {
  TextTable table{{"part", ">time", ">of the run", "on"}};
  for (const Shares& shares : shares_by_site(diagnosis.critical_path)) {
    table.rows.push_back({(shares.activity == Activity::computing ? "computing before " : "transferring in ") +
                              diagnosis.sites[shares.site].place.text(),
                          readable_seconds(shares.seconds), percentage(shares.seconds, diagnosis.seconds),
                          shares.who()});
  }
  return table;
}

TextTable gains_table(const Diagnosis& diagnosis) {
  TextTable table{{">gain", "change", "to try it"}};
  for (const auto& [change, option, seconds] : diagnosis.what_if.value().gains) {
    if (seconds >= least_share * diagnosis.seconds)
      table.rows.push_back({percentage(seconds, diagnosis.seconds), change, option});
  }
  return table;
}

std::string gains_remark(const Diagnosis& diagnosis) {
  const WhatIf& what_if = diagnosis.what_if.value();
  if (what_if.gains.empty() && what_if.is_cut_short) return "To see what would help, add --what-if full.";
  if (what_if.gains.empty()) return "Neither better balance nor a faster network could gain much.";
  const std::string replayed = what_if.replayed_share > 0.999
                                   ? "the whole run"
                                   : fmt::format("a sample of {} of the run", percentage(what_if.replayed_share, 1));
  if (gains_table(diagnosis).rows.empty()) return fmt::format("In replays of {}, no change gained much.", replayed);
  return fmt::format("Predicted by replaying {}{}:", replayed,
                     what_if.is_cut_short ? " (--what-if full tries more changes)" : "");
}

std::string run_summary(const Profile& profile) {
  if (!profile.diagnosis) return profile_table(profile);
  const Diagnosis& diagnosis = *profile.diagnosis;
  const auto share = [&](Seconds seconds) { return percentage(seconds, diagnosis.seconds); };
  std::string text = profile_table(profile, 5);
  if (diagnosis.seconds == 0) return text;

  const TimeSplit& time = diagnosis.time;
  TimeSplit path;
  for (const TimeSplit& part : path_by_site(diagnosis)) path += part;
  text += fmt::format("\nmean rank:     {} computing, {} transferring, {} waiting\n", share(time.computing),
                      share(time.transferring), share(time.waiting));
  text +=
      fmt::format("critical path: {} computing, {} transferring\n", share(path.computing), share(path.transferring));
  const auto matters = [&](Seconds seconds) { return seconds >= least_share * diagnosis.seconds; };
  const auto sites = std::ranges::count_if(diagnosis.sites, matters, [](const auto& row) { return row.time.in_mpi(); });
  text += first_rows(sites_table(diagnosis, false), std::min<std::size_t>(to_size(sites), 3));
  text += first_rows(causes_table(diagnosis, least_share * diagnosis.seconds), 2);
  if (diagnosis.what_if) text += '\n' + gains_remark(diagnosis) + '\n' + first_rows(gains_table(diagnosis), 3);
  return text;
}

}  // namespace tutti::report
