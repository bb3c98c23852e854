#!/usr/bin/env python3
"""Holds a calibrated platform's predictions against real Open MPI on the testbed (`bench/testbed up` first).

Calibrates, measures and predicts. A step whose file is already in FOLDER is not repeated."""

import argparse
import csv
import json
import statistics
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

BENCH = Path(__file__).resolve().parent
SIZES = "64KiB,256KiB,1MiB"
TARGET = 0.10
OPENMPI_NUMBERS = {"bcast": 9, "reduce": 7, "allreduce": 6, "allgather": 5, "alltoall": 4}
TUTTI_ALGORITHMS = {
    "bcast": "binomial knomial linear chain pipeline binary_tree split_binary_tree double_binary_tree "
             "scatter_doubling_allgather scatter_ring_allgather",
    "reduce": "binomial linear knomial pipeline binary_tree double_binary_tree rabenseifner",
    "allreduce": "recursive_doubling recursive_multiplying rabenseifner ring swing circulant double_binary_tree",
    "allgather": "ring bruck recursive_doubling neighbor_exchange direct",
    "alltoall": "pairwise linear scattered bruck",
}
CANDIDATES = {
    "openmpi": [f"{name}=native:openmpi:{n}" for name, last in OPENMPI_NUMBERS.items() for n in range(1, last + 1)],
    "tutti": [f"{name}={spec}" for name, specs in TUTTI_ALGORITHMS.items() for spec in specs.split()],
}
TITLES = {"openmpi": "Open MPI's own algorithms", "tutti": "Tutti's algorithms on Open MPI"}


@dataclass
class Point:
    collective: str
    algorithm: str
    size: int
    measured: float
    predicted: float

    @property
    def error(self) -> float:
        return self.predicted / self.measured - 1


def predict(tutti: str, platform: Path, row: dict[str, str]) -> Point:
    command = [tutti, "bench", row["collective"], "--platform", str(platform), "-np", row["ranks"],
               "--ppn", row["ranks_per_node"], "--bytes", row["bytes"], "--json",
               "--algorithm", row["algorithm"].removeprefix("native:")]
    if row["algorithm"].startswith("native:"):
        command += ["--selector", "openmpi"]
    seconds = json.loads(subprocess.check_output(command))[0]["seconds"]
    return Point(row["collective"], row["algorithm"], int(row["bytes"]), float(row["seconds"]), seconds)


def median_error(points: list[Point]) -> float:
    return statistics.median(abs(point.error) for point in points)


def print_summary(title: str, points: list[Point]) -> None:
    algorithms = {(point.collective, point.algorithm) for point in points}
    close = sum(abs(point.error) <= TARGET for point in points)
    print(f"{title}: {len(algorithms)} algorithms, median error {median_error(points):.1%} (target {TARGET:.0%}), "
          f"{close} of {len(points)} rows within the target")
    for point in sorted(points, key=lambda point: -abs(point.error))[:6]:
        print(f"  {point.collective:10} {point.algorithm:28} {point.size >> 10:5} KiB  measured "
              f"{point.measured * 1e3:7.1f} ms  predicted {point.predicted * 1e3:7.1f} ms  {point.error:+.0%}")


def draw(sets: dict[str, list[Point]], path: str) -> None:
    import matplotlib.pyplot as pyplot

    pyplot.rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "tutti", "font.family": "sans-serif"})
    figure, panels = pyplot.subplots(1, len(sets), figsize=(9, 4.6), sharey=True, layout="constrained")
    span = [4, 2000]
    for panel, (name, points) in zip(panels, sets.items()):
        panel.fill_between(span, [x * (1 - TARGET) for x in span], [x * (1 + TARGET) for x in span], color="0.87",
                           linewidth=0, label="within 10%")
        for collective, marker in zip(OPENMPI_NUMBERS, "os^Dv"):
            own = [point for point in points if point.collective == collective]
            panel.scatter([point.measured * 1e3 for point in own], [point.predicted * 1e3 for point in own], s=18,
                          marker=marker, alpha=0.8, linewidths=0, label=collective)
        panel.set(xscale="log", yscale="log", xlim=span, ylim=span, xlabel="measured, ms",
                  title=f"{TITLES[name]}\nmedian error {median_error(points):.1%}")
        panel.xaxis.set_major_formatter("{x:g}")
        panel.yaxis.set_major_formatter("{x:g}")
    panels[0].set_ylabel("predicted, ms")
    panels[0].legend(frameon=False)
    figure.savefig(path, metadata={"Date": None})


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--tutti", default=str(BENCH.parent / "build/bin/tutti"))
    parser.add_argument("--plot", metavar="FILE.svg", help="needs matplotlib")
    options = parser.parse_args()
    folder: Path = options.folder.resolve()
    folder.mkdir(parents=True, exist_ok=True)

    def make_on_testbed(path: Path, *words: str) -> None:
        if not path.exists():
            subprocess.run([BENCH / "testbed", "mpirun", options.tutti, *words, "-o", path], check=True)

    platform = folder / "testbed.toml"
    make_on_testbed(platform, "calibrate", "--save", str(folder / "calibration.csv"))
    sets = {}
    for name, candidates in CANDIDATES.items():
        timings = folder / f"{name}-algorithms.csv"
        make_on_testbed(timings, "measure", "--bytes", SIZES, "--candidates", ",".join(candidates))
        sets[name] = [predict(options.tutti, platform, row) for row in csv.DictReader(timings.read_text().splitlines())]
        print_summary(TITLES[name], sets[name])
    if options.plot:
        draw(sets, options.plot)
    overall = median_error([point for points in sets.values() for point in points])
    print(f"All together: median error {overall:.1%} (target {TARGET:.0%})")
    return int(overall > TARGET)


if __name__ == "__main__":
    sys.exit(main())
