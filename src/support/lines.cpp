#include "support/lines.hpp"

#include <absl/strings/str_replace.h>

namespace tutti::inline support {

std::string visible_text(std::string_view line) {
  constexpr std::string_view escape = "\x1b[";
  std::string text;
  for (std::size_t code = line.find(escape); code != std::string_view::npos; code = line.find(escape)) {
    text += line.substr(0, code);
    const std::size_t last = line.find_first_not_of("0123456789;", code + escape.size());
    line.remove_prefix(last == std::string_view::npos ? line.size() : last + 1);
  }
  text += line;
  absl::StrReplaceAll({{"\u00a0", " "}, {"\uFEFF", " "}}, &text);
  return text;
}

}  // namespace tutti::inline support
