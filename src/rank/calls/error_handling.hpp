#pragma once

#include "rank/calls/entry.hpp"

namespace tutti::rank {

// The library's codes are their own classes. The program's follow MPI_ERR_LASTCODE.
struct AddedCode {
  int error_class;
  std::string text;
  bool is_removed = false;
};
inline constinit std::vector<AddedCode> added_codes;
inline constinit int last_used_code = MPI_ERR_LASTCODE;

// Null if it is not one of the program's.
inline AddedCode* added_code(int code) {
  if (code <= MPI_ERR_LASTCODE || code > last_used_code) return nullptr;
  AddedCode& added = added_codes[to_size(code - MPI_ERR_LASTCODE - 1)];
  return added.is_removed ? nullptr : &added;
}

inline AddedCode& own_code(int code) {
  if (!added_code(code)) fail(Fault::argument, "the error code {} was not added by the program", code);
  return *added_code(code);
}

inline void remove_code(int code, bool is_class) {
  AddedCode& added = own_code(code);
  if ((added.error_class == code) != is_class)
    fail(Fault::argument, "{} is {} error class", code, is_class ? "no" : "an");
  const auto belongs = [&](const AddedCode& other) { return !other.is_removed && other.error_class == code; };
  if (std::ranges::count_if(added_codes, belongs) > 1) fail(Fault::argument, "the class {} still has codes", code);
  if (!added.text.empty()) fail(Fault::argument, "the error code {} still has a string", code);
  added.is_removed = true;
  for (; !added_codes.empty() && added_codes.back().is_removed; --last_used_code) added_codes.pop_back();
}

// Throws if there is no such code.
std::string_view error_text(int code);

// The calls that every kind of ErrorContext has alike.
template <class Owner>
struct ErrorHandlerCalls {
  static void create(void (*function)(Handle<Owner>*, int*, ...), Handles<ErrorHandler> result) {
    if (!function) fail(Fault::argument, "the function is a null pointer");
    result.set(calling([function](Handle<Owner> handle, int code) { function(&handle, &code); }));
  }

  // The function gets the null handle for an error that has no such object yet.
  static Ref<ErrorHandler> calling(std::function<void(Handle<Owner>, int code)> function) {
    auto handler = make<ErrorHandler>(false, [function = std::move(function)](ErrorContext& context, int code) {
      auto* const owner = dynamic_cast<Owner*>(&context);
      const Handle<Owner> handle = owner ? handle_of(*owner) : null_handle<Owner>();
      const threads::Unlocked unlocked;
      function(handle, code);
    });
    handler->owner_noun = kind_of<Owner>.noun;
    return handler;
  }

  static void set(Owner& owner, ErrorHandler& handler) { set_on(owner, handler); }
  static void set_on(ErrorContext& owner, ErrorHandler& handler) {
    if (handler.owner_noun && handler.owner_noun != kind_of<Owner>.noun)
      fail(Fault::argument, "the error handler is for a {}, not a {}", handler.owner_noun, kind_of<Owner>.noun);
    owner.error_handler = &handler;
  }

  static void get(const Owner& owner, Handles<ErrorHandler> handler) {
    handler.set(owner.error_handler ? owner.error_handler : find<ErrorHandler>(MPI_ERRORS_ARE_FATAL));
  }

  static void call(Owner& owner, int code) { call_on(owner, code); }
  static void call_on(ErrorContext& owner, int code) {
    const char* text = added_code(code) ? added_code(code)->text.c_str() : "";
    call_error_handler(&owner, code,
                       fmt::format("the program called the error handler of a {} with the code {} {}",
                                   kind_of<Owner>.noun, code, text));
  }
};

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

inline void Add_error_string(int code, std::string_view text) { own_code(code).text = text; }
inline void Remove_error_string(int code) { own_code(code).text.clear(); }
inline void Remove_error_code(int code) { remove_code(code, false); }
inline void Remove_error_class(int error_class) { remove_code(error_class, true); }

inline void Errhandler_free(Handles<ErrorHandler> handler) { handler.free(); }

}  // namespace anytime

namespace local {

inline constexpr auto& Comm_create_errhandler = ErrorHandlerCalls<Communicator>::create;
inline constexpr auto& Comm_set_errhandler = ErrorHandlerCalls<Communicator>::set;
inline constexpr auto& Comm_get_errhandler = ErrorHandlerCalls<Communicator>::get;
inline constexpr auto& Comm_call_errhandler = ErrorHandlerCalls<Communicator>::call;

// MPI 1's names.
inline constexpr auto& Errhandler_create = Comm_create_errhandler;
inline constexpr auto& Errhandler_set = Comm_set_errhandler;
inline constexpr auto& Errhandler_get = Comm_get_errhandler;

}  // namespace local
}  // namespace tutti::rank
