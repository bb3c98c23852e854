#!/usr/bin/env python3
"""Runs other people's MPI binaries, unmodified, under `tutti run`, and checks their own verdicts.

    real_programs.py --programs FOLDER [CHECK...]

What is missing is fetched into the first FOLDER, with micromamba and apt-get.
A CHECK selects those whose names contain it.
"""

import argparse
import os
import re
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
CONDA_PACKAGES = {
    "mvapich": ["mvapich=4.1"],
    "impi": ["impi_rt=2021.17.0"],
    "mpi4py": ["mpich", "mpi4py", "numpy", "python=3.12"],
}
DEBIAN_PACKAGES = ["netpipe-mpich2", "scalapack-mpi-test", "scalapack-test-common", "libscalapack-mpich2.2"]

MOVING = "allgather allgatherv alltoall alltoallv alltoallw".split()
REDUCING = "allreduce reduce reduce_scatter reduce_scatter_block".split()
COLLECTIVES = MOVING + REDUCING + "bcast gather gatherv scatter scatterv".split()


class Programs:
    def __init__(self, folders: list[Path]) -> None:
        self.folders = [folder.resolve() for folder in folders]

    def prefix(self, name: str) -> Path:
        for folder in self.folders:
            if (folder / name).exists():
                return folder / name
        prefix = self.folders[0] / name
        if name in CONDA_PACKAGES:
            packages = CONDA_PACKAGES[name]
            subprocess.run(["micromamba", "create", "-qy", "-p", prefix, "-c", "conda-forge", *packages], check=True)
            return prefix
        with tempfile.TemporaryDirectory() as downloads:
            subprocess.run(["apt-get", "download", "-qq", *DEBIAN_PACKAGES], cwd=downloads, check=True)
            prefix.mkdir(parents=True)
            for package in Path(downloads).glob("*.deb"):
                subprocess.run(["dpkg", "-x", package, prefix], check=True)
        return prefix

    def find(self, name: str, pattern: str) -> Path:
        return next(self.prefix(name).glob(pattern))


@dataclass
class Check:
    name: str
    ranks: int
    command: Callable[[Path], list[str | Path]]  # given the working folder, which it may prepare
    passed: Callable[[str], bool]  # given the output
    options: list[str | Path] = field(default_factory=lambda: ["--ppn", "4"])


def has(pattern: str, times: int = 1) -> Callable[[str], bool]:
    return lambda output: len(re.findall(pattern, output, re.M)) == times and "Fail" not in output


def osu_checks(programs: Programs) -> Iterator[Check]:
    def osu(name: str, ranks: int, sizes: int, *more: str, label: str = "", **options: list[str | Path]) -> Check:
        """Validates `sizes` message sizes from 4 bytes up."""
        arguments = ["-c", "-m", f"4:{2 << sizes}", *(more or ["-i", "2", "-x", "1", "-u", "0"])]
        return Check(
            f"osu_{name}{label} on {ranks}",
            ranks,
            lambda _: [programs.find("mvapich", f"libexec/osu-micro-benchmarks/mpi/**/osu_{name}"), *arguments],
            has(r"^\d.*Pass$", sizes),
            **options,
        )

    platform = ROOT / "platforms/fat-tree-1024.xml"
    cluster: list[str | Path] = ["--ppn", "16", "--platform", platform, "--selector", "mvapich2", "--compute", "off"]
    yield osu("allreduce", 256, 15, "-i", "10", "-x", "2", label=" (headline)", options=cluster)
    for name in COLLECTIVES:
        yield osu(name, 7, 16)
        yield osu(name, 48, 11, options=cluster)
        yield osu(name, 256, 6, "-i", "1", "-x", "1", "-u", "0", options=cluster)
        yield osu(f"i{name}", 7, 14)
    for name in MOVING:
        yield osu(f"neighbor_{name}", 9, 14)
        yield osu(f"ineighbor_{name}", 9, 14)
    for name in "latency bw bibw latency_persistent bw_persistent bibw_persistent".split():
        yield osu(name, 2, 16, options=["--ppn", "1"])
    for name in "mbw_mr", "multi_lat":
        yield osu(name, 8, 14)


def imb_checks(programs: Programs) -> Iterator[Check]:
    def imb(name: str, ranks: int, *arguments: str) -> Check:
        return Check(
            f"IMB-{name} on {ranks}",
            ranks,
            lambda _: [programs.find("impi", f"bin/IMB-{name}"), *arguments],
            has("All processes entering MPI_Finalize"),
        )

    yield imb("MPI1", 32, "-msglog", "2:8", "-iter", "5")
    yield imb("NBC", 8, "-msglog", "2:4", "-iter", "5", "-npmin", "8")
    yield imb("P2P", 8, "-msglog", "2:8", "-iter", "5", "-pause", "0")


