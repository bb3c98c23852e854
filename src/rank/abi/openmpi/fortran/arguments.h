#ifndef TUTTI_RANK_FORTRAN_ARGUMENTS_H
#define TUTTI_RANK_FORTRAN_ARGUMENTS_H

// How the subroutines that generate.py writes turn Fortran's arguments into C's, and back.
#include <mpi.h>
#include <stdlib.h>
#include <string.h>

#include "sentinels.h"

#define EXPORTED __attribute__((visibility("default")))
// NOLINTNEXTLINE(bugprone-macro-parentheses): the name is being declared
#define ALIAS(name, of) EXPORTED __attribute__((alias(#of))) __typeof__(of) name;

static inline void release(void* pointer) { free(*(void**)pointer); }
#define TEMPORARY __attribute__((cleanup(release)))

static inline void* allocate(int count, size_t size) {
  void* memory = calloc(count > 0 ? (size_t)count + 1 : 1, size);
  if (!memory) abort();
  return memory;
}

static inline void* buffer_in_c(void* address) {
  return address == &mpi_fortran_in_place_ ? MPI_IN_PLACE : address == &mpi_fortran_bottom_ ? MPI_BOTTOM : address;
}

static inline MPI_Status* status_in_c(void* status) {
  return status == mpi_fortran_status_ignore_ || status == mpi_fortran_statuses_ignore_ ? MPI_STATUS_IGNORE : status;
}

static inline int* array_in_c(int* values) {
  if (values == &mpi_fortran_unweighted_) return MPI_UNWEIGHTED;
  return values == &mpi_fortran_weights_empty_ ? MPI_WEIGHTS_EMPTY : values;
}

// Without the blanks at either end. The caller frees it.
static inline char* text_in_c(const char* text, int length) {
  while (length > 0 && text[length - 1] == ' ') --length;
  for (; length > 0 && *text == ' '; --length) ++text;
  return memcpy(allocate(length, 1), text, (size_t)length);
}

static inline void write_padded(const char* text, char* into, int length) {
  memset(into, ' ', (size_t)length);
  memcpy(into, text, strnlen(text, (size_t)length));
}

// How many datatypes an all-to-all call takes for one direction.
static inline int peers_in(int communicator) {
  MPI_Comm comm = PMPI_Comm_f2c(communicator);
  int is_inter = 0, size = 0;
  PMPI_Comm_test_inter(comm, &is_inter);
  (is_inter ? PMPI_Comm_remote_size : PMPI_Comm_size)(comm, &size);
  return size;
}

static inline int neighbours_in(int communicator, int outgoing) {
  MPI_Comm comm = PMPI_Comm_f2c(communicator);
  int topology = MPI_UNDEFINED, rank = 0, in = 0, out = 0, weighted = 0;
  PMPI_Topo_test(comm, &topology);
  PMPI_Comm_rank(comm, &rank);
  if (topology == MPI_CART) PMPI_Cartdim_get(comm, &in), out = in *= 2;
  if (topology == MPI_GRAPH) PMPI_Graph_neighbors_count(comm, rank, &in), out = in;
  if (topology == MPI_DIST_GRAPH) PMPI_Dist_graph_neighbors_count(comm, &in, &out, &weighted);
  return outgoing ? out : in;
}

#endif
