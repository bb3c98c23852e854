#pragma once

#include <algorithm>
#include <string>
#include <string_view>

#include "support/error.hpp"
#include "support/text.hpp"

namespace tutti::inline support {

// Without a terminal's colour codes, and with blanks for unbreakable spaces and the byte-order marks of joined files.
std::string visible_text(std::string_view line);

// Calls read(line, number) for each line that is not blank, trimmed, and puts the file and line before its errors.
// As in a shell, a backslash at the end joins the next line on, except in a comment.
void for_each_line(std::string_view text, std::string_view file, const auto& read) {
  std::string line;
  for (std::size_t number = 1, first = 1; !text.empty(); ++number) {
    const std::string_view part = text.substr(0, text.find('\n'));
    text.remove_prefix(std::min(part.size() + 1, text.size()));
    std::string words = visible_text(part);
    words.erase(words.find_last_not_of(" \t\r") + 1);
    const bool goes_on = words.ends_with('\\') && words.find('#') == std::string::npos;
    line.append(words, 0, words.size() - (goes_on ? 1 : 0));
    if (goes_on && !text.empty()) continue;
    try {
      if (const std::string whole = trimmed(line); !whole.empty()) read(whole, first);
    } catch (const InputError& error) {
      throw InputError(file, first, error.what());
    }
    line.clear();
    first = number + 1;
  }
}

}  // namespace tutti::inline support
