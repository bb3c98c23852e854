#pragma once

#include "calibrate/import/benchmark_log.hpp"

// The single lines of OSU's and IMB's output. All but the first function take them in lower case.
namespace tutti::calibrate {

// Without what launchers and loggers put before it: "[1,0]<stdout>:", "0: ", "[0] " or a date and time.
std::string without_line_prefix(std::string_view line);
// Without a prefix that differs from `model` only in its numbers and blanks. Nothing if the line has none.
std::optional<std::string> after_prefix_like(std::string_view model, std::string_view line);

struct TableTitle {
  BenchmarkTable table;
  std::string refusal;  // why its rows are of no use; empty if they are
};

std::optional<TableTitle> osu_title_in(const std::string& line);
std::optional<TableTitle> imb_title_in(const std::string& line);
// What the sizes of reduce_scatter are in the release that this banner of IMB's names.
std::optional<BenchmarkTable::Scattered> imb_banner_in(const std::string& line);

enum class TableColumn : std::uint8_t { size, mean, slowest, validation, defects, other };

// Empty unless the line is a header with a time.
std::vector<TableColumn> table_columns_in(const std::string& line);
// Whether a line that is no such header is that of some other benchmark.
bool heads_another_table(const std::string& line);

}  // namespace tutti::calibrate
