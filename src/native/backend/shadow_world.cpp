#include "native/backend/shadow_world.hpp"

#include <algorithm>

namespace tutti::native {

ShadowWorld::ShadowWorld(bool host_buffers) : host_buffers_(host_buffers) {
  make_private_copy(MPI_COMM_WORLD, comm_);
  const int* upper_bound = nullptr;
  int known = 0;
  check_mpi(PMPI_Comm_get_attr(MPI_COMM_WORLD, MPI_TAG_UB, static_cast<void*>(&upper_bound), &known));
  constexpr int guaranteed = 32767;
  last_tag_ = (known ? *upper_bound : guaranteed) - Route::tags_per_address;
}

// In rotation, so that a message left over from a failed call meets no new communicator.
int ShadowWorld::take_tag() {
  const std::lock_guard lock(mutex_);
  if (std::ssize(tags_in_use_) == last_tag_ / Route::tags_per_address) return no_tag;
  for (;; next_tag_ += Route::tags_per_address) {
    if (next_tag_ > last_tag_) next_tag_ = Route::tags_per_address;
    if (tags_in_use_.insert(next_tag_).second) return std::exchange(next_tag_, next_tag_ + Route::tags_per_address);
  }
}

std::optional<Route> ShadowWorld::open_route(MPI_Comm comm) {
  Route route{comm_.get(), {rank_in(comm_.get()), take_tag()}, std::vector<Route::Address>(to_size(size_of(comm)))};
  constexpr int bytes = sizeof route.own;
  check_mpi(PMPI_Allgather(&route.own, bytes, MPI_BYTE, route.peers.data(), bytes, MPI_BYTE, comm));
  if (std::ranges::count(route.peers, no_tag, &Route::Address::tag) == 0) return route;
  close_route(route);
  return std::nullopt;
}

void ShadowWorld::close_route(const Route& route) {
  const std::lock_guard lock(mutex_);
  tags_in_use_.erase(route.own.tag);
}

bool ShadowWorld::agree_on_gpu(MPI_Comm comm) {
  int any = knows_of_gpu_ || may_see_device_memory() ? 1 : 0;
  check_mpi(PMPI_Allreduce(MPI_IN_PLACE, &any, 1, MPI_INT, MPI_MAX, comm));
  if (any != 0) knows_of_gpu_ = true;
  return any != 0;
}

}  // namespace tutti::native
