#!/usr/bin/env python3
"""Tunes for the testbed, and times stock Open MPI with and without the rules.

Usage: tuning_testbed.py TUTTI PLATFORM.toml [--target tutti|openmpi] [OPTIONS OF TUNE...]
The target `tutti` times `tutti exec` with Tutti's rules, and `openmpi` the library with exported ones. Default: both.
The testbed must be up, and the platform comes from `bench/testbed mpirun tutti calibrate -o PLATFORM.toml`.
"""

import argparse
import shlex
import subprocess
import sys
import tempfile
from pathlib import Path
from statistics import geometric_mean

BENCH = Path(__file__).resolve().parent
CASES = [("bcast", 131072), ("bcast", 1048576), ("allreduce", 1048576), ("allgather", 131072), ("alltoall", 65536)]
TARGETS = ["tutti", "openmpi"]
LEAST_GAIN, MOST_LOSS = 1.4, 1.1


def seconds(flags: list[str], workload: str, collective: str, size: int, calls: int = 4) -> float:
    command = [str(BENCH / "testbed"), "mpirun", *flags, workload, collective, str(size), str(calls)]
    words = subprocess.check_output(command, text=True).split()
    if words[words.index("wrong") + 1] != "0":
        sys.exit(f"{collective} gave wrong results")
    return float(words[words.index("seconds") + 1])


def meets_target(tutti: str, target: str, options: list[str], workload: str) -> bool:
    rules = f"{workload}.{target}"
    tune = [tutti, "tune", *dict(CASES), "-np", "8", "--ppn", "1", *options, "--target", target, "-o", rules]
    printed = subprocess.check_output(tune, text=True)
    words = [tutti, "exec", "--selector", rules] if target == "tutti" else shlex.split(printed.splitlines()[-1])[1:-1]
    print("tutti exec with Tutti's rules" if target == "tutti" else "Open MPI with exported rules", flush=True)
    gains = []
    for case in CASES:
        default, tuned = seconds([], workload, *case), seconds(words, workload, *case)
        gains.append(default / tuned)
        print("{} of {} bytes:".format(*case), f"{default:.3f} s, tuned {tuned:.3f} s, gain {gains[-1]:.2f}", flush=True)
    print(f"gain {geometric_mean(gains):.2f} in geometric mean (target {LEAST_GAIN}), and at least {min(gains):.2f}")
    return geometric_mean(gains) >= LEAST_GAIN and min(gains) >= 1 / MOST_LOSS


def main() -> int:
    parser = argparse.ArgumentParser(usage=__doc__, allow_abbrev=False)
    parser.add_argument("tutti", type=Path)
    parser.add_argument("platform")
    parser.add_argument("--target", choices=TARGETS)
    arguments, options = parser.parse_known_args()
    with tempfile.TemporaryDirectory() as folder:
        workload = f"{folder}/workload"
        subprocess.check_call(["mpicc.openmpi", "-O2", BENCH / "workload.c", "-o", workload])
        met = [meets_target(str(arguments.tutti.resolve()), target, ["--platform", arguments.platform, *options], workload)
               for target in ([arguments.target] if arguments.target else TARGETS)]
    return int(not all(met))


if __name__ == "__main__":
    sys.exit(main())
