#!/usr/bin/env python3
"""Holds `tutti run`, with default settings, against known work and against real runs. See docs/accuracy.md.

The parts `repeats` and `node` take LAMMPS and PETSc from conda-forge environments, and their inputs from the folder
applications/ of TUTTI_REFERENCE_DATA. The part `testbed` needs root. Nothing else should run meanwhile.
"""

import argparse
import json
import os
import re
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
Command = Sequence[object]
# Ranks, microseconds of work in a step, and steps.
KNOWN_WORK = [(16, 20, 2000), (64, 20, 1000), (256, 20, 400), (16, 200, 200), (64, 200, 100), (256, 200, 40),
              (16, 2000, 20), (64, 2000, 10), (256, 2000, 5)]
IMBALANCES = ["even", "heavy", "growing", "moving"]
TIMED_SCRIPT = """import runpy, sys
from petsc4py import PETSc
sys.argv.pop(0)
PETSc.COMM_WORLD.barrier()
start = PETSc.Log.getTime()
for _ in range(10): runpy.run_path(sys.argv[0])
PETSc.Sys.Print(f"solved in {(PETSc.Log.getTime() - start) * 1e3} ms")"""


def output_of(command: Command) -> str:
    result = subprocess.run(list(map(str, command)), capture_output=True, text=True)
    if result.returncode != 0:
        sys.exit(f"{command} failed:\n{result.stdout[-1000:]}{result.stderr[-1000:]}")
    return result.stdout


def seconds_of(command: Command) -> float:
    """What the program itself says that its timed loop took."""
    output = output_of(command)
    if match := re.search(r"Loop time of (\S+)", output):
        return float(match[1])
    return float(re.findall(r" in (\S+) ms", output)[0]) * 1e-3


@contextmanager
def busy_processes(count: int) -> Iterator[None]:
    with ExitStack() as stack:
        for _ in range(count):
            stack.callback(stack.enter_context(subprocess.Popen([sys.executable, "-c", "while True: pass"])).kill)
        yield


@dataclass
class Comparison:
    label: str
    real: list[float]
    predicted: list[float]

    @property
    def error(self) -> float:
        return statistics.median(self.predicted) / statistics.median(self.real) - 1


