#pragma once

#include "rank/calls/arguments.hpp"
#include "rank/clock/clock.hpp"

// What every entry point does around its body. The namespace that a body is in says how it is entered:
//   anytime        also before MPI_Init and after MPI_Finalize
//   local          never reaches the engine, and so costs no system call
//   communicating  holds the client
//   described      returns a request, which the entry point runs as MPI_Name, MPI_Iname or MPI_Name_init
namespace tutti::rank {

enum class EntryKind : std::uint8_t { anytime, local, communicating };

int class_of(Fault fault);
// What MPI_Error_string adds to the class's own text: the cause of the latest error, if it was of this class.
std::string_view latest_cause(int error_class);

[[noreturn]] void end_run(int status, const std::string& message);
[[noreturn]] void reject_phase();
// The object that a call is about, if it is one that has an error handler.
struct Subject {
  const HandleKind* kind = nullptr;
  HandleBits handle = 0;
};
template <class T>
Subject subject_of_call(Handle<T> handle) {
  return {&kind_of<T>, bits_of(handle)};
}

// Gives the exception being handled to the error handler of the subject, or else to the default one. Returns its code.
int raise_current_error(const char* call, Subject subject);
// Null stands for the default context.
int raise_error(const char* call, ErrorContext* context, const Error& error);
void call_error_handler(ErrorContext* context, int code, const std::string& message);
bool errors_are_fatal_by_default();
// Holds the handler that files start with, which also gets the errors that belong to no open file.
ErrorContext& null_file();

template <EntryKind kind, class Body>
[[gnu::always_inline]] inline int enter(const char* call, Subject subject, Body body) {
  // A communicating call takes the lock itself, once it has stopped the thread's stopwatch.
  const threads::LibraryLock lock(kind != EntryKind::communicating && threads::has_threads());
  try {
    if (kind != EntryKind::anytime && init_state() != InitState::running) reject_phase();
    if constexpr (kind == EntryKind::communicating) {
      const ClientUse use(call, __builtin_return_address(0));
      body();
    } else if constexpr (std::is_void_v<decltype(body())>) {
      body();
    } else {
      return body();
    }
    return MPI_SUCCESS;
  } catch (...) {
    return raise_current_error(call, subject);
  }
}

// Waits for a request that has been started.
void complete(Request& request, Pointer<MPI_Status> status);
void blocking(const Ref<Request>& request, Pointer<MPI_Status> status = {MPI_STATUS_IGNORE, ""});
void immediate(const Ref<Request>& request, Handles<Request> handle);
void persistent(const Ref<Request>& request, Handles<Request> handle);
inline void persistent(const Ref<Request>& request, Info* /*hints*/, Handles<Request> handle) {
  persistent(request, handle);
}

}  // namespace tutti::rank
