#pragma once

#include <string>
#include <vector>

namespace tutti::inline support {

// Aligned columns for a terminal. A heading that starts with '>' makes its column right-aligned.
class Table {
 public:
  explicit Table(std::vector<std::string> headings);
  void add_row(std::vector<std::string> cells);
  std::string text() const;

 private:
  std::vector<bool> right_aligned_;
  std::vector<std::vector<std::string>> rows_;
};

}  // namespace tutti::inline support
