#include "rank/objects/window_memory.hpp"

#include <sys/mman.h>

#include "protocol/descriptors.hpp"
#include "rank/fold/large_allocations.h"
#include "rank/objects/collectives.hpp"

namespace tutti::rank {
namespace {

void take_maxima(Communicator& communicator, std::span<Count> values) {
  reduce_internally(communicator, Collective::allreduce, Operator::max, values);
}

void* allocate_for_program(std::size_t size, std::size_t alignment) {
  if (tutti_fold_applies(size, nullptr)) return tutti_fold_allocate(size, alignment, false);
  void* memory = nullptr;
  return posix_memalign(&memory, alignment, size) == 0 ? memory : nullptr;
}

void warn_if_across_nodes(const Group& group) {
  for (Rank rank = 1; rank < group.size(); ++rank) {
    if (client::host_of(group.world_rank(rank)) == client::host_of(group.world_rank(0))) continue;
    return client::warn(
        "MPI_Win_allocate_shared joined ranks of different nodes, which no real cluster can: "
        "use MPI_Comm_split_type, or place them with --ppn");
  }
}

}  // namespace

void WindowMemory::Unmap::operator()(std::byte* memory) const { munmap(memory, bytes); }

WindowMemory::WindowMemory(Communicator& communicator, Flavor flavor, Part own, Bytes alignment)
    : flavor_(flavor), rank_(communicator.rank()), own_(own) {
  const bool allocates = flavor == Flavor::allocated && own.size > 0;
  if (void* memory = allocates ? allocate_for_program(to_size(own.size), to_size(alignment)) : nullptr) {
    allocation_.reset(memory);
    own_.base = address_of(memory);
  }
  learn_parts(communicator, allocates && !allocation_);
  if (flavor == Flavor::shared) map_shared(communicator);
}

void WindowMemory::learn_parts(Communicator& communicator, bool has_failed) {
  std::array<Count, 5> most = {own_.size, -own_.size, own_.unit, -own_.unit, has_failed};
  take_maxima(communicator, most);
  if (most[4] != 0) fail(Fault::no_memory, "a rank cannot allocate its part, of up to {} bytes", most[0]);
  if (most[0] == -most[1] && most[2] == -most[3]) {
    if (flavor_ == Flavor::shared) parts_.assign(to_size(communicator.size()), own_);
    return;
  }
  std::vector<Count> all(2 * to_size(communicator.size()));
  all[2 * to_size(rank_)] = own_.size;
  all[2 * to_size(rank_) + 1] = own_.unit;
  take_maxima(communicator, all);
  for (std::size_t i = 0; i < all.size(); i += 2) parts_.push_back({0, all[i], all[i + 1]});
}

// Rank 0 makes a file in memory, and keeps it open until all have mapped it.
void WindowMemory::map_shared(Communicator& communicator) {
  if (rank_ == 0) warn_if_across_nodes(communicator.group());
  Bytes total = 0;
  for (Part& part : parts_) part.base = std::exchange(total, checked_sum(total, part.size));
  if (total == 0) return;

  int file = rank_ == 0 ? memfd_create("tutti-window", MFD_CLOEXEC) : -1;
  const bool is_sized = file >= 0 && ftruncate(file, total) == 0;
  std::array<int, 2> source = {getpid(), is_sized ? file : -1};
  broadcast_internally(communicator, {source.data(), sizeof source}, 0);
  if (rank_ != 0) file = protocol::open_descriptor(source[0], source[1], O_RDWR);
  void* const memory =
      source[1] < 0 ? MAP_FAILED : mmap(nullptr, to_size(total), PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
  if (memory != MAP_FAILED) mapping_ = {static_cast<std::byte*>(memory), {to_size(total)}};
  Count has_failed = !mapping_;
  take_maxima(communicator, {&has_failed, 1});
  if (file >= 0) close(file);
  if (has_failed != 0) fail(Fault::no_memory, "cannot share {} bytes between the ranks", total);
  for (Part& part : parts_) part.base += address_of(memory);
  own_ = parts_[to_size(rank_)];
}

WindowMemory::Part WindowMemory::of(Rank rank) const {
  if (rank == rank_) return own_;
  return parts_.empty() ? Part{0, own_.size, own_.unit} : parts_[to_size(rank)];
}

}  // namespace tutti::rank
