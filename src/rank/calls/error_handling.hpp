#pragma once

#include "rank/calls/entry.hpp"

namespace tutti::rank {

// The library's codes are their own classes. The program's follow MPI_ERR_LASTCODE.
struct AddedCode {
  int error_class;
  std::string text;
};
inline constinit std::vector<AddedCode> added_codes;
inline constinit int last_used_code = MPI_ERR_LASTCODE;

// Null if it is not one of the program's.
inline AddedCode* added_code(int code) {
  return code > MPI_ERR_LASTCODE && code <= last_used_code ? &added_codes[to_size(code - MPI_ERR_LASTCODE - 1)]
                                                           : nullptr;
}

// Throws if there is no such code.
std::string_view error_text(int code);

namespace anytime {

inline void Error_class(int code, int& error_class) {
  error_text(code);
  error_class = added_code(code) ? added_code(code)->error_class : code;
}

inline void Error_string(int code, Pointer<char> result, int& length) {
  std::string text(error_text(code));
  if (const std::string_view cause = latest_cause(code); !cause.empty()) text.append(". Latest: ").append(cause);
  length = write_text(text, result, MPI_MAX_ERROR_STRING);
}

inline void Add_error_code(int error_class, int& code) {
  added_codes.push_back({error_class});
  code = ++last_used_code;
}

inline void Add_error_class(int& error_class) { Add_error_code(last_used_code + 1, error_class); }

inline void Add_error_string(int code, std::string_view text) {
  if (!added_code(code)) fail(Fault::argument, "the error code {} was not added by the program", code);
  added_code(code)->text = text;
}

inline void Errhandler_free(Handles<ErrorHandler> handler) { handler.free(); }

}  // namespace anytime

namespace local {

inline void Comm_create_errhandler(MPI_Comm_errhandler_function* function, Handles<ErrorHandler> result) {
  if (!function) fail(Fault::argument, "the function is a null pointer");
  result.set(make<ErrorHandler>(false, [function](Communicator& communicator, int code) {
    MPI_Comm handle = handle_of(communicator);
    function(&handle, &code);
  }));
}

inline void Comm_create_errhandler_x(MPIX_Comm_errhandler_function_x* function, MPIX_Destructor_function* destructor,
                                     void* state, Handles<ErrorHandler> result) {
  result.set(make<ErrorHandler>(
      false, [function, kept = callback_state(state, destructor)](Communicator& communicator, int code) {
        function(handle_of(communicator), code, kept.get());
      }));
}

inline void Comm_set_errhandler(Communicator& communicator, ErrorHandler& handler) {
  communicator.error_handler = &handler;
}

inline void Comm_get_errhandler(const Communicator& communicator, Handles<ErrorHandler> handler) {
  handler.set(communicator.error_handler ? communicator.error_handler : find<ErrorHandler>(MPI_ERRORS_ARE_FATAL));
}

inline void Comm_call_errhandler(Communicator& communicator, int code) {
  const char* text = added_code(code) ? added_code(code)->text.c_str() : "";
  call_error_handler(&communicator, code, fmt::format("MPI_Comm_call_errhandler: error code {} {}", code, text));
}

// MPI 1's names.
inline constexpr auto& Errhandler_create = Comm_create_errhandler;
inline constexpr auto& Errhandler_set = Comm_set_errhandler;
inline constexpr auto& Errhandler_get = Comm_get_errhandler;

}  // namespace local
}  // namespace tutti::rank
