#include <stddef.h>

#include "conformance.h"

// A type made of integers, with its type map written out in full. Places and bounds count in integers.
enum { MOST = 4096, REACH = 1 << 14 };
typedef struct {
  MPI_Datatype type;
  int length, lower, upper;
  int places[MOST];
} Model;

static unsigned seed = 1;
static int between(int low, int high) {
  seed = seed * 1664525U + 1013904223U;
  return low + (int)(seed >> 8) % (high - low + 1);
}

static int extent_of(const Model* model) { return model->upper - model->lower; }

static void place(Model* whole, const Model* part, int at, int copies) {
  for (int copy = 0; copy < copies; ++copy, at += extent_of(part)) {
    if (whole->length == 0 || at + part->lower < whole->lower) whole->lower = at + part->lower;
    if (whole->length == 0 || at + part->upper > whole->upper) whole->upper = at + part->upper;
    for (int i = 0; i < part->length; ++i) whole->places[whole->length++] = at + part->places[i];
  }
}

// A random part of a two-dimensional array: a subarray, or one process's share of a distributed array.
static void make_array(Model* made, const Model* part, bool distributed) {
  int sizes[2], lengths[2], starts[2], ways[2], blocks[2], grid[2];
  for (int d = 0; d < 2; ++d) {
    grid[d] = between(1, 2);
    blocks[d] = between(1, 2);
    sizes[d] = between(3, 4);
    lengths[d] = between(1, sizes[d]);
    starts[d] = between(0, sizes[d] - lengths[d]);
    ways[d] = between(0, 1) ? MPI_DISTRIBUTE_CYCLIC : MPI_DISTRIBUTE_BLOCK;
    if (ways[d] == MPI_DISTRIBUTE_BLOCK) blocks[d] = (sizes[d] + grid[d] - 1) / grid[d];
  }
  const int process = between(0, grid[0] * grid[1] - 1), coordinates[2] = {process / grid[1], process % grid[1]};
  const int order = between(0, 1) ? MPI_ORDER_C : MPI_ORDER_FORTRAN;
  for (int i = 0; i < sizes[0] * sizes[1]; ++i) {
    const int index[2] = {order == MPI_ORDER_C ? i / sizes[1] : i % sizes[0],
                          order == MPI_ORDER_C ? i % sizes[1] : i / sizes[0]};
    bool chosen = true;
    for (int d = 0; d < 2; ++d) {
      chosen &= distributed ? index[d] / blocks[d] % grid[d] == coordinates[d]
                            : index[d] >= starts[d] && index[d] < starts[d] + lengths[d];
    }
    if (chosen) place(made, part, i * extent_of(part), 1);
  }
  made->lower = 0;
  made->upper = sizes[0] * sizes[1] * extent_of(part);
  if (ways[0] == MPI_DISTRIBUTE_BLOCK) blocks[0] = MPI_DISTRIBUTE_DFLT_DARG;
  if (distributed)
    MPI_Type_create_darray(grid[0] * grid[1], process, 2, sizes, ways, blocks, grid, order, part->type, &made->type);
  if (!distributed) MPI_Type_create_subarray(2, sizes, lengths, starts, order, part->type, &made->type);
}

enum {
  CONTIGUOUS,
  VECTOR,
  HVECTOR,
  INDEXED,
  HINDEXED,
  INDEXED_BLOCK,
  HINDEXED_BLOCK,
  STRUCT,
  RESIZED,
  DUP,
  SUBARRAY,
  DARRAY,
  CONSTRUCTORS
};

// Blocks never overlap, but may run backwards.
static void construct(Model* made, const Model* part, int constructor) {
  if (constructor >= SUBARRAY) {
    make_array(made, part, constructor == DARRAY);
    return;
  }
  const int extent = extent_of(part), count = between(1, 3), length = between(1, 2),
            stride = between(2, 3) * (between(0, 3) ? 1 : -1);
  const bool single = constructor == CONTIGUOUS || constructor >= RESIZED,
             ragged = constructor == INDEXED || constructor == HINDEXED || constructor == STRUCT;
  const int first = constructor >= INDEXED && !single ? between(-2, 2) : 0;
  int lengths[3], places[3];
  MPI_Aint offsets[3];
  for (int i = 0; i < (single ? 1 : count); ++i) {
    lengths[i] = constructor >= RESIZED ? 1 : ragged ? between(1, 2) : length;
    places[i] = first + i * stride;
    offsets[i] = (MPI_Aint)places[i] * extent * 4;
    place(made, part, places[i] * extent, lengths[i]);
  }
  MPI_Datatype old = part->type, *type = &made->type;
  if (constructor == CONTIGUOUS) MPI_Type_contiguous(length, old, type);
  if (constructor == VECTOR) MPI_Type_vector(count, length, stride, old, type);
  if (constructor == HVECTOR) MPI_Type_create_hvector(count, length, (MPI_Aint)stride * extent * 4, old, type);
  if (constructor == INDEXED) MPI_Type_indexed(count, lengths, places, old, type);
  if (constructor == HINDEXED) MPI_Type_create_hindexed(count, lengths, offsets, old, type);
  if (constructor == INDEXED_BLOCK) MPI_Type_create_indexed_block(count, length, places, old, type);
  if (constructor == HINDEXED_BLOCK) MPI_Type_create_hindexed_block(count, length, offsets, old, type);
  if (constructor == STRUCT) MPI_Type_create_struct(count, lengths, offsets, (MPI_Datatype[]){old, old, old}, type);
  if (constructor == DUP) MPI_Type_dup(old, type);
  if (constructor == RESIZED) {
    made->lower -= between(0, 1);
    made->upper += between(0, 2);
    MPI_Type_create_resized(old, (MPI_Aint)made->lower * 4, (MPI_Aint)extent_of(made) * 4, type);
  }
}

