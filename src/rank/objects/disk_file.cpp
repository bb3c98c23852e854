#include "rank/objects/disk_file.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <climits>
#include <cstring>

namespace tutti::rank {
namespace {

Fault fault_of_errno(int error) {
  // clang-format off
  switch (error) {
    case EACCES: case EPERM: return Fault::access;
    case EEXIST: return Fault::file_exists;
    case EBUSY: case ETXTBSY: return Fault::file_in_use;
    case EISDIR: case ELOOP: case ENAMETOOLONG: case ENOTDIR: return Fault::bad_file;
    case ENOENT: return Fault::no_such_file;
    case ENOSPC: return Fault::no_space;
    case EDQUOT: return Fault::quota;
    case EROFS: return Fault::read_only;
    default: return Fault::input_output;
  }
  // clang-format on
}

int errno_of(int result) { return result < 0 ? errno : 0; }

}  // namespace

void check_file_error(int error, std::string_view action, std::string_view path) {
  if (error != 0) fail(fault_of_errno(error), "cannot {} '{}': {}", action, path, std::strerror(error));
}

DiskFile::DiskFile(std::string_view name) {
  for (const std::string_view prefix : {"ufs:", "nfs:", "lustre:", "gpfs:", "xfs:", "panfs:", "pvfs2:", "beegfs:"}) {
    if (name.starts_with(prefix)) name.remove_prefix(prefix.size());
  }
  std::array<char, PATH_MAX> folder{};
  if (!name.empty() && !name.starts_with('/') && getcwd(folder.data(), folder.size()) != nullptr)
    path_.append(folder.data()).append("/");
  path_ += name;
}

int DiskFile::open(int flags, unsigned permissions) {
  struct stat facts {};
  descriptor_ = ::open(path_.c_str(), flags | O_CLOEXEC, permissions);
  if (descriptor_ < 0 || fstat(descriptor_, &facts) < 0) return errno;
  return S_ISDIR(facts.st_mode) ? EISDIR : 0;
}

int DiskFile::close() { return descriptor_ < 0 ? 0 : errno_of(::close(std::exchange(descriptor_, -1))); }
int DiskFile::remove() const { return errno_of(unlink(path_.c_str())); }
int DiskFile::resize(Bytes size) const { return errno_of(ftruncate(descriptor_, size)); }
int DiskFile::allocate(Bytes size) const { return size == 0 ? 0 : posix_fallocate(descriptor_, 0, size); }

Bytes DiskFile::size() const {
  struct stat facts {};
  check_file_error(errno_of(fstat(descriptor_, &facts)), "get the size of", path_);
  return facts.st_size;
}

Bytes DiskFile::read(Bytes offset, std::span<std::byte> into) const {
  Bytes done = 0;
  while (done < std::ssize(into)) {
    const Bytes more = pread(descriptor_, into.data() + done, into.size() - to_size(done), offset + done);
    if (more == 0) break;
    if (more > 0) done += more;
    if (more < 0 && errno != EINTR) check_file_error(errno, "read", path_);
  }
  return done;
}

void DiskFile::write(Bytes offset, std::span<const std::byte> from) {
  is_dirty_ = true;
  for (Bytes done = 0; done < std::ssize(from);) {
    const Bytes more = pwrite(descriptor_, from.data() + done, from.size() - to_size(done), offset + done);
    if (more > 0) {
      done += more;
    } else if (more == 0 || errno != EINTR) {
      check_file_error(more == 0 ? ENOSPC : errno, "write", path_);
    }
  }
}

void DiskFile::flush() {
  if (!std::exchange(is_dirty_, false)) return;
  const int error = errno_of(fdatasync(descriptor_));
  if (error != EINVAL) check_file_error(error, "write", path_);  // a device has nothing to flush
}

}  // namespace tutti::rank
