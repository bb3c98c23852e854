// What `tutti exec` preloads. It knows no MPI library's ABI: every argument of these functions is an integer or a
// pointer, which 64-bit Linux passes as one word, so the calls are handed on untouched. At the first of them it finds
// the MPI library that the program has loaded, and loads the backend that fits it.
//
// The PMPI_ names are taken too, because Open MPI's Fortran layer and MPICH's mpi_f08 call those, and so do
// profiling tools. An MPI_ name leads to the tool that would have had the call without Tutti, if there is one.
//
// With TUTTI_RECORDS it takes every call that communicates, and each passes through the recorder first.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <limits.h>
#include <link.h>
#include <pthread.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "exit_status.h"

#ifdef TUTTI_RECORDS
#define IF_RECORDS(...) __VA_ARGS__
#else
#define IF_RECORDS(...)
#endif

typedef uintptr_t Word;
#define PARAMETERS \
  Word a, Word b, Word c, Word d, Word e, Word f, Word g, Word h, Word i IF_RECORDS(, Word j, Word k, Word l, Word m)
#define ARGUMENTS a, b, c, d, e, f, g, h, i IF_RECORDS(, j, k, l, m)
typedef int Entry(PARAMETERS);
typedef Entry* FindEntry(void* library, const char* name, void (*fail)(void));
_Static_assert(sizeof(Word) == 8, "MPI_Count must fit in one word");

static void* library;
static void* program_scope;  // where the program would look up the MPI_ names, but for this library
static FindEntry* find_entry;

#ifdef TUTTI_RECORDS
typedef Entry* RecordEntry(void* library, const char* name, Entry* next, const void* (*caller)(void),
                           void (*fail)(void));
static RecordEntry* record_entry;
static _Thread_local const void* returns_to __attribute__((tls_model("initial-exec")));
static const void* caller(void) { return returns_to; }
#endif

static _Noreturn void give_up(const char* message, const char* detail) {
  fprintf(stderr, "tutti: %s%s\n", message, detail);
  exit(2);
}

struct Cursor {
  int position;
  const char* name;
};

static int name_at_position(struct dl_phdr_info* object, size_t size, void* data) {
  (void)size;
  struct Cursor* cursor = data;
  cursor->name = object->dlpi_name;
  return cursor->position-- == 0;
}

struct Definition {
  void* address;     // null if there is none
  const char* file;  // that holds it
  void* scope;       // in which it was found
};

// In any library but this one, also one that was loaded late and privately, as Python does.
static struct Definition definition_of(const char* name) {
  Dl_info self;
  dladdr(&library, &self);
  for (int position = 0;; ++position) {
    struct Cursor cursor = {position, NULL};
    if (!dl_iterate_phdr(name_at_position, &cursor)) return (struct Definition){NULL, NULL, NULL};
    void* object = dlopen(cursor.name, RTLD_LAZY | RTLD_NOLOAD);
    if (!object) continue;
    void* function = dlsym(object, name);
    Dl_info owner;
    if (function && dladdr(function, &owner) && owner.dli_fbase != self.dli_fbase) {
      return (struct Definition){function, owner.dli_fname, position == 0 ? RTLD_NEXT : object};
    }
    dlclose(object);
  }
}

// A site may preload this library into every process, also into one with serial stand-ins for MPI's functions.
static void* cannot_serve(const char* message, const char* detail) {
  if (is_under_exec()) give_up(message, detail);
  dlerror();
  return NULL;
}

static void* load_function(const char* module, const char* abi, const char* name) {
  Dl_info self;
  dladdr(&library, &self);
  const char* slash = strrchr(self.dli_fname, '/');
  const int folder_length = slash ? (int)(slash + 1 - self.dli_fname) : 0;
  char path[PATH_MAX];
  snprintf(path, sizeof path, "%.*s%s_%s.so", folder_length, self.dli_fname, module, abi);
  void* backend = dlopen(path, RTLD_NOW);
  if (!backend) return cannot_serve("this installation cannot serve the program's MPI library: ", dlerror());
  return dlsym(backend, name);
}

