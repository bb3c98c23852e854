#!/usr/bin/env python3
"""Holds the wall time of `tutti run` on LAMMPS and PETSc against the limit that their own work sets.

The limit is the programs' CPU time in user mode outside Tutti's libraries, by perf's samples, over the cores. The inputs
are in the folder applications/ of TUTTI_REFERENCE_DATA. See docs/performance.md."""

import argparse
import os
import tempfile
import time
from collections import Counter
from pathlib import Path

from whole_programs import ROOT, Command, busy_processes, output_of

SAMPLES_PER_SECOND = 500


def samples_by_owner(samples: Path) -> Counter[str]:
    owners: Counter[str] = Counter()
    for line in output_of(["perf", "script", "-i", samples, "-F", "comm,ip,dso"]).splitlines():
        process, *_, library = line.split()
        owners["engine" if process == "tutti" else "overhead" if "libtutti" in library or "[" in library else "program"] += 1
    return owners


def measure(label: str, command: Command) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        samples = Path(scratch, "perf.data")
        start = time.perf_counter()
        output_of(["perf", "record", "-e", "cpu-clock", "-F", SAMPLES_PER_SECOND, "-o", samples, *command])
        wall = time.perf_counter() - start
        owners = samples_by_owner(samples)
    limit = owners["program"] / SAMPLES_PER_SECOND / len(os.sched_getaffinity(0))
    print(f"| {label} | {wall:.1f} | {limit:.1f} | {wall / limit:.1f} | {owners['engine'] / owners.total():.0%} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("lammps", type=Path, help="an environment with bin/lmp")
    parser.add_argument("petsc", type=Path, help="an environment with petsc4py")
    parser.add_argument("--tutti", type=Path, default=ROOT / "build/bin/tutti")
    options = parser.parse_args()
    inputs = Path(os.environ["TUTTI_REFERENCE_DATA"], "applications")
    programs = {
        "LAMMPS on 256 ranks": [256, options.lammps / "bin/lmp", "-in", inputs / "melt.lammps", "-log", "none"],
        "PETSc on 64 ranks": [64, options.petsc / "bin/python", inputs / "petsc_poisson.py"],
    }
    print("| Run | Wall time, s | Limit, s | Ratio | The engine's share of the CPU time |\n| --- | --: | --: | --: | --: |")
    for label, words in programs.items():
        command = [options.tutti, "run", "--ppn", 16, "-np", *words]
        measure(label, command)
        with busy_processes(2):
            measure("the same, beside two busy processes", command)


if __name__ == "__main__":
    main()
