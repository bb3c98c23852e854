#ifndef TUTTI_RANK_SENTINELS_H
#define TUTTI_RANK_SENTINELS_H

// The common blocks whose addresses are Fortran's MPI_IN_PLACE and its kin.
#pragma GCC visibility push(default)
extern int mpi_fortran_bottom_, mpi_fortran_in_place_, mpi_fortran_unweighted_, mpi_fortran_weights_empty_;
extern int mpi_fortran_errcodes_ignore_, mpi_fortran_status_ignore_[6], mpi_fortran_statuses_ignore_[6];
extern char mpi_fortran_argv_null_, mpi_fortran_argvs_null_;
#pragma GCC visibility pop

#endif
