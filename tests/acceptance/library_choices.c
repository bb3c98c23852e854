// Makes one collective call for each line of a file, on a communicator of the ranks that the line lists.
// A line is: COLLECTIVE BYTES ROOT OPERATION RANK...; the first rank is 0, and the operation sum, user or ordered.
// It appends to a second file "sent CASE FROM TO MESSAGES BYTES" under Open MPI, and "wrong CASE" for a bad reduction.

#include <mpi.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/prctl.h>
#include <unistd.h>

enum { most_ranks = 64 };

static struct { size_t messages, bytes; } sent[most_ranks];

// Open MPI's monitoring layer reports each message to this function.
void mca_common_monitoring_record_pml(int to, size_t bytes, int tag) {
  (void)tag;
  sent[to].messages += 1;
  sent[to].bytes += bytes;
}

static int sleeps_in_polls;

// The ranks far outnumber the cores, so one that waits must sleep.
int sched_yield(void) { return usleep(1); }
int epoll_wait(int set, struct epoll_event* events, int most, int milliseconds) {
  return epoll_pwait(set, events, most, milliseconds == 0 && sleeps_in_polls ? 1 : milliseconds, NULL);
}

// A debugger notes what the library runs between these two.
__attribute__((noinline)) void call_begins(void) { memset(sent, 0, sizeof sent); }
__attribute__((noinline)) void call_ends(void) { __asm__ volatile(""); }

// Composes two maps x -> a x + b modulo 2^16, which is associative and does not commute.
static uint32_t composed(uint32_t left, uint32_t right) {
  return (left >> 16) * (right >> 16) << 16 | (((left & 0xffff) * (right >> 16) + right) & 0xffff);
}
static uint32_t operand_of(int rank) { return (uint32_t)(2 * rank + 3) << 16 | (uint32_t)(rank * rank + 1); }

static void compose(void* left, void* right, int* count, MPI_Datatype* type) {
  (void)type;
  for (int i = 0; i < *count; ++i) ((uint32_t*)right)[i] = composed(((uint32_t*)left)[i], ((uint32_t*)right)[i]);
}
static void add(void* left, void* right, int* count, MPI_Datatype* type) {
  (void)type;
  for (int i = 0; i < *count; ++i) ((uint32_t*)right)[i] += ((uint32_t*)left)[i];
}

// Returns the first word of the result.
static uint32_t call(const char* name, int bytes, int root, MPI_Op op, MPI_Comm comm) {
  int rank, size, counts[most_ranks], words[most_ranks], starts[most_ranks];
  MPI_Comm_rank(comm, &rank);
  MPI_Comm_size(comm, &size);
  for (int i = 0; i < size; ++i) counts[i] = bytes, words[i] = bytes / 4, starts[i] = i * bytes;
  uint32_t* in = calloc((unsigned)size, (unsigned)bytes + 4);
  uint32_t* out = calloc((unsigned)size, (unsigned)bytes + 4);
  for (int i = 0; i < size; ++i) in[i * words[0]] = operand_of(rank);
  const MPI_Datatype byte = MPI_BYTE, word = MPI_UNSIGNED;
  // clang-format off
  if (!strcmp(name, "allgather")) MPI_Allgather(in, bytes, byte, out, bytes, byte, comm);
  else if (!strcmp(name, "allgatherv")) MPI_Allgatherv(in, bytes, byte, out, counts, starts, byte, comm);
  else if (!strcmp(name, "allreduce")) MPI_Allreduce(in, out, words[0], word, op, comm);
  else if (!strcmp(name, "alltoall")) MPI_Alltoall(in, bytes, byte, out, bytes, byte, comm);
  else if (!strcmp(name, "alltoallv")) MPI_Alltoallv(in, counts, starts, byte, out, counts, starts, byte, comm);
  else if (!strcmp(name, "barrier")) MPI_Barrier(comm);
  else if (!strcmp(name, "bcast")) MPI_Bcast(out, bytes, byte, root, comm);
  else if (!strcmp(name, "gather")) MPI_Gather(in, bytes, byte, out, bytes, byte, root, comm);
  else if (!strcmp(name, "reduce")) MPI_Reduce(in, out, words[0], word, op, root, comm);
  else if (!strcmp(name, "reduce_scatter")) MPI_Reduce_scatter(in, out, words, word, op, comm);
  else if (!strcmp(name, "scan")) MPI_Scan(in, out, words[0], word, op, comm);
  else if (!strcmp(name, "scatter")) MPI_Scatter(in, bytes, byte, out, bytes, byte, root, comm);
  else MPI_Abort(MPI_COMM_WORLD, 2);
  // clang-format on
  const uint32_t first = out[0];
  free(in);
  free(out);
  return first;
}