class Suite:
    def __init__(self, options: argparse.Namespace, scratch: Path) -> None:
        self.options, self.scratch = options, scratch
        self.build: Path = options.build.resolve()
        self.tutti = self.build / "bin/tutti"
        self.demo = self.build / "examples/conjugate_gradient"
        self.inputs = Path(os.environ.get("TUTTI_REFERENCE_DATA", "")) / "applications"
        self.comparisons: list[Comparison] = []
        self.missed: list[str] = []

    def judge(self, label: str, error: float, target: float) -> str:
        if abs(error) > target:
            self.missed.append(label)
        return f"{error:+.1%}"

    def simulated(self, ranks: int, *words: object) -> Command:
        return [self.tutti, "run", "-np", ranks, *words]

    def lammps(self) -> Command:
        return [self.options.lammps / "bin/lmp", "-in", self.inputs / "melt.lammps", "-log", "none"]

    def known(self) -> None:
        def step_and_work(ranks: int, *arguments: object, compute: str = "measured") -> list[float]:
            output = output_of(self.simulated(ranks, "--compute", compute, self.build / "bench/known_work", *arguments))
            return [float(word) for word in output.split()[1::2]]

        for beside in (0, 2):
            print(f"\nknown work, beside {beside} busy processes\n| Ranks | µs | {' | '.join(IMBALANCES)} |")
            with busy_processes(beside):
                for ranks, microseconds, steps in KNOWN_WORK:
                    messages, _ = step_and_work(ranks, "even", 0, 20, compute="off")
                    times = [step_and_work(ranks, imbalance, microseconds, steps) for imbalance in IMBALANCES]
                    label = f"{microseconds} µs on {ranks} ranks"
                    errors = [self.judge(label, step / (work + messages) - 1, 0.1) for step, work in times]
                    print(f"| {ranks} | {microseconds} | {' | '.join(errors)} |", flush=True)

    def repeats(self) -> None:
        demo = self.simulated(64, "--ppn", 16, self.demo)
        programs = {"the demo": demo}
        if self.options.lammps:
            programs["LAMMPS on 256 ranks"] = self.simulated(256, "--ppn", 16, *self.lammps())
        medians = {}
        for label, command in programs.items():
            times = [seconds_of(command) for _ in range(5)]
            medians[label] = statistics.median(times)
            spread = self.judge(f"repeats of {label}", max((time / medians[label] - 1 for time in times), key=abs), 0.05)
            print(f"{label}: {medians[label] * 1e3:.2f} ms in the median of five runs, at worst {spread}", flush=True)
        messages = seconds_of(self.simulated(64, "--ppn", 16, "--compute", "off", self.demo))
        work = seconds_of(self.simulated(1, self.demo)) / 64
        error = self.judge("the demo", medians["the demo"] / (messages + work) - 1, 0.2)
        print(f"the demo is {error} from its messages' {messages * 1e3:.2f} ms plus its work's {work * 1e3:.2f} ms")

    def calibrated(self, launcher: Command, name: str) -> Path:
        platform = self.scratch / f"{name}.toml"
        if not platform.exists():
            output_of([*launcher, self.tutti, "calibrate", "--seconds", self.options.seconds, "-o", platform])
        return platform

    def compare(self, label: str, real: Command, simulated: Command) -> None:
        # In turns, because the speed of a shared machine drifts.
        self.add_row(label, [(seconds_of(real), seconds_of(simulated)) for _ in range(5)])

    def compare_replay(self, label: str, launcher: Command, program: Path, platform: Path) -> None:
        recording = self.scratch / "job.rec"
        job = [*launcher, self.tutti, "exec", "--record", recording, program]
        result = subprocess.run(list(map(str, job)), capture_output=True, text=True, check=True)
        [(number, unit)] = re.findall(r"recorded (\S+) (m?s) of real time", result.stderr)
        replay = json.loads(output_of([self.tutti, "replay", recording, "--platform", platform, "--json"]))
        self.add_row(label, [(float(number) * (1e-3 if unit == "ms" else 1), replay["simulated_seconds"])])

    def add_row(self, label: str, runs: list[tuple[float, float]]) -> None:
        row = Comparison(label, [run[0] for run in runs], [run[1] for run in runs])
        self.comparisons.append(row)
        print(f"| {label} | {statistics.median(row.real) * 1e3:.0f} | {min(row.real) * 1e3:.0f} to {max(row.real) * 1e3:.0f} | "
              f"{statistics.median(row.predicted) * 1e3:.0f} | {self.judge(label, row.error, 0.1)} |", flush=True)

    def node(self) -> None:
        programs: list[tuple[str, object, Command]] = [("conjugate gradients", "mpiexec.mpich", [self.demo])]
        if self.options.lammps:
            programs.append(("LAMMPS", self.options.lammps / "bin/mpiexec", self.lammps()))
        if self.options.petsc:
            script = [self.options.petsc / "bin/python", "-c", TIMED_SCRIPT, self.inputs / "petsc_poisson.py"]
            programs.append(("PETSc", self.options.petsc / "bin/mpiexec", script))
        platform = self.calibrated(["mpiexec.mpich", "-n", 2], "node")
        for name, launcher, program in programs:
            self.compare(f"{name}, 2 ranks of one node", [launcher, "-n", 2, *program],
                         self.simulated(2, "--platform", platform, "--selector", "mpich", *program))

    def testbed(self) -> None:
        testbed = ROOT / "bench/testbed"
        output_of([testbed, "up"])
        try:
            platform = self.calibrated([testbed, "mpirun"], "testbed")
            for name, source in (("stencil", "stencil"), ("conjugate gradients", "conjugate_gradient"), ("FFT", "fft")):
                output_of(["mpicc.openmpi", "-O2", ROOT / f"examples/{source}.c", "-lm", "-o", self.scratch / "openmpi"])
                cluster = ["--ppn", 1, "--platform", platform, "--selector", "openmpi"]
                self.compare(f"{name}, 8 hosts of the testbed", [testbed, "mpirun", self.scratch / "openmpi"],
                             self.simulated(8, *cluster, self.scratch / "openmpi"))
                self.compare_replay(f"{name}, recorded there and replayed", [testbed, "mpirun"], self.scratch / "openmpi", platform)
        finally:
            output_of([testbed, "down"])

    def plot(self, path: str) -> None:
        import matplotlib.pyplot as pyplot

        pyplot.rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "tutti", "font.family": "sans-serif"})
        figure, panel = pyplot.subplots(figsize=(7.5, 3.4), layout="constrained")
        panel.axvspan(-10, 10, color="0.93")
        for height, row in enumerate(self.comparisons):
            for times, shift, style, label in ((row.real, -0.15, "C0o", "real"), (row.predicted, 0.15, "C1s", "predicted")):
                errors = [100 * (time / statistics.median(row.real) - 1) for time in times]
                panel.plot(errors, [height + shift] * len(times), style, alpha=0.7, label=None if height else label)
        panel.set_yticks(range(len(self.comparisons)), [row.label for row in self.comparisons])
        panel.invert_yaxis()
        panel.set_xlabel("time of each run, in % from the median real run")
        figure.legend(frameon=False, ncols=2, loc="upper right")
        figure.savefig(path, metadata={"Date": None})


PARTS = {part.__name__: part for part in (Suite.known, Suite.repeats, Suite.node, Suite.testbed)}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=PARTS, default=list(PARTS))
    parser.add_argument("--build", type=Path, default=ROOT / "build")
    parser.add_argument("--lammps", type=Path, metavar="ENVIRONMENT", help="with bin/lmp and bin/mpiexec")
    parser.add_argument("--petsc", type=Path, metavar="ENVIRONMENT", help="with petsc4py and bin/mpiexec")
    parser.add_argument("--seconds", type=float, default=60, help="of each calibration")
    parser.add_argument("--keep", type=Path, metavar="FOLDER", help="keeps the calibrated platforms, and uses them again")
    parser.add_argument("--plot", metavar="FILE.svg", help="predicted against real times; needs matplotlib")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        suite = Suite(options, (options.keep or Path(scratch)).resolve())
        for part in options.only:
            PARTS[part](suite)
        if options.plot:
            suite.plot(options.plot)
    print("missed: " + "; ".join(dict.fromkeys(suite.missed)) if suite.missed else "all within their targets")
    return int(bool(suite.missed))


if __name__ == "__main__":
    sys.exit(main())
