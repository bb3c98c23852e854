#include "support/executable.hpp"

#include <absl/strings/str_split.h>
#include <fmt/core.h>
#include <link.h>
#include <unistd.h>

#include <cstring>
#include <filesystem>
#include <fstream>

#include "support/error.hpp"

namespace tutti::inline support {

std::string find_executable(const std::string& name) {
  std::vector<std::string> folders;
  const char* search_path = std::getenv("PATH");
  if (name.find('/') == std::string::npos && search_path != nullptr) folders = absl::StrSplit(search_path, ':');
  std::string path = name.find('/') == std::string::npos ? "./" + name : name;
  std::error_code ignored;
  for (const std::string& folder : folders) {
    const std::string candidate = std::filesystem::path(folder.empty() ? "." : folder) / name;
    if (!std::filesystem::is_regular_file(candidate, ignored) || access(candidate.c_str(), X_OK) != 0) continue;
    path = candidate;
    break;
  }
  if (!std::filesystem::exists(path, ignored))
    throw InputError(fmt::format("cannot run '{}': there is no such program", name));
  if (!std::filesystem::is_regular_file(path, ignored) || access(path.c_str(), X_OK) != 0) {
    throw InputError(fmt::format("cannot run '{}': it is not an executable file", name));
  }
  return path;
}

bool is_elf_without_loader(const std::string& path) {
  std::ifstream file(path, std::ios::binary);
  ElfW(Ehdr) head{};
  file.read(reinterpret_cast<char*>(&head), sizeof head);
  if (!file || std::memcmp(head.e_ident, ELFMAG, SELFMAG) != 0) return false;
  file.seekg(static_cast<std::streamoff>(head.e_phoff));
  ElfW(Phdr) segment{};
  for (int i = 0; i < head.e_phnum && file.read(reinterpret_cast<char*>(&segment), sizeof segment); ++i) {
    if (segment.p_type == PT_INTERP) return false;
  }
  return true;
}

}  // namespace tutti::inline support
