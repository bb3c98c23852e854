#ifndef TUTTI_RANK_FORTRAN_SPAWNING_H
#define TUTTI_RANK_FORTRAN_SPAWNING_H

// The subroutines that take arrays of strings. Those matter at the root alone.
#include "arguments.h"

// A list that a blank string ends. Each string is `stride` characters after the one before.
static char** arguments_in_c(const char* first, int length, size_t stride) {
  char** list = NULL;
  for (size_t count = 0;; ++count) {
    char** const longer = realloc(list, (count + 1) * sizeof *list);
    if (!longer) abort();
    list = longer;
    list[count] = text_in_c(first + count * stride, length);
    if (list[count][0] != '\0') continue;
    free(list[count]);
    list[count] = NULL;
    return list;
  }
}

static void release_list(void* pointer) {
  char** const list = *(char***)pointer;
  for (char** text = list; text && *text; ++text) free(*text);
  free(list);
}

static int* codes_in_c(int* codes) { return codes == &mpi_fortran_errcodes_ignore_ ? MPI_ERRCODES_IGNORE : codes; }

static int is_root(int root, int communicator) {
  int rank = -1;
  PMPI_Comm_rank(PMPI_Comm_f2c(communicator), &rank);
  return rank == root;
}

EXPORTED void ompi_comm_spawn_f(char* command, char* argv, int* maxprocs, int* info, int* root, int* comm,
                                int* intercomm, int* errcodes, int* ierror, int command_length, int argv_length) {
  const int at_root = is_root(*root, *comm);
  TEMPORARY char* c_command = text_in_c(command, at_root ? command_length : 0);
  __attribute__((cleanup(release_list))) char** c_argv =
      at_root && argv != &mpi_fortran_argv_null_ ? arguments_in_c(argv, argv_length, (size_t)argv_length) : NULL;
  MPI_Comm made = MPI_COMM_NULL;
  const int code = PMPI_Comm_spawn(c_command, c_argv, *maxprocs, PMPI_Info_f2c(*info), *root, PMPI_Comm_f2c(*comm),
                                   &made, codes_in_c(errcodes));
  *intercomm = PMPI_Comm_c2f(made);
  if (ierror) *ierror = code;
}

// argv(i, j) is the j-th argument of the i-th command.
EXPORTED void ompi_comm_spawn_multiple_f(int* count, char* commands, char* argv, int* maxprocs, int* infos, int* root,
                                         int* comm, int* intercomm, int* errcodes, int* ierror, int command_length,
                                         int argv_length) {
  const int used = is_root(*root, *comm) ? *count : 0;
  __attribute__((cleanup(release_list))) char** c_commands = allocate(used, sizeof *c_commands);
  TEMPORARY char*** c_argv = allocate(used, sizeof *c_argv);
  TEMPORARY MPI_Info* c_infos = allocate(used, sizeof(MPI_Info));
  for (int i = 0; i < used; ++i) {
    c_commands[i] = text_in_c(commands + (size_t)i * (size_t)command_length, command_length);
    c_infos[i] = PMPI_Info_f2c(infos[i]);
    if (argv == &mpi_fortran_argvs_null_) continue;
    c_argv[i] = arguments_in_c(argv + (size_t)i * (size_t)argv_length, argv_length, (size_t)used * (size_t)argv_length);
  }
  MPI_Comm made = MPI_COMM_NULL;
  const int code = PMPI_Comm_spawn_multiple(*count, c_commands, c_argv, maxprocs, c_infos, *root, PMPI_Comm_f2c(*comm),
                                            &made, codes_in_c(errcodes));
  for (int i = 0; i < used; ++i) release_list(&c_argv[i]);
  *intercomm = PMPI_Comm_c2f(made);
  if (ierror) *ierror = code;
}

#endif
