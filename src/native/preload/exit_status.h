#pragma once

#include <stdbool.h>

// A process that would end with status 0 fails instead, if it is certain that Tutti had no part in its job.
// Call this at the first call of each MPI function. `starts_job` is for the forms of MPI_Init.
__attribute__((visibility("hidden"))) void note_mpi_call(bool starts_job);

// Likewise after a failure that has been reported, such as a report that could not be written.
__attribute__((visibility("hidden"))) void note_failure(void);

// Whether `tutti exec` has preloaded this library. If a site has, its users' programs must not notice.
__attribute__((visibility("hidden"))) bool is_under_exec(void);
