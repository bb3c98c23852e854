#include <stdio.h>

int MPI_Init(void);

int main(void) { printf("%d\n", MPI_Init()); }
