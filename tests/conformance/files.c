// Opening, closing, sizes, hints and errors of files.
#include "files.h"

#include <unistd.h>

const char* scratch_name(void) {
  static char name[200];
  if (name[0] != '\0') return name;
  const char* folder = getenv("TMPDIR");
  snprintf(name, sizeof name, "%s/conformance-%d.data", folder ? folder : P_tmpdir, (int)getpid());
  MPI_Bcast(name, sizeof name, MPI_CHAR, 0, MPI_COMM_WORLD);
  return name;
}

static MPI_File open_with(MPI_Comm comm, int mode) {
  MPI_File file;
  CHECK_EQUAL(MPI_File_open(comm, scratch_name(), mode, MPI_INFO_NULL, &file), MPI_SUCCESS);
  return file;
}

MPI_File open_scratch(MPI_Comm comm) {
  MPI_Barrier(comm);  // the last one may not have been deleted yet
  MPI_File file = open_with(comm, MPI_MODE_CREATE | MPI_MODE_EXCL | MPI_MODE_RDWR | MPI_MODE_DELETE_ON_CLOSE);
  MPI_File_set_errhandler(file, MPI_ERRORS_ARE_FATAL);
  return file;
}

void publish(MPI_File file) {
  MPI_File_sync(file);
  MPI_Barrier(MPI_COMM_WORLD);
  MPI_File_sync(file);
}

long read_directly(long offset, void* into, long bytes) {
  FILE* stream = fopen(scratch_name(), "rb");
  if (!stream) return -1;
  fseek(stream, offset, SEEK_SET);
  const long found = (long)fread(into, 1, (size_t)bytes, stream);
  fclose(stream);
  return found;
}

int count_in(const MPI_Status* status, MPI_Datatype type) {
  int count;
  MPI_Get_count(status, type, &count);
  return count;
}

MPI_Offset position_of(MPI_File file) {
  MPI_Offset position = -1;
  MPI_File_get_position(file, &position);
  return position;
}

MPI_Offset shared_position_of(MPI_File file) {
  MPI_Offset position = -1;
  MPI_Barrier(MPI_COMM_WORLD);
  MPI_File_get_position_shared(file, &position);
  MPI_Barrier(MPI_COMM_WORLD);
  return position;
}

MPI_Datatype committed(MPI_Datatype* type) {
  MPI_Type_commit(type);
  return *type;
}

static MPI_Offset size_of(MPI_File file) {
  MPI_Offset size = -1;
  publish(file);
  MPI_File_get_size(file, &size);
  MPI_Barrier(MPI_COMM_WORLD);
  return size;
}

static void delete_scratch(void) {
  MPI_Barrier(MPI_COMM_WORLD);
  if (world_rank == 0) CHECK_EQUAL(MPI_File_delete(scratch_name(), MPI_INFO_NULL), MPI_SUCCESS);
  MPI_Barrier(MPI_COMM_WORLD);
  CHECK(access(scratch_name(), F_OK) != 0);
  MPI_Barrier(MPI_COMM_WORLD);
}

static void test_properties(void) {
  MPI_Comm reversed;
  MPI_Group expected, group;
  int value;
  MPI_Comm_split(MPI_COMM_WORLD, 0, -world_rank, &reversed);
  MPI_Comm_group(reversed, &expected);
  MPI_File file = open_scratch(reversed);
  MPI_Comm_free(&reversed);
  MPI_File_get_group(file, &group);
  MPI_Group_compare(group, expected, &value);
  CHECK_EQUAL(value, MPI_IDENT);
  MPI_Group_free(&group);
  MPI_Group_free(&expected);
  MPI_File_get_amode(file, &value);
  CHECK_EQUAL(value, MPI_MODE_CREATE | MPI_MODE_EXCL | MPI_MODE_RDWR | MPI_MODE_DELETE_ON_CLOSE);
  for (int atomic = 0; atomic < 2; ++atomic) {
    MPI_File_get_atomicity(file, &value);
    CHECK_EQUAL(value, atomic);
    MPI_File_set_atomicity(file, 1);
  }
  CHECK(MPI_File_f2c(MPI_File_c2f(file)) == file);
  CHECK(MPI_File_f2c(MPI_File_c2f(MPI_FILE_NULL)) == MPI_FILE_NULL);

  CHECK_EQUAL(size_of(file), 0);
  MPI_File_set_size(file, 1000);
  CHECK_EQUAL(size_of(file), 1000);
  MPI_File_preallocate(file, 10);
  CHECK_EQUAL(size_of(file), 1000);
  MPI_File_preallocate(file, 5000);
  CHECK_EQUAL(size_of(file), 5000);
  MPI_File_set_size(file, 7);
  CHECK_EQUAL(size_of(file), 7);
  CHECK_EQUAL(position_of(file), 0);
  MPI_File_close(&file);
  CHECK(file == MPI_FILE_NULL);
  MPI_Barrier(MPI_COMM_WORLD);
  CHECK(access(scratch_name(), F_OK) != 0);
  MPI_Barrier(MPI_COMM_WORLD);
}

