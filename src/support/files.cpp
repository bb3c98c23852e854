#include "support/files.hpp"

#include <absl/strings/str_replace.h>
#include <fmt/format.h>
#include <unistd.h>

#include <array>
#include <cstring>
#include <filesystem>
#include <fstream>
#include <mutex>
#include <set>

#include "support/carried_files.hpp"
#include "support/error.hpp"
#include "support/file_streams.hpp"
#include "support/quantity.hpp"

namespace tutti::inline support {
namespace {

namespace fs = std::filesystem;

[[noreturn]] void cannot_write(const std::string& path, std::string_view cause) {
  throw InputError(fmt::format("cannot write '{}': {}", path, cause));
}

// These are written through the open stream, since they may lead to a file that holds other output.
std::FILE* standard_stream(const std::string& path) {
  return path == "/dev/stdout" ? stdout : path == "/dev/stderr" ? stderr : nullptr;
}

// Devices and pipes cannot be replaced, only written to.
bool is_stream(const std::string& path) {
  std::error_code ignored;
  return standard_stream(path) != nullptr || fs::is_other(fs::status(path, ignored));
}

// Through symbolic links, also to a file that does not exist yet, so that the link stays and its target changes.
fs::path real_location(const std::string& path, std::error_code& error) {
  fs::path location = fs::weakly_canonical(fs::absolute(path, error), error);
  for (std::error_code absent; !error && fs::is_symlink(location, absent);) {
    location = fs::weakly_canonical(location.parent_path() / fs::read_symlink(location, absent), error);
  }
  return location;
}

fs::path real_location(const std::string& path) {
  std::error_code error;
  fs::path location = real_location(path, error);
  if (error) cannot_write(path, error.message());
  return location;
}

// Whether writing `output` would destroy `other`.
bool would_replace(const std::string& output, const std::string& other) {
  if (other.empty() || output.empty() || is_stream(output)) return false;
  std::error_code error;
  return fs::equivalent(other, output, error) || real_location(other, error) == real_location(output);
}

// The files of this process, so that none is both an input and an output.
class FileRoles {
 public:
  static FileRoles& of_process() {
    static FileRoles roles;
    return roles;
  }

  void add_input(const std::string& path) {
    const std::lock_guard lock(mutex_);
    for (const std::string& output : outputs_) {
      if (!updated_.contains(output)) refuse_to_overwrite(path, output);
    }
    inputs_.insert(path);
  }

  void add_output(const std::string& path, bool is_updated) {
    const std::lock_guard lock(mutex_);
    for (const std::string& output : outputs_) refuse_to_overwrite(output, path);
    for (const std::string& input : is_updated ? std::set<std::string>() : inputs_) refuse_to_overwrite(input, path);
    outputs_.insert(path);
    if (is_updated) updated_.insert(path);
  }

 private:
  std::mutex mutex_;
  std::set<std::string> inputs_;
  std::set<std::string> outputs_;
  std::set<std::string> updated_;
};

bool write_all(const fs::path& path, const PartSource& contents) {
  std::ofstream file(path, std::ios::binary);
  contents([&](std::string_view part) { file << part; });
  file.close();
  return !file.fail();
}

std::string read_from_disk(const std::string& path, std::string_view what, Bytes limit) {
  const auto refusal = [&](std::string_view cause) {
    return InputError(fmt::format("cannot read the {} '{}': {}", what, path, cause));
  };
  claim_input(path);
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

}  // namespace

std::string read_text_file(const std::string& path, std::string_view what, Bytes limit) {
  const std::string* const carried = carried_text(path);
  std::string text = carried != nullptr ? *carried : read_from_disk(path, what, limit);
  FileCapture::note(path, text);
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
  if (!would_replace(output, other)) return;
  throw InputError(
      fmt::format("writing '{}' would overwrite '{}', which this command also uses; name another file", output, other));
}

void claim_output(const std::string& path, const std::string& updated) {
  if (path.empty()) return;
  if (std::error_code absent; !is_stream(path) && fs::equivalent(path, "/dev/stdout", absent)) {
    throw InputError(fmt::format("standard output also goes to '{}'; name another file", path));
  }
  FileRoles::of_process().add_output(path, would_replace(path, updated));
}

std::string folder_for_drafts(const std::string& path) {
  check_writable(path);
  return is_stream(path) ? "" : real_location(path).parent_path();
}

void claim_input(const std::string& path) { FileRoles::of_process().add_input(path); }

void write_file(const std::string& path, std::string_view contents) {
  write_file_in_parts(path, [&](const PartWriter& write) { write(contents); });
}

void write_file_in_parts(const std::string& path, const PartSource& contents) {
  if (std::FILE* const stream = standard_stream(path)) {
    contents([&](std::string_view part) { std::fwrite(part.data(), 1, part.size(), stream); });
    if (std::fflush(stream) != 0 || std::ferror(stream) != 0) cannot_write(path, std::strerror(errno));
    return;
  }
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
