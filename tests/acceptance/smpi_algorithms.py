#!/usr/bin/env python3
"""Holds every algorithm that has an `smpi:` alias against smpirun in Full mode. Fails if one is off by more than 5% and
docs/coming-from-smpi.md gives no cause for it."""

import json
import re
import subprocess
import sys
import tempfile
from pathlib import Path

from smpi_peers import CHECKOUT, HERE, Job, Peers, RunFailed, argument_parser, printed_times, write_platform

TOLERANCE = 0.05
BLOCK_SIZES = [1024, 16384, 65536]
VECTOR_SIZES = [1024, 65536, 1048576]
SIZES = {"barrier": [0], "bcast": VECTOR_SIZES, "reduce": VECTOR_SIZES, "allreduce": VECTOR_SIZES}
# Unlike Tutti, SMPI minds the case of a name.
CAPITALISED = {
    "allgather": "GB NTSLR NTSLR_NB SMP_NTS",
    "allgatherv": "GB",
    "bcast": "NTSB NTSL NTSL_Isend SMP_binary SMP_binomial SMP_linear scatter_LR_allgather",
    "reduce": "NTSL",
}
LAYOUTS = [(16, 1), (12, 1), (16, 4)]  # ranks, and ranks per host
COLLECTIVES = [*SIZES, *"reduce_scatter gather scatter allgather allgatherv alltoall alltoallv".split()]
# SMPI makes local copies by sending to itself. With one rank on a host, a free loopback takes that out of the times.
LOOPBACKS = {1: 'loopback_bw="1000TBps" loopback_lat="1ps"', 4: 'loopback_bw="8GBps" loopback_lat="100ns"'}


def fat_tree(per_host: int) -> str:
    return (
        f'<cluster id="c" prefix="n" suffix="" radical="0-15" speed="1Gf" core="{per_host}" bw="10Gbps" lat="2us" '
        f'topology="FAT_TREE" topo_parameters="2;4,4;1,2;1,1" {LOOPBACKS[per_host]}/>'
    )


def smpi_names(tutti: str) -> list[tuple[str, str]]:
    entries = json.loads(subprocess.run([tutti, "list", "--json"], capture_output=True, check=True).stdout)
    spellings = {(key, f"smpi:{name.lower()}"): name for key, names in CAPITALISED.items() for name in names.split()}
    return sorted(
        (entry["collective"], spellings.get((entry["collective"], alias), alias.removeprefix("smpi:")))
        for entry in entries
        for alias in entry["aliases"]
        if alias.startswith("smpi:") and entry["collective"] in COLLECTIVES
    )


def explained() -> set[str]:
    """COLLECTIVE/NAME, in lower case, for each `COLLECTIVE/NAME` in the manual."""
    return set(re.findall(r"`(\w+/\w+)`", (CHECKOUT / "docs/coming-from-smpi.md").read_text().lower()))


def errors(peers: Peers, collective: str, name: str) -> dict[str, float]:
    """Tutti's time over SMPI's, less 1, wherever SMPI runs the algorithm."""
    found: dict[str, float] = {}
    sizes = SIZES.get(collective, BLOCK_SIZES)
    flags = ["--cfg=smpi/coll-selector:default", f"--cfg=smpi/{collective}:{name}"]
    for ranks, per_host in LAYOUTS:
        hosts = [f"n{rank // per_host}" for rank in range(ranks)]
        platform = write_platform(peers.folder, "tree", fat_tree(per_host))
        job = Job(platform, hosts, flags, [collective, *map(str, sizes)])
        ours = printed_times(peers.tutti(job))
        try:
            theirs = printed_times(peers.smpi(job))
        except RunFailed:
            continue
        found |= {f"{ranks}/{per_host}:{size}": ours[size] / theirs[size] - 1 for size in sizes}
    return found


def main() -> int:
    options = argument_parser(__doc__).parse_args()
    verdicts: dict[str, list[str]] = {"within 5%": [], "explained": [], "SMPI fails": [], "FAILED": []}
    cases = close = 0
    with tempfile.TemporaryDirectory() as scratch:
        peers = Peers(options, HERE / "smpi_collective.c", Path(scratch))
        for collective, name in smpi_names(options.tutti):
            label = f"{collective}/{name}"
            if not re.search(options.only, label):
                continue
            found = errors(peers, collective, name)
            far = {case: error for case, error in found.items() if abs(error) > TOLERANCE}
            verdict = "within 5%" if found else "SMPI fails"
            if far or not found:
                verdict = "FAILED" if label.lower() not in explained() else "explained" if found else verdict
            verdicts[verdict].append(label)
            cases, close = cases + len(found), close + len(found) - len(far)
            details = " ".join(f"{case} {error:+.0%}" for case, error in far.items())
            print(f"{label:42} {len(found)} cases  {verdict:10} {details}", flush=True)
    print(f"{close} of {cases} cases within 5%;", ", ".join(f"{len(names)} {key}" for key, names in verdicts.items()))
    return 1 if verdicts["FAILED"] or not cases else 0


if __name__ == "__main__":
    sys.exit(main())
