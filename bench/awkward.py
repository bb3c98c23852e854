#!/usr/bin/env python3
"""Times awkward simulations beside another build of Tutti, and prints the ratios. See docs/performance.md."""

import argparse
import json
import resource
import statistics
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent

# SimGrid clusters, on which all releases have the same model.
CLUSTERS = {
    "fat-tree.xml": 'radical="0-1023" bw="56Gbps" lat="500ns" topology="FAT_TREE" topo_parameters="2;32,32;1,16;1,1"',
    "dragonfly.xml": 'radical="0-1023" bw="100Gbps" lat="500ns" topology="DRAGONFLY" topo_parameters="8,4;4,2;8,1;4"',
    "torus.xml": 'radical="0-999" bw="40Gbps" lat="300ns" topology="TORUS" topo_parameters="10,10,10"',
}
# The arguments of `tutti bench`. Each names its algorithm, so that both builds do the same work.
CASES = [
    "alltoall -np 500 --ppn 1 --platform dragonfly --bytes 64KiB --algorithm linear",
    "allreduce -np 6000 --platform infiniband --bytes 4MiB --algorithm ring",
    "allreduce -np 3000 --ppn 12 --platform fat-tree.xml --bytes 4MiB --algorithm ring",
    "allgather -np 2500 --ppn 3 --platform torus.xml --bytes 100000 --algorithm ring",
    "allreduce -np 1100 --ppn 3 --platform dragonfly.xml --bytes 128MiB --algorithm double_binary_tree",
    "alltoall -np 190 --ppn 1 --platform torus.xml --bytes 64KiB --algorithm linear",
    "alltoall -np 700 --ppn 1 --platform dragonfly.xml --bytes 64KiB --algorithm linear",
    "alltoall -np 600 --ppn 1 --platform dragonfly.xml --bytes 64KiB --algorithm pairwise",
    "alltoall -np 1500 --ppn 16 --platform fat-tree.xml --bytes 1KiB --algorithm pairwise",
    "alltoall -np 1000 --ppn 16 --platform infiniband --bytes 1KiB --algorithm pairwise",
]


@dataclass
class Result:
    cpu_seconds: float
    predicted_seconds: float


def cpu_seconds_of_children() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def bench(tutti: Path, case: str, folder: str) -> Result:
    before = cpu_seconds_of_children()
    output = subprocess.check_output([tutti.resolve(), "bench", "--json", *case.split()], cwd=folder)
    return Result(cpu_seconds_of_children() - before, json.loads(output)[0]["seconds"])


def write_clusters(folder: Path) -> None:
    nodes = 'id="c" prefix="n" suffix="" speed="20Gf" core="16" loopback_bw="8GBps" loopback_lat="100ns"'
    for name, network in CLUSTERS.items():
        (folder / name).write_text(f'<platform version="4.1"><cluster {nodes} {network}/></platform>\n')


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("baseline", type=Path, help="the other build's tutti")
    parser.add_argument("cases", nargs="*", default=CASES, help="arguments of `tutti bench`, each case in quotes")
    parser.add_argument("--tutti", type=Path, default=ROOT / "build/bin/tutti")
    options = parser.parse_args()

    print("| `tutti bench` | Baseline, CPU s | Now, CPU s | Ratio | Predicted time |\n| --- | --: | --: | --: | --: |")
    ratios = []
    with tempfile.TemporaryDirectory() as folder:
        write_clusters(Path(folder))
        for case in options.cases:
            old, new = bench(options.baseline, case, folder), bench(options.tutti, case, folder)
            ratios.append(old.cpu_seconds / new.cpu_seconds)
            # The built-in platforms differ between releases.
            change = f"{new.predicted_seconds / old.predicted_seconds - 1:+.2%}" if ".xml" in case else ""
            print(
                f"| `{case}` | {old.cpu_seconds:.2f} | {new.cpu_seconds:.2f} | {ratios[-1]:.1f} | {change} |", flush=True
            )
    print(f"| geometric mean | | | **{statistics.geometric_mean(ratios):.1f}** | |")


if __name__ == "__main__":
    main()
