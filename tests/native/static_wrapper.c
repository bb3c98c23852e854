// A statically linked program that only starts another.
#include <unistd.h>

int main(int argc, char** argv) { return argc > 1 ? execvp(argv[1], argv + 1) : 0; }
