// Fortran's names for the annotations. Amounts are in double precision.
#include <smpi/annotations.h>

void smpi_execute_flops_(const double* flops) { smpi_execute_flops(*flops); }
void smpi_execute_flops_benched_(const double* flops) { smpi_execute_flops_benched(*flops); }
void smpi_execute_(const double* seconds) { smpi_execute(*seconds); }
void smpi_execute_benched_(const double* seconds) { smpi_execute_benched(*seconds); }
void smpi_bench_end_(void) { smpi_bench_end(); }
void smpi_bench_begin_(void) { smpi_bench_begin(); }
