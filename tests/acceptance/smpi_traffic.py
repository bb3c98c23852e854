#!/usr/bin/env python3
"""Holds point-to-point times against smpirun in Full mode: random traffic on platforms that cover the XML format and on
those in TUTTI_REFERENCE_DATA, and the benchmark's pingpong and halo. Fails if an end time is off by more than 1%."""

import os
import random
import re
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from xml.etree import ElementTree

from smpi_peers import CHECKOUT, HERE, Job, Peers, RunFailed, argument_parser, printed_times, write_platform

TOLERANCE = 0.01
# SimGrid misroutes between the chassis of a dragonfly, so such a platform only has to run.
KNOWN_TO_DIFFER = {"cluster_dragonfly"}
LOOPBACK = 'loopback_bw="1GBps" loopback_lat="1us"'
LIMITER = 'limiter_link="150MBps"'
SHARED = 'sharing_policy="SHARED"'


def cluster(hosts: int, attributes: str = "", name: str = "c") -> str:
    return (
        f'<cluster id="{name}" prefix="{name}" suffix="" radical="0-{hosts - 1}" speed="1Gf" bw="125MBps" lat="20us" '
        f"{attributes}/>"
    )


def shaped(hosts: int, topology: str, parameters: str, attributes: str = "", name: str = "c") -> str:
    return cluster(hosts, f'topology="{topology}" topo_parameters="{parameters}" {attributes}', name)


def link(name: str, megabytes: int = 100, policy: str = "SHARED") -> str:
    return f'<link id="{name}" bandwidth="{megabytes}MBps" latency="{1000 // megabytes}us" sharing_policy="{policy}"/>'


def route(tag: str, source: str, target: str, via: str, gateways: tuple[str, str] | None = None) -> str:
    through = f'gw_src="{gateways[0]}" gw_dst="{gateways[1]}"' if gateways else ""
    return f'<{tag} src="{source}" dst="{target}" {through}><link_ctn id="{via}"/></{tag}>'


def zone(name: str, routing: str, *parts: str) -> str:
    return f'<zone id="{name}" routing="{routing}">\n' + "\n".join(parts) + "\n</zone>"


def grid(routing: str) -> str:
    """Many routes of equal length over unequal links, so that the way ties are broken shows in the times."""
    draw = random.Random(1)
    hosts = [f'<host id="h{host}" speed="1Gf"/>' for host in draw.sample(range(16), 16)]
    edges = [(host, host + 1) for host in range(16) if host % 4 < 3] + [(host, host + 4) for host in range(12)]
    draw.shuffle(edges)
    links = [link(f"l{a}_{b}", draw.randint(20, 200), draw.choice(["SHARED", "FATPIPE"])) for a, b in edges]
    return zone("grid", routing, *hosts, *links, *(route("route", f"h{a}", f"h{b}", f"l{a}_{b}") for a, b in edges))


def three_sites(*more: str) -> str:
    cabinets = zone(
        "k",
        "Cluster",
        '<backbone id="spine" bandwidth="200MBps" latency="5us"/>',
        '<cabinet id="k0" prefix="k" suffix="" radical="0-3" speed="1Gf" bw="100MBps" lat="10us"/>',
        '<router id="gate"/>',
    )
    flat = cluster(4, f'bb_bw="300MBps" bb_lat="2us" {LIMITER}', "a")
    sites = [flat, cabinets, shaped(4, "TORUS", "4", LOOPBACK, "t")]
    routes = [route("zoneRoute", "a", "k", "x", ("aa_router", "gate")), route("zoneRoute", "k", "t", "y", ("k1", "t2"))]
    return zone("all", "Floyd", *sites, link("x"), link("y", 50), link("z", 10), *routes, *more)


def pair_with_bypass() -> str:
    hosts = [f'<host id="{name}" speed="1Gf"/>' for name in "ab"]
    routes = [route("route", "a", "b", "x"), route("bypassRoute", "a", "b", "y")]
    return zone("z", "Full", *hosts, link("x"), link("y", 10), *routes)


def two_trees() -> str:
    trees = [shaped(9, "FAT_TREE", "2;3,3;1,2;1,2", name=name) for name in "ab"]
    return zone("all", "Full", *trees, link("x", 1000), route("zoneRoute", "a", "b", "x", ("a0", "b0")))


