#!/usr/bin/env python3
"""What `tutti exec` costs at 2 ranks on Open MPI, as ratios to the library called directly in the same processes."""

import argparse
import subprocess
import sys
import tempfile
from pathlib import Path

BENCH = Path(__file__).resolve().parent
MPIRUN = ("mpirun.openmpi --allow-run-as-root -np 2 --bind-to hwthread --use-hwthread-cpus "
          "--mca pml ob1 --mca btl self,vader --mca oob_tcp_if_include lo").split()
OWN_RECURSIVE_DOUBLING = "--mca coll_tuned_use_dynamic_rules 1 --mca coll_tuned_allreduce_algorithm 3".split()
# Name, options of mpirun, options of exec, largest ratio allowed.
CASES: list[tuple[str, list[str], list[str], float]] = [
    ("recursive doubling", OWN_RECURSIVE_DOUBLING, ["--algorithm", "allreduce=recursive_doubling"], 1.15),
    ("pass-through", [], [], 1.05)]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tutti", default=str(BENCH.parent / "build/bin/tutti"))
    tutti = parser.parse_args().tutti
    missed = False
    with tempfile.TemporaryDirectory() as folder:
        program = f"{folder}/native_overhead"
        subprocess.run(["mpicc.openmpi", "-O2", str(BENCH / "native_overhead.c"), "-o", program], check=True)
        for name, launch, options, target in CASES:
            text = subprocess.check_output([*MPIRUN, *launch, tutti, "exec", "--quiet", *options, program], text=True)
            rows = [[float(word) for word in line.split()] for line in text.splitlines()]
            print(f"{name}\n{'bytes':>9} {'Open MPI, us':>13} {'Tutti, us':>10} {'ratio':>6}")
            for size, own, ours, ratio in rows:
                print(f"{size:9.0f} {own * 1e6:13.3f} {ours * 1e6:10.3f} {ratio:6.3f}")
            worst = max(row[3] for row in rows)
            print(f"worst ratio {worst:.3f}, target {target}\n")
            missed |= worst > target
    return int(missed)


if __name__ == "__main__":
    sys.exit(main())
