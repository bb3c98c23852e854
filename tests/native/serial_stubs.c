// As the libraries that let MPI programs be built without MPI.
int MPI_Init(void) { return 7; }
