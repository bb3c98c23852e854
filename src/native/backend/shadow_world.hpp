#pragma once

#include <atomic>
#include <mutex>
#include <optional>
#include <set>

#include "native/backend/gpu_runtime.hpp"
#include "native/backend/route.hpp"

namespace tutti::native {

// The private copy of MPI_COMM_WORLD that carries Tutti's messages for all of the program's communicators. It is made
// in MPI_Init: making one later would count against the library's limit, and can deadlock with MPI_Comm_idup.
class ShadowWorld {
 public:
  // Collective. `host_buffers` is the user's word that no buffer is in device memory.
  explicit ShadowWorld(bool host_buffers);

  MPI_Comm comm() const { return comm_.get(); }

  // Collective over `comm`. Nothing, on every rank, if one of them has no tag left.
  std::optional<Route> open_route(MPI_Comm comm);
  void close_route(const Route& route);

  bool may_see_device_memory() const { return !host_buffers_ && has_gpu_runtime(); }
  // Collective over `comm`: whether any of its ranks knows of a rank that may.
  bool agree_on_gpu(MPI_Comm comm);
  bool knows_of_gpu() const { return knows_of_gpu_; }

 private:
  static constexpr int no_tag = -1;
  int take_tag();

  OwnedComm comm_;
  bool host_buffers_;
  std::atomic<bool> knows_of_gpu_ = false;
  int last_tag_ = 0;

  std::mutex mutex_;
  int next_tag_ = Route::tags_per_address;  // the first address is the profile's
  std::set<int> tags_in_use_;
};

}  // namespace tutti::native
