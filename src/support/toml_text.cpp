#include "support/toml_text.hpp"

#include <toml++/toml.h>

#include <cctype>
#include <sstream>

namespace tutti::inline support {

std::string toml_string(std::string_view text) {
  std::ostringstream out;
  out << toml::toml_formatter(toml::value<std::string>(text), toml::format_flags::allow_unicode_strings);
  return out.str();
}

std::string comment_line(std::string text) {
  std::erase_if(text, [](unsigned char letter) { return std::iscntrl(letter); });
  return text.empty() ? "" : "# " + text + '\n';
}

}  // namespace tutti::inline support