PLATFORMS = {
    "flat-shared": cluster(8, f'{SHARED} {LIMITER} bb_bw="300MBps" bb_lat="5us"'),
    "flat-fatpipe": cluster(8, 'sharing_policy="FATPIPE" bb_bw="100MBps" bb_lat="5us" bb_sharing_policy="FATPIPE"'),
    "torus-limited": shaped(24, "TORUS", "4,3,2", LIMITER),
    "torus-shared": shaped(30, "TORUS", "6,5", f"{SHARED} {LOOPBACK}"),
    "tree-parallel": shaped(24, "FAT_TREE", "3;4,3,2;2,2,2;2,3,2"),
    "tree-limited": shaped(16, "FAT_TREE", "2;4,4;1,2;1,2", f"{LIMITER} {SHARED}"),
    "two-trees": two_trees(),
    "dragonfly-one-chassis": shaped(24, "DRAGONFLY", "3,2;1,1;4,1;2", LIMITER),
    "dragonfly-one-router": shaped(12, "DRAGONFLY", "1,1;4,2;1,1;3", SHARED),
    "floyd": grid("Floyd"),
    "dijkstra": grid("Dijkstra"),
    "dijkstra-cache": grid("DijkstraCache"),
    "nested": three_sites(),
    "zone-bypass": three_sites(route("bypassZoneRoute", "a", "t", "z", ("aa_router", "t0"))),
    "host-bypass": pair_with_bypass(),
}
SETTINGS = {
    "LV08": ["network/model:LV08"],
    "CM02": ["network/model:CM02"],
    "CM02-factors": ["network/model:CM02", "network/latency-factor:3", "network/bandwidth-factor:0.5"],
    "CM02-tables": ["network/model:CM02", "smpi/lat-factor:0:3", "smpi/bw-factor:0:0.5"],
    "idle-factors": ["network/latency-factor:3", "network/bandwidth-factor:0.5"],
    "tables": ["smpi/lat-factor:1000:3;0:2", "smpi/bw-factor:0:0.3;4e+05:0.8"],
    "window": ["network/TCP-gamma:10000", "network/crosstraffic:0", "network/weight-S:100"],
    "thresholds": ["smpi/async-small-thresh:4096", "smpi/send-is-detached-thresh:300000"],
    "overheads": ["smpi/ois:0:1e-4:1e-9;5000:3e-4:0", "smpi/or:0:2e-4:1e-8", "smpi/init:0.01"],
    "loopback": ["network/loopback-bw:1e7", "network/loopback-lat:1e-3"],
}


def host_names(platform: Path) -> list[str]:
    names = []
    for element in ElementTree.parse(platform).iter():
        if element.tag == "host":
            names.append(element.attrib["id"])
        if element.tag in ("cluster", "cabinet"):
            for span in (part.split("-") for part in element.attrib["radical"].split(",")):
                numbers = range(int(span[0]), int(span[-1]) + 1)
                names += [f"{element.attrib['prefix']}{number}{element.attrib['suffix']}" for number in numbers]
    return names


def traffic_cases(folder: Path) -> Iterator[tuple[str, Path, list[str]]]:
    reference = os.environ.get("TUTTI_REFERENCE_DATA")
    if reference is None:
        print("skipped: the public platforms, as TUTTI_REFERENCE_DATA is unset")
    else:
        for path in sorted(Path(reference).resolve().glob("smpi/platforms/*.xml")):
            yield path.stem, path, []
    for name, body in PLATFORMS.items():
        yield name, write_platform(folder, name, body), []
    for name, settings in SETTINGS.items():
        yield name, folder / "floyd.xml", [f"--cfg={setting}" for setting in settings]


def traffic_errors(peers: Peers, platform: Path, flags: list[str], seed: int) -> tuple[float, float]:
    """The relative error of the last rank's end, and the worst of any rank's."""
    hosts = host_names(platform)
    chosen = random.Random(seed).sample(hosts, min(len(hosts), 16))
    job = Job(platform, chosen + chosen[:4], flags, [str(seed)])
    theirs, ours = printed_times(peers.smpi(job)), printed_times(peers.tutti(job))
    worst = max(abs(ours[rank] / theirs[rank] - 1) for rank in range(len(job.hosts)))
    return abs(max(ours.values()) / max(theirs.values()) - 1), worst


def workload_error(peers: Peers, ranks: int, per_node: int, arguments: str) -> float:
    hosts = [f"n{rank // per_node}" for rank in range(ranks)]
    job = Job(CHECKOUT / "platforms/fat-tree-1024.xml", hosts, [], arguments.split())
    theirs, ours = (float(output.split("seconds ")[1].split()[0]) for output in (peers.smpi(job), peers.tutti(job)))
    return abs(ours / theirs - 1)


def main() -> int:
    parser = argument_parser(__doc__)
    parser.add_argument("--seeds", type=int, default=3, help="runs of random traffic on each platform")
    options = parser.parse_args()
    failed = []

    def report(name: str, end: float, detail: str = "") -> None:
        verdict = "ok" if end <= TOLERANCE else "differs, as expected" if name in KNOWN_TO_DIFFER else "FAILED"
        print(f"{name:28} end {end:9.5%}  {detail}{verdict}", flush=True)
        if verdict == "FAILED":
            failed.append(name)

    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        peers = Peers(options, HERE / "smpi_traffic.c", folder)
        for name, platform, flags in (case for case in traffic_cases(folder) if re.search(options.only, case[0])):
            try:
                ends, ranks = zip(*(traffic_errors(peers, platform, flags, seed) for seed in range(options.seeds)))
                report(name, max(ends), f"worst rank {max(ranks):9.5%}  ")
            except RunFailed as failure:
                print(f"{name:28} {failure}")
                failed.append(name)
        peers = Peers(options, CHECKOUT / "bench/workload.c", folder)
        pingpongs = [(2, per_node, f"pingpong {size} 100") for per_node in (1, 2) for size in (8, 65536, 1048576)]
        for count, per_node, arguments in [*pingpongs, (256, 16, "halo 4096 5"), (64, 1, "halo 262144 3")]:
            if re.search(options.only, arguments):
                report(f"{arguments}, {count}/{per_node}", workload_error(peers, count, per_node, arguments))
    print(f"failed: {', '.join(failed)}" if failed else "all within 1%")
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main())