static void check_model(const Model* model) {
  static int memory[2 * REACH], expected[2 * REACH], packed[2 * MOST];
  const int total = 2 * model->length, most = between(1, total);
  int size, lowest = REACH, highest = -REACH, position = 0, elements, count;
  MPI_Aint lower, extent;
  MPI_Type_size(model->type, &size);
  MPI_Type_get_extent(model->type, &lower, &extent);
  CHECK_EQUAL(size, model->length * 4);
  CHECK_EQUAL(lower, model->lower * 4);
  CHECK_EQUAL(extent, extent_of(model) * 4);
  for (int i = 0; i < model->length; ++i) {
    if (model->places[i] < lowest) lowest = model->places[i];
    if (model->places[i] > highest) highest = model->places[i];
  }
  MPI_Type_get_true_extent(model->type, &lower, &extent);
  CHECK(lower == (MPI_Aint)lowest * 4 && extent == (MPI_Aint)(highest - lowest + 1) * 4);

  // Two elements are packed; then only some of their integers come back, as a message.
  memset(expected, 0, sizeof expected);
  for (int i = 0; i < LENGTH(memory); ++i) memory[i] = i + 1;
  MPI_Pack(memory + REACH, 2, model->type, packed, sizeof packed, &position, MPI_COMM_SELF);
  CHECK_EQUAL(position, total * 4);
  bool in_order = true;
  for (int i = 0; i < total; ++i) {
    const int index = REACH + i / model->length * extent_of(model) + model->places[i % model->length];
    in_order &= packed[i] == index + 1;
    if (i < most) expected[index] = index + 1;
  }
  CHECK(in_order);
  MPI_Status status;
  memset(memory, 0, sizeof memory);
  MPI_Sendrecv(packed, most, MPI_INT, 0, 0, memory + REACH, 2, model->type, 0, 0, MPI_COMM_SELF, &status);
  CHECK(memcmp(memory, expected, sizeof memory) == 0);
  if (!is_mpich_4_0) {  // which stops at an assertion
    MPI_Get_elements(&status, model->type, &elements);
    CHECK_EQUAL(elements, most);
  }
  MPI_Get_count(&status, model->type, &count);
  CHECK_EQUAL(count, most % model->length == 0 ? most / model->length : MPI_UNDEFINED);
}

static void test_random_types(void) {
  static Model models[4] = {{.length = 1, .upper = 1}};
  models[0].type = MPI_INT;
  seed = (unsigned)world_rank + 1;
  for (int trial = 0; trial < CONSTRUCTORS * CONSTRUCTORS; ++trial) {
    const int constructors[] = {trial % CONSTRUCTORS, trial / CONSTRUCTORS, between(0, DUP)};
    snprintf(current_case, sizeof current_case, "[constructors %d, %d, %d]", constructors[0], constructors[1],
             constructors[2]);
    for (int depth = 1; depth <= 3; ++depth) {
      models[depth].length = 0;
      construct(&models[depth], &models[depth - 1], constructors[depth - 1]);
      if (depth > 1) MPI_Type_free(&models[depth - 1].type);
    }
    MPI_Type_commit(&models[3].type);
    check_model(&models[3]);
    MPI_Type_free(&models[3].type);
  }
  current_case[0] = '\0';
}

typedef struct {
  char letter;
  double numbers[2];
  short small;
} Record;

static MPI_Datatype record_type(MPI_Aint base) {
  MPI_Datatype type;
  const MPI_Aint offsets[] = {base, base + (MPI_Aint)offsetof(Record, numbers),
                              base + (MPI_Aint)offsetof(Record, small)};
  MPI_Type_create_struct(3, (int[]){1, 2, 1}, offsets, (MPI_Datatype[]){MPI_CHAR, MPI_DOUBLE, MPI_SHORT}, &type);
  MPI_Type_commit(&type);
  return type;
}