static void test_hints(void) {
  MPI_Info hints;
  MPI_File file;
  char value[100] = "";
  int found;
  MPI_Info_create(&hints);
  MPI_Info_set(hints, "cb_buffer_size", "65536");
  MPI_Info_set(hints, "no_such_hint", "1");
  MPI_File_open(MPI_COMM_WORLD, scratch_name(), MPI_MODE_CREATE | MPI_MODE_WRONLY, hints, &file);
  MPI_Info_free(&hints);
  MPI_File_get_info(file, &hints);
  MPI_Info_get(hints, "cb_buffer_size", sizeof value - 1, value, &found);
  CHECK(found && strcmp(value, "65536") == 0);
  CHECK_EQUAL(MPI_File_set_info(file, hints), MPI_SUCCESS);
  MPI_Info_free(&hints);
  MPI_File_close(&file);
  delete_scratch();
}

static void test_access_modes(void) {
  int value = world_rank;
  MPI_File file = MPI_FILE_NULL;
  const char* name = scratch_name();
  CHECK_FAILS(MPI_File_open(MPI_COMM_WORLD, name, MPI_MODE_RDONLY, MPI_INFO_NULL, &file), MPI_ERR_NO_SUCH_FILE);
  CHECK(file == MPI_FILE_NULL);
  CHECK_FAILS(MPI_File_delete(name, MPI_INFO_NULL), MPI_ERR_NO_SUCH_FILE);
  const int invalid[] = {MPI_MODE_CREATE, MPI_MODE_RDONLY | MPI_MODE_RDWR, MPI_MODE_RDONLY | MPI_MODE_CREATE,
                         MPI_MODE_RDONLY | MPI_MODE_EXCL, MPI_MODE_RDWR | MPI_MODE_SEQUENTIAL};
  for (int i = 0; i < LENGTH(invalid); ++i)
    CHECK_FAILS(MPI_File_open(MPI_COMM_WORLD, name, invalid[i], MPI_INFO_NULL, &file), MPI_ERR_AMODE);
  MPI_Barrier(MPI_COMM_WORLD);

  file = open_with(MPI_COMM_WORLD, MPI_MODE_CREATE | MPI_MODE_WRONLY);
  MPI_File_write_at(file, 4 * world_rank, &value, 1, MPI_INT, MPI_STATUS_IGNORE);
  CHECK_FAILS(MPI_File_read(file, &value, 1, MPI_INT, MPI_STATUS_IGNORE), MPI_ERR_ACCESS);
  MPI_File_close(&file);
  MPI_Barrier(MPI_COMM_WORLD);
  CHECK_FAILS(
      MPI_File_open(MPI_COMM_WORLD, name, MPI_MODE_CREATE | MPI_MODE_EXCL | MPI_MODE_RDWR, MPI_INFO_NULL, &file),
      MPI_ERR_FILE_EXISTS);

  // Creating does not truncate.
  file = open_with(MPI_COMM_WORLD, MPI_MODE_CREATE | MPI_MODE_RDWR | MPI_MODE_APPEND);
  CHECK_EQUAL(position_of(file), 4 * world_size);
  CHECK_EQUAL(shared_position_of(file), 4 * world_size);
  MPI_File_close(&file);

  file = open_with(MPI_COMM_SELF, MPI_MODE_RDONLY);
  MPI_File_read_at(file, 4 * right, &value, 1, MPI_INT, MPI_STATUS_IGNORE);
  CHECK_EQUAL(value, right);
  CHECK_FAILS(MPI_File_write(file, &value, 1, MPI_INT, MPI_STATUS_IGNORE), MPI_ERR_READ_ONLY);
  MPI_File_close(&file);
  delete_scratch();
}

static void test_sequential(void) {
  MPI_Offset displacement;
  MPI_Datatype elementary, file_type;
  char representation[MPI_MAX_DATAREP_STRING];
  int value = world_rank;
  MPI_File file = open_with(MPI_COMM_WORLD, MPI_MODE_CREATE | MPI_MODE_WRONLY | MPI_MODE_SEQUENTIAL);
  MPI_File_write_ordered(file, "abc", 3, MPI_CHAR, MPI_STATUS_IGNORE);
  MPI_File_set_view(file, MPI_DISPLACEMENT_CURRENT, MPI_INT, MPI_INT, "native", MPI_INFO_NULL);
  MPI_File_get_view(file, &displacement, &elementary, &file_type, representation);
  CHECK_EQUAL(displacement, 3 * world_size);
  MPI_File_write_ordered(file, &value, 1, MPI_INT, MPI_STATUS_IGNORE);
  if (!is_open_mpi) CHECK_FAILS(MPI_File_seek(file, 0, MPI_SEEK_SET), MPI_ERR_UNSUPPORTED_OPERATION);
  MPI_File_close(&file);
  MPI_Barrier(MPI_COMM_WORLD);
  read_directly(3 * world_size + 4 * left, &value, 4);
  CHECK_EQUAL(value, left);
  delete_scratch();
}

