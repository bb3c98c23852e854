// Where the standard leaves a choice, or a program is faulty, Tutti does as MPICH does. This prints what the library
// does, and the test compares its output under the two.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <mpi.h>
#include <stdio.h>

#define WORLD MPI_COMM_WORLD
#define LENGTH(array) ((int)(sizeof(array) / sizeof(array)[0]))
#define SHOW(call) printf("%s: class %d\n", #call, class_of(call))

static int a[64], b[64], one[] = {1}, two[] = {2}, zero[] = {0};

static int class_of(int code) {
  MPI_Error_class(code, &code);
  return code;
}

static MPI_Datatype committed(MPI_Datatype type) {
  MPI_Type_commit(&type);
  return type;
}

static void operations_and_types(void) {
  MPI_Datatype pair, copy, real_kind, integer_kind;
  MPI_Type_contiguous(2, MPI_INT, &pair);
  MPI_Type_dup(MPI_INT, &copy);
  MPI_Type_create_f90_real(6, 30, &real_kind);
  MPI_Type_create_f90_integer(8, &integer_kind);
  const MPI_Datatype types[] = {MPI_BYTE,     MPI_PACKED,    MPI_CHAR,      MPI_WCHAR,         MPI_C_BOOL,
                                MPI_CXX_BOOL, MPI_LOGICAL,   MPI_CHARACTER, MPI_UNSIGNED_CHAR, MPI_INT,
                                MPI_UINT64_T, MPI_AINT,      MPI_COUNT,     MPI_INTEGER,       MPI_C_DOUBLE_COMPLEX,
                                MPI_COMPLEX,  MPI_FLOAT_INT, MPI_2INT,      MPI_2REAL,         committed(pair),
                                copy,         integer_kind};
  const MPI_Op ops[] = {MPI_MAX,  MPI_MIN, MPI_SUM,  MPI_PROD,   MPI_LAND,   MPI_LOR,     MPI_LXOR,
                        MPI_BAND, MPI_BOR, MPI_BXOR, MPI_MAXLOC, MPI_MINLOC, MPI_REPLACE, MPI_NO_OP};
  for (int type = 0; type < LENGTH(types); ++type) {
    printf("type %d:", type);
    for (int op = 0; op < LENGTH(ops); ++op)
      printf(" %d", class_of(MPI_Allreduce(a, b, 1, types[type], ops[op], WORLD)));
    puts("");
  }
  SHOW(MPI_Allreduce(a, b, 1, real_kind, MPI_SUM, WORLD));
  SHOW(MPI_Allreduce(a, b, 1, MPI_DOUBLE, MPI_BOR, WORLD));
  double either[] = {0, 0, 2.5, 2.5};
  SHOW(MPI_Reduce_local((double[]){0, -1, 0, 3}, either, 4, MPI_DOUBLE, MPI_LXOR));
  printf("%g %g %g %g\n", either[0], either[1], either[2], either[3]);
}

static void aliasing(void) {
  const MPI_Datatype type = MPI_INT;
  MPI_Request request;
  for (int n = 0; n < 2; ++n) {
    SHOW(MPI_Allreduce(a, a, n, type, MPI_SUM, WORLD));
    SHOW(MPI_Reduce(a, a, n, type, MPI_SUM, 0, WORLD));
    SHOW(MPI_Scan(a, a, n, type, MPI_SUM, WORLD));
    SHOW(MPI_Reduce_scatter(a, a, &n, type, MPI_SUM, WORLD));
    SHOW(MPI_Reduce_local(a, a, n, type, MPI_SUM));
    SHOW(MPI_Allgather(a, n, type, a, n, type, WORLD));
    SHOW(MPI_Alltoall(a, n, type, a, n, type, WORLD));
  }
  SHOW(MPI_Exscan(a, a, 1, type, MPI_SUM, WORLD));
  SHOW(MPI_Reduce_scatter_block(a, a, 1, type, MPI_SUM, WORLD));
  SHOW(MPI_Gather(a, 1, type, a, 1, type, 0, WORLD));
  SHOW(MPI_Scatter(a, 1, type, a, 1, type, 0, WORLD));
  for (int* own = a; own <= a + 2; own += 2) {
    SHOW(MPI_Gatherv(own, 1, type, a, one, two, type, 0, WORLD));
    SHOW(MPI_Scatterv(a, one, two, type, own, 1, type, 0, WORLD));
  }
  SHOW(MPI_Allgatherv(a + 2, 1, type, a, one, two, type, WORLD));
  SHOW(MPI_Alltoallv(a, one, zero, type, a, one, zero, type, WORLD));
  SHOW(MPI_Alltoallv(a, one, zero, type, a, (int[]){1}, two, type, WORLD));
  SHOW(MPI_Alltoallw(a, one, zero, &type, a, one, zero, &type, WORLD));
  SHOW(MPI_Iallreduce(a, a, 1, type, MPI_SUM, WORLD, &request));
  SHOW(MPI_Allreduce_init(a, a, 1, type, MPI_SUM, WORLD, MPI_INFO_NULL, &request));
}

static void grids(void) {
  for (int axes = 2; axes <= 6; ++axes) {
    unsigned digest = 0;
    for (int nodes = 1; nodes <= 20000; ++nodes) {
      int sizes[6] = {0};
      MPI_Dims_create(nodes, axes, sizes);
      for (int i = 0; i < axes; ++i) digest = digest * 31 + (unsigned)sizes[i];
    }
    printf("grids of %d dimensions: %u\n", axes, digest);
  }
}

