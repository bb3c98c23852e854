#!/usr/bin/env python3
"""Gives the tuner only the default's timings from Leonardo and LUMI (the PICO project), and counts what it changes.

Nothing in such rows shows that a change is safe, so there must be none, and the tuner must say what to measure.

Usage: tuning_default_only.py TUTTI [MOST_RANKS]    The default is 256.
The timings are measured/timings.tsv and measured/lumi.tsv below $TUTTI_REFERENCE_DATA.
"""

import csv
import json
import os
import subprocess
import sys
import tempfile
from collections import defaultdict
from pathlib import Path

COLUMNS = ["collective", "algorithm", "ranks", "ranks_per_node", "bytes", "seconds"]
MACHINES = [("Leonardo", "timings.tsv", "ompi", "openmpi"), ("LUMI", "lumi.tsv", "craympich", "mpich")]


def default_rows(path: Path, implementation: str, most_ranks: int) -> dict[str, list[str]]:
    """As lines of the CSV of `tutti measure`, by job."""
    jobs = defaultdict(list)
    for row in csv.DictReader(path.read_text().splitlines(), delimiter="\t"):
        if (row["implementation"], row["algorithm"]) == (implementation, "default") and int(row["ranks"]) <= most_ranks:
            row |= {"algorithm": "native", "seconds": row["median_us"] + "e-6"}
            jobs[row["job"]].append(",".join(row[column] for column in COLUMNS))
    return jobs


def main() -> int:
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    if "TUTTI_REFERENCE_DATA" not in os.environ:
        print("skipped: TUTTI_REFERENCE_DATA is not set")
        return 0
    failed = False
    for machine, name, implementation, target in MACHINES:
        jobs = default_rows(Path(os.environ["TUTTI_REFERENCE_DATA"], "measured", name), implementation,
                            int(sys.argv[2]) if len(sys.argv) > 2 else 256)
        picks: list[str] = []
        advised = 0
        for lines in jobs.values():
            with tempfile.TemporaryDirectory() as folder:
                Path(folder, "rows.csv").write_text("\n".join([",".join(COLUMNS), *lines]))
                done = subprocess.run([sys.argv[1], "tune", "--measurements", f"{folder}/rows.csv", "--target", target,
                                       "--commutative", "--json", "-o", f"{folder}/rules"], capture_output=True, text=True, check=True)
                subprocess.run([sys.argv[1], "rules", f"{folder}/rules"], capture_output=True, check=True)
            picks += [row["algorithm"] for row in json.loads(done.stdout)]
            advised += "tutti measure" in done.stderr
        changes = len(picks) - picks.count("native")
        print(f"{machine}: {changes} changes in {len(picks)} calls; {advised} of {len(jobs)} jobs say what to measure", flush=True)
        failed |= changes > 0 or advised < len(jobs) or not jobs
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
