#pragma once

#include "conformance.h"

typedef enum {
  ALLGATHER,
  ALLGATHERV,
  ALLREDUCE,
  ALLTOALL,
  ALLTOALLV,
  ALLTOALLW,
  BARRIER,
  BCAST,
  EXSCAN,
  GATHER,
  GATHERV,
  REDUCE,
  REDUCE_SCATTER,
  REDUCE_SCATTER_BLOCK,
  SCAN,
  SCATTER,
  SCATTERV,
  COLLECTIVES
} Collective;

// How an element lies in memory. All but BYTES hold two unsigned integers, and so match each other in a message.
typedef enum { BYTES, WORDS, PAIRS, GAPPED, SWAPPED, FORMATS } Format;

// COMPOSE takes an element for the map x -> ax + b, and does not commute.
typedef enum { SUM, XOR, USER_SUM, COMPOSE } Operation;

typedef enum { BLOCKING, NONBLOCKING, PERSISTENT, LARGE_COUNT } Form;

typedef struct {
  Collective collective;
  MPI_Comm comm;
  int count;  // of elements in a block; the v and w forms vary it from block to block
  int root;   // as this rank passes it
  bool in_place;
  Format send, receive;  // a reduction has only the second
  Operation operation;
  Form form;
} CollectiveCase;

bool is_reduction(Collective collective);

void create_formats(void);
void free_formats(void);
// Makes the call, and compares every byte of both buffers, gaps included, with what it should be.
void run_case(const CollectiveCase* c);
