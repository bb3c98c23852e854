#!/usr/bin/env python3
"""Measures what `tutti exec --learn` gains and costs.

  learning.py TUTTI testbed
      Learns each call from 60 of them, then times stock Open MPI against the saved rules. The testbed must be up.
  learning.py TUTTI overhead --launcher 'mpiexec -n 2' -- PROGRAM ARGS...
      Times a program that has nothing to gain, alone and learning from no rules.
"""

import argparse
import shlex
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import geometric_mean, median, quantiles

from tuning_testbed import BENCH, CASES, seconds

LEARNING_CALLS, TIMED_CALLS = 60, 6
LEAST_MEAN_GAIN, LEAST_GAIN, MOST_OVERHEAD = 2.5, 0.95, 1.02


def testbed_meets_target(tutti: str, repeats: int, folder: Path) -> bool:
    workload, rules = str(folder / "workload"), folder / "learned.toml"
    subprocess.check_call(["mpicc.openmpi", "-O2", BENCH / "workload.c", "-o", workload])
    gains = []
    for case in CASES:
        # The workload leaves its first call out of its count and its time.
        learning = seconds([tutti, "exec", "--learn", str(rules)], workload, *case, LEARNING_CALLS - 1)
        with_rules = [tutti, "exec", "--quiet", "--selector", str(rules)]
        pairs = [(seconds([], workload, *case, TIMED_CALLS), seconds(with_rules, workload, *case, TIMED_CALLS))
                 for _ in range(repeats)]
        stock, learned = median(pair[0] for pair in pairs), median(pair[1] for pair in pairs)
        gains.append(stock / learned)
        print("{} of {} bytes:".format(*case), f"stock {stock:.4f} s, learned {learned:.4f} s, gain {gains[-1]:.2f};",
              f"{LEARNING_CALLS} calls take {LEARNING_CALLS * stock:.2f} s stock, {LEARNING_CALLS * learning:.2f} s",
              f"while learning, {LEARNING_CALLS * learned:.2f} s learned", flush=True)
    print(rules.read_text())
    print(f"gain {geometric_mean(gains):.2f} in geometric mean (target {LEAST_MEAN_GAIN}),",
          f"and at least {min(gains):.2f} (target {LEAST_GAIN})")
    return geometric_mean(gains) >= LEAST_MEAN_GAIN and min(gains) >= LEAST_GAIN


def overhead_meets_target(tutti: str, repeats: int, folder: Path, launcher: list[str], program: list[str]) -> bool:
    def wall_seconds(learns: bool) -> float:
        rules = folder / "learned.toml"
        rules.unlink(missing_ok=True)
        start = time.perf_counter()
        subprocess.run([*launcher, *[tutti, "exec", "--learn", str(rules)] * learns, *program], check=True,
                       capture_output=True)
        return time.perf_counter() - start

    alone = wall_seconds(False)
    ratios = []
    for repeat in range(repeats):
        times = {learns: wall_seconds(learns) for learns in (repeat % 2 == 0, repeat % 2 == 1)}
        ratios.append(times[True] / times[False])
    lower, middle, upper = quantiles(ratios, n=4)
    print(f"{alone:.2f} s alone; learning takes {middle:.3f} times as long (target {MOST_OVERHEAD}),",
          f"with quartiles {lower:.3f} and {upper:.3f} over {repeats} pairs")
    return middle <= MOST_OVERHEAD


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("tutti", type=Path)
    parts = parser.add_subparsers(dest="part", required=True)
    parts.add_parser("testbed").add_argument("--repeats", type=int, default=3)
    overhead = parts.add_parser("overhead")
    overhead.add_argument("--repeats", type=int, default=11)
    overhead.add_argument("--launcher", type=shlex.split, required=True)
    overhead.add_argument("program", nargs="+")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        common = str(arguments.tutti.resolve()), arguments.repeats, Path(folder)
        if arguments.part == "testbed":
            return int(not testbed_meets_target(*common))
        return int(not overhead_meets_target(*common, arguments.launcher, arguments.program))


if __name__ == "__main__":
    sys.exit(main())