// Rank 0 takes part in every case, and tells the others when it has got to theirs.
static void await_turn(int rank, const int* members, int size) {
  for (int i = 1; rank == 0 && i < size; ++i) MPI_Send(NULL, 0, MPI_BYTE, members[i], 0, MPI_COMM_WORLD);
  if (rank == 0) return;
  for (int has_come = 0; !has_come; usleep(5000)) MPI_Iprobe(0, 0, MPI_COMM_WORLD, &has_come, MPI_STATUS_IGNORE);
  MPI_Recv(NULL, 0, MPI_BYTE, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
}

static void run_case(int number, char* line, int rank, FILE* log) {
  const char* collective = strtok(line, " ");
  const int bytes = atoi(strtok(NULL, " "));
  const int root = atoi(strtok(NULL, " "));
  const char* operation = strtok(NULL, " ");
  int members[most_ranks], size = 0, own = -1;
  for (const char* word; (word = strtok(NULL, " \n")); ++size) {
    members[size] = atoi(word);
    if (members[size] == rank) own = size;
  }
  if (own < 0) return;
  await_turn(rank, members, size);

  MPI_Group world, group;
  MPI_Comm comm;
  MPI_Comm_group(MPI_COMM_WORLD, &world);
  MPI_Group_incl(world, size, members, &group);
  MPI_Comm_create_group(MPI_COMM_WORLD, group, 1, &comm);
  const int is_ordered = !strcmp(operation, "ordered");
  MPI_Op op = MPI_SUM;
  if (strcmp(operation, "sum")) MPI_Op_create(is_ordered ? compose : add, !is_ordered, &op);

  call(collective, bytes, root, op, comm);  // in which the library sets the communicator up
  call_begins();
  const uint32_t result = call(collective, bytes, root, op, comm);
  call_ends();

  for (int to = 0; to < size; ++to) {
    if (to == own || sent[members[to]].messages == 0) continue;
    fprintf(log, "sent %d %d %d %zu %zu\n", number, own, to, sent[members[to]].messages, sent[members[to]].bytes);
  }
  uint32_t expected = operand_of(0);
  for (int i = 1; i < size; ++i) expected = is_ordered ? composed(expected, operand_of(i)) : expected + operand_of(i);
  const int has_result = strstr(collective, "reduce") && (own == root || strcmp(collective, "reduce"));
  if (has_result && result != expected) fprintf(log, "wrong %d\n", number);

  if (op != MPI_SUM) MPI_Op_free(&op);
#ifndef OPEN_MPI  // 5.0.11 crashes here, and in MPI_Finalize, when it frees communicators of han under monitoring
  MPI_Comm_free(&comm);
#endif
  MPI_Group_free(&group);
  MPI_Group_free(&world);
}

int main(int argc, char** argv) {
  prctl(PR_SET_TIMERSLACK, 400000);  // nanoseconds that the shortest sleep may last
  int rank, size, everyone[most_ranks];
  MPI_Init(&argc, &argv);
  sleeps_in_polls = getenv("SLEEP_IN_POLLS") != NULL;  // for a library that never yields
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  FILE* cases = argc == 3 ? fopen(argv[1], "r") : NULL;
  FILE* log = cases ? fopen(argv[2], "a") : NULL;
  if (!log || size > most_ranks) return MPI_Abort(MPI_COMM_WORLD, 2);
  setvbuf(log, NULL, _IOLBF, 0);
  char line[1024];
  for (int number = 0; fgets(line, sizeof line, cases); ++number) run_case(number, line, rank, log);
  for (int i = 0; i < size; ++i) everyone[i] = i;
  await_turn(rank, everyone, size);
  fclose(cases);
  fclose(log);
#ifdef OPEN_MPI
  MPI_Barrier(MPI_COMM_WORLD);
  return (int)sleep(2);  // so that no rank sees another's sockets close
#else
  return MPI_Finalize();
#endif
}
