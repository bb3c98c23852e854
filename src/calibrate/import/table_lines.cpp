#include "calibrate/import/table_lines.hpp"

#include <absl/strings/match.h>
#include <absl/strings/str_replace.h>
#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "support/text.hpp"

namespace tutti::calibrate {
namespace {

TableTitle title_of(const std::string& name, bool is_imb) {
  const auto* known = std::ranges::find(collective_names, name);
  if (known == collective_names.end()) {
    return {{.is_imb = is_imb}, fmt::format("'{:.40}' is no blocking collective", name.empty() ? "latency" : name)};
  }
  return {{.is_imb = is_imb, .collective = all_collectives[to_size(known - collective_names.begin())]}};
}

// 0 if the line has none.
std::size_t prefix_length(std::string_view line) {
  constexpr std::string_view tag = "<stdout>:";
  if (const std::size_t at = line.find(tag); at != std::string_view::npos) return at + tag.size();
  if (line.starts_with('[')) return line.find(']') + 1;
  // A rank and a colon, a date, or a time of day.
  const std::string_view word = line.substr(0, line.find_first_of(" \t"));
  const bool is_label = !word.empty() && word.find_first_not_of("0123456789:-+.TZ") == std::string_view::npos &&
                        (word.find(':') != std::string_view::npos || std::ranges::count(word, '-') == 2);
  return is_label ? word.size() : 0;
}

}  // namespace

std::string without_line_prefix(std::string_view line) {
  constexpr int most_prefixes = 4;
  for (int i = 0; i < most_prefixes; ++i) {
    line.remove_prefix(prefix_length(line));
    line.remove_prefix(std::min(line.find_first_not_of(" \t"), line.size()));
  }
  return std::string(line);
}

std::optional<std::string> after_prefix_like(std::string_view model, std::string_view line) {
  const auto take_run = [](std::string_view& text, std::string_view letters) {
    const std::size_t length = std::min(text.find_first_not_of(letters), text.size());
    text.remove_prefix(length);
    return length > 0;
  };
  while (!model.empty()) {
    if (take_run(model, " \t")) {
      take_run(line, " \t");
    } else if (take_run(model, "0123456789")) {
      if (!take_run(line, "0123456789")) return std::nullopt;
    } else if (line.starts_with(model.front())) {
      model.remove_prefix(1);
      line.remove_prefix(1);
    } else {
      return std::nullopt;
    }
  }
  return trimmed(line);
}

bool heads_another_table(const std::string& line) {
  const std::vector<std::string> words = split_fields(line, " \t#");
  return line.starts_with('#') && !words.empty() && (words[0] == "size" || words[0] == "bytes");
}

std::optional<TableTitle> osu_title_in(const std::string& line) {
  const std::vector<std::string> words = split_fields(line, " \t#");
  const auto osu = std::ranges::find(words, "osu");
  const auto test = std::find(osu, words.end(), "test");
  if (test == words.end() || test - osu < 3) return std::nullopt;
  const std::string& model = osu[1];
  const bool has_version = test + 1 != words.end() && test[1].starts_with('v');
  if (!model.starts_with("mpi") && !has_version) return std::nullopt;
  const std::string name = absl::StrReplaceAll(
      fmt::format("_{}", fmt::join(osu + 2, test, "_")),
      {{"_latency", ""}, {"_personalized_exchange", ""}, {"all-to-all", "alltoall"}, {"broadcast", "bcast"}});
  TableTitle title = title_of(name.empty() ? name : name.substr(1), false);
  if (model != "mpi") title.refusal = fmt::format("'{:.40}' is not MPI on host memory", model);
  if (title.table.collective == Collective::reduce_scatter_block && has_version && test[1].starts_with("v7.4")) {
    title.table.scattered = BenchmarkTable::Scattered::vector_with_spare_element;
  }
  return title;
}

std::optional<TableTitle> imb_title_in(const std::string& line) {
  const std::vector<std::string> words = split_fields(line, " \t#");
  if (words.size() != 2 || words[0] != "benchmarking") return std::nullopt;
  TableTitle title = title_of(words[1], true);
  if (words[1].starts_with("multi-")) title.refusal = "several groups of ranks ran at once";
  return title;
}

std::optional<BenchmarkTable::Scattered> imb_banner_in(const std::string& line) {
  constexpr std::int64_t year_of_change = 2019;
  if (!absl::StrContains(line, "intel") || !absl::StrContains(line, "mpi benchmark") ||
      !absl::StrContains(line, "part")) {
    return std::nullopt;
  }
  // "2021.3", "2019 update 6" or "suite v3.2.4"
  const std::size_t start = line.find("mpi benchmark");
  std::vector<std::int64_t> version;
  for (const std::string& word : split_fields(line.substr(start, line.find(',', start) - start), " \t.v")) {
    if (const auto number = whole_number(word)) version.push_back(*number);
  }
  version.resize(2);
  return std::pair(version[0], version[1]) > std::pair(year_of_change, std::int64_t{0})
             ? BenchmarkTable::Scattered::block
             : BenchmarkTable::Scattered::vector;
}

std::vector<TableColumn> table_columns_in(const std::string& line) {
  using enum TableColumn;
  static const std::map<std::string, TableColumn> columns_by_word = {
      {"size", size},         {"bytes", size},          {"avg", mean},
      {"latency(us)", mean},  {"t_avg[usec]", mean},    {"max", slowest},
      {"t[usec]", slowest},   {"t_max[usec]", slowest}, {"validation", validation},
      {"defects", defects},   {"errors", defects},      {"min", other},
      {"t_min[usec]", other}, {"iterations", other},    {"repetitions", other},
      {"mbytes/sec", other},  {"group", other}};
  std::vector<TableColumn> columns;
  std::string previous;
  for (const std::string& word : split_fields(absl::StrReplaceAll(line, {{"latency (us)", "latency(us)"}}), " \t#")) {
    const bool is_percentile = word.starts_with('p') && word.find_first_not_of("0123456789.", 1) == std::string::npos;
    const bool goes_on = word == "tail" || word == "lat(us)" ||
                         (word == "latency(us)" && (previous == "avg" || previous == "min" || previous == "max"));
    previous = word;
    if (goes_on) continue;
    if (!is_percentile && !columns_by_word.contains(word)) return {};
    columns.push_back(is_percentile ? other : columns_by_word.at(word));
  }
  const bool has_time = std::ranges::count(columns, mean) + std::ranges::count(columns, slowest) > 0;
  return has_time && absl::StrContains(line, "us") ? columns : std::vector<TableColumn>();
}

}  // namespace tutti::calibrate
