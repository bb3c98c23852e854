// Data that a file stores otherwise than memory does.
#include "files.h"

static MPI_Aint extent_in(MPI_File file, MPI_Datatype type) {
  MPI_Aint extent = -1;
  MPI_File_get_type_extent(file, type, &extent);
  return extent;
}

static void test_byte_order(void) {
  const int written[2] = {0x01020304, -2};
  const unsigned char expected[8] = {1, 2, 3, 4, 0xff, 0xff, 0xff, 0xfe};
  unsigned char stored[8];
  int found[3] = {0};
  MPI_Status status;
  MPI_File file = open_scratch(MPI_COMM_WORLD);
  MPI_File_set_view(file, 0, MPI_INT, MPI_INT, "external32", MPI_INFO_NULL);
  MPI_File_write_at_all(file, 2 * world_rank, written, 2, MPI_INT, &status);
  publish(file);
  read_directly(8 * left, stored, 8);
  CHECK(memcmp(stored, expected, 8) == 0);
  MPI_File_read_at(file, 2 * right, found, 2, MPI_INT, &status);
  CHECK(count_in(&status, MPI_INT) == 2 && memcmp(found, written, 8) == 0);
  MPI_File_close(&file);
}

// A long has 4 bytes in the file, and distances that were given in longs shrink with it.
static void test_narrowing(void) {
  const long written[3] = {-5, 6, 7};
  const unsigned char expected[16] = {0xff, 0xff, 0xff, 0xfb, 0, 0, 0, 0, 0, 0, 0, 6, 0, 0, 0, 7};
  unsigned char stored[17];
  long found[4] = {0, 0, 0, 99};
  MPI_Datatype portable, in_bytes, four;
  MPI_Status status;
  int elements;
  MPI_Type_vector(2, 1, 2, MPI_LONG, &portable);
  MPI_Type_create_hvector(2, 1, 16, MPI_LONG, &in_bytes);
  MPI_Type_contiguous(4, MPI_LONG, &four);
  MPI_File file = open_scratch(MPI_COMM_WORLD);
  CHECK_EQUAL(extent_in(file, committed(&portable)), 24);
  MPI_File_set_view(file, 0, MPI_LONG, portable, "external32", MPI_INFO_NULL);
  CHECK_EQUAL(extent_in(file, MPI_LONG), 4);
  CHECK_EQUAL(extent_in(file, portable), 12);
  CHECK_EQUAL(extent_in(file, committed(&in_bytes)), 20);
  MPI_File_write_all(file, written, world_rank == 0 ? 3 : 0, MPI_LONG, &status);
  CHECK_EQUAL(position_of(file), world_rank == 0 ? 3 : 0);
  publish(file);
  CHECK(read_directly(0, stored, 17) == 16 && memcmp(stored, expected, 16) == 0);
  MPI_File_read_at(file, 0, found, 1, committed(&four), &status);
  MPI_Get_elements(&status, four, &elements);
  CHECK(elements == 3 && memcmp(found, written, sizeof written) == 0 && found[3] == 99);
  MPI_File_close(&file);
  MPI_Type_free(&portable);
  MPI_Type_free(&in_bytes);
  MPI_Type_free(&four);
}

// Stores an int as a short, plus a bias.
static int short_extent(MPI_Datatype type, MPI_Aint* extent, void* bias) {
  *extent = sizeof(short);
  return type == MPI_INT && bias != NULL ? MPI_SUCCESS : MPI_ERR_TYPE;
}

static int read_shorts(void* memory, MPI_Datatype type, int count, void* stored, MPI_Offset first, void* bias) {
  for (int i = 0; i < count; ++i) ((int*)memory)[first + i] = ((short*)stored)[i] - *(int*)bias;
  return type == MPI_INT ? MPI_SUCCESS : MPI_ERR_TYPE;
}

static int write_shorts(void* memory, MPI_Datatype type, int count, void* stored, MPI_Offset first, void* bias) {
  for (int i = 0; i < count; ++i) ((short*)stored)[i] = (short)(((int*)memory)[first + i] + *(int*)bias);
  return type == MPI_INT ? MPI_SUCCESS : MPI_ERR_TYPE;
}

static void test_registered(void) {
  static int bias = 100;
  int values[2] = {world_rank, -world_rank};
  short stored[2];
  MPI_Datatype pair;
  CHECK_EQUAL(MPI_Register_datarep("shorts", read_shorts, write_shorts, short_extent, &bias), MPI_SUCCESS);
  CHECK_FAILS(MPI_Register_datarep("shorts", read_shorts, write_shorts, short_extent, &bias), MPI_ERR_DUP_DATAREP);
  MPI_File file = open_scratch(MPI_COMM_WORLD);
  MPI_File_set_view(file, 0, MPI_INT, MPI_INT, "shorts", MPI_INFO_NULL);
  MPI_File_write_ordered(file, values, 2, MPI_INT, MPI_STATUS_IGNORE);
  publish(file);
  read_directly(4 * left, stored, 4);
  CHECK(stored[0] == 100 + left && stored[1] == 100 - left);
  MPI_File_read_at(file, 2 * right, values, 2, MPI_INT, MPI_STATUS_IGNORE);
  CHECK(values[0] == right && values[1] == -right);
  MPI_File_set_errhandler(file, MPI_ERRORS_RETURN);
  MPI_Type_contiguous(2, MPI_INT, &pair);
  CHECK_FAILS(MPI_File_write(file, values, 1, committed(&pair), MPI_STATUS_IGNORE), MPI_ERR_CONVERSION);
  MPI_Type_free(&pair);
  MPI_File_close(&file);
}

void test_file_representations(void) {
  test_byte_order();
  // These libraries convert only types that keep their size, and refuse conversion functions.
  if (is_mpich_family || is_open_mpi) return;
  test_narrowing();
  test_registered();
}
