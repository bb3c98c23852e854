#pragma once

#include <cstdlib>
#include <filesystem>
#include <string>

#include "support/error.hpp"

namespace tutti::inline support {

// A new folder, whose name starts with `stem`, that is removed with all its contents. Throws InputError.
class TemporaryFolder {
 public:
  explicit TemporaryFolder(const std::filesystem::path& stem)
      : path_(std::filesystem::absolute(stem).string() + "-XXXXXX") {
    if (mkdtemp(path_.data()) == nullptr) {
      throw InputError("cannot make a temporary folder in " + std::filesystem::absolute(stem).parent_path().string());
    }
  }
  TemporaryFolder(const TemporaryFolder&) = delete;
  TemporaryFolder& operator=(const TemporaryFolder&) = delete;
  ~TemporaryFolder() {
    std::error_code ignored;
    std::filesystem::remove_all(path_, ignored);
  }

  std::string file(const std::string& name) const { return path_ + '/' + name; }

 private:
  std::string path_;
};

}  // namespace tutti::inline support
