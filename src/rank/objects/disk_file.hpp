#pragma once

#include <span>
#include <string>

#include "rank/objects/error.hpp"

namespace tutti::rank {

// Throws the MPI error that stands for a value of errno, unless that is 0.
void check_file_error(int error, std::string_view action, std::string_view path);

// A real file. The functions that return an int give errno, or 0, for the ranks to agree on; the others throw.
class DiskFile {
 public:
  // A prefix by which ROMIO is told the kind of file system, such as "ufs:", is dropped.
  explicit DiskFile(std::string_view name);
  DiskFile(const DiskFile&) = delete;
  DiskFile& operator=(const DiskFile&) = delete;
  ~DiskFile() { close(); }

  const std::string& path() const { return path_; }

  int open(int flags, unsigned permissions);
  int close();
  int remove() const;
  int resize(Bytes size) const;
  int allocate(Bytes size) const;

  Bytes size() const;
  // Fills less than all only at the end of the file.
  Bytes read(Bytes offset, std::span<std::byte> into) const;
  void write(Bytes offset, std::span<const std::byte> from);
  void flush();

 private:
  std::string path_;  // absolute, since the program may change its folder
  int descriptor_ = -1;
  bool is_dirty_ = false;
};

}  // namespace tutti::rank
