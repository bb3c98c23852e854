// Every form of reading and writing, through views.
#include "files.h"

enum { items = 6, header_bytes = 12 };
enum Form { at, at_all, i_at, i_at_all, at_all_split, own, own_all, i_own, i_own_all, own_all_split, at_large, forms };

// One body for reading and writing, whose calls differ only by that word.
#define ACCESS(verb, form, file, position, data, count, type, status)                               \
  do {                                                                                              \
    MPI_Request request = MPI_REQUEST_NULL;                                                         \
    if ((form) >= own && (form) <= own_all_split) MPI_File_seek(file, position, MPI_SEEK_SET);      \
    if ((form) == at) MPI_File_##verb##_at(file, position, data, count, type, status);              \
    if ((form) == at_all) MPI_File_##verb##_at_all(file, position, data, count, type, status);      \
    if ((form) == i_at) MPI_File_i##verb##_at(file, position, data, count, type, &request);         \
    if ((form) == i_at_all) MPI_File_i##verb##_at_all(file, position, data, count, type, &request); \
    if ((form) == at_all_split) MPI_File_##verb##_at_all_begin(file, position, data, count, type);  \
    if ((form) == at_all_split) MPI_File_##verb##_at_all_end(file, data, status);                   \
    if ((form) == own) MPI_File_##verb(file, data, count, type, status);                            \
    if ((form) == own_all) MPI_File_##verb##_all(file, data, count, type, status);                  \
    if ((form) == i_own) MPI_File_i##verb(file, data, count, type, &request);                       \
    if ((form) == i_own_all) MPI_File_i##verb##_all(file, data, count, type, &request);             \
    if ((form) == own_all_split) MPI_File_##verb##_all_begin(file, data, count, type);              \
    if ((form) == own_all_split) MPI_File_##verb##_all_end(file, data, status);                     \
    if ((form) == at_large) LARGE(MPI_File_##verb##_at)(file, position, data, count, type, status); \
    if (request != MPI_REQUEST_NULL) MPI_Wait(&request, status);                                    \
  } while (0)

#if MPI_VERSION >= 4
#define LARGE(function) function##_c
#else
#define LARGE(function) function
#endif

// The ranks take turns with pairs of ints, after a header.
static void view_pairs_of(MPI_File file, int rank) {
  MPI_Datatype pair, tile;
  MPI_Type_create_indexed_block(1, 2, (int[]){2 * rank}, MPI_INT, &pair);
  MPI_Type_create_resized(pair, 0, 8 * world_size, &tile);
  MPI_File_set_view(file, header_bytes, MPI_INT, committed(&tile), "native", MPI_INFO_NULL);
  MPI_Type_free(&pair);
  MPI_Type_free(&tile);
}

static long offset_in_pairs(int rank, long position) {
  return header_bytes + position / 2 * 8 * world_size + 8 * rank + position % 2 * 4;
}

static void test_forms(void) {
  MPI_Datatype every_other;
  MPI_Type_vector(items, 1, 2, MPI_INT, &every_other);
  MPI_Type_commit(&every_other);
  MPI_File file = open_scratch(MPI_COMM_WORLD);
  for (enum Form form = 0; form < forms; ++form) {
    snprintf(current_case, sizeof current_case, "form %d", form);
    const bool scattered = form % 2 == 1, moves_pointer = form >= own && form <= own_all_split;
    const MPI_Datatype type = scattered ? every_other : MPI_INT;
    const int count = scattered ? 1 : items, step = scattered ? 2 : 1, position = 1 + (int)form;
    int data[2 * items] = {0}, stored;
    MPI_Status status;
    for (int i = 0; i < items; ++i) data[i * step] = 10000 * world_rank + 100 * position + i;
    view_pairs_of(file, world_rank);
    ACCESS(write, form, file, position, data, count, type, &status);
    CHECK_EQUAL(count_in(&status, type), count);
    CHECK_EQUAL(position_of(file), moves_pointer ? position + items : 0);
    publish(file);

    view_pairs_of(file, left);
    memset(data, -1, sizeof data);
    ACCESS(read, form, file, position, data, count, type, &status);
    CHECK_EQUAL(count_in(&status, type), count);
    CHECK_EQUAL(position_of(file), moves_pointer ? position + items : 0);
    for (int i = 0; i < items; ++i) {
      CHECK_EQUAL(data[i * step], 10000 * left + 100 * position + i);
      CHECK_EQUAL(data[scattered ? 2 * i + 1 : items + i], -1);
      read_directly(offset_in_pairs(left, position + i), &stored, sizeof stored);
      CHECK_EQUAL(stored, data[i * step]);
    }
    ACCESS(read, form, file, 0, data, 0, MPI_INT, &status);
    CHECK_EQUAL(count_in(&status, MPI_INT), 0);
    MPI_Barrier(MPI_COMM_WORLD);
  }
  current_case[0] = '\0';
  MPI_File_close(&file);
  MPI_Type_free(&every_other);
}

static void test_positions(void) {
  MPI_File file = open_scratch(MPI_COMM_WORLD);
  MPI_Offset offset;
  MPI_Datatype elementary, tile;
  MPI_Aint lower_bound, extent;
  char representation[MPI_MAX_DATAREP_STRING];
  MPI_File_get_view(file, &offset, &elementary, &tile, representation);
  CHECK(offset == 0 && elementary == MPI_BYTE && tile == MPI_BYTE && strcmp(representation, "native") == 0);

  MPI_File_set_size(file, header_bytes + 3 * 8 * world_size);
  view_pairs_of(file, world_rank);
  MPI_File_get_view(file, &offset, &elementary, &tile, representation);
  MPI_Type_get_extent(tile, &lower_bound, &extent);
  CHECK(offset == header_bytes && elementary == MPI_INT && extent == 8 * world_size);
  MPI_Type_free(&tile);
  for (long position = 0; position < 5; ++position) {
    MPI_File_get_byte_offset(file, position + (1L << 32), &offset);
    CHECK_EQUAL(offset, offset_in_pairs(world_rank, position + (1L << 32)));
  }
  MPI_File_seek(file, 5, MPI_SEEK_SET);
  MPI_File_seek(file, -2, MPI_SEEK_CUR);
  CHECK_EQUAL(position_of(file), 3);
  MPI_File_seek(file, -1, MPI_SEEK_END);
  if (!is_open_mpi) CHECK_EQUAL(position_of(file), 5);

  // A read stops at the end of the file.
  int data[4] = {-1, -1, -1, -1};
  MPI_Status status;
  MPI_File_set_view(file, header_bytes, MPI_INT, MPI_INT, "native", MPI_INFO_NULL);
  MPI_File_read_at(file, 6 * world_size - 2, data, 4, MPI_INT, &status);
  CHECK(count_in(&status, MPI_INT) == 2 && data[1] == 0 && data[2] == -1);
  MPI_File_read_at(file, 1L << 33, data, 4, MPI_INT, &status);
  CHECK_EQUAL(count_in(&status, MPI_INT), 0);
  MPI_File_close(&file);
}

// Written by cyclic columns, and read by blocks of rows, of which the first rank takes none.
static void test_arrays(void) {
  const int rows = 2 * world_size, columns = 3 * world_size;
  int* data = allocate(rows * 3, sizeof(int));
  MPI_Datatype part;
  MPI_File file = open_scratch(MPI_COMM_WORLD);
  MPI_Type_create_darray(world_size, world_rank, 2, (int[]){rows, columns},
                         (int[]){MPI_DISTRIBUTE_NONE, MPI_DISTRIBUTE_CYCLIC}, (int[]){MPI_DISTRIBUTE_DFLT_DARG, 1},
                         (int[]){1, world_size}, MPI_ORDER_C, MPI_INT, &part);
  MPI_File_set_view(file, 0, MPI_INT, committed(&part), "native", MPI_INFO_NULL);
  MPI_Type_free(&part);
  for (int i = 0; i < rows * 3; ++i) data[i] = i / 3 * columns + i % 3 * world_size + world_rank;
  MPI_File_write_all(file, data, rows * 3, MPI_INT, MPI_STATUS_IGNORE);
  publish(file);

  MPI_Type_create_subarray(2, (int[]){rows, columns}, (int[]){2, columns - 1}, (int[]){2 * world_rank, 1}, MPI_ORDER_C,
                           MPI_INT, &part);
  MPI_File_set_view(file, 0, MPI_INT, committed(&part), "native", MPI_INFO_NULL);
  MPI_Type_free(&part);
  const int count = world_rank == 0 ? 0 : 2 * (columns - 1);
  MPI_File_read_all(file, data, count, MPI_INT, MPI_STATUS_IGNORE);
  for (int i = 0; i < count; ++i)
    CHECK_EQUAL(data[i], (2 * world_rank + i / (columns - 1)) * columns + 1 + i % (columns - 1));

  MPI_Type_contiguous(0, MPI_INT, &part);
  MPI_File_set_view(file, 0, MPI_INT, committed(&part), "native", MPI_INFO_NULL);
  CHECK_EQUAL(MPI_File_write_all(file, NULL, 0, MPI_INT, MPI_STATUS_IGNORE), MPI_SUCCESS);
  MPI_Type_free(&part);
  MPI_File_close(&file);
  free(data);
}

static void test_ordered(MPI_File file) {
  const int count = world_rank % 3, data[2] = {world_rank, world_rank};
  int before = 0, total = 0, found[2];
  MPI_Status status;
  for (int rank = 0; rank < world_size; ++rank) total += rank % 3, before += rank < world_rank ? rank % 3 : 0;
  MPI_File_seek_shared(file, 2, MPI_SEEK_SET);
  MPI_File_write_ordered(file, data, count, MPI_INT, &status);
  CHECK_EQUAL(count_in(&status, MPI_INT), count);
  MPI_File_write_ordered_begin(file, data, count, MPI_INT);
  MPI_File_write_ordered_end(file, data, &status);
  CHECK_EQUAL(shared_position_of(file), 2 + 2 * total);
  publish(file);
  MPI_File_seek_shared(file, -2 * total, MPI_SEEK_CUR);
  for (int round = 0; round < 2; ++round) {
    memset(found, -1, sizeof found);
    if (round == 0) MPI_File_read_ordered(file, found, count, MPI_INT, &status);
    if (round == 1) MPI_File_read_ordered_begin(file, found, count, MPI_INT);
    if (round == 1) MPI_File_read_ordered_end(file, found, &status);
    CHECK(memcmp(found, data, 4 * (size_t)count) == 0);
    read_directly(header_bytes + 4 * (2 + round * total + before), found, 4 * count);
    CHECK(memcmp(found, data, 4 * (size_t)count) == 0);
  }
}

// Each record is written once and read once, in whatever order.
static void test_shared(MPI_File file) {
  int records[2][2] = {{world_rank, 0}, {world_rank, 1}};
  int* seen = allocate(2 * world_size, sizeof(int));
  MPI_Request request;
  MPI_File_write_shared(file, records[0], 2, MPI_INT, MPI_STATUS_IGNORE);
  MPI_File_iwrite_shared(file, records[1], 2, MPI_INT, &request);
  MPI_Wait(&request, MPI_STATUS_IGNORE);
  CHECK_EQUAL(shared_position_of(file), 4 * world_size);
  publish(file);
  MPI_File_seek_shared(file, -4 * world_size, is_open_mpi ? MPI_SEEK_CUR : MPI_SEEK_END);
  CHECK_EQUAL(shared_position_of(file), 0);
  MPI_File_read_shared(file, records[0], 2, MPI_INT, MPI_STATUS_IGNORE);
  MPI_File_iread_shared(file, records[1], 2, MPI_INT, &request);
  for (int done = 0; !done;) MPI_Test(&request, &done, MPI_STATUS_IGNORE);
  for (int i = 0; i < 2; ++i) ++seen[(unsigned)(2 * records[i][0] + records[i][1]) % (2U * (unsigned)world_size)];
  MPI_Allreduce(MPI_IN_PLACE, seen, 2 * world_size, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
  for (int i = 0; i < 2 * world_size; ++i) CHECK_EQUAL(seen[i], 1);
  CHECK_EQUAL(position_of(file), 0);
  free(seen);
}

static void test_shared_pointer(void) {
  MPI_File file = open_scratch(MPI_COMM_WORLD);
  MPI_File_set_view(file, header_bytes, MPI_INT, MPI_INT, "native", MPI_INFO_NULL);
  test_shared(file);
  test_ordered(file);
  MPI_File_set_view(file, 0, MPI_INT, MPI_INT, "native", MPI_INFO_NULL);
  CHECK_EQUAL(shared_position_of(file), 0);
  MPI_File_close(&file);
}

// All ranks write the same scattered bytes at once, and no read may see a mixture.
static void test_atomicity(void) {
  enum { length = 500 };
  int data[length];
  MPI_Datatype sparse;
  MPI_File file = open_scratch(MPI_COMM_WORLD);
  MPI_Type_vector(length, 1, 3, MPI_INT, &sparse);
  MPI_File_set_view(file, 0, MPI_INT, committed(&sparse), "native", MPI_INFO_NULL);
  MPI_File_set_atomicity(file, 1);
  for (int round = 0; round < 4; ++round) {
    for (int i = 0; i < length; ++i) data[i] = 10 * world_rank + round;
    MPI_File_write_at(file, 0, data, length, MPI_INT, MPI_STATUS_IGNORE);
    MPI_File_read_at(file, 0, data, length, MPI_INT, MPI_STATUS_IGNORE);
    CHECK(memcmp(data, data + 1, sizeof data - sizeof(int)) == 0);
  }
  MPI_Type_free(&sparse);
  MPI_File_close(&file);
}

void test_file_access(void) {
  test_forms();
  test_positions();
  test_arrays();
  test_shared_pointer();
  test_atomicity();
}
