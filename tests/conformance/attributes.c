#include "conformance.h"

static int values[3];

static int copy_next(MPI_Comm comm, int keyval, void* state, void* value, void* copy, int* inherited) {
  (void)comm, (void)keyval, (void)state;
  *(int**)copy = (int*)value + 1;
  *inherited = true;
  return MPI_SUCCESS;
}

static int count_deletion(MPI_Comm comm, int keyval, void* value, void* state) {
  (void)comm, (void)keyval;
  CHECK(state == values);
  ++*(int*)value;
  return MPI_SUCCESS;
}

static int* attribute_of(MPI_Comm comm, int keyval) {
  int *value, found;
  MPI_Comm_get_attr(comm, keyval, &value, &found);
  return found ? value : NULL;
}

static void test_communicator_attributes(void) {
  int copied, dropped;
  MPI_Comm original, copy;
  MPI_Comm_create_keyval(copy_next, count_deletion, &copied, values);
  MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, MPI_COMM_NULL_DELETE_FN, &dropped, NULL);
  MPI_Comm_dup(MPI_COMM_WORLD, &original);
  MPI_Comm_set_attr(original, copied, &values[0]);
  MPI_Comm_set_attr(original, copied, &values[1]);
  MPI_Comm_set_attr(original, dropped, values);
  MPI_Comm_dup(original, &copy);
  CHECK(attribute_of(copy, copied) == &values[2] && !attribute_of(copy, dropped) && attribute_of(original, dropped));
  CHECK(values[0] == 1 && values[1] == 0);
  MPI_Comm_delete_attr(original, copied);
  CHECK(!attribute_of(original, copied) && values[1] == 1);
  MPI_Comm_free_keyval(&copied);
  MPI_Comm_free_keyval(&dropped);
  MPI_Comm_free(&copy);
  MPI_Comm_free(&original);
  CHECK(values[1] == 1 && values[2] == 1 && copied == MPI_KEYVAL_INVALID);

  const int* largest_tag = attribute_of(MPI_COMM_WORLD, MPI_TAG_UB);
  int value = world_rank;
  MPI_Sendrecv_replace(&value, 1, MPI_INT, right, *largest_tag, left, *largest_tag, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  CHECK(*largest_tag >= 32767 && value == left);
}

static void test_type_attributes_and_names(void) {
  int keyval, found, length, *value;
  char name[MPI_MAX_OBJECT_NAME];
  MPI_Datatype original, copy;
  MPI_Type_create_keyval(MPI_TYPE_DUP_FN, MPI_TYPE_NULL_DELETE_FN, &keyval, NULL);
  MPI_Type_contiguous(2, MPI_INT, &original);
  MPI_Type_set_attr(original, keyval, values);
  MPI_Type_dup(original, &copy);
  MPI_Type_get_attr(copy, keyval, &value, &found);
  CHECK(found && value == values);

  MPI_Type_set_name(copy, "two numbers");
  MPI_Type_get_name(copy, name, &length);
  CHECK(strcmp(name, "two numbers") == 0 && length == 11);
  MPI_Type_get_name(MPI_UNSIGNED_SHORT, name, &length);
  CHECK(strcmp(name, "MPI_UNSIGNED_SHORT") == 0);
  MPI_Comm_get_name(MPI_COMM_WORLD, name, &length);
  CHECK(strcmp(name, "MPI_COMM_WORLD") == 0);
  MPI_Type_free(&original);
  MPI_Type_free(&copy);
  MPI_Type_free_keyval(&keyval);
}

static void test_info(void) {
  MPI_Info info, copy;
  char text[MPI_MAX_INFO_KEY + 1];
  int count, found;
  MPI_Info_create(&info);
  MPI_Info_set(info, "colour", "red");
  MPI_Info_set(info, "shape", "round");
  MPI_Info_set(info, "colour", "green");
  MPI_Info_dup(info, &copy);
  MPI_Info_delete(info, "colour");
  MPI_Info_get_nkeys(copy, &count);
  MPI_Info_get(copy, "colour", 20, text, &found);
  CHECK(count == 2 && found && strcmp(text, "green") == 0);
  MPI_Info_get_valuelen(info, "colour", &count, &found);
  MPI_Info_get_nthkey(info, 0, text);
  CHECK(!found && strcmp(text, "shape") == 0);
#if MPI_VERSION >= 4
  count = 3;
  MPI_Info_get_string(info, "shape", &count, text, &found);
  CHECK(found && count == 6 && strcmp(text, "ro") == 0);
#endif
  MPI_Info_free(&info);
  MPI_Info_free(&copy);
}

void test_attributes(void) {
  test_communicator_attributes();
  test_type_attributes_and_names();
  test_info();
}
