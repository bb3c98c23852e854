#include "calibrate/measurements.hpp"

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <absl/strings/numbers.h>
#include <absl/strings/str_replace.h>
#include <absl/strings/str_split.h>
#include <fmt/format.h>

#include <algorithm>
#include <boost/tokenizer.hpp>
#include <cmath>
#include <map>
#include <optional>

#include "calibrate/import/file_notes.hpp"
#include "calibrate/import/job_facts.hpp"
#include "support/error.hpp"
#include "support/files.hpp"
#include "support/quantity.hpp"
#include "support/text.hpp"

namespace tutti::calibrate {
namespace {

enum Column : std::uint8_t {
  collective_column,
  algorithm_column,
  ranks_column,
  ppn_column,
  bytes_column,
  time_column,
  statistic_column,
  nodes_column
};
constexpr std::array<std::string_view, 8> column_names = {"collective", "algorithm", "ranks",      "ranks_per_node",
                                                          "bytes",      "seconds",   "over_ranks", "nodes"};
constexpr std::size_t required_columns = 6;
constexpr Rank most_measured_ranks = 1 << 24;

using Cells = std::vector<std::string>;

// In lower case, without the spaces around them or the empty ones at the end. A SPEC's commas need no quotes.
Cells cells_of(const std::string& line, char separator) {
  using Fields = boost::escaped_list_separator<char>;
  Cells cells;
  bool inside_spec = false;
  for (std::string cell : boost::tokenizer<Fields>(line, Fields("", std::string(1, separator), "\""))) {
    absl::StrReplaceAll({{"\u00a0", " "}}, &cell);
    absl::StripAsciiWhitespace(&cell);
    absl::AsciiStrToLower(&cell);
    if (inside_spec) {
      cells.back() += ',' + cell;
    } else {
      cells.push_back(cell);
    }
    const std::string& last = cells.back();
    inside_spec = last.find('=') != std::string::npos && std::ranges::count(last, '(') > std::ranges::count(last, ')');
  }
  while (!cells.empty() && cells.back().empty()) cells.pop_back();
  return cells;
}

// Nothing unless the name is like "Avg Latency(us)" or "time_ms".
std::optional<double> units_in_a_second(const std::string& name) {
  static const std::map<std::string, double> units = {{"s", 1},    {"sec", 1},    {"ms", 1e3},      {"msec", 1e3},
                                                      {"us", 1e6}, {"usec", 1e6}, {"\u00b5s", 1e6}, {"ns", 1e9}};
  const std::vector<std::string> words = split_fields(name, "_()[]");
  const auto names_a_time = [](const std::string& word) {
    return word == "latency" || word == "time" || word == "t" || word == "avg" || word == "mean" || word == "max";
  };
  if (words.size() < 2 || !units.contains(words.back()) || !std::all_of(words.begin(), words.end() - 1, names_a_time)) {
    return std::nullopt;
  }
  return units.at(words.back());
}

// A column, and how well the name suits it: of several, the best is read.
std::optional<std::pair<Column, int>> column_named(const std::string& name) {
  static const std::map<std::string, Column> aliases = {
      {"ppn", ppn_column},           {"processes", ranks_column},    {"procs", ranks_column},
      {"nprocs", ranks_column},      {"np", ranks_column},           {"tasks", ranks_column},
      {"size", bytes_column},        {"message_size", bytes_column}, {"msg_size", bytes_column},
      {"size(bytes)", bytes_column}, {"alg", algorithm_column},      {"algo", algorithm_column}};
  constexpr int own_name = 3;
  const auto* own = std::ranges::find(column_names, name);
  if (own != column_names.end()) return std::pair(static_cast<Column>(own - column_names.begin()), own_name);
  if (aliases.contains(name)) return std::pair(aliases.at(name), 1);
  if (units_in_a_second(name)) return std::pair(time_column, absl::StrContains(name, "max") ? 2 : 1);
  return std::nullopt;
}

struct Header {
  char separator = ',';
  Cells cells;
  std::array<std::optional<std::size_t>, column_names.size()> position{};
  std::array<std::string, column_names.size()> name{};
  std::optional<Column> doubled;
  bool has_other_columns = false;
};

Header header_with(const std::string& line, char separator) {
  Header header{separator, cells_of(line, separator)};
  std::array<int, column_names.size()> best{};
  for (std::size_t position = 0; position < header.cells.size(); ++position) {
    const std::string name = absl::StrReplaceAll(header.cells[position], {{" ", "_"}, {"-", "_"}});
    const auto [column, suitability] = column_named(name).value_or(std::pair(collective_column, 0));
    header.has_other_columns |= suitability == 0;
    if (suitability == 0 || suitability < best[column]) continue;
    if (suitability == best[column]) header.doubled = column;
    if (suitability > best[column] && header.doubled == column) header.doubled.reset();
    best[column] = suitability;
    header.position[column] = position;
    header.name[column] = name;
  }
  return header;
}

// A line that names three columns, or just a size and a time, is meant as the header; any other is a title.
std::optional<Header> header_in(const std::string& line) {
  for (const char separator : {',', ';', '\t', '|'}) {
    Header header = header_with(line, separator);
    const auto named =
        std::ranges::count_if(header.position, [](const auto& position) { return position.has_value(); });
    if (named >= 3 || (header.position[bytes_column] && header.position[time_column])) return header;
  }
  return std::nullopt;
}

void check_columns(const Header& header, const JobFacts& given) {
  const auto refuse = [](std::string_view fault, Column column, std::string_view option = "") {
    throw InputError(fmt::format("the header has {} column '{}'; it needs one each of {}{}{}", fault,
                                 column_names[column], fmt::join(std::span(column_names).first(required_columns), ","),
                                 option.empty() ? "" : ", or else ", option));
  };
  if (header.doubled) refuse("more than one", *header.doubled);
  const auto lacks = [&](Column column) { return !header.position[column]; };
  if (lacks(time_column)) refuse("no", time_column, "a column like Latency(us)");
  if (lacks(bytes_column)) refuse("no", bytes_column);
  if (lacks(collective_column) && !given.collective) refuse("no", collective_column, "`tutti import --collective`");
  if (lacks(ranks_column) && given.ranks == 0) refuse("no", ranks_column, "-np");
  if (lacks(ppn_column) && lacks(nodes_column) && given.ranks_per_node == 0) refuse("no", ppn_column, "--ppn");
  // Another column may be a misspelling of it.
  if (lacks(algorithm_column) && given.algorithm.empty() && header.has_other_columns) {
    refuse("no", algorithm_column, "`tutti import --algorithm`");
  }
}

// "1,024" and "1.024" can only be thousands where fractions make no sense, but "1.000" could be one or a thousand.
std::string whole_number_text(const std::string& cell, std::string_view column) {
  const Cells groups = absl::StrSplit(cell, absl::ByAnyChar(",.' "));
  const auto is_three_digits = [](const std::string& group) {
    return group.size() == 3 && std::ranges::all_of(group, absl::ascii_isdigit);
  };
  if (groups.size() == 1 || !std::all_of(groups.begin() + 1, groups.end(), is_three_digits)) {
    return absl::StrReplaceAll(cell, {{",", "."}});
  }
  if (groups.size() == 2 && cell.ends_with(".000")) {
    throw InputError(fmt::format("{} is '{}', which can be read in two ways; write digits only", column, cell));
  }
  return fmt::format("{}", fmt::join(groups, ""));
}

Rank rank_count_in(const std::string& cell, std::string_view column) {
  double count = 0;
  if (!absl::SimpleAtod(whole_number_text(cell, column), &count) || !(count >= 1 && count <= most_measured_ranks) ||
      count != std::floor(count)) {
    throw InputError(fmt::format("{} is '{}'; write a whole number from 1 to {}", column, cell, most_measured_ranks));
  }
  return static_cast<Rank>(count);
}

Seconds seconds_in(const std::string& cell, const std::string& column) {
  double time = 0;
  const bool is_number = absl::SimpleAtod(absl::StrReplaceAll(cell, {{",", "."}}), &time);
  const Seconds seconds = time / units_in_a_second(column).value_or(1);
  if (!is_number || !(seconds >= 1e-12 && seconds <= 1e6)) {
    throw InputError(fmt::format("{} is '{}'; write a time from 1e-12 to 1e6 seconds, such as 1.5e-05", column, cell));
  }
  return seconds;
}

bool names_a_mean(std::string_view name) {
  return absl::StrContains(std::string(name), "avg") || absl::StrContains(std::string(name), "mean");
}

Measurement row_in(const Cells& cells, const Header& header, const JobFacts& given) {
  if (cells.size() > header.cells.size()) {
    throw InputError(fmt::format("the row has {} cells and the header {}; put quotes around a cell that holds '{}'",
                                 cells.size(), header.cells.size(), header.separator));
  }
  const auto has = [&](Column column) { return header.position[column].has_value(); };
  const auto is_filled = [&](Column column) {
    return has(column) && *header.position[column] < cells.size() && !cells[*header.position[column]].empty();
  };
  const auto cell = [&](Column column) -> const std::string& {
    if (is_filled(column)) return cells[*header.position[column]];
    throw InputError(fmt::format("the row has no value for '{}'; fill it in or remove the row", header.name[column]));
  };
  const auto count = [&](Column column) { return has(column) ? rank_count_in(cell(column), column_names[column]) : 0; };
  JobFacts job{.ranks = count(ranks_column),
               .ranks_per_node = count(ppn_column),
               .nodes = has(ppn_column) ? 0 : count(nodes_column)};
  if (has(collective_column)) job.collective = parse_collective(cell(collective_column));
  job.fill_from(given);
  std::string algorithm = has(algorithm_column)   ? cell(algorithm_column)
                          : job.algorithm.empty() ? "native"
                                                  : job.algorithm;
  // Spreadsheets write 3.0 for 3.
  if (algorithm.ends_with(".0") && whole_number(algorithm.substr(0, algorithm.size() - 2)))
    algorithm.resize(algorithm.size() - 2);
  if (!has(algorithm_column) || whole_number(algorithm)) algorithm = library_algorithm(algorithm, given.vendor);
  const std::string& statistic = is_filled(statistic_column) ? cell(statistic_column) : header.name[time_column];
  if (is_filled(statistic_column) && statistic != "mean" && statistic != "max") {
    throw InputError(fmt::format("over_ranks is '{}'; write max or mean", statistic));
  }
  if (regular_form(*job.collective) == Collective::reduce_scatter && header.name[bytes_column] != "bytes") {
    throw InputError("a reduce-scatter's size may be the whole vector; give one rank's block, in a column 'bytes'");
  }
  return {*job.collective,
          algorithm,
          job.ranks,
          std::min(job.ranks_per_node, job.ranks),
          parse_bytes(whole_number_text(cell(bytes_column), "bytes")),
          seconds_in(cell(time_column), header.name[time_column]),
          names_a_mean(statistic)};
}

// A quoted cell may hold line breaks, so a record ends only where its quotes pair up.
struct Record {
  std::string text;
  std::size_t line;
  bool is_unclosed = false;
};

std::vector<Record> records_in(std::string_view text) {
  const std::string plain = absl::StrReplaceAll(std::string(text), {{"\uFEFF", ""}});  // of joined files
  std::vector<Record> records;
  std::size_t number = 0;
  bool in_quotes = false;
  for (const absl::string_view line : absl::StrSplit(plain, '\n')) {
    ++number;
    if (!in_quotes && absl::StartsWith(absl::StripLeadingAsciiWhitespace(line), "#")) continue;
    if (!in_quotes) records.push_back({"", number});
    records.back().text.append(line.begin(), line.end());
    in_quotes ^= std::ranges::count(line, '"') % 2 == 1;
  }
  if (in_quotes) records.back().is_unclosed = true;
  return records;
}

}  // namespace

bool is_measurement_table(std::string_view text) {
  return std::ranges::any_of(records_in(text.substr(0, 4 * KiB)), [](const Record& record) {
    const std::optional<Header> header = record.is_unclosed ? std::nullopt : header_in(record.text);
    // Tabs may also part the columns of OSU's own header.
    return header &&
           (header->separator != '\t' || header->position[ranks_column] || header->position[algorithm_column]);
  });
}

std::vector<Measurement> parse_measurements(std::string_view text, std::string_view file_name) {
  FileNotes unread;
  return parse_measurements(text, std::string(file_name), {}, unread);
}

std::vector<Measurement> parse_measurements(std::string_view text, const std::string& file_name, const JobFacts& given,
                                            FileNotes& notes) {
  std::optional<Header> header;
  std::vector<Measurement> rows;
  for (const Record& record : records_in(text)) {
    try {
      if (record.is_unclosed) throw InputError("a quotation mark is never closed");
      if (std::optional<Header> another = record.text.find_first_of("0123456789") == std::string::npos || !header
                                              ? header_in(record.text)
                                              : std::nullopt) {
        header = std::move(another);  // files may have been joined end to end
        check_columns(*header, given);
        const std::string& time = header->name[time_column];
        if (time != "seconds" && !names_a_mean(time) && !absl::StrContains(time, "max")) {
          notes.add(file_name, record.line,
                    "the times count as the slowest rank's; if they are OSU's Avg, call the column Avg Latency(us)");
        }
      } else if (header) {
        const Cells cells = cells_of(record.text, header->separator);
        if (!cells.empty() && cells != header->cells) rows.push_back(row_in(cells, *header, given));
      }
    } catch (const InputError& error) {
      throw InputError(file_name, record.line, error.what());
    }
  }
  if (!header) {
    throw InputError(file_name, 1,
                     fmt::format("no header; begin with {}, or give the output of OSU or IMB with its headings",
                                 fmt::join(std::span(column_names).first(required_columns), ",")));
  }
  if (rows.empty()) throw InputError(file_name, 1, "there is a header, but no measurements follow it");
  return rows;
}

std::vector<Measurement> read_measurements(const std::string& path) {
  return parse_measurements(read_text_file(path, "measurements"), path);
}

std::string measurements_csv(std::span<const Measurement> rows) {
  const bool has_means = std::ranges::any_of(rows, &Measurement::is_mean);
  std::string text =
      fmt::format("{}\n", fmt::join(std::span(column_names).first(required_columns + (has_means ? 1 : 0)), ","));
  for (const Measurement& row : rows) {
    const bool needs_quotes = row.algorithm.find_first_of(",\"\n") != std::string::npos;
    text += fmt::format("{},{},{},{},{},{:.6g}{}\n", name_of(row.collective),
                        needs_quotes ? '"' + absl::StrReplaceAll(row.algorithm, {{"\"", "\"\""}}) + '"' : row.algorithm,
                        row.ranks, row.ranks_per_node, row.bytes, row.seconds,
                        !has_means    ? ""
                        : row.is_mean ? ",mean"
                                      : ",max");
  }
  return text;
}

}  // namespace tutti::calibrate
