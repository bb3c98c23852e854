"""Clusters points that are spread over the ranks, with mpi4py and NumPy.

    tutti run -np 64 python k_means.py

mpi4py must be one that was built for MPICH, Intel MPI or MVAPICH.
"""

import numpy as np
from mpi4py import MPI

TRUE_CENTRES = np.array([[0.0, 0.0], [10.0, 0.0], [0.0, 10.0], [10.0, 10.0]])
POINTS_PER_RANK = 1000


def improve(comm: MPI.Comm, points: np.ndarray, centres: np.ndarray) -> np.ndarray:
    nearest = np.linalg.norm(points[:, None] - centres, axis=2).argmin(axis=1)
    totals = np.zeros((len(centres), 3))
    np.add.at(totals, nearest, np.column_stack([points, np.ones(len(points))]))
    comm.Allreduce(MPI.IN_PLACE, totals)
    return totals[:, :2] / totals[:, 2:]


def main() -> None:
    comm = MPI.COMM_WORLD
    chance = np.random.default_rng(comm.rank)
    points = chance.choice(TRUE_CENTRES, POINTS_PER_RANK) + chance.normal(size=(POINTS_PER_RANK, 2))
    centres = comm.bcast(TRUE_CENTRES * 0.5 + 2 if comm.rank == 0 else None)

    comm.Barrier()
    start = MPI.Wtime()
    for _ in range(10):
        centres = improve(comm, points, centres)
    seconds = comm.allreduce(MPI.Wtime() - start, op=max)

    hosts = comm.gather(MPI.Get_processor_name())
    assert np.allclose(centres, TRUE_CENTRES, atol=0.3)
    if comm.rank == 0:
        where = f"{comm.size} ranks and {len(set(hosts))} hosts"
        print(f"found all {len(centres)} centres on {where} in {seconds * 1e3:.2f} ms")


if __name__ == "__main__":
    main()
