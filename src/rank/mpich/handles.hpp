#pragma once

#include "rank/mpich/prototypes.h"
#include "rank/objects/exchange.hpp"
#include "rank/objects/reduction.hpp"

// MPICH's handles and status. With predefined_types.cpp and wrapper_support.cpp, all that is particular to its ABI.
namespace tutti::rank {

using Handle = int;

// A null handle has the kind of its object in bits 26 to 29, and so do the handles that this library makes.
struct HandleKind {
  Handle null;
  Fault fault;
  const char* noun;
  Handle kind_bits = null;
};

template <class T>
inline constexpr std::nullptr_t kind_of = nullptr;
template <>
inline constexpr HandleKind kind_of<Communicator>{MPI_COMM_NULL, Fault::communicator, "communicator"};
template <>
inline constexpr HandleKind kind_of<Datatype>{MPI_DATATYPE_NULL, Fault::type, "datatype"};
template <>
inline constexpr HandleKind kind_of<ErrorHandler>{MPI_ERRHANDLER_NULL, Fault::argument, "error handler"};
template <>
inline constexpr HandleKind kind_of<Group>{MPI_GROUP_NULL, Fault::group, "group"};
template <>
inline constexpr HandleKind kind_of<Info>{MPI_INFO_NULL, Fault::info, "info object"};
template <>
inline constexpr HandleKind kind_of<Keyval>{MPI_KEYVAL_INVALID, Fault::keyval, "attribute key"};
template <>
inline constexpr HandleKind kind_of<Message>{MPI_MESSAGE_NULL, Fault::request, "message", 0x30000000};
template <>
inline constexpr HandleKind kind_of<Operation>{MPI_OP_NULL, Fault::operation, "operation"};
template <>
inline constexpr HandleKind kind_of<Request>{MPI_REQUEST_NULL, Fault::request, "request"};

Object* find_object(Handle handle, const HandleKind& kind);
void assign_handle(Object& object, const HandleKind& kind);
[[noreturn]] void reject_handle(Handle handle, const HandleKind& kind);
// Made when first used. Null if there is no such type.
Datatype* predefined_type(Handle handle);

// Null if the handle is null or invalid.
template <class T>
T* find(Handle handle) {
  return static_cast<T*>(find_object(handle, kind_of<T>));
}

template <class T>
T& resolve(Handle handle) {
  T* object = find<T>(handle);
  if (!object) reject_handle(handle, kind_of<T>);
  return *object;
}

// A handle that is good for as long as the object lives, such as a callback gets.
template <class T>
Handle handle_of(T& object) {
  if (object.handle == 0) assign_handle(object, kind_of<T>);
  return object.handle;
}

// A handle that the program has to free.
template <class T>
Handle hand_out(T* object) {
  if (!object) return kind_of<T>.null;
  const Handle handle = handle_of(*object);
  if (!object->predefined) {
    object->retain();
    ++object->holders;
  }
  return handle;
}

template <class T>
void take_back(Handle& handle) {
  T& object = resolve<T>(handle);
  if (!object.predefined && object.holders == 0) reject_handle(handle, kind_of<T>);
  handle = kind_of<T>.null;
  if (object.predefined) return;
  --object.holders;
  object.release();
}

inline Bytes bytes_in(const MPI_Status& status) {
  return Bytes{static_cast<unsigned>(status.count_hi_and_cancelled) >> 1} << 32 |
         static_cast<unsigned>(status.count_lo);
}

inline bool was_cancelled(const MPI_Status& status) { return (status.count_hi_and_cancelled & 1) != 0; }

inline void set_hidden_fields(MPI_Status& status, Bytes bytes, bool cancelled) {
  status.count_lo = static_cast<int>(bytes);
  status.count_hi_and_cancelled = static_cast<int>(bytes >> 32 << 1) | (cancelled ? 1 : 0);
}

}  // namespace tutti::rank
