#!/usr/bin/env python3
"""Holds the default selector against the best of `tutti bench --algorithm all`, on seeded random calls.

The calls are of all collectives, on every built-in platform and on a SimGrid one.
"""

import argparse
import json
import random
import subprocess
import sys
from pathlib import Path
from statistics import geometric_mean
from typing import NamedTuple

SIMGRID_PLATFORM = str(Path(__file__).resolve().parent.parent / "platforms" / "fat-tree-1024.xml")
CORES = {"infiniband": 16, "ethernet": 16, "dragonfly": 64, "stampede": 16, SIMGRID_PLATFORM: 16}
ALL_PAIRS = ("allgather", "alltoall", "reduce_scatter")  # these get a quarter of the ranks
CLOSE, SHARE_THAT_IS_CLOSE, MOST_LOSS = 1.1, 0.95, 1.5


class Call(NamedTuple):
    collective: str
    ranks: int
    per_node: int
    size: int
    platform: str

    def words(self) -> list[str]:
        job = ["-np", str(self.ranks), "--ppn", str(self.per_node), "--platform", self.platform]
        return ["bench", self.collective, *job, "--bytes", str(self.size)]


def random_call(collectives: list[str], most_ranks: int, chance: random.Random) -> Call:
    """Ranks and sizes are uniform on a logarithmic scale. Half of the jobs are rounded to full nodes."""
    collective = chance.choice(collectives)
    platform = chance.choice(list(CORES))
    most = most_ranks / 4 if collective.startswith(ALL_PAIRS) else most_ranks
    ranks = round(2 * (most / 2) ** chance.random())
    per_node = chance.choice([CORES[platform], CORES[platform], chance.choice([1, 2, 4, 8]), chance.randint(1, 16)])
    if chance.random() < 0.5 and ranks > per_node:
        ranks -= ranks % per_node
    exponent = chance.choice([chance.randint(0, 20), 20 * chance.random(), 20 * chance.random()])
    return Call(collective, ranks, per_node, 4 * round(2**exponent), platform)


def loss(tutti: str, selector: str, call: Call) -> float:
    """The selector's time over the best."""
    command = [tutti, *call.words(), "--selector", selector, "--algorithm", "all", "--json"]
    rows = [row for row in json.loads(subprocess.check_output(command)) if row["seconds"] is not None]
    chosen = next(row["seconds"] for row in rows if row["selected"])
    return float(chosen / min(row["seconds"] for row in rows))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tutti")
    parser.add_argument("--selector", default="tutti")
    parser.add_argument("--seed", default="1")
    parser.add_argument("--calls", type=int, default=1000)
    parser.add_argument("--ranks", type=int, default=1024, help="the most in a job")
    options = parser.parse_args()

    catalogue = json.loads(subprocess.check_output([options.tutti, "list", "--json"]))
    collectives = sorted({entry["collective"] for entry in catalogue})
    chance = random.Random(options.seed)
    losses: list[tuple[float, Call]] = []
    for done in range(options.calls):
        if sys.stderr.isatty():
            print(f"{done} of {options.calls} calls", end="\r", file=sys.stderr)
        call = random_call(collectives, options.ranks, chance)
        losses.append((loss(options.tutti, options.selector, call), call))

    misses = sorted((entry for entry in losses if entry[0] > CLOSE), reverse=True)
    for ratio, call in misses:
        print(f"{ratio:.2f}  tutti {' '.join(call.words())}")
    share, worst = 1 - len(misses) / len(losses), max(losses)[0]
    print(f"{share:.1%} of {len(losses)} calls take at most {CLOSE} times the best (target {SHARE_THAT_IS_CLOSE:.0%})")
    print(f"the worst takes {worst:.2f} times (target {MOST_LOSS}); the geometric mean is "
          f"{geometric_mean(ratio for ratio, _ in losses):.3f}")
    return int(share < SHARE_THAT_IS_CLOSE or worst > MOST_LOSS)


if __name__ == "__main__":
    sys.exit(main())