static int refuse_copy(MPI_Datatype type, int key, void* code, void* from, void* to, int* keep) {
  (void)type, (void)key, (void)from, (void)to, (void)keep;
  return *(int*)code;
}

static void failed_constructors(void) {
  MPI_Comm comm = MPI_COMM_SELF;
  SHOW(MPI_Cart_create(WORLD, 1, two, zero, 0, &comm));
  printf("null communicator: %d\n", comm == MPI_COMM_NULL);

  int own_class, own_code, key;
  MPI_Datatype pair, copy = MPI_INT;
  MPI_Add_error_class(&own_class);
  MPI_Add_error_code(own_class, &own_code);
  MPI_Type_contiguous(2, MPI_INT, &pair);
  MPI_Type_create_keyval(refuse_copy, MPI_TYPE_NULL_DELETE_FN, &key, &own_code);
  MPI_Type_set_attr(pair, key, NULL);
  printf("the callback's class: %d\n", class_of(MPI_Type_dup(pair, &copy)) == own_class);
  printf("null datatype: %d\n", copy == MPI_DATATYPE_NULL);
}

static void several_bad_arguments(void) {
  MPI_Group group;
  MPI_Datatype type;
  MPI_Comm_group(WORLD, &group);
  SHOW(MPI_Intercomm_create(WORLD, 0, WORLD, 1, 3, NULL));
  SHOW(MPI_Comm_rank(MPI_COMM_NULL, NULL));
  SHOW(MPI_Group_incl(group, 1, two, NULL));
  SHOW(MPI_Group_union(MPI_GROUP_NULL, group, NULL));
  SHOW(MPI_Send(NULL, -1, MPI_DATATYPE_NULL, 9, -5, MPI_COMM_NULL));
  SHOW(MPI_Send(NULL, -1, MPI_DATATYPE_NULL, 9, -5, WORLD));
  SHOW(MPI_Send(NULL, 1, MPI_DATATYPE_NULL, 9, -5, WORLD));
  SHOW(MPI_Send(NULL, 1, MPI_INT, 9, -5, WORLD));
  SHOW(MPI_Bcast(NULL, -1, MPI_DATATYPE_NULL, 9, WORLD));
  SHOW(MPI_Allreduce(a, b, -1, MPI_INT, MPI_OP_NULL, WORLD));
  SHOW(MPI_Type_vector(1, -1, 1, MPI_INT, &type));
}

static void hints(void) {
  MPI_Info given, used;
  MPI_Comm comm;
  const char* keys[] = {"colour", "mpi_assert_no_any_tag", "mpi_assert_exact_length", "mpi_assert_no_any_source"};
  MPI_Info_create(&given);
  for (int i = 0; i < 3; ++i) MPI_Info_set(given, keys[i], i < 2 ? "true" : "maybe");
  MPI_Comm_dup_with_info(WORLD, given, &comm);
  MPI_Comm_get_info(comm, &used);
  for (int i = 0; i < LENGTH(keys); ++i) {
    char value[20] = "absent";
    int found;
    MPI_Info_get(used, keys[i], 19, value, &found);
    printf("%s: %s\n", keys[i], value);
  }
  MPI_Comm_free(&comm);
  SHOW(MPI_Comm_split_type(WORLD, MPIX_COMM_TYPE_NEIGHBORHOOD, 0, MPI_INFO_NULL, &comm));
  printf("no neighbourhood: %d\n", comm == MPI_COMM_NULL);
}

static void markers(void) {
  for (int i = 0; i < 4; ++i) {
    MPI_Datatype type;
    MPI_Aint lower, extent;
    MPI_Type_create_struct(1 + i / 2, (int[]){1, 1}, (MPI_Aint[]){24, 4},
                           (MPI_Datatype[]){i % 2 ? MPI_UB : MPI_LB, MPI_INT}, &type);
    MPI_Type_get_extent(type, &lower, &extent);
    printf("lower bound %ld, extent %ld\n", lower, extent);
  }
}

static void key_freed_twice(void) {
  int key;
  MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, MPI_COMM_NULL_DELETE_FN, &key, NULL);
  MPI_Comm_set_attr(WORLD, key, NULL);
  int alias = key;
  MPI_Comm_free_keyval(&key);
  SHOW(MPI_Comm_free_keyval(&alias));
}

static void communicator_limit(void) {
  static MPI_Comm made[3000];
  int count = 0;
  while (count < LENGTH(made) && MPI_Comm_dup(WORLD, &made[count]) == MPI_SUCCESS) ++count;
  printf("%d communicators\n", count);
  MPI_Comm another;
  SHOW(MPI_Comm_split(WORLD, 0, 0, &another));
  SHOW(MPI_Comm_split(WORLD, MPI_UNDEFINED, 0, &another));
  while (count > 0) MPI_Comm_free(&made[--count]);
  SHOW(MPI_Comm_split(WORLD, 0, 0, &another));
}

int main(void) {
  MPI_Init(NULL, NULL);
  MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_RETURN);
  MPI_Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_RETURN);
  communicator_limit();
  operations_and_types();
  aliasing();
  grids();
  failed_constructors();
  several_bad_arguments();
  hints();
  markers();
  key_freed_twice();
  printf("an unsupported function that this mpi.h lacks: %d\n",
         MPI_VERSION * 10 + MPI_SUBVERSION < 41 && dlsym(RTLD_DEFAULT, "MPIX_Threadcomm_init"));
  puts("end");
  MPI_Finalize();
  return 0;
}
