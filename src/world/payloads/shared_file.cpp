#include "world/payloads/shared_file.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <array>
#include <system_error>

namespace tutti::world {
namespace {

void check_sharing(bool succeeded) {
  if (!succeeded)
    throw std::system_error(errno, std::generic_category(), "cannot set up memory to share with the ranks");
}

}  // namespace

Descriptor::~Descriptor() {
  if (number_ >= 0) close(number_);
}

std::pair<Descriptor, Descriptor> make_pipe(int flags) {
  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC | flags) != 0)
    throw std::system_error(errno, std::generic_category(), "cannot make a pipe");
  return {Descriptor(ends[0]), Descriptor(ends[1])};
}

Descriptor inheritable(Descriptor original) {
  constexpr int lowest = 40;
  check_sharing(original.number() >= 0);
  Descriptor moved(fcntl(original.number(), F_DUPFD, lowest));
  check_sharing(moved.number() >= 0);
  return moved;
}

SharedFile::SharedFile(const char* label, Bytes size)
    : file_(inheritable(Descriptor(memfd_create(label, MFD_CLOEXEC | MFD_ALLOW_SEALING)))) {
  check_sharing(fcntl(descriptor(), F_ADD_SEALS, F_SEAL_SHRINK) == 0);
  data_ = extend(size);
}

SharedFile::~SharedFile() {
  for (const std::span<std::byte> mapping : mappings_) munmap(mapping.data(), mapping.size());
}

std::byte* SharedFile::extend(Bytes more) {
  check_sharing(ftruncate(descriptor(), size_ + more) == 0);
  void* const memory = mmap(nullptr, to_size(more), PROT_READ | PROT_WRITE, MAP_SHARED, descriptor(), size_);
  check_sharing(memory != MAP_FAILED);
  madvise(memory, to_size(more), MADV_DONTDUMP);
  size_ += more;
  return mappings_.emplace_back(static_cast<std::byte*>(memory), to_size(more)).data();
}

void SharedFile::discard(Bytes offset, Bytes length) const {
  fallocate(descriptor(), FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, offset, length);
}

}  // namespace tutti::world
