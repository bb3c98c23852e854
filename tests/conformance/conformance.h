#pragma once

#include <mpi.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

extern int world_rank, world_size;
// The ranks before and after this one in a ring.
extern int left, right;

extern _Atomic int failures;
// Printed with a failure, to tell the cases of a loop apart.
extern char current_case[200];

void check(bool passed, const char* text, const char* file, int line);
void check_equal(long long actual, long long expected, const char* text, const char* file, int line);
int class_of(int code);

#ifdef MPI_ABI_VERSION  // which has these in place of the conversions for Fortran
#define MPI_File_c2f MPI_File_toint
#define MPI_File_f2c MPI_File_fromint
#define MPI_Win_c2f MPI_Win_toint
#define MPI_Win_f2c MPI_Win_fromint
#endif

#define CHECK(condition) check(condition, #condition, __FILE__, __LINE__)
#define CHECK_EQUAL(actual, expected) check_equal(actual, expected, #actual, __FILE__, __LINE__)
#define CHECK_FAILS(call, error_class) check_equal(class_of(call), error_class, #call, __FILE__, __LINE__)
#define LENGTH(array) ((int)(sizeof(array) / sizeof(array)[0]))

// The cases that these releases get wrong, and others get right, are left out for them alone.
extern bool is_mpich_4_0, is_mpich_family, is_intel_mpi, is_open_mpi;
// For what the standard leaves open, and real libraries answer by ending the job.
extern bool is_tutti;

// Zeroed, and never null.
void* allocate(long count, size_t size);
// The world rank of a communicator's rank, or of a remote one. While several jobs are merged, `numbering` stands in
// for MPI_COMM_WORLD.
extern MPI_Comm numbering;
int world_rank_of(MPI_Comm comm, int rank, bool remote);

// The sections.
void test_collectives(void);
void test_collective_forms(void);
void test_point_to_point(void);
void test_requests(void);
void test_datatypes(void);
void test_operations(void);
void test_communicators(void);
void test_intercommunicators(void);
void test_topologies(void);
void test_windows(void);
void test_window_access(void);
void test_window_epochs(void);
void test_attributes(void);
void test_sessions(void);
void test_partitioned(void);
void test_generalised_requests(void);
void test_additions_of_mpi_4_1(void);
void test_files(void);
void test_file_access(void);
void test_file_representations(void);
void test_errors(void);
void test_threads(void);
void test_spawning(void);
void test_ports(void);
void test_joining(void);

// For the processes that those spawn.
MPI_Comm spawn_role(const char* role, int processes, MPI_Comm parents);
void play_child(const char* role, char** arguments);
void meet_other_children(MPI_Comm parent, bool serves);
void part_from(MPI_Comm* inter, bool is_parent);

// Every collective that an intercommunicator has.
void test_collectives_between(MPI_Comm inter);
