#!/usr/bin/env python3
"""Scores the tuner on sizes that it has not seen, with Open MPI's timings on Leonardo (from the PICO project).

For each job and layout, the tuner gets the rows of every third size and picks among the measured candidates at the
others. A pick's score is its measured time over the best measured time.

Usage: holdout.py TUTTI [FIRST]    FIRST is 0, 1 or 2: the position of the first size that is given.
The timings are measured/timings.tsv below $TUTTI_REFERENCE_DATA.
"""

import csv
import json
import math
import os
import subprocess
import sys
import tempfile
from collections import defaultdict
from pathlib import Path
from statistics import geometric_mean, median
from typing import Any

TARGET = 1.08
RENAMED = {
    ("allreduce", "ring_segmented"): "segmented_ring",
    ("bcast", "binary"): "binary_tree",
    ("bcast", "split_binary"): "split_binary_tree",
    ("gather", "linear"): "basic_linear",
    ("gather", "linear_synch"): "linear_sync",
    ("reduce", "in_order"): "in-order_binary",
    ("scatter", "linear"): "basic_linear",
}

Times = dict[int, dict[str, float]]  # by size, then by algorithm
Layout = tuple[str, int, int]  # job, ranks, ranks per node


def read_timings(path: Path) -> dict[Layout, dict[str, Times]]:
    layouts: dict[Layout, dict[str, Times]] = defaultdict(lambda: defaultdict(lambda: defaultdict(dict)))
    for row in csv.DictReader(path.open(), delimiter="\t"):
        if row["implementation"] != "ompi":
            continue
        name = RENAMED.get((row["collective"], row["algorithm"]), row["algorithm"])
        times = layouts[row["job"], int(row["ranks"]), int(row["ranks_per_node"])][row["collective"]]
        times[int(row["bytes"])]["native" if name == "default" else f"openmpi:{name}"] = float(row["median_us"]) / 1e6
    return layouts


def picks(tutti: str, layout: Layout, known: dict[str, Times], collective: str, times: Times) -> list[dict[str, Any]]:
    _, ranks, per_node = layout
    held_out: dict[tuple[str, ...], list[int]] = defaultdict(list)
    for size in sorted(times.keys() - known[collective]):
        held_out[tuple(sorted(times[size]))].append(size)
    with tempfile.NamedTemporaryFile("w", suffix=".csv") as file:
        writer = csv.writer(file)
        writer.writerow(["collective", "algorithm", "ranks", "ranks_per_node", "bytes", "seconds"])
        for kind, by_size in known.items():
            writer.writerows([kind, name, ranks, per_node, size, t] for size in by_size for name, t in by_size[size].items())
        file.flush()
        rows: list[dict[str, Any]] = []
        for candidates, sizes in held_out.items():
            command = [tutti, "tune", collective, "--measurements", file.name, "--candidates", ",".join(candidates), "--json"]
            rows += json.loads(subprocess.check_output([*command, "--bytes", ",".join(map(str, sizes))]))
        return rows


def main() -> int:
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    if "TUTTI_REFERENCE_DATA" not in os.environ:
        print("skipped: TUTTI_REFERENCE_DATA is not set")
        return 0
    first = int(sys.argv[2]) if len(sys.argv) > 2 else 0
    scores: dict[str, list[float]] = defaultdict(list)
    errors = []
    layouts = read_timings(Path(os.environ["TUTTI_REFERENCE_DATA"], "measured/timings.tsv"))
    for layout in sorted(layouts, key=lambda layout: layout[1]):
        known = {kind: {size: times[size] for size in sorted(times)[first::3]} for kind, times in layouts[layout].items()}
        for collective, times in layouts[layout].items():
            given = list(known[collective])
            rows = picks(sys.argv[1], layout, known, collective, times)
            for row in rows:
                here = times[row["bytes"]]
                near = times[min(given, key=lambda size: abs(math.log(size / row["bytes"])))]
                copied = min((name for name in near if name in here), key=near.__getitem__)
                for who, name in ("tuner", row["algorithm"]), ("default", "native"), ("nearest size", copied):
                    scores[who].append(here[name] / min(here.values()))
                errors.append(abs(row["seconds"] / here[row["algorithm"]] - 1))
            print(*layout, collective, *(f"{score:.2f}" for score in scores["tuner"][-len(rows) :]), flush=True)
    for who, all_scores in scores.items():
        print(f"{who}: {geometric_mean(all_scores):.3f} in geometric mean, {max(all_scores):.2f} at worst")
    print(f"{len(errors)} picks; the median error of their predicted times is {median(errors):.1%}; target {TARGET}")
    return int(geometric_mean(scores["tuner"]) > TARGET)


if __name__ == "__main__":
    sys.exit(main())
