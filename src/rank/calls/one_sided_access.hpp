#pragma once

#include "rank/calls/entry.hpp"

namespace tutti::rank {

inline protocol::Update update_by(const Operation& operation, bool fetches) {
  if (operation.function) fail(Fault::operation, "one-sided calls take only predefined operations");
  if (&operation == find<Operation>(MPI_REPLACE)) return protocol::Update::replace;
  if (&operation != find<Operation>(MPI_NO_OP)) return protocol::Update::reduce;
  if (!fetches) fail(Fault::operation, "MPI_NO_OP is only for the calls that fetch");
  return protocol::Update::none;
}

inline Datatype& require_predefined(Datatype& type) {
  if (!type.scalar && !type.predefined) fail(Fault::type, "this call takes only a predefined datatype");
  return type;
}

// The request-based form of an access, whose last two arguments are the window and the request.
template <auto& post>
struct WithRequest;
template <class... Arguments, Ref<WindowAccess> (&post)(Arguments...)>
struct WithRequest<post> {
  static void call(Arguments... arguments, Handles<Request> request) {
    Window& window = std::get<Window&>(std::tie(arguments...));
    request.clear();
    immediate(request_for(post(arguments...), window.communicator(), window), request);
  }
};

namespace communicating {

inline Ref<WindowAccess> Put(const void* origin, Count count, Datatype* type, int target, Bytes displacement,
                             Count target_count, Datatype* target_type, Window& window) {
  return window.access({protocol::Update::replace, Buffer(origin, count, type), std::nullopt, to_rank(target),
                        displacement, target_count, target_type});
}

inline Ref<WindowAccess> Get(void* result, Count count, Datatype* type, int target, Bytes displacement,
                             Count target_count, Datatype* target_type, Window& window) {
  return window.access({protocol::Update::none, std::nullopt, Buffer(result, count, type), to_rank(target),
                        displacement, target_count, target_type});
}

inline Ref<WindowAccess> Accumulate(const void* origin, Count count, Datatype* type, int target, Bytes displacement,
                                    Count target_count, Datatype* target_type, Operation& operation, Window& window) {
  return window.access({update_by(operation, false), Buffer(origin, count, type), std::nullopt, to_rank(target),
                        displacement, target_count, target_type, &operation});
}

inline Ref<WindowAccess> Get_accumulate(const void* origin, Count count, Datatype* type, void* result,
                                        Count result_count, Datatype* result_type, int target, Bytes displacement,
                                        Count target_count, Datatype* target_type, Operation& operation,
                                        Window& window) {
  const protocol::Update update = update_by(operation, true);
  return window.access({update,
                        update == protocol::Update::none ? std::nullopt : std::optional(Buffer(origin, count, type)),
                        Buffer(result, result_count, result_type), to_rank(target), displacement, target_count,
                        target_type, &operation});
}

inline constexpr auto& Rput = WithRequest<Put>::call;
inline constexpr auto& Rget = WithRequest<Get>::call;
inline constexpr auto& Raccumulate = WithRequest<Accumulate>::call;
inline constexpr auto& Rget_accumulate = WithRequest<Get_accumulate>::call;

inline void Fetch_and_op(const void* origin, void* result, Datatype& type, int target, Bytes displacement,
                         Operation& operation, Window& window) {
  require_predefined(type);
  const Count count = target == MPI_PROC_NULL ? 0 : 1;
  Get_accumulate(origin, count, &type, result, count, &type, target, displacement, count, &type, operation, window);
}

inline void Compare_and_swap(const void* origin, const void* expected, void* result, Datatype& type, int target,
                             Bytes displacement, Window& window) {
  if (!type.scalar || *type.scalar > Scalar::uint64)
    fail(Fault::type, "this call takes only a predefined integer, logical or byte type");
  if (target == MPI_PROC_NULL) return;
  std::array<std::byte, 2 * sizeof(std::uint64_t)> both{};
  type.pack(Buffer(origin, 1, &type).address, 1, both.data());
  type.pack(Buffer(expected, 1, &type).address, 1, &both[to_size(type.size())]);
  window.access({protocol::Update::compare_and_swap, Buffer(both.data(), 2 * type.size()), Buffer(result, 1, &type),
                 to_rank(target), displacement, 1, &type});
}

}  // namespace communicating
}  // namespace tutti::rank
