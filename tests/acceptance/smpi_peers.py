"""Runs one MPI program under both smpirun and `tutti run`, with the same flags."""

import argparse
import os
import subprocess
from dataclasses import dataclass
from pathlib import Path

HERE = Path(__file__).resolve().parent
CHECKOUT = HERE.parent.parent
SAME_MODEL = ["--cfg=network/optim:Full", "--cfg=smpi/simulate-computation:no"]


class RunFailed(Exception):
    pass


def argument_parser(description: str | None) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--tutti", default=str(CHECKOUT / "build/bin/tutti"))
    parser.add_argument("--smpirun", default="smpirun")
    parser.add_argument("--smpicc", default="smpicc")
    parser.add_argument("--mpicc", default="mpicc.mpich")
    parser.add_argument("--only", default="", help="run the cases whose name matches this regular expression")
    return parser


def write_platform(folder: Path, name: str, body: str) -> Path:
    path = folder / f"{name}.xml"
    path.write_text(
        '<?xml version="1.0"?>\n<!DOCTYPE platform SYSTEM "https://simgrid.org/simgrid.dtd">\n'
        f'<platform version="4.1">\n{body}\n</platform>\n'
    )
    return path


def printed_times(output: str) -> dict[int, float]:
    """The largest SECONDS for each KEY among the lines `time KEY SECONDS`."""
    times: dict[int, float] = {}
    for words in (line.split() for line in output.splitlines() if line.startswith("time ")):
        times[int(words[1])] = max(float(words[2]), times.get(int(words[1]), 0.0))
    return times


@dataclass
class Job:
    platform: Path
    hosts: list[str]
    flags: list[str]
    arguments: list[str]


class Peers:
    def __init__(self, options: argparse.Namespace, source: Path, folder: Path) -> None:
        self.options = options
        self.folder = folder
        self.for_smpi = folder / f"{source.stem}.smpi"
        self.for_tutti = folder / source.stem
        for compiler, program in ((options.smpicc, self.for_smpi), (options.mpicc, self.for_tutti)):
            subprocess.run([compiler, "-O1", "-w", source, "-o", program], check=True)

    def smpi(self, job: Job) -> str:
        return self._run([self.options.smpirun], self.for_smpi, job)

    def tutti(self, job: Job) -> str:
        return self._run([os.path.abspath(self.options.tutti), "run"], self.for_tutti, job)

    def _run(self, launcher: list[str], program: Path, job: Job) -> str:
        hostfile = self.folder / "hosts"
        hostfile.write_text("".join(f"{host}\n" for host in job.hosts))
        placement = ["-np", str(len(job.hosts)), "-platform", str(job.platform), "-hostfile", str(hostfile)]
        # timeout(1) ends the launcher's whole process group.
        command = ["timeout", "30", *launcher, *placement, *SAME_MODEL, *job.flags, str(program), *job.arguments]
        result = subprocess.run(command, capture_output=True, text=True, cwd=self.folder, stdin=subprocess.DEVNULL)
        # smpirun exits with 0 after a deadlock.
        if result.returncode != 0 or "Deadlock detected" in result.stderr:
            causes = [line for line in result.stderr.splitlines() if "CRITICAL" in line or line.startswith("tutti:")]
            raise RunFailed(f"{Path(launcher[0]).name} failed: {causes[-1][-160:] if causes else result.returncode}")
        return result.stdout
