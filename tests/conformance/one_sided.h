#pragma once

#include "conformance.h"

// A window of any flavor, whose displacements the tests give in bytes from the start of a part.
typedef struct {
  MPI_Win win;
  MPI_Comm comm;  // of the ranks that share memory, for a shared window
  int flavor, rank, size, left, right;
  char* base;
  MPI_Aint* starts;  // of each rank's part, as a displacement
} TestWindow;

extern const int window_flavors[4];

// The memory is zeroed.
TestWindow open_window(int flavor, MPI_Aint bytes);
void close_window(TestWindow* window);

typedef enum { by_fence, by_post, by_lock, by_shared_lock, by_lock_all, by_unchecked_lock, by_flush, sync_count } Sync;

// Around accesses to the right neighbour. Before and after, each rank may load and store its own part.
void begin_epoch(const TestWindow* window, Sync sync);
void end_epoch(const TestWindow* window, Sync sync);

// The group of one rank of the window.
MPI_Group group_of(MPI_Win win, int rank);
