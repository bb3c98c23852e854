// Preloaded beside `tutti exec --learn`, so that races start at once and their outcome does not depend on the machine.
// Between two readings of the steady clock, 1 ms passes if Tutti has sent or received a message, and otherwise
// $LIBRARY_MILLISECONDS: that is then the time of every call that the library runs.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>

static _Thread_local bool has_communicated;
static _Thread_local int64_t milliseconds;

int64_t steady_clock_now(void) __asm__("_ZNSt6chrono3_V212steady_clock3nowEv");
int64_t steady_clock_now(void) {
  const char* of_library = getenv("LIBRARY_MILLISECONDS");
  milliseconds += has_communicated ? 1 : of_library ? atoi(of_library) : 10;
  has_communicated = false;
  return milliseconds * 1000000;
}

// In any ABI, each argument is one word.
typedef uintptr_t Word;
#define NOTICE(name)                                                 \
  int name(Word a, Word b, Word c, Word d, Word e, Word f, Word g) { \
    typedef int Function(Word, Word, Word, Word, Word, Word, Word);  \
    static Function* _Atomic next;                                   \
    if (!next) next = (Function*)dlsym(RTLD_NEXT, #name);            \
    has_communicated = true;                                         \
    return next(a, b, c, d, e, f, g);                                \
  }

NOTICE(PMPI_Send)
NOTICE(PMPI_Recv)
NOTICE(PMPI_Wait)
