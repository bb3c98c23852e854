#pragma once

#include <cstdlib>

#include "rank/calls/entry.hpp"
#include "rank/fold/large_allocations.h"

namespace tutti::rank {

inline constexpr int highest_thread_level = MPI_THREAD_MULTIPLE;
inline constinit int thread_level = MPI_THREAD_SINGLE;

namespace anytime {

inline void Init_thread(Pointer<int> /*argc*/, char*** /*argv*/, int required, int& provided) {
  start_world_model(required == MPI_THREAD_MULTIPLE);
  provided = thread_level = std::clamp<int>(required, MPI_THREAD_SINGLE, highest_thread_level);
}

inline void Init(Pointer<int> argc, char*** argv) { Init_thread(argc, argv, MPI_THREAD_SINGLE, thread_level); }
inline void Initialized(int& flag) { flag = world_model_state() != InitState::not_started; }
inline void Finalized(int& flag) { flag = world_model_state() == InitState::finished; }

inline void Abort(Communicator* /*communicator*/, int code) {
  // A status of 0 would pass for success.
  end_run(code % 256 != 0 ? code & 255 : EXIT_FAILURE, fmt::format("MPI_Abort was called with error code {}", code));
}

inline void Get_version(int& version, int& subversion) {
  version = MPI_VERSION;
  subversion = MPI_SUBVERSION;
}

inline void Get_library_version(Pointer<char> text, int& length) {
  length = write_text(
      fmt::format("Tutti {}, a simulated MPI with the binary interface of {}", TUTTI_RANK_VERSION, this_abi.name), text,
      MPI_MAX_LIBRARY_VERSION_STRING);
}

inline double Wtime() { return simulated_time(); }
inline double Wtick() { return 1e-9; }
inline void Pcontrol(int /*level*/) {}

inline void Alloc_mem(Bytes size, Info* /*hints*/, void* result) {
  const std::size_t bytes = to_size(std::max<Bytes>(non_negative(size, "size", Fault::argument), 1));
  void* memory = tutti_fold_applies(bytes, nullptr) ? tutti_fold_allocate(bytes, 1, false) : std::malloc(bytes);
  if (!memory) fail(Fault::no_memory, "cannot allocate {} bytes", size);
  *static_cast<void**>(result) = memory;
}

inline void Free_mem(void* memory) { std::free(memory); }

}  // namespace anytime

namespace local {

inline void Finalize() {
  if (world_model_state() != InitState::running) reject_phase();
  if (Communicator* self = Communicator::self_if_used()) self->erase_attributes();
  resolve<Communicator>(MPI_COMM_WORLD).erase_attributes();
  finish_world_model();
}

inline void Query_thread(int& provided) { provided = thread_level; }
inline void Is_thread_main(int& flag) { flag = in_main_thread(); }

inline void Get_processor_name(Pointer<char> name, int& length) {
  length = write_text(client::host_name(), name, MPI_MAX_PROCESSOR_NAME);
}

}  // namespace local
}  // namespace tutti::rank
