"""Reads the collective timings that the PICO project measured on Leonardo and LUMI, under Tutti's names."""

import csv
from pathlib import Path
from typing import NamedTuple

OPEN_MPI_NAMES = {
    ("allreduce", "ring_segmented"): "segmented_ring",
    ("bcast", "binary"): "binary_tree",
    ("bcast", "split_binary"): "split_binary_tree",
    ("gather", "linear"): "basic_linear",
    ("gather", "linear_synch"): "linear_sync",
    ("reduce", "in_order"): "in-order_binary",
    ("scatter", "linear"): "basic_linear",
}
MPICH_NAMES = {
    ("allreduce", "rabenseifner"): "reduce_scatter_allgather",
    ("reduce", "rabenseifner"): "reduce_scatter_gather",
}
# PICO's own code over point-to-point messages. Tutti has these algorithms, but not the others.
PICO_NAMES = {name: name for name in ("ring", "recursive_doubling", "recursive_halving", "rabenseifner", "sparbit")}
PICO_NAMES |= {"k_bruck": "bruck", "scatter_allgather": "scatter_doubling_allgather"}


class Row(NamedTuple):
    job: str
    collective: str
    algorithm: str  # as in the CSV of `tutti measure`
    ranks: int
    ranks_per_node: int
    size: int
    seconds: float

    @property
    def spec(self) -> str:
        return self.algorithm.removeprefix("native:")

    def call(self) -> tuple[str, str, int, int, int]:
        """Equal for the rows that differ only in their algorithm."""
        return self.job, self.collective, self.ranks, self.ranks_per_node, self.size


def algorithm_of(implementation: str, collective: str, name: str) -> str | None:
    if implementation == "pico":
        return PICO_NAMES.get(name)
    if name == "default":
        return "native"
    if implementation == "ompi":
        return f"native:openmpi:{OPEN_MPI_NAMES.get((collective, name), name)}"
    return None if name == "non_blocking" else f"native:mpich:{MPICH_NAMES.get((collective, name), name)}"


def read_rows(path: Path) -> list[Row]:
    """Leaves out the algorithms of which Tutti has no model."""
    rows = []
    for row in csv.DictReader(path.read_text().splitlines(), delimiter="\t"):
        if algorithm := algorithm_of(row["implementation"], row["collective"], row["algorithm"]):
            rows.append(Row(row["job"], row["collective"], algorithm, int(row["ranks"]), int(row["ranks_per_node"]),
                            int(row["bytes"]), float(row["median_us"]) / 1e6))
    return rows
