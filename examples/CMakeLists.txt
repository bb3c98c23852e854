tutti_mpi_program(conjugate_gradient conjugate_gradient.c)
tutti_mpi_program(n_body n_body.c)
tutti_mpi_program(fft fft.c)
tutti_mpi_program(stencil stencil.c)
