#!/usr/bin/env python3
"""Tunes Open MPI for the testbed, and times the stock library with and without the file.

Usage: tuning_testbed.py TUTTI PLATFORM.toml [OPTIONS OF TUNE...]
The testbed must be up, and the platform comes from `bench/testbed mpirun tutti calibrate -o PLATFORM.toml`.
"""

import shlex
import subprocess
import sys
import tempfile
from pathlib import Path
from statistics import geometric_mean

BENCH = Path(__file__).resolve().parent
CASES = [("bcast", 131072), ("bcast", 1048576), ("allreduce", 1048576), ("allgather", 131072), ("alltoall", 65536)]
LEAST_GAIN, MOST_LOSS = 1.4, 1.1


def seconds(flags: list[str], workload: str, collective: str, size: int) -> float:
    words = subprocess.check_output([BENCH / "testbed", "mpirun", *flags, workload, collective, str(size), "4"], text=True).split()
    if words[words.index("wrong") + 1] != "0":
        sys.exit(f"{collective} gave wrong results")
    return float(words[words.index("seconds") + 1])


def main() -> int:
    if len(sys.argv) < 3:
        sys.exit(__doc__)
    with tempfile.TemporaryDirectory() as folder:
        workload = f"{folder}/workload"
        subprocess.check_call(["mpicc.openmpi", "-O2", BENCH / "workload.c", "-o", workload])
        tune = [sys.argv[1], "tune", *dict(CASES), "-np", "8", "--ppn", "1", "--platform", *sys.argv[2:]]
        printed = subprocess.check_output([*tune, "--target", "openmpi", "-o", f"{folder}/rules"], text=True)
        flags = shlex.split(printed.splitlines()[-1])[1:-1]
        gains = []
        for case in CASES:
            default, tuned = seconds([], workload, *case), seconds(flags, workload, *case)
            gains.append(default / tuned)
            print("{} of {} bytes:".format(*case), f"{default:.3f} s, tuned {tuned:.3f} s, gain {gains[-1]:.2f}", flush=True)
    print(f"gain {geometric_mean(gains):.2f} in geometric mean (target {LEAST_GAIN}), and at least {min(gains):.2f}")
    return int(geometric_mean(gains) < LEAST_GAIN or min(gains) < 1 / MOST_LOSS)


if __name__ == "__main__":
    sys.exit(main())
