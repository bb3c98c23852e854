#include <mpi.h>  // written by ../header.py
