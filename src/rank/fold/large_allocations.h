#pragma once

#include <stdbool.h>
#include <stddef.h>

// What the allocator of --fold-memory asks of the rank's runtime.
#ifdef __cplusplus
extern "C" {
#endif

// Starts folding, and gives the size from which allocations are folded.
size_t tutti_fold_start(void);
// Whether one that the code at `caller` asks for is to be folded. A null `caller` stands for the program.
bool tutti_fold_applies(size_t size, const void* caller);
void* tutti_fold_allocate(size_t size, size_t alignment, bool is_zeroed);
// For memory that is not folded, these return 0 and false.
size_t tutti_fold_size(const void* memory);
bool tutti_fold_release(void* memory);

#ifdef __cplusplus
}
#endif