// By what it defines, not by its name. Returns its ABI.
static const char* open_mpi_library(void) {
  const struct Definition mpi = definition_of("PMPI_Comm_rank");
  if (!mpi.address) return cannot_serve("the program calls MPI, but has loaded no MPI library", "");
  program_scope = mpi.scope;
  library = dlopen(mpi.file, RTLD_LAZY | RTLD_NOLOAD | RTLD_GLOBAL);
  if (!library) return cannot_serve("the program must link MPI as a shared library: ", mpi.file);
  if (dlsym(library, "ompi_mpi_comm_world")) return "openmpi";
  if (dlsym(library, "MPIR_Dup_fn")) return "mpich";
  if (dlsym(library, "PMPI_Abi_get_version")) return "standard";
  return cannot_serve("this MPI library has none of Open MPI's, MPICH's and the standard ABI: ", mpi.file);
}

static void load_backend(void) {
  const char* abi = open_mpi_library();
  if (!abi) return;
  find_entry = (FindEntry*)load_function("libtutti", abi, "tutti_entry");
  IF_RECORDS(record_entry = (RecordEntry*)load_function("libtutti_record", abi, "tutti_record_entry");)
}

static Entry* bind_without_backend(Entry* _Atomic* slot, const char* name) {
  Entry* entry = (Entry*)definition_of(name).address;
  if (!entry) give_up("no library of the program defines ", name);
  return *slot = entry;
}

static void prepare_for(const char* name) {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  pthread_once(&once, load_backend);
  note_mpi_call(strstr(name, "_Init") != NULL);
}

// The backend serves only some calls; the others are the library's.
static Entry* bind_entry(Entry* _Atomic* slot, const char* name, bool is_served) {
  prepare_for(name);
  if (!find_entry) return bind_without_backend(slot, name);
  Entry* entry = is_served ? find_entry(library, name, note_failure) : (Entry*)dlsym(library, name);
  IF_RECORDS(entry = record_entry(library, name, entry, caller, note_failure);)
  return *slot = entry;
}

static Entry* bind_tool_or_entry(Entry* _Atomic* slot, const char* profiling_name, bool is_served) {
  prepare_for(profiling_name);
  const char* name = profiling_name + 1;
  if (!find_entry) return bind_without_backend(slot, name);
  void* next = dlsym(program_scope, name);
  const bool is_tool = next && next != dlsym(library, name);
  dlerror();
  return is_tool ? (*slot = (Entry*)next) : bind_entry(slot, profiling_name, is_served);
}

#define FORWARD_AS(function, bind, ...)                           \
  int function(PARAMETERS) {                                      \
    static Entry* _Atomic slot;                                   \
    Entry* entry = slot;                                          \
    IF_RECORDS(returns_to = __builtin_return_address(0);)         \
    return (entry ? entry : bind(&slot, __VA_ARGS__))(ARGUMENTS); \
  }
#define FORWARD_BOTH_NAMES(name, is_served)                     \
  FORWARD_AS(PMPI_##name, bind_entry, "PMPI_" #name, is_served) \
  FORWARD_AS(MPI_##name, bind_tool_or_entry, "PMPI_" #name, is_served)
#define FORWARD(name) FORWARD_BOTH_NAMES(name, true)
#define FORWARD_BOTH_WIDTHS(name) FORWARD(name) FORWARD(name##_c)

FORWARD(Init)
FORWARD(Init_thread)
FORWARD(Comm_free)
FORWARD(Comm_disconnect)
FORWARD(Barrier)
FORWARD_BOTH_WIDTHS(Allgather)
FORWARD_BOTH_WIDTHS(Allgatherv)
FORWARD_BOTH_WIDTHS(Allreduce)
FORWARD_BOTH_WIDTHS(Alltoall)
FORWARD_BOTH_WIDTHS(Alltoallv)
FORWARD_BOTH_WIDTHS(Alltoallw)
FORWARD_BOTH_WIDTHS(Bcast)
FORWARD_BOTH_WIDTHS(Exscan)
FORWARD_BOTH_WIDTHS(Gather)
FORWARD_BOTH_WIDTHS(Gatherv)
FORWARD_BOTH_WIDTHS(Reduce)
FORWARD_BOTH_WIDTHS(Reduce_scatter)
FORWARD_BOTH_WIDTHS(Reduce_scatter_block)
FORWARD_BOTH_WIDTHS(Scan)
FORWARD_BOTH_WIDTHS(Scatter)
FORWARD_BOTH_WIDTHS(Scatterv)

#ifdef TUTTI_RECORDS
#define SERVED(name, ...)
#define CALL(name, ...) FORWARD_BOTH_NAMES(name, false)
#include "../record/calls.inc"
#endif
