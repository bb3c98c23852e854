#include "cli/compiler.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>

#include "support/error.hpp"
#include "support/files.hpp"
#include "support/text.hpp"

namespace tutti::cli {

std::vector<std::string> words_of_variable(const char* name) {
  const char* value = std::getenv(name);
  return split_fields(value == nullptr ? "" : value, " ");
}

std::filesystem::path installed_headers() {
  return (std::filesystem::path(installed_library(".")) / "../../include/tutti").lexically_normal();
}

void run_compiler(std::vector<std::string> words, const std::string& advice) {
  std::vector<char*> pointers(words.size() + 1);
  std::ranges::transform(words, pointers.begin(), [](std::string& word) { return word.data(); });
  execvp(pointers[0], pointers.data());
  throw InputError(fmt::format("cannot run '{}': {}; {}", words[0], std::strerror(errno), advice));
}

}  // namespace tutti::cli
