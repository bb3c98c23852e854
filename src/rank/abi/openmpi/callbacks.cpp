// The Fortran subroutines that take a callback or an attribute, which no C function could stand in for, and the one
// hook of the C++ bindings. The other subroutines are written by fortran/bindings.py.

#include <list>

#include "rank/calls/attributes.hpp"
#include "rank/calls/generalised_requests.hpp"
#include "rank/calls/operations.hpp"

extern "C" void mpi_conversion_fn_null_();

namespace tutti::rank {
namespace {

using Subroutine = void();

// Its error code comes back in one more argument.
template <class... Arguments>
int call_fortran(Subroutine* subroutine, Arguments*... arguments) {
  int code = MPI_SUCCESS;
  reinterpret_cast<void (*)(Arguments * ..., int*)>(subroutine)(arguments..., &code);
  return code;
}

int in_fortran(MPI_Comm handle) { return PMPI_Comm_c2f(handle); }
int in_fortran(MPI_Datatype handle) { return PMPI_Type_c2f(handle); }
int in_fortran(MPI_File handle) { return PMPI_File_c2f(handle); }
int in_fortran(MPI_Session handle) { return PMPI_Session_c2f(handle); }
int in_fortran(MPI_Win handle) { return PMPI_Win_c2f(handle); }

template <EntryKind kind = EntryKind::local>
void enter_from_fortran(const char* call, Subject subject, int* code, const auto& body) {
  const int result = enter<kind>(call, subject, body);
  if (code) *code = result;
}

// `Word` is an INTEGER in MPI 1's calls, and as wide as an address in the others.
template <class Owner, class Word>
void create_keyval(const char* call, Subroutine* copy, Subroutine* erase, int* keyval, Word state, int* code) {
  enter_from_fortran(call, {}, code, [&] {
    using Key = ProgramKeyval<Owner>;
    AttributeCalls<Owner>::create_keyval(reinterpret_cast<typename Key::CopyFunction*>(copy),
                                         reinterpret_cast<typename Key::DeleteFunction*>(erase), *keyval, nullptr);
    auto& key = static_cast<Key&>(resolve<Keyval>(*keyval));
    key.call_copy = [=, number = *keyval](Handle<Owner> owner, AttributeValue& value, void** copied,
                                          int* inherited) mutable {
      int from = in_fortran(owner);
      Word old = static_cast<Word>(value.word), fresh = 0;
      const int result = call_fortran(copy, &from, &number, &state, &old, &fresh, inherited);
      *copied = bytes_at(fresh);
      return result;
    };
    key.call_delete = [=, number = *keyval](Handle<Owner> owner, AttributeValue& value) mutable {
      int from = in_fortran(owner);
      auto old = static_cast<Word>(value.word);
      return call_fortran(erase, &from, &number, &old, &state);
    };
  });
}

template <class Owner, class Word>
void get_in_fortran(const char* call, Handle<Owner> owner, int keyval, Word* value, int* found, int* code) {
  enter_from_fortran(call, subject_among_owners<Owner>(owner), code, [&] {
    Address word = 0;
    get_attribute(resolve<Owner>(owner), keyval, &word, *found, true);
    if (*found) *value = static_cast<Word>(word);
  });
}

template <class Owner>
void set_in_fortran(const char* call, Handle<Owner> owner, int keyval, Address value, int* code) {
  enter_from_fortran(call, subject_among_owners<Owner>(owner), code, [&] {
    resolve<Owner>(owner).set_attribute(keyval_for<Owner>(keyval), {value, true});
  });
}

template <class Owner>
void create_handler(const char* call, Subroutine* function, int* result, int* code) {
  enter_from_fortran<EntryKind::anytime>(call, {}, code, [&] {
    const auto handler = ErrorHandlerCalls<Owner>::calling([function](Handle<Owner> owner, int error) {
      int number = in_fortran(owner);
      reinterpret_cast<void (*)(int*, int*)>(function)(&number, &error);
    });
    *result = PMPI_Errhandler_c2f(hand_out(handler.get()));
  });
}

// A data representation lasts as long as the process.
struct FortranRepresentation {
  Subroutine *read, *write, *extent;
  MPI_Aint state;
};

template <Subroutine* FortranRepresentation::*direction>
int convert_in_fortran(void* buffer, MPI_Datatype type, int count, void* stored, MPI_Offset position, void* state) {
  auto& own = *static_cast<FortranRepresentation*>(state);
  int number = in_fortran(type);
  return call_fortran(own.*direction, buffer, &number, &count, stored, &position, &own.state);
}

int extent_in_fortran(MPI_Datatype type, MPI_Aint* extent, void* state) {
  auto& own = *static_cast<FortranRepresentation*>(state);
  int number = in_fortran(type);
  return call_fortran(own.extent, &number, extent, &own.state);
}

}  // namespace

#define TUTTI_ATTRIBUTE_SUBROUTINES(name, Name, Owner)                                                            \
  void ompi_##name##_create_keyval_f(Subroutine* copy, Subroutine* erase, int* key, MPI_Aint* state, int* code) { \
    create_keyval<Owner>("MPI_" #Name "_create_keyval", copy, erase, key, *state, code);                          \
  }                                                                                                               \
  void ompi_##name##_get_attr_f(int* owner, int* key, MPI_Aint* value, int* found, int* code) {                   \
    get_in_fortran<Owner>("MPI_" #Name "_get_attr", PMPI_##Name##_f2c(*owner), *key, value, found, code);         \
  }                                                                                                               \
  void ompi_##name##_set_attr_f(int* owner, int* key, MPI_Aint* value, int* code) {                               \
    set_in_fortran<Owner>("MPI_" #Name "_set_attr", PMPI_##Name##_f2c(*owner), *key, *value, code);               \
  }
#define TUTTI_HANDLER_SUBROUTINE(name, Name, Owner)                                       \
  void ompi_##name##_create_errhandler_f(Subroutine* function, int* handler, int* code) { \
    create_handler<Owner>("MPI_" #Name "_create_errhandler", function, handler, code);    \
  }

extern "C" {

TUTTI_ATTRIBUTE_SUBROUTINES(comm, Comm, Communicator)
TUTTI_ATTRIBUTE_SUBROUTINES(type, Type, Datatype)
TUTTI_ATTRIBUTE_SUBROUTINES(win, Win, Window)
TUTTI_HANDLER_SUBROUTINE(comm, Comm, Communicator)
TUTTI_HANDLER_SUBROUTINE(file, File, File)
TUTTI_HANDLER_SUBROUTINE(session, Session, Session)
TUTTI_HANDLER_SUBROUTINE(win, Win, Window)

void ompi_keyval_create_f(Subroutine* copy, Subroutine* erase, int* key, const int* state, int* code) {
  create_keyval<Communicator>("MPI_Keyval_create", copy, erase, key, *state, code);
}

void ompi_attr_get_f(const int* owner, const int* key, int* value, int* found, int* code) {
  get_in_fortran<Communicator>("MPI_Attr_get", PMPI_Comm_f2c(*owner), *key, value, found, code);
}

void ompi_attr_put_f(const int* owner, const int* key, const int* value, int* code) {
  set_in_fortran<Communicator>("MPI_Attr_put", PMPI_Comm_f2c(*owner), *key, *value, code);
}

void ompi_errhandler_create_f(Subroutine* function, int* handler, int* code) {
  create_handler<Communicator>("MPI_Errhandler_create", function, handler, code);
}

void ompi_op_create_f(MPI_User_function* function, const int* commutative, int* result, int* code) {
  enter_from_fortran("MPI_Op_create", {}, code, [&] {
    const auto proxy = [](void* left, void* right, int count, MPI_Datatype type, MPI_User_function* subroutine) {
      int number = in_fortran(type);
      subroutine(left, right, &count, reinterpret_cast<MPI_Datatype*>(&number));
    };
    *result = PMPI_Op_c2f(hand_out(make<Operation>(UserFunction<int>{function, proxy}, *commutative != 0).get()));
  });
}

void ompi_grequest_start_f(Subroutine* query, Subroutine* free, Subroutine* cancel, MPI_Aint* state, int* result,
                           int* code) {
  enter_from_fortran<EntryKind::communicating>("MPI_Grequest_start", {}, code, [&] {
    const auto request = make<GeneralisedRequest>(nullptr, nullptr, nullptr, state);
    request->callbacks = {[=](MPI_Status& status) { return call_fortran(query, state, &status); },
                          [=] { return call_fortran(free, state); },
                          [=](int is_complete) { return call_fortran(cancel, state, &is_complete); }};
    MPI_Request handle = MPI_REQUEST_NULL;
    immediate(request, {&handle, "request"});
    *result = PMPI_Request_c2f(handle);
  });
}

void ompi_register_datarep_f(const char* name, Subroutine* read, Subroutine* write, Subroutine* extent,
                             const MPI_Aint* state, int* code, int name_length) {
  static std::list<FortranRepresentation> registered;
  const threads::LibraryLock lock;
  std::string trimmed(name, to_size(name_length));
  trimmed.erase(trimmed.find_last_not_of(' ') + 1);
  const auto is_given = [](Subroutine* conversion) { return conversion && conversion != mpi_conversion_fn_null_; };
  const int result = PMPI_Register_datarep(
      trimmed.c_str(), is_given(read) ? convert_in_fortran<&FortranRepresentation::read> : nullptr,
      is_given(write) ? convert_in_fortran<&FortranRepresentation::write> : nullptr, extent_in_fortran,
      &registered.emplace_back(FortranRepresentation{read, write, extent, *state}));
  if (code) *code = result;
}

// The C++ bindings register a function of their own, which takes the program's as a fifth argument.
void ompi_op_set_cxx_callback(MPI_Op handle, MPI_User_function* function) {
  static constinit Subroutine* intercept = nullptr;
  const threads::LibraryLock lock;
  Operation* operation = find<Operation>(handle);
  auto* registered = operation ? operation->function.target<UserFunction<int>>() : nullptr;
  if (!registered) return;
  intercept = reinterpret_cast<Subroutine*>(std::exchange(registered->function, function));
  registered->proxy = [](void* left, void* right, int count, MPI_Datatype type, MPI_User_function* own) {
    reinterpret_cast<void (*)(void*, void*, int*, MPI_Datatype*, MPI_User_function*)>(intercept)(left, right, &count,
                                                                                                 &type, own);
  };
}

}  // extern "C"
}  // namespace tutti::rank