static void test_bad_arguments(void) {
  int values[2] = {0};
  MPI_Status status;
  MPI_File file = open_scratch(MPI_COMM_WORLD);
  MPI_File_set_errhandler(file, MPI_ERRORS_RETURN);
  CHECK_FAILS(MPI_File_write(MPI_FILE_NULL, values, 1, MPI_INT, &status), MPI_ERR_FILE);
  CHECK_FAILS(MPI_File_write(file, values, -1, MPI_INT, &status), MPI_ERR_COUNT);
  CHECK_FAILS(MPI_File_write(file, values, 1, MPI_DATATYPE_NULL, &status), MPI_ERR_TYPE);
  CHECK_FAILS(MPI_File_seek(file, 0, 12345), MPI_ERR_ARG);
  if (!is_open_mpi) {  // which checks few of these
    CHECK_FAILS(MPI_File_read_at(file, -1, values, 1, MPI_INT, &status), MPI_ERR_ARG);
    CHECK_FAILS(MPI_File_seek(file, -1, MPI_SEEK_CUR), MPI_ERR_ARG);
    CHECK_FAILS(MPI_File_set_size(file, -1), MPI_ERR_ARG);
    CHECK_FAILS(MPI_File_set_view(file, -1, MPI_INT, MPI_INT, "native", MPI_INFO_NULL), MPI_ERR_ARG);
    CHECK_FAILS(MPI_File_set_view(file, 0, MPI_INT, MPI_SHORT, "native", MPI_INFO_NULL), MPI_ERR_ARG);
    CHECK_FAILS(MPI_File_set_view(file, 0, MPI_INT, MPI_INT, "none", MPI_INFO_NULL), MPI_ERR_UNSUPPORTED_DATAREP);
    CHECK_FAILS(MPI_File_read_all_end(file, values, &status), MPI_ERR_IO);
    MPI_File_set_view(file, 0, MPI_INT, MPI_INT, "native", MPI_INFO_NULL);
    CHECK_FAILS(MPI_File_write(file, values, 3, MPI_SHORT, &status), MPI_ERR_IO);
    MPI_File_write_all_begin(file, values, 0, MPI_INT);
    CHECK_FAILS(MPI_File_write_all_begin(file, values, 0, MPI_INT), MPI_ERR_IO);
    MPI_File_write_all_end(file, values, &status);
    if (world_size > 1) CHECK(MPI_File_set_size(file, world_rank) != MPI_SUCCESS);
  }
  MPI_File_close(&file);
}

static int handled, handled_class;
static MPI_File handled_file;

static void note_file_error(MPI_File* file, int* code, ...) {
  ++handled;
  handled_file = *file;
  handled_class = class_of(*code);
}

static void test_file_handlers(void) {
  MPI_Errhandler own, found;
  MPI_File file;
  MPI_Barrier(MPI_COMM_WORLD);
  MPI_File_get_errhandler(MPI_FILE_NULL, &found);
  CHECK(found == MPI_ERRORS_RETURN);
  MPI_Errhandler_free(&found);
  MPI_File_create_errhandler(note_file_error, &own);
  MPI_File_set_errhandler(MPI_FILE_NULL, own);
  handled = 0;
  CHECK_FAILS(MPI_File_open(MPI_COMM_WORLD, scratch_name(), MPI_MODE_RDWR, MPI_INFO_NULL, &file), MPI_ERR_NO_SUCH_FILE);
  CHECK(handled == 1 && handled_file == MPI_FILE_NULL && handled_class == MPI_ERR_NO_SUCH_FILE);
  MPI_Barrier(MPI_COMM_WORLD);

  // MPICH loses count of a handler that a file inherits.
  if (is_mpich_family) MPI_File_set_errhandler(MPI_FILE_NULL, MPI_ERRORS_RETURN);
  file = open_with(MPI_COMM_WORLD, MPI_MODE_CREATE | MPI_MODE_RDWR | MPI_MODE_DELETE_ON_CLOSE);
  if (is_mpich_family) MPI_File_set_errhandler(file, own);
  MPI_File_set_errhandler(MPI_FILE_NULL, MPI_ERRORS_RETURN);
  MPI_File_get_errhandler(file, &found);
  CHECK(found == own);
  MPI_Errhandler_free(&found);
  MPI_Errhandler_free(&own);
  CHECK_FAILS(MPI_File_write(file, &handled, -1, MPI_INT, MPI_STATUS_IGNORE), MPI_ERR_COUNT);
  CHECK(handled == 2 && handled_file == file && handled_class == MPI_ERR_COUNT);
  CHECK_EQUAL(MPI_File_call_errhandler(file, MPI_ERR_QUOTA), MPI_SUCCESS);
  CHECK(handled == 3 && handled_class == MPI_ERR_QUOTA);
  MPI_File_close(&file);
  MPI_Barrier(MPI_COMM_WORLD);
}

void test_files(void) {
  scratch_name();
  test_properties();
  test_hints();
  test_access_modes();
  test_sequential();
  test_bad_arguments();
  test_file_handlers();
}
