#pragma once

#include <span>
#include <string_view>

namespace tutti::inline support {

// A text file compiled into the program by CMake's tutti_embed().
struct EmbeddedFile {
  std::string_view name;  // without folder and extension
  std::string_view text;
};

}  // namespace tutti::inline support
