#include "world/shared_file.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <system_error>

#include "protocol/mapping.hpp"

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

Descriptor inheritable(Descriptor original) {
  constexpr int lowest = 40;
  check_sharing(original.number() >= 0);
  Descriptor moved(fcntl(original.number(), F_DUPFD, lowest));
  check_sharing(moved.number() >= 0);
  return moved;
}

SharedFile::SharedFile(const char* label, Bytes size)
    : file_(inheritable(Descriptor(memfd_create(label, MFD_CLOEXEC | MFD_ALLOW_SEALING)))), size_(size) {
  check_sharing(ftruncate(descriptor(), size) == 0 &&
                fcntl(descriptor(), F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW) == 0);
  data_ = protocol::map_for_huge_pages(descriptor(), size);
  check_sharing(data_ != nullptr);
}

SharedFile::~SharedFile() { munmap(data_, to_size(size_)); }

void SharedFile::use_huge_page(Bytes offset) const {
  constexpr int collapse = 25;  // MADV_COLLAPSE, which needs one page there already
  if (offset + huge_page > size_) return;
  fallocate(descriptor(), 0, offset, 1);
  madvise(data_ + offset, huge_page, collapse);
}

void SharedFile::discard(Bytes offset, Bytes length) const {
  fallocate(descriptor(), FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, offset, length);
}

}  // namespace tutti::world
