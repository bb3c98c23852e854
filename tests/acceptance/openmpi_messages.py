#!/usr/bin/env python3
"""Compares the messages and bytes that each rank sends to each other under Open MPI 4.1 and under Tutti.

It covers the default choice and every forced algorithm, with and without segments. See docs/open-mpi-agreement.md.
"""

import argparse
import json
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path

# Each collective's number of algorithms in Open MPI 4.1.
ALGORITHMS = {
    "allgather": 6, "allgatherv": 5, "allreduce": 6, "alltoall": 5, "alltoallv": 2, "barrier": 6, "bcast": 9,
    "exscan": 2, "gather": 3, "gatherv": 0, "reduce": 7, "reduce_scatter": 4, "reduce_scatter_block": 4, "scan": 2,
    "scatter": 3, "scatterv": 0,
}  # fmt: skip
TWO_RANKS_ONLY = {"allgather": 6, "allgatherv": 5, "alltoall": 5, "barrier": 5}
SEGMENTED = {"allreduce": [5], "bcast": range(2, 8), "gather": [3], "reduce": range(2, 7)}
CHAINS = {"bcast": 2, "reduce": 2}
ROOTED = {"bcast", "gather", "gatherv", "reduce", "scatter", "scatterv"}

Settings = tuple[tuple[str, int], ...]  # MCA parameters
Traffic = dict[tuple[int, int], tuple[int, int]]  # (from, to): (messages, bytes)


@dataclass(frozen=True)
class Variant:
    collective: str
    root: int
    settings: Settings

    @property
    def launch_settings(self) -> Settings:
        """Those that Open MPI does not let a running program change."""
        return self.settings if self.collective == "allgatherv" else ()

    def __str__(self) -> str:
        prefix = f"coll_tuned_{self.collective}_"
        settings = " ".join(f"{name.removeprefix(prefix)}={value}" for name, value in self.settings)
        return f"{self.collective} {settings or 'default'} root={self.root}"


def settings_of(collective: str, ranks: int) -> Iterator[Settings]:
    yield ()
    name = f"coll_tuned_{collective}_algorithm"
    for number in range(1, ALGORITHMS[collective] + 1):
        if ranks != 2 and TWO_RANKS_ONLY.get(collective) == number:
            continue
        yield ((name, number),)
        if number in SEGMENTED.get(collective, []):
            yield ((name, number), (f"{name}_segmentsize", 1024))
        if CHAINS.get(collective) == number:
            yield ((name, number), (f"{name}_chain_fanout", 2))


def variants_for(collectives: list[str], ranks: int) -> list[Variant]:
    return [
        Variant(collective, root, settings)
        for collective in collectives
        for settings in settings_of(collective, ranks)
        for root in (sorted({0, 1, ranks - 1}) if collective in ROOTED else [0])
    ]


def output_of(command: list[str]) -> str:
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout


def observe(mpirun: str, program: Path, ranks: int, cases: list[tuple[Variant, int]]) -> list[Traffic]:
    """Runs cases that share their launch settings."""
    at_launch = cases[0][0].launch_settings
    listing = program.with_name("cases")
    with listing.open("w") as file:
        for variant, size in cases:
            words = [word for pair in variant.settings if pair not in at_launch for word in pair]
            print(variant.collective, size, variant.root, *words, file=file)
    command = [mpirun, "--allow-run-as-root", "--oversubscribe", "-np", str(ranks)]
    for name, value in [("pml", "ob1,monitoring"), ("btl", "self,vader"), ("pml_monitoring_enable", "1"),
                        ("mpi_yield_when_idle", "1"), ("coll_tuned_use_dynamic_rules", "1"), *at_launch]:  # fmt: skip
        command += ["--mca", name, str(value)]
    observed: list[Traffic] = [{} for _ in cases]
    for line in output_of([*command, str(program), str(listing)]).splitlines():
        case, sender, receiver, messages, size = map(int, line.split())
        if sender != receiver:  # Open MPI copies some blocks by sending them to itself
            observed[case][sender, receiver] = (messages, size)
    return observed


def predict(tutti: str, ranks: int, variant: Variant, sizes: list[int]) -> Iterator[tuple[str, Traffic]]:
    command = [tutti, "bench", variant.collective, "-np", str(ranks), "--bytes", ",".join(map(str, sizes))]
    command += ["--root", str(variant.root), "--selector", "openmpi", "--traffic", "--json"]
    for name, value in [("coll_tuned_use_dynamic_rules", 1), *variant.settings]:
        command += ["--mca", name, str(value)]
    for row in json.loads(output_of(command)):
        yield row["algorithm"], {(p["from"], p["to"]): (p["messages"], p["bytes"]) for p in row["traffic"]}


def compare(options: argparse.Namespace, program: Path, ranks: int) -> tuple[int, int]:
    """Prints each difference, and returns the numbers of cases and of differences."""
    variants = sorted(variants_for(options.collectives, ranks), key=lambda variant: variant.launch_settings)
    sizes = {variant: [0] if variant.collective == "barrier" else options.bytes for variant in variants}
    cases = [(variant, size) for variant in variants for size in sizes[variant]]
    predicted = [row for variant in variants for row in predict(options.tutti, ranks, variant, sizes[variant])]
    launches = groupby(cases, key=lambda case: case[0].launch_settings)
    observed = [traffic for _, group in launches for traffic in observe(options.mpirun, program, ranks, list(group))]
    differences = 0
    for (variant, size), (algorithm, ours), theirs in zip(cases, predicted, observed, strict=True):
        if ours == theirs and theirs:
            continue
        differences += 1
        print(f"{variant}, {ranks} ranks, {size} bytes: Tutti runs {algorithm}")
        pairs = sorted(pair for pair in ours.keys() | theirs.keys() if ours.get(pair) != theirs.get(pair))
        for pair in pairs[: options.pairs]:
            print(f"  {pair[0]} to {pair[1]}: Open MPI {theirs.get(pair)}, Tutti {ours.get(pair)}")
    return len(cases), differences


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tutti", default="build/bin/tutti")
    parser.add_argument("--mpicc", default="mpicc.openmpi")
    parser.add_argument("--mpirun", default="mpirun.openmpi")
    parser.add_argument("--ranks", type=int, nargs="+", default=[4, 7, 12])
    parser.add_argument("--bytes", type=int, nargs="+", default=[8, 1004, 100_004], help="multiples of 4")
    parser.add_argument("--collectives", nargs="+", choices=ALGORITHMS, default=list(ALGORITHMS), metavar="NAME")
    parser.add_argument("--pairs", type=int, default=4, help="differing pairs of ranks to show for each case")
    options = parser.parse_args()

    with tempfile.TemporaryDirectory() as folder:
        program = Path(folder, "openmpi_messages")
        output_of([options.mpicc, "-O1", "-rdynamic", str(Path(__file__).with_suffix(".c")), "-o", str(program)])
        cases, differences = map(sum, zip(*(compare(options, program, ranks) for ranks in options.ranks)))
    print(f"{cases - differences} of {cases} cases agree")
    return 1 if differences else 0


if __name__ == "__main__":
    sys.exit(main())
