// Loads MPI as Python does: late, privately, and only because a module needs it.
#include <dlfcn.h>
#include <stdio.h>

int main(int argc, char** argv) {
  puts("opening");
  void* module = argc == 2 ? dlopen(argv[1], RTLD_NOW | RTLD_LOCAL) : NULL;
  if (!module) return fprintf(stderr, "%s\n", dlerror()), 1;
  return ((int (*)(void))dlsym(module, "main"))();
}
