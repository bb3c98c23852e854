#include "record/file/block_file.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zstd.h>

#include <cstring>

#include "support/error.hpp"

namespace tutti::record {
namespace {

constexpr std::size_t largest_block = 512 * MiB;

}  // namespace

BlockFile BlockFile::open(const std::string& path) {
  BlockFile file(std::fopen(path.c_str(), "rbe"), 0);
  struct stat status {};
  if (!file.file_ || fstat(fileno(file.file_.get()), &status) != 0) throw InputError(std::strerror(errno));
  if (!S_ISREG(status.st_mode)) throw InputError("it is not a regular file");
  file.size_ = status.st_size;
  return file;
}

BlockFile BlockFile::temporary(const std::string& folder) {
  const char* const usual = std::getenv("TMPDIR");
  const std::string place = !folder.empty() ? folder : usual != nullptr && *usual != '\0' ? usual : P_tmpdir;
  std::string name = place + "/tutti-recording-XXXXXX";
  const int descriptor = mkostemp(name.data(), O_CLOEXEC);
  if (descriptor < 0) throw InputError(fmt::format("cannot record in '{}': {}", place, std::strerror(errno)));
  unlink(name.c_str());
  return {fdopen(descriptor, "r+b"), 0};
}

void BlockFile::append(std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t written = pwrite(fileno(file_.get()), bytes.data(), bytes.size(), size_);
    if (written < 0 && errno == EINTR) continue;
    if (written < 0) throw InputError(fmt::format("cannot write the recording: {}", std::strerror(errno)));
    size_ += written;
    bytes.remove_prefix(to_size(written));
  }
}

std::string BlockFile::read(Extent extent) const {
  if (extent.offset < 0 || extent.length < 0 || extent.length > size_ - extent.offset ||
      to_size(extent.length) > largest_block) {
    throw InputError("a block lies outside the file");
  }
  std::string bytes(to_size(extent.length), '\0');
  const ssize_t length = pread(fileno(file_.get()), bytes.data(), bytes.size(), extent.offset);
  if (length != extent.length) throw InputError(length < 0 ? std::strerror(errno) : "it has become shorter");
  return bytes;
}

Extent BlockFile::append_block(std::string_view bytes) {
  thread_local const std::unique_ptr<ZSTD_CCtx, decltype(&ZSTD_freeCCtx)> context(ZSTD_createCCtx(), ZSTD_freeCCtx);
  ZSTD_CCtx_setParameter(context.get(), ZSTD_c_compressionLevel, 1);
  ZSTD_CCtx_setParameter(context.get(), ZSTD_c_checksumFlag, 1);
  std::string frame(ZSTD_compressBound(bytes.size()), '\0');
  const std::size_t length = ZSTD_compress2(context.get(), frame.data(), frame.size(), bytes.data(), bytes.size());
  if (ZSTD_isError(length) != 0) throw std::runtime_error(ZSTD_getErrorName(length));
  const Extent extent{size_, static_cast<Bytes>(length)};
  append({frame.data(), length});
  return extent;
}

std::string BlockFile::read_block(Extent extent) const {
  thread_local const std::unique_ptr<ZSTD_DCtx, decltype(&ZSTD_freeDCtx)> context(ZSTD_createDCtx(), ZSTD_freeDCtx);
  const std::string frame = read(extent);
  const std::size_t length = ZSTD_getFrameContentSize(frame.data(), frame.size());
  std::string bytes(length <= largest_block ? length : 0, '\0');
  if (length > largest_block ||
      ZSTD_decompressDCtx(context.get(), bytes.data(), length, frame.data(), frame.size()) != length) {
    throw InputError(fmt::format("the block at byte {} fails its check", extent.offset));
  }
  return bytes;
}

}  // namespace tutti::record
