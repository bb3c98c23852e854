#!/usr/bin/env python3
"""Scores the tuner on sizes that it has not seen, with Open MPI's timings on Leonardo (from the PICO project).

For each job and layout, the tuner gets the rows of every third size and picks among the measured candidates at the
others. A pick's score is its measured time over the best measured time.

Usage: holdout.py TUTTI [FIRST]    FIRST is 0, 1 or 2: the position of the first size that is given.
The timings are measured/timings.tsv below $TUTTI_REFERENCE_DATA.
"""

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

from pico import read_rows

TARGET = 1.08

Times = dict[int, dict[str, float]]  # by size, then by algorithm
Layout = tuple[str, int, int]  # job, ranks, ranks per node


def read_timings(path: Path) -> dict[Layout, dict[str, Times]]:
    layouts: dict[Layout, dict[str, Times]] = defaultdict(lambda: defaultdict(lambda: defaultdict(dict)))
    for row in read_rows(path):
        if row.algorithm.startswith("native"):
            layouts[row.job, row.ranks, row.ranks_per_node][row.collective][row.size][row.spec] = row.seconds
    return layouts


def picks(tutti: str, layout: Layout, timings: dict[str, Times], first: int) -> list[dict[str, Any]]:
    """A profile asks for all the other sizes at once, so that one fit serves them."""
    _, ranks, per_node = layout
    with tempfile.TemporaryDirectory() as folder:
        measurements, profile = Path(folder, "given.csv"), Path(folder, "profile.json")
        lines = ["collective,algorithm,ranks,ranks_per_node,bytes,seconds"]
        wanted = []
        for collective, times in timings.items():
            given = sorted(times)[first::3]
            lines += [f"{collective},{name},{ranks},{per_node},{size},{t}" for size in given for name, t in times[size].items()]
            sizes = [{"ranks": ranks, "ranks_per_node": per_node, "bytes_per_call": size, "calls": 1, "seconds": 1}
                     for size in times.keys() - given]
            wanted.append({"collective": collective, "algorithm": "native", "sizes": sizes})
        measurements.write_text("\n".join(lines))
        profile.write_text(json.dumps({"ranks": ranks, "collectives": wanted}))

        def tune(*options: str) -> list[dict[str, Any]]:
            return list(json.loads(subprocess.check_output([tutti, "tune", "--json", "--measurements", str(measurements), *options])))

        def among_those_measured(row: dict[str, Any]) -> dict[str, Any]:
            names = timings[row["collective"]][row["bytes"]]
            if row["algorithm"] in names:
                return row
            return tune(row["collective"], "--bytes", str(row["bytes"]), "--candidates", ",".join(names))[0]

        return [among_those_measured(row) for row in tune("--profile", str(profile))]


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
        rows = picks(sys.argv[1], layout, layouts[layout], first)
        for row in rows:
            times = layouts[layout][row["collective"]]
            here = times[row["bytes"]]
            near = times[min(sorted(times)[first::3], key=lambda size: abs(math.log(size / row["bytes"])))]
            copied = min((name for name in near if name in here), key=near.__getitem__)
            for who, name in ("tuner", row["algorithm"]), ("default", "native"), ("nearest size", copied):
                scores[who].append(here[name] / min(here.values()))
            errors.append(abs(row["seconds"] / here[row["algorithm"]] - 1))
        print(*layout, *(f"{score:.2f}" for score in scores["tuner"][-len(rows) :]), flush=True)
    for who, all_scores in scores.items():
        print(f"{who}: {geometric_mean(all_scores):.3f} in geometric mean, {max(all_scores):.2f} at worst")
    print(f"{len(errors)} picks; the median error of their predicted times is {median(errors):.1%}; target {TARGET}")
    return int(geometric_mean(scores["tuner"]) > TARGET)


if __name__ == "__main__":
    sys.exit(main())
