#pragma once

#include <string>
#include <string_view>

namespace tutti::inline support {

// In quotes, with TOML's escapes.
std::string toml_string(std::string_view text);

// A line "# TEXT" without control characters, as TOML and the vendors' files take it. Nothing for an empty text.
std::string comment_line(std::string text);

}  // namespace tutti::inline support
