/* The header that programs written for SMPI may name. */
#include <mpi.h>
#include <smpi/annotations.h>
