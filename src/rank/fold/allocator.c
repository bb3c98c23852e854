// Preloaded only for --fold-memory. Large allocations go to the runtime, and the rest to the next allocator.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <malloc.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "large_allocations.h"

// A script may have taken the runtime out of LD_PRELOAD.
#pragma weak tutti_fold_start
#pragma weak tutti_fold_applies
#pragma weak tutti_fold_allocate
#pragma weak tutti_fold_size
#pragma weak tutti_fold_release

static size_t threshold = SIZE_MAX;

static struct {
  void* (*malloc)(size_t);
  void* (*calloc)(size_t, size_t);
  void* (*realloc)(void*, size_t);
  void* (*memalign)(size_t, size_t);
  void* (*aligned_alloc)(size_t, size_t);
  void* (*valloc)(size_t);
  int (*posix_memalign)(void**, size_t, size_t);
  size_t (*malloc_usable_size)(void*);
  void (*free)(void*);
} next;

// An older dlsym calls calloc, and copes with getting nothing.
static bool knows_next(void) {
  static bool is_looking;
  if (next.free != NULL || is_looking) return next.free != NULL;
  is_looking = true;
#define FIND(function) next.function = dlsym(RTLD_NEXT, #function)
  FIND(malloc), FIND(calloc), FIND(realloc), FIND(memalign), FIND(aligned_alloc), FIND(valloc);
  FIND(posix_memalign), FIND(malloc_usable_size), FIND(free);
  return true;
}

__attribute__((constructor)) static void start(void) {
  if (tutti_fold_start != NULL) threshold = tutti_fold_start();
}

#define FOLDS(size) \
  ((size) >= threshold && threshold != SIZE_MAX && tutti_fold_applies(size, __builtin_return_address(0)))

// Folded memory starts on a page, which spares most calls the search.
static size_t folded_size(void* memory) {
  return threshold != SIZE_MAX && memory != NULL && (uintptr_t)memory % 4096 == 0 ? tutti_fold_size(memory) : 0;
}

static bool is_power_of_two(size_t number) { return __builtin_popcountl(number) == 1; }

void* malloc(size_t size) {
  if (FOLDS(size)) return tutti_fold_allocate(size, 1, false);
  return knows_next() ? next.malloc(size) : NULL;
}

void* calloc(size_t count, size_t each) {
  size_t size = 0;
  if (!__builtin_mul_overflow(count, each, &size) && FOLDS(size)) return tutti_fold_allocate(size, 1, true);
  return knows_next() ? next.calloc(count, each) : NULL;
}

void free(void* memory) {
  if (folded_size(memory) > 0) {
    tutti_fold_release(memory);
  } else if (knows_next()) {
    next.free(memory);
  }
}

void* realloc(void* old, size_t size) {
  if (!knows_next()) return NULL;
  const size_t old_size = folded_size(old);
  const bool folds = FOLDS(size);
  if (old_size == 0 && !folds) return next.realloc(old, size);
  void* const memory = folds ? tutti_fold_allocate(size, 1, false) : size > 0 ? next.malloc(size) : NULL;
  if (memory == NULL && size > 0) return NULL;
  // Two folded allocations hold the same already.
  if (memory != NULL && old != NULL && (old_size == 0 || !folds)) {
    const size_t kept = malloc_usable_size(old);
    memcpy(memory, old, kept < size ? kept : size);
  }
  free(old);
  return memory;
}

size_t malloc_usable_size(void* memory) {
  const size_t size = folded_size(memory);
  return size > 0 || !knows_next() ? size : next.malloc_usable_size(memory);
}

void* memalign(size_t alignment, size_t size) {
  if (FOLDS(size) && is_power_of_two(alignment)) return tutti_fold_allocate(size, alignment, false);
  return knows_next() ? next.memalign(alignment, size) : NULL;
}

void* aligned_alloc(size_t alignment, size_t size) {
  if (FOLDS(size) && is_power_of_two(alignment)) return tutti_fold_allocate(size, alignment, false);
  return knows_next() ? next.aligned_alloc(alignment, size) : NULL;
}

void* valloc(size_t size) {
  if (FOLDS(size)) return tutti_fold_allocate(size, 1, false);
  return knows_next() ? next.valloc(size) : NULL;
}

int posix_memalign(void** result, size_t alignment, size_t size) {
  if (!FOLDS(size) || !is_power_of_two(alignment) || alignment < sizeof(void*))
    return knows_next() ? next.posix_memalign(result, alignment, size) : ENOMEM;
  void* const memory = tutti_fold_allocate(size, alignment, false);
  if (memory == NULL) return ENOMEM;
  *result = memory;
  return 0;
}
