#!/usr/bin/env python3
"""Times Tutti beside SimGrid's smpirun on this machine, and prints the ratios. See docs/performance.md."""

import argparse
import json
import re
import statistics
import subprocess
import sys
import tempfile
import threading
import time
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
PLATFORM = ROOT / "platforms/fat-tree-1024.xml"
SMPI_SELECTOR = {"openmpi": "ompi", "mvapich2": "mvapich2"}

# Ranks, ranks per node, selector, and the arguments of workload.c.
RUN_CASES = [
    (1024, 16, "openmpi", "allreduce 8 20"),
    (1024, 16, "mvapich2", "allreduce 262144 2"),
    (1024, 16, "openmpi", "bcast 1048576 2"),
    (128, 16, "openmpi", "alltoall 1024 2"),
    (256, 16, "mvapich2", "allgather 2048 2"),
    (4096, 16, "openmpi", "barrier 4 1"),
    (1024, 16, "openmpi", "halo 4096 10"),
    (2, 1, "openmpi", "pingpong 8 100000"),
]
# Ranks, collective, bytes, and the same call as a line of a trace.
BENCH_CASES = [
    (1024, "allreduce", 262144, "allreduce 65536 0 1"),
    (1024, "bcast", 1048576, "bcast 262144 0 1"),
    (128, "alltoall", 1024, "alltoall 256 256 1 1"),
    (4096, "barrier", 0, "barrier"),
]


@dataclass
class Timing:
    seconds: float
    mebibytes: float
    output: str

    def number(self, pattern: str) -> float:
        match = re.search(pattern, self.output)
        if not match:
            sys.exit(f"no {pattern!r} in:\n{self.output}")
        return float(match[1])


def memory_in_use() -> float:
    """The machine's memory that processes hold, with the kernel's share for them, in MiB."""
    kinds = ("AnonPages", "Shmem", "PageTables", "KernelStack", "SUnreclaim")
    lines = (line.split() for line in Path("/proc/meminfo").read_text().splitlines())
    return sum(int(line[1]) for line in lines if line[0].rstrip(":") in kinds) / 1024


