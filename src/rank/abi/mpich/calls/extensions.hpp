#pragma once

#include <memory>

#include "rank/calls/error_handling.hpp"

namespace tutti::rank {

// What the program wants passed to a callback, and destroyed with it.
inline std::shared_ptr<void> callback_state(void* state, void (*destructor)(void*)) {
  return destructor ? std::shared_ptr<void>(state, destructor) : std::shared_ptr<void>(std::shared_ptr<void>(), state);
}

template <class Owner>
void create_handler_with_state(void (*function)(Handle<Owner>, int code, void* state),
                               MPIX_Destructor_function* destructor, void* state, Handles<ErrorHandler> result) {
  result.set(
      ErrorHandlerCalls<Owner>::calling([function, kept = callback_state(state, destructor)](
                                            Handle<Owner> owner, int code) { function(owner, code, kept.get()); }));
}

namespace anytime {

inline constexpr auto& Session_create_errhandler_x = create_handler_with_state<Session>;

// This is not the standard ABI.
inline void Abi_get_version(int& major, int& minor) { major = minor = -1; }

// A buffer cannot be on a GPU.
inline void GPU_query_support(int /*kind*/, int& supported) { supported = false; }
inline int Query_cuda_support() { return false; }
inline constexpr auto& Query_hip_support = Query_cuda_support;
inline constexpr auto& Query_ze_support = Query_cuda_support;

}  // namespace anytime

namespace local {

inline constexpr auto& Win_create_errhandler_x = create_handler_with_state<Window>;
inline constexpr auto& Comm_create_errhandler_x = create_handler_with_state<Communicator>;
inline constexpr auto& File_create_errhandler_x = create_handler_with_state<File>;

inline void Op_create_x(MPIX_User_function_x* function, MPIX_Destructor_function* destructor, int commutative,
                        void* state, Handles<Operation> result) {
  const auto call = [function, kept = callback_state(state, destructor)](Address left, Address right, Count count,
                                                                         Datatype& type) {
    function(bytes_at(left), bytes_at(right), count, handle_of(type), kept.get());
  };
  result.set(make<Operation>(call, commutative != 0));
}

}  // namespace local
}  // namespace tutti::rank