static void test_structs(void) {
  Record sent[2] = {{'a', {1, 2}, 3}, {'b', {4, world_rank}, 6}}, received[2] = {{0}};
  MPI_Aint address, lower, extent;
  MPI_Get_address(sent, &address);
  MPI_Datatype relative = record_type(0), absolute = record_type(address);
  MPI_Type_get_extent(relative, &lower, &extent);
  CHECK(lower == 0 && extent == sizeof(Record));
  MPI_Status status;
  int elements, position = 0;
  MPI_Sendrecv(MPI_BOTTOM, 2, absolute, right, 0, received, 2, relative, left, 0, MPI_COMM_WORLD, &status);
  MPI_Get_elements(&status, relative, &elements);
  CHECK(elements == 8 && received[1].letter == 'b' && received[1].numbers[1] == left && received[1].small == 6);
  MPI_Status_set_elements(&status, MPI_SHORT, 6);
  MPI_Get_count(&status, MPI_BYTE, &elements);
  CHECK_EQUAL(elements, 12);

  char packed[100];
  MPI_Pack(&sent[1], 1, relative, packed, sizeof packed, &position, MPI_COMM_WORLD);
  MPI_Pack(&world_size, 1, MPI_INT, packed, sizeof packed, &position, MPI_COMM_WORLD);
  position = 0;
  MPI_Unpack(packed, sizeof packed, &position, received, 1, relative, MPI_COMM_WORLD);
  MPI_Unpack(packed, sizeof packed, &position, &elements, 1, MPI_INT, MPI_COMM_WORLD);
  CHECK(received[0].letter == 'b' && received[0].small == 6 && elements == world_size);
  MPI_Type_free(&relative);
  MPI_Type_free(&absolute);
}

static void test_external32(void) {
  unsigned char packed[12];
  double real = 0;
  MPI_Aint position = 0;
  MPI_Pack_external("external32", &(int){0x01020304}, 1, MPI_INT, packed, sizeof packed, &position);
  MPI_Pack_external("external32", &(double){-2.5}, 1, MPI_DOUBLE, packed, sizeof packed, &position);
  CHECK(position == 12 && memcmp(packed, "\1\2\3\4\xc0\4\0\0\0\0\0\0", 12) == 0);
  position = 4;
  MPI_Unpack_external("external32", packed, sizeof packed, &position, &real, 1, MPI_DOUBLE);
  CHECK(real == -2.5);
}

static void test_contents(void) {
  MPI_Datatype inner, outer, types[1];
  int counts[3], combiner, integers[3];
  MPI_Aint addresses[2];
  MPI_Type_get_envelope(MPI_DOUBLE_INT, &counts[0], &counts[1], &counts[2], &combiner);
  CHECK_EQUAL(combiner, MPI_COMBINER_NAMED);
  MPI_Type_vector(2, 3, 4, MPI_FLOAT, &inner);
  MPI_Type_create_hindexed(2, (int[]){5, 6}, (MPI_Aint[]){0, 1000}, inner, &outer);
  MPI_Type_free(&inner);
  MPI_Type_get_envelope(outer, &counts[0], &counts[1], &counts[2], &combiner);
  CHECK(combiner == MPI_COMBINER_HINDEXED && counts[0] == 3 && counts[1] == 2 && counts[2] == 1);
  MPI_Type_get_contents(outer, 3, 2, 1, integers, addresses, &inner);
  CHECK(integers[0] == 2 && integers[1] == 5 && integers[2] == 6 && addresses[1] == 1000);
  MPI_Type_get_contents(inner, 3, 0, 1, integers, addresses, types);
  CHECK(integers[0] == 2 && integers[1] == 3 && integers[2] == 4 && types[0] == MPI_FLOAT);
  MPI_Type_free(&inner);
  MPI_Type_free(&outer);
}

static void test_sizes_past_32_bits(void) {
  MPI_Datatype row, table;
  MPI_Count wide;
  MPI_Status status;
  int narrow;
  MPI_Type_contiguous(1 << 20, MPI_INT, &row);
  MPI_Type_contiguous(1 << 12, row, &table);
  MPI_Type_size(table, &narrow);
  MPI_Type_size_x(table, &wide);
  CHECK(narrow == MPI_UNDEFINED && wide == 1LL << 34);
  MPI_Status_set_elements_x(&status, MPI_INT, 3LL << 32);
  MPI_Get_elements_x(&status, MPI_INT, &wide);
  CHECK_EQUAL(wide, 3LL << 32);
  MPI_Type_free(&table);
#if MPI_VERSION >= 4
  MPI_Count counts[4];
  MPI_Type_vector_c(1LL << 33, 1, 2, MPI_CHAR, &table);
  MPI_Type_size_c(table, &wide);
  MPI_Type_get_envelope_c(table, &counts[0], &counts[1], &counts[2], &counts[3], &narrow);
  CHECK(wide == 1LL << 33 && narrow == MPI_COMBINER_VECTOR && counts[0] == 0 && counts[2] == 3);
  MPI_Type_free(&table);
#endif
  MPI_Type_free(&row);
}

void test_datatypes(void) {
  test_random_types();
  test_structs();
  test_external32();
  test_contents();
  test_sizes_past_32_bits();
}
