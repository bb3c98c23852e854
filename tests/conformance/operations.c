#include <complex.h>
#include <stdint.h>

#include "conformance.h"

// Small enough that a product over many ranks stays exact in every type.
static int contribution(int rank, int index) { return rank < 4 ? (rank + index) % 4 - 1 + (index == 2) : 1; }

// Reduces three values over the world, and compares with `fold`, an expression in `a` and `b`.
#define CHECK_REDUCTION(Type, datatype, op, fold)                              \
  do {                                                                         \
    Type values[3];                                                            \
    for (int i = 0; i < 3; ++i) values[i] = (Type)contribution(world_rank, i); \
    MPI_Allreduce(MPI_IN_PLACE, values, 3, datatype, op, MPI_COMM_WORLD);      \
    for (int i = 0; i < 3; ++i) {                                              \
      Type a = (Type)contribution(0, i);                                       \
      for (int rank = 1; rank < world_size; ++rank) {                          \
        const Type b = (Type)contribution(rank, i);                            \
        a = (Type)(fold);                                                      \
      }                                                                        \
      check(values[i] == a, #op " on " #datatype, __FILE__, __LINE__);         \
    }                                                                          \
  } while (0)

#define CHECK_ARITHMETIC(Type, datatype)           \
  CHECK_REDUCTION(Type, datatype, MPI_SUM, a + b); \
  CHECK_REDUCTION(Type, datatype, MPI_PROD, (a) * (b))

#define CHECK_REAL(Type, datatype)                         \
  CHECK_ARITHMETIC(Type, datatype);                        \
  CHECK_REDUCTION(Type, datatype, MPI_MAX, a > b ? a : b); \
  CHECK_REDUCTION(Type, datatype, MPI_MIN, a < b ? a : b)

#define CHECK_BITWISE(Type, datatype)                   \
  CHECK_REDUCTION(Type, datatype, MPI_BAND, (a) & (b)); \
  CHECK_REDUCTION(Type, datatype, MPI_BOR, a | b);      \
  CHECK_REDUCTION(Type, datatype, MPI_BXOR, a ^ b)

#define CHECK_LOGICAL(Type, datatype)                    \
  CHECK_REDUCTION(Type, datatype, MPI_LAND, (a) && (b)); \
  CHECK_REDUCTION(Type, datatype, MPI_LOR, a || b);      \
  CHECK_REDUCTION(Type, datatype, MPI_LXOR, !a != !b)

// Ties go to the lower index.
#define CHECK_LOCATIONS(Type, datatype)                                                                     \
  do {                                                                                                      \
    struct {                                                                                                \
      Type value;                                                                                           \
      int index;                                                                                            \
    } own[2] = {{(Type)(world_rank >> 1), world_rank}, {(Type)(-world_rank), world_rank}}, high[2], low[2]; \
    MPI_Allreduce(own, high, 2, datatype, MPI_MAXLOC, MPI_COMM_WORLD);                                      \
    MPI_Allreduce(own, low, 2, datatype, MPI_MINLOC, MPI_COMM_WORLD);                                       \
    const int last = world_size - 1;                                                                        \
    CHECK(high[0].index == last - last % 2 && high[1].index == 0 && low[0].index == 0);                     \
    CHECK(low[1].index == last && low[1].value == (Type)(-last));                                           \
  } while (0)

static void subtract(void* in, void* inout, int* count, MPI_Datatype* type) {
  CHECK(*type == MPI_INT);
  for (int i = 0; i < *count; ++i) ((int*)inout)[i] = ((int*)in)[i] - ((int*)inout)[i];
}

static void test_local_reductions(void) {
  int in[2] = {10, 20}, inout[2] = {1, 2}, commutative;
  MPI_Op op;
  MPI_Op_create(subtract, false, &op);
  MPI_Op_commutative(op, &commutative);
  MPI_Reduce_local(in, inout, 2, MPI_INT, op);
  MPI_Reduce_local(in, inout, 1, MPI_INT, MPI_SUM);
  MPI_Op_free(&op);
  CHECK(!commutative && inout[0] == 19 && inout[1] == 18 && op == MPI_OP_NULL);
  double complex product = 1 + 2 * I;
  MPI_Reduce_local(&(double complex){3 + 4 * I}, &product, 1, MPI_C_DOUBLE_COMPLEX, MPI_PROD);
  CHECK(product == -5 + 10 * I);
}

void test_operations(void) {
  CHECK_REAL(signed char, MPI_SIGNED_CHAR);
  CHECK_REAL(short, MPI_SHORT);
  CHECK_REAL(int, MPI_INT);
  CHECK_REAL(long long, MPI_LONG_LONG);
  CHECK_ARITHMETIC(uint16_t, MPI_UINT16_T);
  CHECK_ARITHMETIC(unsigned long, MPI_UNSIGNED_LONG);
  CHECK_REAL(float, MPI_FLOAT);
  CHECK_REAL(double, MPI_DOUBLE);
  CHECK_REAL(long double, MPI_LONG_DOUBLE);
  CHECK_ARITHMETIC(float complex, MPI_C_FLOAT_COMPLEX);
  CHECK_ARITHMETIC(double complex, MPI_C_DOUBLE_COMPLEX);
  CHECK_BITWISE(unsigned char, MPI_BYTE);
  CHECK_BITWISE(int64_t, MPI_INT64_T);
  CHECK_LOGICAL(int, MPI_INT);
  CHECK_LOGICAL(bool, MPI_C_BOOL);
  CHECK_LOCATIONS(short, MPI_SHORT_INT);
  CHECK_LOCATIONS(int, MPI_2INT);
  CHECK_LOCATIONS(long, MPI_LONG_INT);
  CHECK_LOCATIONS(float, MPI_FLOAT_INT);
  CHECK_LOCATIONS(double, MPI_DOUBLE_INT);
  CHECK_LOCATIONS(long double, MPI_LONG_DOUBLE_INT);
  test_local_reductions();
}
