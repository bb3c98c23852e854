// What MPICH's mpi.h and its Fortran and C++ wrapper libraries expect of the C library, beyond the standard's
// functions.

#include "rank/calls/attributes.hpp"
#include "rank/calls/entry.hpp"
#include "rank/calls/generalised_requests.hpp"
#include "rank/calls/operations.hpp"
#include "rank/calls/refusal.hpp"

namespace tutti::rank {
namespace {

// How the wrappers say what an attribute holds. Any other value means an integer.
constexpr int pointer_attribute = 0;

constinit int unweighted_marker = 0;
constinit int weights_empty_marker = 0;

// A wrapper's way to call a callback that was written in its language.
using CopyProxy = int(MPI_Comm_copy_attr_function* function, int owner, int keyval, void* state, int kind, void* value,
                      void** copy, int* inherited);
using DeleteProxy = int(MPI_Comm_delete_attr_function* function, int owner, int keyval, int kind, void* value,
                        void* state);

template <class Owner>
int get_for_wrapper(const char* call, int owner, int keyval, void* value, int* flag, int kind) {
  return enter<EntryKind::local>(call, subject_among_owners<Owner>(owner), [&] {
    get_attribute(resolve<Owner>(owner), keyval, value, *flag, kind != pointer_attribute);
  });
}

template <class Owner>
int set_for_wrapper(const char* call, int owner, int keyval, void* value, int kind) {
  return enter<EntryKind::local>(call, subject_among_owners<Owner>(owner), [&] {
    resolve<Owner>(owner).set_attribute(keyval_for<Owner>(keyval), {address_of(value), kind != pointer_attribute});
  });
}

// Does nothing unless the key is one for such an owner.
template <class Owner>
void set_proxies(int keyval, CopyProxy* copy_proxy, DeleteProxy* delete_proxy) {
  auto* key = dynamic_cast<ProgramKeyval<Owner>*>(find<Keyval>(keyval));
  if (!key) return;
  const auto kind = [](const AttributeValue& value) { return value.integer ? 1 : pointer_attribute; };
  key->call_copy = [=](int owner, AttributeValue& value, void** copy, int* inherited) {
    return copy_proxy(key->copy_function, owner, keyval, key->state, kind(value), bytes_at(value.word), copy,
                      inherited);
  };
  key->call_delete = [=](int owner, AttributeValue& value) {
    return delete_proxy(key->delete_function, owner, keyval, kind(value), bytes_at(value.word), key->state);
  };
}

// A Fortran callback, which gives its error code in one more argument.
template <class... Arguments>
int call_subroutine(auto* subroutine, Arguments*... arguments) {
  int code = MPI_SUCCESS;
  reinterpret_cast<void (*)(Arguments * ..., int*)>(reinterpret_cast<void (*)()>(subroutine))(arguments..., &code);
  return code;
}

}  // namespace

#pragma GCC visibility push(default)
extern "C" {

extern int* const MPI_UNWEIGHTED = &unweighted_marker;
extern int* const MPI_WEIGHTS_EMPTY = &weights_empty_marker;
extern MPIR_T_pvar_handle_s* const MPI_T_PVAR_ALL_HANDLES = nullptr;

// The Fortran wrappers fill in the first two as they start, and share the objects behind the others.
MPI_Fint* MPI_F_STATUS_IGNORE = nullptr;
MPI_Fint* MPI_F_STATUSES_IGNORE = nullptr;
MPI_F08_status MPIR_F08_MPI_STATUS_IGNORE_OBJ;
MPI_F08_status MPIR_F08_MPI_STATUSES_IGNORE_OBJ[1];
MPI_F08_status* MPI_F08_STATUS_IGNORE = &MPIR_F08_MPI_STATUS_IGNORE_OBJ;
MPI_F08_status* MPI_F08_STATUSES_IGNORE = MPIR_F08_MPI_STATUSES_IGNORE_OBJ;
int* MPIR_C_MPI_UNWEIGHTED = &unweighted_marker;
int* MPIR_C_MPI_WEIGHTS_EMPTY = &weights_empty_marker;
int MPIR_F08_MPI_BOTTOM = 0;
int MPIR_F08_MPI_IN_PLACE = 0;
int MPIR_fortran_true = 1;
int MPIR_fortran_false = 0;

// What `mpichversion` prints.
extern const char MPII_Version_string[] = "Tutti " TUTTI_RANK_VERSION;
extern const char MPII_Version_device[] = "simulated";
extern const char MPII_Version_ABI[] = "";
extern const char MPII_Version_CC[] = "";
extern const char MPII_Version_CXX[] = "";
extern const char MPII_Version_F77[] = "";
extern const char MPII_Version_FC[] = "";
extern const char MPII_Version_configure[] = "";
extern const char MPII_Version_custom[] = "";
extern const char MPII_Version_date[] = "";

int MPIR_Dup_fn(MPI_Comm /*owner*/, int /*keyval*/, void* /*state*/, void* value, void* copy, int* inherited) {
  *static_cast<void**>(copy) = value;
  *inherited = 1;
  return MPI_SUCCESS;
}

int MPII_Comm_get_attr(MPI_Comm owner, int keyval, void* value, int* flag, int kind) {
  return get_for_wrapper<Communicator>("MPI_Comm_get_attr", owner, keyval, value, flag, kind);
}

int MPII_Type_get_attr(MPI_Datatype owner, int keyval, void* value, int* flag, int kind) {
  return get_for_wrapper<Datatype>("MPI_Type_get_attr", owner, keyval, value, flag, kind);
}

int MPII_Win_get_attr(MPI_Win owner, int keyval, void* value, int* flag, int kind) {
  return get_for_wrapper<Window>("MPI_Win_get_attr", owner, keyval, value, flag, kind);
}

int MPII_Comm_set_attr(MPI_Comm owner, int keyval, void* value, int kind) {
  return set_for_wrapper<Communicator>("MPI_Comm_set_attr", owner, keyval, value, kind);
}

int MPII_Type_set_attr(MPI_Datatype owner, int keyval, void* value, int kind) {
  return set_for_wrapper<Datatype>("MPI_Type_set_attr", owner, keyval, value, kind);
}

int MPII_Win_set_attr(MPI_Win owner, int keyval, void* value, int kind) {
  return set_for_wrapper<Window>("MPI_Win_set_attr", owner, keyval, value, kind);
}

void MPII_Keyval_set_proxy(int keyval, CopyProxy* copy_proxy, DeleteProxy* delete_proxy) {
  const threads::LibraryLock lock;
  set_proxies<Communicator>(keyval, copy_proxy, delete_proxy);
  set_proxies<Datatype>(keyval, copy_proxy, delete_proxy);
  set_proxies<Window>(keyval, copy_proxy, delete_proxy);
}

void MPII_Grequest_set_lang_f77(MPI_Request handle) {
  const threads::LibraryLock lock;
  if (auto* request = dynamic_cast<GeneralisedRequest*>(find<Request>(handle))) {
    request->callbacks = {
        [request](MPI_Status& status) { return call_subroutine(request->query_function, request->state, &status); },
        [request] { return call_subroutine(request->free_function, request->state); },
        [request](int is_complete) { return call_subroutine(request->cancel_function, request->state, &is_complete); }};
  }
}

// The C++ wrappers register the program's function as if it were a C one, and then say how to call it.
void MPII_Op_set_cxx(MPI_Op handle,
                     void (*call)(void* left, void* right, int count, MPI_Datatype type, MPI_User_function*)) {
  const threads::LibraryLock lock;
  Operation* operation = find<Operation>(handle);
  auto* registered = operation ? operation->function.target<UserFunction<int>>() : nullptr;
  if (registered) registered->proxy = call;
}

void MPII_Errhandler_set_cxx() { refuse("MPI::Comm::Create_errhandler"); }
void MPIR_Err_create_code() { refuse_and_end_run("MPIR_Err_create_code"); }
void MPIR_Err_return_comm() { refuse_and_end_run("MPIR_Err_return_comm"); }
void MPIR_Err_return_win() { refuse_and_end_run("MPIR_Err_return_win"); }

}  // extern "C"
#pragma GCC visibility pop

}  // namespace tutti::rank
