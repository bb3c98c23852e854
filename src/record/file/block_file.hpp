#pragma once

#include <cstdio>
#include <memory>
#include <string_view>

#include "record/file/layout.hpp"

namespace tutti::record {

// A file of blocks, each a zstd frame with a checksum. Any number of threads may read it. Failures are InputErrors.
class BlockFile {
 public:
  static BlockFile open(const std::string& path);
  // It has no name, so nothing is left of it however the process ends. It lies in TMPDIR if no folder is given.
  static BlockFile temporary(const std::string& folder = "");

  Bytes size() const { return size_; }

  Extent append_block(std::string_view bytes);
  std::string read_block(Extent extent) const;

  // Without compression
  void append(std::string_view bytes);
  std::string read(Extent extent) const;
  // Passes all of it on, a part at a time.
  void copy_to(const auto& write) const {
    for (Bytes offset = 0; offset < size_; offset += MiB) write(read({offset, std::min(MiB, size_ - offset)}));
  }

 private:
  BlockFile(std::FILE* file, Bytes size) : file_(file, std::fclose), size_(size) {}

  std::unique_ptr<std::FILE, int (*)(std::FILE*)> file_;
  Bytes size_;
};

}  // namespace tutti::record
