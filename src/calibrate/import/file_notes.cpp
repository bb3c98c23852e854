#include "calibrate/import/file_notes.hpp"

#include <fmt/core.h>

#include "support/error.hpp"

namespace tutti::calibrate {

void FileNotes::add(const std::string& file, std::size_t line, const std::string& message) {
  const auto [position, is_new] = positions_.try_emplace(message, notes_.size());
  if (is_new) {
    notes_.push_back({fmt::format("{}: {}", line == 0 ? file : file_and_line(file, line), message)});
  } else {
    ++notes_[position->second].repeats;
  }
}

std::vector<std::string> FileNotes::lines() const {
  std::vector<std::string> lines;
  lines.reserve(notes_.size());
  for (const auto& [text, repeats] : notes_) {
    lines.push_back(repeats == 0 ? text
                                 : fmt::format("{} (and in {} more place{})", text, repeats, repeats == 1 ? "" : "s"));
  }
  return lines;
}

}  // namespace tutti::calibrate
