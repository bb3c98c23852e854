#!/usr/bin/env python3
"""Runs the conformance program's collectives under every algorithm and every selector, in three placements.

Needs the tests built (`make test`). Each run forces one algorithm for every collective that has any left to try.
"""

import argparse
import itertools
import json
import subprocess
import sys
import tempfile
from collections import defaultdict
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
SELECTORS = ["tutti", "mvapich2", "intel", "openmpi", "openmpi5", "mpich", "mpich-generic", "mpich5", "mvapich",
             "mvapich2-frontera"]
CLUSTER = '<cluster id="c" prefix="n" suffix="" radical="0-3" speed="1Gf" core="4" bw="10GBps" lat="1us"/>'


def placements(folder: Path) -> dict[str, list[str]]:
    platform, hostfile = folder / "cluster.xml", folder / "cyclic"
    platform.write_text(f'<platform version="4.1">{CLUSTER}</platform>')
    hostfile.write_text("".join(f"n{rank % 4}\n" for rank in range(13)))
    return {
        "7 ranks, one a node": ["-np", "7", "--ppn", "1"],
        "16 ranks in blocks": ["-np", "16", "--ppn", "4"],
        "13 ranks, cyclic": ["-np", "13", "--platform", str(platform), "--hostfile", str(hostfile)],
    }


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, default=ROOT / "build")
    build = parser.parse_args().build
    tutti = build / "bin/tutti"

    catalogue = defaultdict(list)
    for entry in json.loads(subprocess.check_output([tutti, "list", "--json"])):
        catalogue[entry["collective"]].append(f"{entry['collective']}={entry['name']}")
    choices = {f"selector {name}": ["--selector", name] for name in SELECTORS}
    for turn, forced in enumerate(itertools.zip_longest(*catalogue.values()), start=1):
        choices[f"algorithm {turn} of each"] = [word for spec in forced if spec for word in ("--algorithm", spec)]

    failures = 0
    never_ran = {spec for specs in catalogue.values() for spec in specs}
    with tempfile.TemporaryDirectory() as folder:
        report = Path(folder, "report.json")
        for (place, where), (choice, how) in itertools.product(placements(Path(folder)).items(), choices.items()):
            command = [tutti, "run", "-q", "--compute", "off", "--report", report, *where, *how]
            command += [build / "tests/conformance/conformance", "collectives"]
            result = subprocess.run(command, text=True, capture_output=True)
            passed = result.returncode == 0 and "collectives: passed" in result.stdout
            print(f"{'passed' if passed else 'FAILED'}  {place}, {choice}", flush=True)
            if passed:
                rows = json.loads(report.read_text())["collectives"]
                never_ran -= {f"{row['collective']}={row['algorithm'].partition('(')[0]}" for row in rows}
            else:
                failures += 1
                print(*how, "\n" + result.stderr[:2000])
    # A forced algorithm gives way to the selector's choice for a call whose shape it does not accept.
    print(f"{failures} runs failed; algorithms that never ran: {', '.join(sorted(never_ran)) or 'none'}")
    return 1 if failures or never_ran else 0


if __name__ == "__main__":
    sys.exit(main())
