#include "support/files.hpp"

#include <absl/strings/str_replace.h>
#include <fmt/format.h>
#include <unistd.h>

#include <array>
#include <cstring>
#include <filesystem>
#include <fstream>

#include "support/error.hpp"
#include "support/quantity.hpp"

namespace tutti::inline support {
namespace {

namespace fs = std::filesystem;

[[noreturn]] void cannot_write(const std::string& path, std::string_view cause) {
  throw InputError(fmt::format("cannot write '{}': {}", path, cause));
}

// Devices and pipes such as /dev/stdout cannot be replaced, only written to.
bool is_stream(const std::string& path) {
  std::error_code ignored;
  return fs::is_other(fs::status(path, ignored));
}

// Through symbolic links, so that the link stays and its target changes.
fs::path real_location(const std::string& path) {
  std::error_code error;
  fs::path location = fs::weakly_canonical(fs::absolute(path, error), error);
  if (error) cannot_write(path, error.message());
  return location;
}

bool write_all(const fs::path& path, std::string_view contents) {
  std::ofstream file(path, std::ios::binary);
  file << contents;
  file.close();
  return !file.fail();
}

}  // namespace

std::string read_text_file(const std::string& path, std::string_view what, Bytes limit) {
  const auto refusal = [&](std::string_view cause) {
    return InputError(fmt::format("cannot read the {} '{}': {}", what, path, cause));
  };
  std::ifstream file(path, std::ios::binary);
  if (!file) throw refusal(std::strerror(errno));
  std::error_code error;
  const std::uintmax_t size = fs::file_size(path, error);
  bool too_large = !error && size > to_size(limit);
  std::string text;
  std::array<char, 64 * KiB> block{};
  while (!too_large && file.read(block.data(), block.size()).gcount() > 0) {
    text.append(block.data(), to_size(file.gcount()));
    too_large = text.size() > to_size(limit);
  }
  if (too_large) throw refusal(fmt::format("it is larger than the limit of {}", exact_bytes(limit)));
  if (file.bad()) throw refusal(std::strerror(errno));
  if (text.find('\0') != std::string::npos) throw refusal("it is binary or UTF-16; save it as UTF-8 text");
  if (text.starts_with("\xEF\xBB\xBF")) text.erase(0, 3);
  if (text.find('\r') != std::string::npos) absl::StrReplaceAll({{"\r\n", "\n"}, {"\r", "\n"}}, &text);
  return text;
}

void check_writable(const std::string& path) {
  if (is_stream(path)) return;
  const fs::path location = real_location(path);
  if (fs::is_directory(location)) cannot_write(path, "it is a folder");
  if (access(location.parent_path().c_str(), W_OK) != 0) cannot_write(path, std::strerror(errno));
  if (fs::exists(location) && access(location.c_str(), W_OK) != 0) cannot_write(path, std::strerror(errno));
}

void refuse_to_overwrite(const std::string& other, const std::string& output) {
  if (other.empty() || output.empty()) return;
  const auto full = [](const std::string& name) { return std::filesystem::absolute(name).lexically_normal(); };
  if (std::error_code absent; std::filesystem::equivalent(other, output, absent) || full(other) == full(output)) {
    throw InputError(fmt::format("'{}' is named twice, and the output would overwrite it; name another file", other));
  }
}

void write_file(const std::string& path, std::string_view contents) {
  if (is_stream(path)) {
    if (!write_all(path, contents)) cannot_write(path, std::strerror(errno));
    return;
  }
  check_writable(path);
  const fs::path location = real_location(path);
  const fs::path draft = fmt::format("{}.{}.partial", location.string(), getpid());
  std::error_code error;
  if (!write_all(draft, contents)) error.assign(errno, std::generic_category());
  if (!error && fs::exists(location)) fs::permissions(draft, fs::status(location).permissions(), error);
  if (!error) fs::rename(draft, location, error);
  if (error) {
    unlink(draft.c_str());
    cannot_write(path, error.message());
  }
}

std::string installed_library(std::string_view name) {
  const fs::path path = fs::read_symlink("/proc/self/exe").parent_path().parent_path() / "lib/tutti" / name;
  if (!fs::exists(path)) throw std::runtime_error(fmt::format("this installation lacks {}", path.string()));
  return path;
}

}  // namespace tutti::inline support
