/* Gravitating bodies by direct summation: n_body [BODIES_PER_RANK [STEPS]]
 *
 * Each step gathers all positions on every rank and then spends far longer on the forces, so the run is bound by
 * computation. Total momentum, which must stay zero, checks the result. */
#include <math.h>
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>

typedef struct {
  double x, y, z;
} Vector;

static Vector pull_on(Vector body, const Vector* others, int count) {
  const double softening = 1e-3;
  Vector pull = {0, 0, 0};
  for (int i = 0; i < count; i++) {
    const Vector to = {others[i].x - body.x, others[i].y - body.y, others[i].z - body.z};
    const double squared = to.x * to.x + to.y * to.y + to.z * to.z + softening;
    const double strength = 1 / (squared * sqrt(squared) * count);
    pull = (Vector){pull.x + strength * to.x, pull.y + strength * to.y, pull.z + strength * to.z};
  }
  return pull;
}

static Vector moved(Vector from, Vector rate, double time) {
  return (Vector){from.x + time * rate.x, from.y + time * rate.y, from.z + time * rate.z};
}

int main(int argc, char** argv) {
  int rank, ranks;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  const int own = argc > 1 ? atoi(argv[1]) : 1024, steps = argc > 2 ? atoi(argv[2]) : 5;
  if (own < 1 || own > 1000000 / ranks || steps < 1) {
    if (rank == 0) fprintf(stderr, "usage: n_body [BODIES_PER_RANK, up to a million in all [STEPS]]\n");
    MPI_Finalize();
    return 2;
  }
  Vector* all = calloc((size_t)own * (size_t)ranks, sizeof *all);
  Vector* position = calloc((size_t)own, sizeof *position);
  Vector* velocity = calloc((size_t)own, sizeof *velocity);
  for (int i = 0; i < own; i++) {
    const double n = rank * own + i;
    position[i] = (Vector){sin(n), sin(2.3 * n + 1), sin(3.7 * n + 2)};
  }

  const double time_step = 0.01;
  for (int step = 0; step < steps; step++) {
    MPI_Allgather(position, 3 * own, MPI_DOUBLE, all, 3 * own, MPI_DOUBLE, MPI_COMM_WORLD);
    for (int i = 0; i < own; i++) {
      velocity[i] = moved(velocity[i], pull_on(position[i], all, own * ranks), time_step);
      position[i] = moved(position[i], velocity[i], time_step);
    }
  }

  Vector momentum = {0, 0, 0}, total = {0, 0, 0};
  for (int i = 0; i < own; i++) momentum = moved(momentum, velocity[i], 1);
  MPI_Reduce(&momentum, &total, 3, MPI_DOUBLE, MPI_SUM, 0, MPI_COMM_WORLD);
  const double drift = fabs(total.x) + fabs(total.y) + fabs(total.z);
  if (rank == 0) printf("%d bodies on %d ranks: %d steps, total momentum %.1e\n", own * ranks, ranks, steps, drift);
  free(all);
  free(position);
  free(velocity);
  MPI_Finalize();
  return drift < 1e-6 ? 0 : 1;
}
