#!/usr/bin/env python3
"""Holds the `tutti` selector against the vendors', in simulation, at sizes and rank counts that were not tuned.

It times a fixed list of calls, and then a random sample of all collectives, jobs and sizes.

Usage: tuning_selector.py TUTTI [SELECTOR [SEED]]
"""

import json
import random
import subprocess
import sys
from collections import defaultdict
from statistics import geometric_mean
from typing import NamedTuple

VENDORS = ["openmpi", "mpich", "intel", "mvapich2"]
LISTED_COLLECTIVES = "allgather allreduce alltoall barrier bcast gather reduce reduce_scatter scan scatter".split()
OTHER_COLLECTIVES = "allgatherv alltoallv alltoallw exscan gatherv reduce_scatter_block scatterv".split()
JOBS = [(ranks, 16) for ranks in (6, 11, 24, 40, 96, 100, 144, 192, 250, 384)] + [(12, 1), (48, 1), (24, 4), (96, 4), (48, 8)]
SIZES = [12, 100, 1500, 6000, 24000, 100000, 700000, 3000000]
ALL_PAIRS = ("allgather", "alltoall", "reduce_scatter")  # on many ranks, one call takes seconds to simulate
SAMPLED_JOBS, SAMPLED_SIZES = 60, 8
LEAST_GAIN, MOST_LOSS = 1.3, 1.1


class Case(NamedTuple):
    collective: str
    ranks: int
    per_node: int
    sizes: list[int]


def sampled_case(collective: str, chance: random.Random) -> Case:
    """Ranks and sizes are uniform on a logarithmic scale. Half of the jobs are rounded to full nodes."""
    most_ranks = 256 if collective.startswith(ALL_PAIRS) else 1024
    ranks = round(2 * (most_ranks / 2) ** chance.random())
    per_node = chance.choice([16, 16, chance.choice([1, 2, 4, 8, 12]), chance.randint(1, 16)])
    if chance.random() < 0.5 and ranks > per_node:
        ranks -= ranks % per_node
    sizes = {round(4 * 2 ** (20 * chance.random())) for _ in range(SAMPLED_SIZES)}
    return Case(collective, ranks, per_node, sorted(sizes))


def seconds(tutti: str, selector: str, case: Case) -> dict[int, float]:
    command = [tutti, "bench", case.collective, "-np", str(case.ranks), "--ppn", str(case.per_node), "--selector", selector]
    if case.collective != "barrier":
        command += ["--bytes", ",".join(map(str, case.sizes))]
    return {row["bytes"]: row["seconds"] for row in json.loads(subprocess.check_output([*command, "--json"]))}


def meets_targets(tutti: str, selector: str, cases: list[Case]) -> bool:
    gains: dict[str, list[float]] = defaultdict(list)
    losses = []
    for done, case in enumerate(cases):
        if sys.stderr.isatty():
            print(f"{done} of {len(cases)} jobs", end="\r", file=sys.stderr)
        theirs = {vendor: seconds(tutti, vendor, case) for vendor in VENDORS}
        for size, ours in seconds(tutti, selector, case).items():
            for vendor in VENDORS:
                gains[vendor].append(theirs[vendor][size] / ours)
            best = min(times[size] for times in theirs.values())
            losses.append((ours / best, case.collective, case.ranks, case.per_node, size))
    for vendor, ratios in gains.items():
        print(f"{geometric_mean(ratios):.2f} times as fast as {vendor} (target {LEAST_GAIN})")
    over = sorted((loss for loss in losses if loss[0] > MOST_LOSS), reverse=True)
    print(f"{len(over)} of {len(losses)} calls take over {MOST_LOSS} times the best vendor's; at worst {max(losses)[0]:.2f}")
    for loss in over:
        print("  {:.2f}  {} on {} ranks, {} per node, {} bytes".format(*loss))
    return not over and min(map(geometric_mean, gains.values())) >= LEAST_GAIN


def main() -> int:
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    tutti, selector = sys.argv[1], sys.argv[2] if len(sys.argv) > 2 else "tutti"
    seed = sys.argv[3] if len(sys.argv) > 3 else "1"
    chance = random.Random(seed)
    listed = [Case(collective, *job, SIZES) for collective in LISTED_COLLECTIVES for job in JOBS]
    collectives = LISTED_COLLECTIVES + OTHER_COLLECTIVES
    sampled = [sampled_case(collective, chance) for collective in collectives for _ in range(SAMPLED_JOBS)]
    verdicts = []
    for title, cases in (("The fixed list", listed), (f"The random sample with seed {seed}", sampled)):
        print(f"{title}:", flush=True)
        verdicts.append(meets_targets(tutti, selector, cases))
    return int(not all(verdicts))


if __name__ == "__main__":
    sys.exit(main())
