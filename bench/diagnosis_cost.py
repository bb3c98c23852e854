#!/usr/bin/env python3
"""Times what recording, replaying and the diagnosis cost, on LAMMPS. See docs/performance.md."""

import argparse
import statistics
import subprocess
import tempfile
import time
from collections.abc import Sequence
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
Command = Sequence[object]


def wall_seconds(command: Command) -> float:
    start = time.perf_counter()
    subprocess.run(list(map(str, command)), capture_output=True, check=True)
    return time.perf_counter() - start


def medians(commands: Sequence[Command], rounds: int) -> list[float]:
    """In turns, because the speed of a shared machine drifts."""
    times = [[wall_seconds(command) for command in commands] for _ in range(rounds)]
    return [statistics.median(column) for column in zip(*times)]


def show(label: str, seconds: float, baseline: float) -> None:
    print(f"{label:<46}{seconds:8.2f} s{baseline:8.2f} s{seconds / baseline:8.3f}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("lammps", type=Path, metavar="ENVIRONMENT", help="with bin/lmp and bin/mpiexec")
    parser.add_argument("--build", type=Path, default=ROOT / "build")
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    tutti = options.build / "bin/tutti"
    lammps = [options.lammps / "bin/lmp", "-in", ROOT / "tests/acceptance/applications/melt.lammps", "-log", "none"]
    with tempfile.TemporaryDirectory() as scratch:
        recording = Path(scratch) / "melt.rec"
        run = [tutti, "run", "-np", 256]
        wall_seconds([*run, "--record", recording, *lammps])
        whole, bare, replay, bare_replay = medians([[*run, *lammps], [*run, "--quiet", *lammps], [tutti, "replay", recording],
                                                    [tutti, "replay", recording, "--quiet"]], options.rounds)
        show("LAMMPS on 256 ranks, over the same with --quiet", whole, bare)
        show("that run, over its replay", whole, replay)
        show("both with --quiet", bare, bare_replay)

        demo = [tutti, "run", "-np", 64], [options.build / "examples/conjugate_gradient"]
        show("the demo, over the same with --quiet", *medians([[*demo[0], *demo[1]], [*demo[0], "--quiet", *demo[1]]], 7))

        real = [options.lammps / "bin/mpiexec", "-n", 2]
        show("LAMMPS on 2 real ranks, with --record over not", *medians(
            [[*real, tutti, "exec", "--record", recording, *lammps], [*real, *lammps]], 7))


if __name__ == "__main__":
    main()
