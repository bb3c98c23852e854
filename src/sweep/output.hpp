#pragma once

#include <string>
#include <vector>

#include "sweep/series.hpp"

namespace tutti::sweep {

// For a Table or html_table(): the coordinates that vary, the time, and what limits it.
struct Cells {
  std::vector<std::string> headings;
  std::vector<std::vector<std::string>> rows;
};
Cells sweep_cells(const Comparison& comparison);

// The coordinates that all points share: "platform infiniband, selector tutti".
std::string shared_setting(const Comparison& comparison);

std::string sweep_table(const Comparison& comparison);
std::string sweep_json(const Comparison& comparison);
std::string sweep_csv(const Comparison& comparison);

}  // namespace tutti::sweep
