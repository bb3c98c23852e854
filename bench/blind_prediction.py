#!/usr/bin/env python3
"""Calibrates on a supercomputer's small jobs, and predicts what the fit has not seen.

`tutti calibrate` gets the allgather and allreduce rows of the small jobs. `tutti bench` then predicts the other
collectives, and all larger jobs of up to 8 times the ranks. A pick is the algorithm with the least predicted time among
those measured in one call, and its score is its measured time over the best measured time.

The timings are those of the PICO project, in measured/ below $TUTTI_REFERENCE_DATA."""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from collections import defaultdict
from collections.abc import Callable, Hashable
from pathlib import Path
from statistics import geometric_mean, median

from pico import Row, read_rows

ERROR_TARGET = 0.15
PICK_TARGET = 1.10
GIVEN_COLLECTIVES = ("allgather", "allreduce")
# The file, and the most ranks of a small job: an eighth of the largest.
MACHINES = {"Leonardo": ("timings.tsv", 256), "LUMI": ("lumi.tsv", 125)}

Predictions = dict[Row, float]


def grouped(rows: list[Row], key: Callable[[Row], Hashable]) -> list[list[Row]]:
    groups: dict[Hashable, list[Row]] = defaultdict(list)
    for row in rows:
        groups[key(row)].append(row)
    return list(groups.values())


def calibrate(tutti: str, rows: list[Row], platform: Path) -> None:
    timings = platform.with_suffix(".csv")
    lines = [f"{r.collective},{r.algorithm},{r.ranks},{r.ranks_per_node},{r.size},{r.seconds}\n" for r in rows]
    timings.write_text("collective,algorithm,ranks,ranks_per_node,bytes,seconds\n" + "".join(lines))
    subprocess.run([tutti, "calibrate", "--measurements", timings, "-o", platform], check=True, stdout=subprocess.DEVNULL)


def predict(tutti: str, rows: list[Row], platform: Path) -> Predictions:
    predictions = {}
    for series in grouped(rows, lambda row: (row.collective, row.spec, row.ranks, row.ranks_per_node)):
        first = series[0]
        selector = "mpich-generic" if first.spec.startswith("mpich:") else "openmpi"
        output = subprocess.check_output(
            [tutti, "bench", first.collective, "--platform", str(platform), "-np", str(first.ranks), "--json",
             "--ppn", str(first.ranks_per_node), "--algorithm", first.spec, "--selector", selector,
             "--bytes", ",".join({str(row.size) for row in series})], stderr=subprocess.DEVNULL)
        seconds = {entry["bytes"]: entry["seconds"] for entry in json.loads(output)}
        predictions.update({row: seconds[row.size] for row in series})
    return predictions


def score(title: str, rows: list[Row], defaults: list[Row], predicted: Predictions) -> bool:
    """Prints one line, and returns whether it meets both targets."""
    error = median(abs(predicted[row] / row.seconds - 1) for row in rows)
    calls = [rivals for rivals in grouped(rows, Row.call) if len({row.spec for row in rivals}) > 1]
    best = {rivals[0].call(): min(row.seconds for row in rivals) for rivals in calls}
    picks = [min(rivals, key=predicted.__getitem__) for rivals in calls]

    def loss(chosen: list[Row]) -> float:
        return geometric_mean([row.seconds / best[row.call()] for row in chosen if row.call() in best] or [1])

    print(f"{title:24} {len(rows):5} {error:13.1%} {len(calls):6} {loss(picks):6.3f} {loss(defaults):18.3f}", flush=True)
    return error <= ERROR_TARGET and loss(picks) <= PICK_TARGET


def judge(name: str, options: argparse.Namespace, folder: Path) -> bool:
    file, small = MACHINES[name]
    rows = read_rows(Path(os.environ["TUTTI_REFERENCE_DATA"], "measured", file))
    defaults = [row for row in rows if row.algorithm == "native"]
    rows = [row for row in rows if row.algorithm != "native" and row.ranks <= options.most_ranks]
    given = [row for row in rows if row.ranks <= small and row.collective in GIVEN_COLLECTIVES]
    unseen = [row for row in rows if row.ranks <= 8 * small and row not in given]
    platform = folder / f"{name.lower()}.toml"
    calibrate(options.tutti, given, platform)
    predicted = predict(options.tutti, unseen, platform)
    platform.with_suffix(".json").write_text(json.dumps([{**row._asdict(), "predicted": predicted[row]} for row in unseen]))
    is_met = score(name, unseen, defaults, predicted)
    for part in grouped(sorted(unseen, key=lambda row: (row.ranks, row.ranks_per_node)),
                        lambda row: (row.ranks, row.ranks_per_node)):
        score(f"  {part[0].ranks} ranks, {part[0].ranks_per_node} per node", part, defaults, predicted)
    return is_met


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("machines", nargs="*", default=list(MACHINES), help=" or ".join(MACHINES))
    parser.add_argument("--tutti", default=str(Path(__file__).resolve().parents[1] / "build/bin/tutti"))
    parser.add_argument("--most-ranks", type=int, default=sys.maxsize, help="leave out larger jobs, for a quick look")
    parser.add_argument("--keep", type=Path, metavar="FOLDER", help="for the platforms and every prediction")
    options = parser.parse_args()
    if "TUTTI_REFERENCE_DATA" not in os.environ:
        print("skipped: TUTTI_REFERENCE_DATA is not set")
        return 0
    print(f"{'':24}  rows  median error  calls  picks  library's default")
    with tempfile.TemporaryDirectory() as scratch:
        folder = options.keep or Path(scratch)
        folder.mkdir(parents=True, exist_ok=True)
        results = [judge(name, options, folder) for name in options.machines]
    print(f"targets: a median error of {ERROR_TARGET:.0%}, and picks within {PICK_TARGET:.2f} of the best")
    return int(not all(results))


if __name__ == "__main__":
    sys.exit(main())
