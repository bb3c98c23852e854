#include "rank/client/shared_files.hpp"

#include <unistd.h>

#include <cerrno>
#include <cstring>

#include "rank/client/client.hpp"

namespace tutti::client {
namespace {

void move_all(auto read_or_write, int file, auto data, Bytes offset) {
  while (!data.empty()) {
    const ssize_t moved = read_or_write(file, data.data(), data.size(), offset);
    if (moved < 0 && errno == EINTR) continue;
    if (moved < 0 && errno == EFAULT) abort(1, "passed a buffer that is shorter than its count");
    if (moved == 0 || (moved < 0 && errno == EBADF)) abort(1, closed_file_message);
    if (moved < 0) abort(1, std::strerror(errno));
    offset += moved;
    data = data.subspan(to_size(moved));
  }
}

}  // namespace

void read_shared(int file, std::span<std::byte> into, Bytes offset) { move_all(pread, file, into, offset); }
void write_shared(int file, std::span<const std::byte> data, Bytes offset) { move_all(pwrite, file, data, offset); }

}  // namespace tutti::client
