#pragma once

#include "binary_interface.hpp"  // from the folder of the ABI that is being compiled
#include "rank/objects/exchange.hpp"
#include "rank/objects/file.hpp"
#include "rank/objects/reduction.hpp"
#include "rank/objects/session.hpp"
#include "rank/objects/window.hpp"

// Between the program's handles and the library's objects. A handle is an integer in one ABI and a pointer in another.
namespace tutti::rank {

template <class Handle>
constexpr HandleBits bits_of(Handle handle) {
  if constexpr (std::is_pointer_v<Handle>)
    return reinterpret_cast<HandleBits>(handle);
  else
    return handle;
}

template <class Handle>
constexpr Handle handle_from(HandleBits bits) {
  if constexpr (std::is_pointer_v<Handle>)
    return reinterpret_cast<Handle>(bits);
  else
    return static_cast<Handle>(bits);
}

struct HandleKind {
  HandleBits null;
  Fault fault;
  const char* noun;
};

template <class Handle>
struct KindWithHandle : HandleKind {
  using Type = Handle;
  constexpr KindWithHandle(Handle null, Fault fault, const char* noun) : HandleKind{bits_of(null), fault, noun} {}
};

template <class T>
inline const std::nullptr_t kind_of = nullptr;
template <>
inline const KindWithHandle<MPI_Comm> kind_of<Communicator>{MPI_COMM_NULL, Fault::communicator, "communicator"};
template <>
inline const KindWithHandle<MPI_Datatype> kind_of<Datatype>{MPI_DATATYPE_NULL, Fault::type, "datatype"};
template <>
inline const KindWithHandle<MPI_Errhandler> kind_of<ErrorHandler>{MPI_ERRHANDLER_NULL, Fault::argument,
                                                                  "error handler"};
template <>
inline const KindWithHandle<MPI_File> kind_of<File>{MPI_FILE_NULL, Fault::file, "file"};
template <>
inline const KindWithHandle<MPI_Group> kind_of<Group>{MPI_GROUP_NULL, Fault::group, "group"};
template <>
inline const KindWithHandle<MPI_Info> kind_of<Info>{MPI_INFO_NULL, Fault::info, "info object"};
template <>
inline const KindWithHandle<int> kind_of<Keyval>{MPI_KEYVAL_INVALID, Fault::keyval, "attribute key"};
template <>
inline const KindWithHandle<MPI_Message> kind_of<Message>{MPI_MESSAGE_NULL, Fault::request, "message"};
template <>
inline const KindWithHandle<MPI_Op> kind_of<Operation>{MPI_OP_NULL, Fault::operation, "operation"};
template <>
inline const KindWithHandle<MPI_Request> kind_of<Request>{MPI_REQUEST_NULL, Fault::request, "request"};
template <>
inline const KindWithHandle<MPI_Session> kind_of<Session>{MPI_SESSION_NULL, Fault::session, "session"};
template <>
inline const KindWithHandle<MPI_Win> kind_of<Window>{MPI_WIN_NULL, Fault::window, "window"};

template <class T>
using Handle = typename decltype(kind_of<T>)::Type;

template <class T>
Handle<T> null_handle() {
  return handle_from<Handle<T>>(kind_of<T>.null);
}

Object* find_object(HandleBits handle, const HandleKind& kind);
void assign_handle(Object& object, const HandleKind& kind);

[[noreturn, gnu::cold]] inline void reject_handle(HandleBits handle, const HandleKind& kind) {
  if (handle == kind.null) fail(kind.fault, "the {} is null", kind.noun);
  fail(kind.fault, "the {} is invalid or has been freed (handle {:#x})", kind.noun, static_cast<std::uint32_t>(handle));
}

// Null if the handle is null or invalid.
template <class T>
T* find(Handle<T> handle) {
  return static_cast<T*>(find_object(bits_of(handle), kind_of<T>));
}

template <class T>
T& resolve(Handle<T> handle) {
  T* object = find<T>(handle);
  if (!object) reject_handle(bits_of(handle), kind_of<T>);
  return *object;
}

// A handle that is good for as long as the object lives, such as a callback gets.
template <class T>
Handle<T> handle_of(T& object) {
  if (object.handle == 0) assign_handle(object, kind_of<T>);
  return handle_from<Handle<T>>(object.handle);
}

// A handle that the program has to free.
template <class T>
Handle<T> hand_out(T* object) {
  if (!object) return null_handle<T>();
  const Handle<T> handle = handle_of(*object);
  if (!object->predefined) {
    object->retain();
    ++object->holders;
  }
  return handle;
}

template <class T>
void take_back(Handle<T>& handle) {
  T& object = resolve<T>(handle);
  if (!object.predefined && object.holders == 0) reject_handle(bits_of(handle), kind_of<T>);
  handle = null_handle<T>();
  if (object.predefined) return;
  --object.holders;
  object.release();
}

}  // namespace tutti::rank
