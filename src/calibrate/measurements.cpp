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
#include <optional>

#include "support/error.hpp"
#include "support/files.hpp"
#include "support/quantity.hpp"

namespace tutti::calibrate {
namespace {

enum Column : std::uint8_t { collective_column, algorithm_column, ranks_column, ppn_column, bytes_column, time_column };
constexpr std::array<std::string_view, 6> column_names = {"collective",     "algorithm", "ranks",
                                                          "ranks_per_node", "bytes",     "seconds"};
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

struct Header {
  char separator = ',';
  Cells cells;
  std::array<std::size_t, column_names.size()> position{};
};

// A line that names at least half of the columns is meant as the header; any other is a title.
std::optional<Header> header_in(const std::string& line) {
  for (const char separator : {',', ';', '\t', '|'}) {
    Header header{separator, cells_of(line, separator)};
    Cells names = header.cells;
    for (std::string& name : names) absl::StrReplaceAll({{" ", "_"}, {"-", "_"}}, &name);
    std::ranges::replace(names, "ppn", column_names[ppn_column]);
    const auto present = [&](std::string_view name) { return std::ranges::count(names, name) > 0; };
    if (std::ranges::count_if(column_names, present) < 3) continue;
    for (std::size_t column = 0; column < column_names.size(); ++column) {
      const auto times = std::ranges::count(names, column_names[column]);
      if (times != 1) {
        throw InputError(fmt::format("the header has {} column '{}'; it needs one each of {}",
                                     times == 0 ? "no" : "more than one", column_names[column],
                                     fmt::join(column_names, ",")));
      }
      header.position[column] = to_size(std::ranges::find(names, column_names[column]) - names.begin());
    }
    return header;
  }
  return std::nullopt;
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

Seconds seconds_in(const std::string& cell) {
  Seconds seconds = 0;
  if (!absl::SimpleAtod(absl::StrReplaceAll(cell, {{",", "."}}), &seconds) || !(seconds >= 1e-12 && seconds <= 1e6)) {
    throw InputError(fmt::format("seconds is '{}'; write a time from 1e-12 to 1e6, such as 1.5e-05", cell));
  }
  return seconds;
}

Measurement row_in(const Cells& cells, const Header& header) {
  if (cells.size() > header.cells.size()) {
    throw InputError(fmt::format("the row has {} cells and the header {}; put quotes around a cell that holds '{}'",
                                 cells.size(), header.cells.size(), header.separator));
  }
  const auto cell = [&](Column column) -> const std::string& {
    const std::size_t position = header.position[column];
    if (position < cells.size() && !cells[position].empty()) return cells[position];
    throw InputError(fmt::format("the row has no value for '{}'; fill it in or remove the row", column_names[column]));
  };
  Measurement row{parse_collective(cell(collective_column)),
                  cell(algorithm_column),
                  rank_count_in(cell(ranks_column), "ranks"),
                  rank_count_in(cell(ppn_column), "ranks_per_node"),
                  parse_bytes(whole_number_text(cell(bytes_column), "bytes")),
                  seconds_in(cell(time_column))};
  row.ranks_per_node = std::min(row.ranks_per_node, row.ranks);
  return row;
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

std::vector<Measurement> parse_measurements(std::string_view text, std::string_view file_name) {
  std::optional<Header> header;
  std::vector<Measurement> rows;
  for (const Record& record : records_in(text)) {
    try {
      if (record.is_unclosed) throw InputError("a quotation mark is never closed");
      if (std::optional<Header> another = record.text.find_first_of("0123456789") == std::string::npos || !header
                                              ? header_in(record.text)
                                              : std::nullopt) {
        header = std::move(another);  // files may have been joined end to end
      } else if (header) {
        const Cells cells = cells_of(record.text, header->separator);
        if (!cells.empty() && cells != header->cells) rows.push_back(row_in(cells, *header));
      }
    } catch (const InputError& error) {
      throw InputError(file_name, record.line, error.what());
    }
  }
  if (!header) throw InputError(file_name, 1, fmt::format("no header; begin with {}", fmt::join(column_names, ",")));
  if (rows.empty()) throw InputError(file_name, 1, "there is a header, but no measurements follow it");
  return rows;
}

std::vector<Measurement> read_measurements(const std::string& path) {
  return parse_measurements(read_text_file(path, "measurements"), path);
}

std::string measurements_csv(std::span<const Measurement> rows) {
  std::string text = fmt::format("{}\n", fmt::join(column_names, ","));
  for (const Measurement& row : rows) {
    const bool needs_quotes = row.algorithm.find_first_of(",\"\n") != std::string::npos;
    text += fmt::format("{},{},{},{},{},{:.6g}\n", name_of(row.collective),
                        needs_quotes ? '"' + absl::StrReplaceAll(row.algorithm, {{"\"", "\"\""}}) + '"' : row.algorithm,
                        row.ranks, row.ranks_per_node, row.bytes, row.seconds);
  }
  return text;
}

}  // namespace tutti::calibrate
