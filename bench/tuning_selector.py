#!/usr/bin/env python3
"""Holds the `tutti` selector against the vendors', in simulation, at sizes and rank counts that were not tuned.

Usage: tuning_selector.py TUTTI [SELECTOR]
"""

import json
import subprocess
import sys
from collections import defaultdict
from statistics import geometric_mean

VENDORS = ["openmpi", "mpich", "intel", "mvapich2"]
COLLECTIVES = "allgather allreduce alltoall barrier bcast gather reduce reduce_scatter scan scatter".split()
JOBS = [(ranks, 16) for ranks in (6, 11, 24, 40, 96, 100, 144, 192, 250, 384)] + [(12, 1), (48, 1), (24, 4), (96, 4), (48, 8)]
SIZES = "12,100,1500,6000,24000,100000,700000,3000000"
LEAST_GAIN, MOST_LOSS = 1.3, 1.1


def seconds(tutti: str, selector: str, collective: str, ranks: int, per_node: int) -> dict[int, float]:
    command = [tutti, "bench", collective, "-np", str(ranks), "--ppn", str(per_node), "--selector", selector, "--json"]
    rows = json.loads(subprocess.check_output(command + ([] if collective == "barrier" else ["--bytes", SIZES])))
    return {row["bytes"]: row["seconds"] for row in rows}


def main() -> int:
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    tutti, selector = sys.argv[1], sys.argv[2] if len(sys.argv) > 2 else "tutti"
    gains: dict[str, list[float]] = defaultdict(list)
    losses = []
    for collective in COLLECTIVES:
        for job in JOBS:
            theirs = {vendor: seconds(tutti, vendor, collective, *job) for vendor in VENDORS}
            for size, ours in seconds(tutti, selector, collective, *job).items():
                for vendor in VENDORS:
                    gains[vendor].append(theirs[vendor][size] / ours)
                losses.append((ours / min(times[size] for times in theirs.values()), collective, *job, size))
    for vendor, ratios in gains.items():
        print(f"{geometric_mean(ratios):.2f} times as fast as {vendor} (target {LEAST_GAIN})")
    over = sorted((loss for loss in losses if loss[0] > MOST_LOSS), reverse=True)
    print(f"{len(over)} of {len(losses)} calls take over {MOST_LOSS} times the best vendor's; at worst {max(losses)[0]:.2f}")
    for loss in over:
        print("  {:.2f}  {} on {} ranks, {} per node, {} bytes".format(*loss))
    return int(bool(over) or min(map(geometric_mean, gains.values())) < LEAST_GAIN)


if __name__ == "__main__":
    sys.exit(main())
