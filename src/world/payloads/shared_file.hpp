#pragma once

#include <cstddef>
#include <span>
#include <utility>
#include <vector>

#include "support/units.hpp"

namespace tutti::world {

class Descriptor {
 public:
  explicit Descriptor(int number = -1) : number_(number) {}
  Descriptor(Descriptor&& other) noexcept : number_(std::exchange(other.number_, -1)) {}
  Descriptor& operator=(Descriptor&& other) noexcept {
    std::swap(number_, other.number_);
    return *this;
  }
  ~Descriptor();

  int number() const { return number_; }

 private:
  int number_;
};

// The ends for reading and for writing. No program that is started inherits them.
std::pair<Descriptor, Descriptor> make_pipe(int flags = 0);

// Moves a descriptor to where child processes inherit it, above the low numbers that shell scripts take for their own.
Descriptor inheritable(Descriptor original);

// A mapped file in memory, with no name, so that nothing can be left behind. Only the pages in use take memory.
class SharedFile {
 public:
  SharedFile(const char* label, Bytes size);
  SharedFile(const SharedFile&) = delete;
  SharedFile& operator=(const SharedFile&) = delete;
  ~SharedFile();

  int descriptor() const { return file_.number(); }
  std::byte* data() const { return data_; }
  Bytes size() const { return size_; }
  // Adds whole pages to the end of the file, and maps them apart from the rest.
  std::byte* extend(Bytes more);
  // Returns the pages to the system.
  void discard(Bytes offset, Bytes length) const;

 private:
  Descriptor file_;
  std::byte* data_ = nullptr;
  Bytes size_ = 0;
  std::vector<std::span<std::byte>> mappings_;
};

}  // namespace tutti::world
