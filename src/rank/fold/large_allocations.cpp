#include "rank/fold/large_allocations.h"

#include <gnu/libc-version.h>

#include <cstdio>
#include <limits>

#include "rank/client/launch.hpp"
#include "rank/client/loaded_libraries.hpp"
#include "rank/clock/clock.hpp"
#include "rank/fold/folded_memory.hpp"
#include "rank/fold/shared_state.hpp"

namespace tutti::fold {
namespace {

constinit std::size_t fold_threshold = std::numeric_limits<std::size_t>::max();
constinit bool is_linked_to_mpi = false;

// The shell that starts a rank, and the tools that a rank starts, have the allocator too, and need their data.
bool is_the_rank() {
  if (rank::init_state() != rank::InitState::not_started) return true;
  return is_linked_to_mpi && client::launched() &&
         record_of(*client::launch().header, client::launch().process).pid == 0;
}

// Tutti's tables, and the C library's buffers for streams and for sorting, are not the program's arrays.
bool needs_its_data(const void* caller) {
  const std::string_view library = client::path_of_library_at(caller);
  return client::is_in_own_library(caller) || library == client::path_of_library_at(gnu_get_libc_version()) ||
         client::file_name_of(library).starts_with("ld-");
}

Bytes as_bytes(std::size_t size) {
  return static_cast<Bytes>(std::min(size, to_size(std::numeric_limits<Bytes>::max())));
}

}  // namespace
}  // namespace tutti::fold

std::size_t tutti_fold_start() {
  using namespace tutti::fold;
  const auto* const state = shared_state().state;
  if (state != nullptr && state->settings.threshold > 0) fold_threshold = tutti::to_size(state->settings.threshold);
  is_linked_to_mpi = tutti::client::has_own_mpi_library();
  return fold_threshold;
}

bool tutti_fold_applies(std::size_t size, const void* caller) {
  using namespace tutti::fold;
  return size >= fold_threshold && is_the_rank() && (caller == nullptr || !needs_its_data(caller));
}

void* tutti_fold_allocate(std::size_t size, std::size_t alignment, bool is_zeroed) {
  using namespace tutti::fold;
  auto& state = *shared_state().state;
  const Range all{0, as_bytes(size)};
  void* const memory = allocate({.size = all.end,
                                 .folded = {&all, 1},
                                 .alignment = as_bytes(alignment),
                                 .block_bytes = state.settings.block_bytes,
                                 .totals = &state.totals});
  if (memory != nullptr && is_zeroed) zero_own_block();
  if (static constinit std::atomic_flag has_said; memory == nullptr && !has_said.test_and_set()) {
    std::fprintf(stderr, "tutti: note: cannot fold %zu more bytes; see vm.max_map_count and ulimit -v\n", size);
    errno = ENOMEM;
  }
  return memory;
}

std::size_t tutti_fold_size(const void* memory) { return tutti::to_size(tutti::fold::size_of_allocation(memory)); }

bool tutti_fold_release(void* memory) { return tutti::fold::release(memory); }