def time_once(command: Sequence[object]) -> Timing:
    samples = [memory_in_use()]
    finished = threading.Event()

    def sample() -> None:
        while not finished.wait(0.02):
            samples.append(memory_in_use())

    sampler = threading.Thread(target=sample, daemon=True)
    sampler.start()
    start = time.perf_counter()
    result = subprocess.run(list(map(str, command)), stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
    seconds = time.perf_counter() - start
    finished.set()
    sampler.join()
    if result.returncode != 0:
        sys.exit(f"{command} failed:\n{result.stdout[-2000:]}")
    return Timing(seconds, max(samples) - samples[0], result.stdout)


def row(label: str, *cells: str) -> None:
    print(f"{label:<46}" + "".join(f"{cell:>13}" for cell in cells), flush=True)


class Suite:
    def __init__(self, build: Path, scratch: Path, pause: float) -> None:
        self.build, self.scratch, self.pause = build, scratch, pause
        self.tutti = build / "bin/tutti"
        self.curves: dict[str, dict[int, float]] = defaultdict(dict)  # wall seconds by ranks, for the plot

    def timed(self, command: Sequence[object]) -> Timing:
        """A first run, for either tool: after a pause, in which a virtual machine hands its free memory back."""
        time.sleep(self.pause)
        return time_once(command)

    def placement(self, ranks: int, per_node: int) -> list[object]:
        return ["-np", ranks, "--ppn", per_node, "--platform", PLATFORM]

    def smpirun(self, ranks: int, per_node: int, selector: str = "openmpi") -> list[object]:
        hosts = self.scratch / "hosts"
        hosts.write_text("".join(f"n{rank // per_node}\n" for rank in range(ranks)))
        selection = f"--cfg=smpi/coll-selector:{SMPI_SELECTOR[selector]}"
        return ["smpirun", "-np", ranks, "-platform", PLATFORM, "-hostfile", hosts, selection]

    def replay(self, ranks: int, line: str) -> list[object]:
        files = [self.scratch / f"rank-{rank}.txt" for rank in range(ranks)]
        for rank, file in enumerate(files):
            file.write_text(f"{rank} init\n{rank} {line}\n{rank} finalize\n")
        trace = self.scratch / "trace.txt"
        trace.write_text("".join(f"{file}\n" for file in files))
        return [*self.smpirun(ranks, 16), "-replay", trace]

    def smpicc(self, source: str) -> Path:
        program = self.scratch / Path(source).stem
        subprocess.run(["smpicc", "-O2", str(ROOT / source), "-o", str(program), "-lm"], check=True)
        return program

    def workload(self, ranks: int, per_node: int, arguments: str, selector: str = "openmpi", *more: str) -> list[object]:
        options = [*self.placement(ranks, per_node), "--selector", selector, *more]
        return [self.tutti, "run", *options, self.build / "bench/workload", *arguments.split()]

    def compare(self, label: str, ours: Timing, theirs: Timing, simulated: Sequence[float] = ()) -> float:
        ratio = theirs.seconds / ours.seconds
        memory = [f"{timing.mebibytes:.0f}" if timing.seconds > 0.05 else "-" for timing in (ours, theirs)]
        row(label, f"{ours.seconds:.3f}", f"{theirs.seconds:.2f}", f"{ratio:.1f}", *memory,
            *(f"{seconds * 1e6:.2f}" for seconds in simulated))
        return ratio

    def heading(self, title: str) -> None:
        row(f"\n{title:<46}", "Tutti s", "SMPI s", "ratio", "Tutti MiB", "SMPI MiB", "Tutti sim us", "SMPI sim us")

    def summarise(self, ratios: list[float]) -> None:
        print(f"geometric mean {statistics.geometric_mean(ratios):.1f}, least {min(ratios):.1f}")

    def run(self) -> None:
        self.heading("tutti run and smpirun")
        program = self.smpicc("bench/workload.c")
        ratios = []
        for ranks, per_node, selector, arguments in RUN_CASES:
            ours = self.timed(self.workload(ranks, per_node, arguments, selector))
            ours_off = time_once(self.workload(ranks, per_node, arguments, selector, "--compute", "off"))
            # By default SMPI times computation too, but charges next to nothing for it.
            theirs = self.timed([*self.smpirun(ranks, per_node, selector), program, *arguments.split()])
            simulated = [timing.number(r"seconds (\S+) wrong 0") for timing in (ours_off, theirs)]
            ratios.append(self.compare(f"{ranks} ranks, {selector}, {arguments}", ours, theirs, simulated))
        self.summarise(ratios)

    def bench(self) -> None:
        self.heading("tutti bench and smpirun -replay")
        ratios = []
        for ranks, collective, size, line in BENCH_CASES:
            call = [collective, "--bytes", size, "--selector", "openmpi", "--json"]
            ours = self.timed([self.tutti, "bench", *call, *self.placement(ranks, 16)])
            theirs = self.timed(self.replay(ranks, line))
            simulated = [json.loads(ours.output)[0]["seconds"], theirs.number(r"Simulation time (\S+)")]
            ratios.append(self.compare(f"{ranks} ranks, {collective} of {size} bytes", ours, theirs, simulated))
        self.summarise(ratios)

    def compute(self) -> None:
        self.heading("bound by computation")
        ours = self.timed([self.tutti, "run", *self.placement(16, 16), self.build / "examples/n_body"])
        theirs = self.timed([*self.smpirun(16, 16), "--cfg=smpi/host-speed:20Gf", self.smpicc("examples/n_body.c")])
        self.compare("16 ranks, n_body", ours, theirs)

    def scale(self) -> None:
        row(f"\n{'tutti bench on the built-in cluster':<46}", "seconds", "MiB", "messages", "ns/message")
        calls = [("allreduce", "recursive_doubling", 4**power) for power in range(5, 11)]
        calls += [(*call, ranks) for call in (("allgather", "ring"), ("alltoall", "pairwise")) for ranks in (1024, 4096)]
        for collective, algorithm, ranks in calls:
            options = ["--algorithm", algorithm, "-np", ranks, "--ppn", 16, "--bytes", 8, "--json"]
            timing = time_once(["/usr/bin/time", "-f", "peak %M", self.tutti, "bench", collective, *options])
            self.curves[f"tutti bench, {collective} by {algorithm.replace('_', ' ')}"][ranks] = timing.seconds
            messages = timing.number(r'"messages": ?(\d+)')
            peak = timing.number(r"peak (\d+)") / 1024
            row(f"{ranks} ranks, {collective} by {algorithm}", f"{timing.seconds:.3f}", f"{peak:.0f}", f"{messages:.0f}",
                f"{timing.seconds / messages * 1e9:.0f}")

    def processes(self) -> None:
        row(f"\n{'tutti run with many processes or calls':<46}", "seconds", "MiB", "us/rank", "KiB/rank")
        for ranks in (1024, 4096, 16384):
            timing = time_once([self.tutti, "run", *self.placement(ranks, 16), self.build / "bench/start_up"])
            self.curves["tutti run, start and one barrier"][ranks] = timing.seconds
            row(f"{ranks} ranks start, meet and end", f"{timing.seconds:.2f}", f"{timing.mebibytes:.0f}",
                f"{timing.seconds / ranks * 1e6:.0f}", f"{timing.mebibytes * 1024 / ranks:.0f}")
        for calls in (10_000, 1_000_000):
            timing = time_once(["/usr/bin/time", "-f", "peak %M", *self.workload(2, 1, f"allreduce 8 {calls}")])
            peak = timing.number(r"peak (\d+)") / 1024
            row(f"{calls} calls on 2 ranks, largest process", f"{timing.seconds:.2f}", f"{peak:.1f}")

    def micro(self) -> None:
        row(f"\n{'cost of one':<46}", "Tutti us", "floor us", "ratio")
        floors = json.loads(time_once([self.build / "bench/floors"]).output)
        costs = [
            ("8-byte message, over a lone process switch", 2, "pingpong 8", 100_000, 2, "lone_switch"),
            ("barrier call per rank, over a batched switch", 1024, "barrier 4", 50, 1024, "batched_switch"),
            ("1 MiB message, over one memcpy", 2, "pingpong 1048576", 1000, 2, "copy_mebibyte"),
        ]
        for label, ranks, pattern, repeats, per_repeat, floor in costs:
            few, many = (time_once(self.workload(ranks, 16, f"{pattern} {count}")).seconds for count in (1, 1 + repeats))
            each = (many - few) / repeats / per_repeat
            row(label, f"{each * 1e6:.2f}", f"{floors[floor] * 1e6:.2f}", f"{each / floors[floor]:.1f}")

    def plot(self, path: str) -> None:
        import matplotlib.pyplot as pyplot

        for ranks in (1024, 2048, 4096):
            command = [*self.replay(ranks, "allreduce 2 0 1"), "--cfg=smpi/allreduce:rdb"]
            self.curves["smpirun -replay, allreduce by recursive doubling"][ranks] = time_once(command).seconds
        pyplot.rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "tutti", "font.family": "sans-serif"})
        figure, panel = pyplot.subplots(figsize=(7.5, 4.4), layout="constrained")
        for (label, curve), marker in zip(self.curves.items(), "os^Dv"):
            panel.plot(list(curve), list(curve.values()), marker=marker, label=label)
        panel.set(xscale="log", yscale="log", xlabel="ranks, 16 per node", ylabel="wall time, seconds")
        panel.set_xticks([4**power for power in range(5, 11)], minor=False)
        panel.minorticks_off()
        panel.xaxis.set_major_formatter("{x:,.0f}")
        panel.yaxis.set_major_formatter("{x:g}")
        panel.legend(frameon=False)
        figure.savefig(path, metadata={"Date": None})


PARTS: dict[str, Callable[[Suite], None]] = {
    part.__name__: part for part in (Suite.run, Suite.bench, Suite.compute, Suite.scale, Suite.processes, Suite.micro)
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=PARTS, default=list(PARTS))
    parser.add_argument("--build", type=Path, default=ROOT / "build")
    parser.add_argument("--pause", type=float, default=15, help="idle seconds before each timed run")
    parser.add_argument("--plot", metavar="FILE.svg", help="time against ranks; needs matplotlib")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        suite = Suite(options.build, Path(scratch), options.pause)
        for part in options.only:
            PARTS[part](suite)
        if options.plot:
            suite.plot(options.plot)


if __name__ == "__main__":
    main()
