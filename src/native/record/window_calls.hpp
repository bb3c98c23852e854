#pragma once

#include "native/record/recorded_process.hpp"

// The handlers of one-sided communication.
namespace tutti::native {

inline Window& window_of(MPI_Win window) { return object_of(process->windows, window); }

inline int made_window(int code, MPI_Comm comm, const MPI_Win* window) {
  return after(code, [&] { process->windows.try_emplace(*window, process->recorder, handles(), comm); });
}

inline int accessed(int code, MPI_Win window, Rank target, const auto& describe, MPI_Request* request = nullptr) {
  return after(code, [&] {
    const record::Serial serial = window_of(window).access(target, describe());
    if (request != nullptr) handles().keep({.serial = serial}, *request);
  });
}

// With MPI_NO_OP, the origin's count and datatype mean nothing.
inline Window::Access accumulation(Count count, MPI_Datatype type, MPI_Op op, Bytes at_target, bool fetches) {
  using enum protocol::Update;
  if (op == MPI_NO_OP) return {none, 0, at_target, fetches};
  return {op == MPI_REPLACE ? replace : reduce, bytes_of(count, type), at_target, fetches};
}

// For counts N of either width. `Request` is the last parameter of the forms that have one.
template <typename N>
struct WindowCalls {
  using Type = MPI_Datatype;

  static int create(Next<void*, Offset, N, MPI_Info, MPI_Comm, MPI_Win*> next, void* base, Offset size, N unit,
                    MPI_Info info, MPI_Comm comm, MPI_Win* window) {
    return made_window(next(base, size, unit, info, comm, window), comm, window);
  }

  static int allocate(Next<Offset, N, MPI_Info, MPI_Comm, void*, MPI_Win*> next, Offset size, N unit, MPI_Info info,
                      MPI_Comm comm, void* base, MPI_Win* window) {
    return made_window(next(size, unit, info, comm, base, window), comm, window);
  }

  // A get if it `fetches`, and otherwise a put.
  template <bool fetches, typename... Request>
  static int transfer(Next<void*, N, Type, int, Offset, N, Type, MPI_Win, Request...> next, void* data, N count,
                      Type type, int target, Offset at, N room, Type room_type, MPI_Win window, Request... request) {
    const auto describe = [&] {
      return accumulation(count, type, fetches ? MPI_NO_OP : MPI_REPLACE, bytes_of(room, room_type), fetches);
    };
    return accessed(next(data, count, type, target, at, room, room_type, window, request...), window, target, describe,
                    request...);
  }

  template <typename... Request>
  static int accumulate(Next<void*, N, Type, int, Offset, N, Type, MPI_Op, MPI_Win, Request...> next, void* data,
                        N count, Type type, int target, Offset at, N room, Type room_type, MPI_Op op, MPI_Win window,
                        Request... request) {
    const auto describe = [&] { return accumulation(count, type, op, bytes_of(room, room_type), false); };
    return accessed(next(data, count, type, target, at, room, room_type, op, window, request...), window, target,
                    describe, request...);
  }

  template <typename... Request>
  static int get_and_accumulate(
      Next<void*, N, Type, void*, N, Type, int, Offset, N, Type, MPI_Op, MPI_Win, Request...> next, void* data, N count,
      Type type, void* result, N result_count, Type result_type, int target, Offset at, N room, Type room_type,
      MPI_Op op, MPI_Win window, Request... request) {
    const auto describe = [&] { return accumulation(count, type, op, bytes_of(room, room_type), true); };
    return accessed(
        next(data, count, type, result, result_count, result_type, target, at, room, room_type, op, window, request...),
        window, target, describe, request...);
  }
};

inline int fetch_and_accumulate(Next<void*, void*, MPI_Datatype, int, Offset, MPI_Op, MPI_Win> next, void* data,
                                void* result, MPI_Datatype type, int target, Offset at, MPI_Op op, MPI_Win window) {
  return accessed(next(data, result, type, target, at, op, window), window, target,
                  [&] { return accumulation(1, type, op, bytes_of(1, type), true); });
}

inline int compare_and_swap(Next<void*, void*, void*, MPI_Datatype, int, Offset, MPI_Win> next, void* data,
                            void* expected, void* result, MPI_Datatype type, int target, Offset at, MPI_Win window) {
  return accessed(next(data, expected, result, type, target, at, window), window, target, [&] {
    return Window::Access{protocol::Update::compare_and_swap, bytes_of(2, type), bytes_of(1, type), true};
  });
}

inline int create_dynamic_window(Next<MPI_Info, MPI_Comm, MPI_Win*> next, MPI_Info info, MPI_Comm comm,
                                 MPI_Win* window) {
  return made_window(next(info, comm, window), comm, window);
}

inline int free_window(Next<MPI_Win*> next, MPI_Win* window) {
  MPI_Win freed = *window;
  return after(next(window), [&] {
    window_of(freed).free();
    process->windows.erase(freed);
  });
}

inline int test_window(Next<MPI_Win, int*> next, MPI_Win window, int* flag) {
  return after(next(window, flag), [&] {
    process->recorder.note_poll(*flag != 0);
    if (*flag != 0) window_of(window).wait();
  });
}

// A call that opens, flushes or closes an epoch.
template <auto member>
struct Epoch;

template <typename... Parameters, void (Window::*member)(Parameters...)>
struct Epoch<member> {
  static int call(Next<Parameters..., MPI_Win> next, Parameters... arguments, MPI_Win window) {
    return after(next(arguments..., window), [&] { (window_of(window).*member)(arguments...); });
  }
};

}  // namespace tutti::native