def netpipe_checks(programs: Programs) -> Iterator[Check]:
    def netpipe(*arguments: str) -> Callable[[Path], list[str | Path]]:
        return lambda _: [programs.find("debian", "usr/bin/NPmpich2"), "-n", "5", "-o", "np.out", *arguments]

    def near_the_link_speed(output: str) -> bool:
        """NetPIPE times with gettimeofday, in units of 2^20 bit/s. No real clock would give this slow link's speed."""
        speeds = [float(speed) * 2**20 for speed in re.findall(r"--> *([\d.]+) Mbps", output)]
        return bool(speeds) and abs(max(speeds) / 10e6 - 1) < 0.01

    def slow_link(folder: Path) -> list[str | Path]:
        cluster = '<cluster id="c" prefix="n" suffix="" radical="0-1" speed="1Gf" bw="10Mbps" lat="1us"/>'
        (folder / "slow.xml").write_text(f'<platform version="4.1">{cluster}</platform>')
        return netpipe("-u", "1048576", "-p", "0")(folder)

    yield Check("NetPIPE integrity", 2, netpipe("-i", "-u", "4096"), has("Integrity check passed", 20), ["--ppn", "1"])
    options = "--ppn 1 --platform slow.xml --cfg smpi/bw-factor:0:1 --compute off".split()
    yield Check("NetPIPE bandwidth", 2, slow_link, near_the_link_speed, [*options])


def scalapack_checks(programs: Programs) -> Iterator[Check]:
    def scalapack(program: str, data: str) -> Check:
        def command(folder: Path) -> list[str | Path]:
            binary = programs.find("debian", f"usr/lib/*/scalapack/mpich-tests/{program}")
            shutil.copy(binary.with_name(data), folder)
            return ["env", f"LD_LIBRARY_PATH={binary.parents[2]}", binary]

        none_failed = r"[1-9]\d* tests completed and passed.*\n +0 tests completed and failed"
        return Check(f"ScaLAPACK {program} on 4", 4, command, has(none_failed))

    yield scalapack("xdlu", "LU.dat")
    yield scalapack("xdqr", "QR.dat")
    yield scalapack("xdllt", "LLT.dat")


def language_checks(programs: Programs) -> Iterator[Check]:
    def python(script: str) -> Callable[[Path], list[str | Path]]:
        return lambda _: [programs.find("mpi4py", "bin/python"), ROOT / script]

    def fortran(source: str) -> Callable[[Path], list[str | Path]]:
        def command(folder: Path) -> list[str | Path]:
            subprocess.run(["mpif90.mpich", ROOT / "examples/fortran" / source], cwd=folder, check=True)
            return [folder / "a.out"]

        return command

    yield Check("mpi4py k-means on 64", 64, python("examples/python/k_means.py"), has("found all 4 centres on 64"))
    yield Check("mpi4py features on 5", 5, python("tests/rank/mpi4py_features.py"), has("^passed$"))
    yield Check("Fortran mpif.h", 16, fortran("token_ring.f"), has("16 hops, the last from rank 15"))
    yield Check("Fortran use mpi", 16, fortran("heat.f90"), has("total heat 1.000000"))
    yield Check("Fortran use mpi_f08", 16, fortran("integrate.f90"), has("pi is about 3.141592654"))


def run(check: Check, tutti: Path, patience: float) -> str:
    """Returns what went wrong, if anything."""
    with tempfile.TemporaryDirectory() as folder:
        command: list[str | Path] = [tutti, "run", "-q", "-np", str(check.ranks), *check.options]
        command += check.command(Path(folder))
        environment = os.environ | {"OPENBLAS_NUM_THREADS": "1"}
        try:
            result = subprocess.run(command, cwd=folder, env=environment, timeout=patience, text=True,
                                    stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
        except subprocess.TimeoutExpired:
            return f"no end after {patience:g} s"
    if result.returncode == 0 and check.passed(result.stdout):
        return ""
    return "\n".join([f"status {result.returncode}: {' '.join(map(str, command))}", *result.stdout.splitlines()[-12:]])


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--programs", type=Path, action="append", required=True, metavar="FOLDER",
                        help="holds the prefixes mvapich, impi, mpi4py and debian; repeatable")
    parser.add_argument("--tutti", type=Path, default=ROOT / "build/bin/tutti")
    parser.add_argument("--patience", type=float, default=600, metavar="SECONDS", help="for each run")
    parser.add_argument("names", nargs="*", metavar="CHECK")
    arguments = parser.parse_args()

    programs = Programs(arguments.programs)
    families = osu_checks, imb_checks, netpipe_checks, scalapack_checks, language_checks
    wanted = arguments.names or [""]
    checks = [check for family in families for check in family(programs) if any(name in check.name for name in wanted)]
    if not checks:
        parser.error("no check has such a name")
    failures = 0
    for check in checks:
        start = time.monotonic()
        fault = run(check, arguments.tutti.resolve(), arguments.patience)
        failures += bool(fault)
        print(f"{'FAILED' if fault else 'passed'} {time.monotonic() - start:6.1f} s  {check.name}", flush=True)
        if fault:
            print(fault)
    print(f"{len(checks) - failures} of {len(checks)} passed")
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
