// What `tutti exec` preloads. It knows no MPI library's ABI: every argument of these functions is an integer or a
// pointer, which 64-bit Linux passes as one word, so the calls are handed on untouched. At the first of them it finds
// the MPI library that the program has loaded, and loads the backend that fits it.
//
// The PMPI_ names are taken too, because Open MPI's Fortran layer and MPICH's mpi_f08 call those, and so do
// profiling tools. An MPI_ name leads to the tool that would have had the call without Tutti, if there is one.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <limits.h>
#include <link.h>
#include <pthread.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "exit_status.h"

typedef uintptr_t Word;
typedef int Entry(Word, Word, Word, Word, Word, Word, Word, Word, Word);
typedef Entry* FindEntry(void* library, const char* name, void (*fail)(void));
_Static_assert(sizeof(Word) == 8, "MPI_Count must fit in one word");

static void* library;
static void* program_scope;  // where the program would look up the MPI_ names, but for this library
static FindEntry* find_entry;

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

// By what it defines, not by its name, and also if it was loaded late and privately, as Python does.
static const char* loaded_mpi_library(void) {
  for (int position = 0;; ++position) {
    struct Cursor cursor = {position, NULL};
    if (!dl_iterate_phdr(name_at_position, &cursor))
      give_up("the program calls MPI, but has loaded no MPI library", "");
    void* object = dlopen(cursor.name, RTLD_LAZY | RTLD_NOLOAD);
    if (!object) continue;
    void* function = dlsym(object, "PMPI_Comm_rank");
    Dl_info owner;
    if (function && dladdr(function, &owner)) {
      program_scope = position == 0 ? RTLD_NEXT : object;
      return owner.dli_fname;
    }
    dlclose(object);
  }
}

static void load_backend(void) {
  const char* name = loaded_mpi_library();
  library = dlopen(name, RTLD_LAZY | RTLD_NOLOAD | RTLD_GLOBAL);
  if (!library) give_up("the program must link MPI as a shared library: ", name);
  const char* abi = dlsym(library, "ompi_mpi_comm_world") ? "openmpi" : dlsym(library, "MPIR_Dup_fn") ? "mpich" : NULL;
  if (!abi || strstr(name, "libmpi_abi")) give_up("this MPI library has neither Open MPI's nor MPICH's ABI: ", name);

  Dl_info self;
  dladdr(&library, &self);
  const char* slash = strrchr(self.dli_fname, '/');
  const int folder_length = slash ? (int)(slash + 1 - self.dli_fname) : 0;
  char path[PATH_MAX];
  snprintf(path, sizeof path, "%.*slibtutti_%s.so", folder_length, self.dli_fname, abi);
  void* backend = dlopen(path, RTLD_NOW);
  if (!backend) give_up("this installation cannot serve the program's MPI library: ", dlerror());
  find_entry = (FindEntry*)dlsym(backend, "tutti_entry");
}

static void prepare_for(const char* name) {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  pthread_once(&once, load_backend);
  note_mpi_call(strstr(name, "_Init") != NULL);
}

static Entry* bind_entry(Entry* _Atomic* slot, const char* name) {
  prepare_for(name);
  return *slot = find_entry(library, name, note_failure);
}

static Entry* bind_tool_or_entry(Entry* _Atomic* slot, const char* profiling_name) {
  prepare_for(profiling_name);
  const char* name = profiling_name + 1;
  void* next = dlsym(program_scope, name);
  const bool is_tool = next && next != dlsym(library, name);
  dlerror();
  return is_tool ? (*slot = (Entry*)next) : bind_entry(slot, profiling_name);
}

#define FORWARD_AS(function, bind, name)                                                 \
  int function(Word a, Word b, Word c, Word d, Word e, Word f, Word g, Word h, Word i) { \
    static Entry* _Atomic slot;                                                          \
    Entry* entry = slot;                                                                 \
    return (entry ? entry : bind(&slot, name))(a, b, c, d, e, f, g, h, i);               \
  }
#define FORWARD(name) \
  FORWARD_AS(PMPI_##name, bind_entry, "PMPI_" #name) FORWARD_AS(MPI_##name, bind_tool_or_entry, "PMPI_" #name)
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
