#!/usr/bin/env python3
"""Runs whole applications, as their packages ship them, under `tutti run`, and checks their results.

    applications.py --folder FOLDER [--python PREFIX] [--lammps PREFIX] [--debian PREFIX] [APPLICATION...]

The expected results are those of real MPI. What no option supplies is fetched into FOLDER, with micromamba and apt-get.
An APPLICATION selects those whose names contain it.
"""

import argparse
import json
import os
import re
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
INPUTS = ROOT / "tests/acceptance/applications"

PYTHON_PACKAGES = "python=3.12 mpich=4.3.2 mpi4py=4.1.2 h5py=3.16.0=mpi_mpich* fenics-dolfinx=0.10.0 petsc4py=3.24.5"
LAMMPS_LIBRARIES = """python=3.10 mpich=4 n2p2=2.2.0 libnetcdf=4.9.2=mpi_mpich_h1ab6521_15 fftw libjpeg-turbo libpng
    libcblas liblapack"""
# These ask for builds that conda-forge does not have and that the run does not need, so they bypass the solver.
LAMMPS_PACKAGES = "lammps=2024.02.07=cpu_py310_h580d745_mpi_mpich_2 kim-api=2.3.0"
DEBIAN_PACKAGES = """gromacs gromacs-data libgromacs7 libfftw3-double3 libfftw3-single3 libmuparser2v5 hpcc
    python3-mpi4py nwchem-mpich nwchem-data libscalapack-mpich2.2 libcoarrays-mpich-dev libcaf-mpich-3"""
COARRAY_TESTS = """co_sum_test co_broadcast_test co_reduce_test syncimages strided_get atomics
    static_event_post_issue_293 allocatable_p2p_event_post async_comp_alloc alloc_comp_get_convert_nums"""


def create_environment(prefix: Path, packages: str) -> None:
    subprocess.run(["micromamba", "create", "-qy", "-p", prefix, "-c", "conda-forge", *packages.split()], check=True)


def install_lammps(prefix: Path) -> None:
    create_environment(prefix, LAMMPS_LIBRARIES)
    for package in LAMMPS_PACKAGES.split():
        found = json.loads(subprocess.check_output(["micromamba", "search", "-c", "conda-forge", "--json", package]))
        subprocess.run(["micromamba", "install", "-qy", "-p", prefix, found["result"]["pkgs"][0]["url"]], check=True)


def unpack_debian(prefix: Path) -> None:
    with tempfile.TemporaryDirectory() as downloads:
        subprocess.run(["apt-get", "download", "-qq", *DEBIAN_PACKAGES.split()], cwd=downloads, check=True)
        prefix.mkdir(parents=True)
        for package in Path(downloads).glob("*.deb"):
            subprocess.run(["dpkg", "-x", package, prefix], check=True)


INSTALLERS: dict[str, Callable[[Path], None]] = {
    "python": lambda prefix: create_environment(prefix, PYTHON_PACKAGES),
    "lammps": install_lammps,
    "debian": unpack_debian,
}


class WrongResult(Exception):
    pass


@dataclass
class Job:
    """One application's run, in a folder of its own."""

    options: argparse.Namespace
    folder: Path
    variables: dict[str, str] = field(default_factory=lambda: os.environ | {"OMP_NUM_THREADS": "1"})

    def prefix(self, name: str) -> Path:
        prefix: Path = (getattr(self.options, name) or self.options.folder / name).resolve()
        if not prefix.exists():
            INSTALLERS[name](prefix)
        return prefix

    def python(self) -> Path:
        programs = self.prefix("python") / "bin"
        self.variables["PATH"] = f"{programs}:{os.environ['PATH']}"
        return programs / "python"

    def debian(self) -> Path:
        usr = self.prefix("debian") / "usr"
        self.variables["LD_LIBRARY_PATH"] = str(next(usr.glob("lib/*-linux-gnu")))
        return usr

    def execute(self, *command: str | Path) -> str:
        result = subprocess.run(command, cwd=self.folder, env=self.variables, timeout=self.options.patience, text=True,
                                stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
        if result.returncode != 0:
            raise WrongResult(f"status {result.returncode}: {' '.join(map(str, command))}\n{result.stdout[-1500:]}")
        return result.stdout

    def simulate(self, ranks: int, *command: str | Path, per_node: int = 2) -> str:
        placement = ["-np", str(ranks), "--ppn", str(per_node)]
        return self.execute(self.options.tutti.resolve(), "run", "-q", *placement, *command)


def expect(output: str, *lines: str) -> None:
    for line in lines:
        if line not in " ".join(output.split()):
            raise WrongResult(f"'{line}' is not in the output, which ends:\n{output[-1500:]}")


def h5py(job: Job) -> None:
    expect(job.simulate(4, job.python(), INPUTS / "hdf5_rows.py"), "ranks 4 sum 49757760 wrong 0")
    counts = "import h5py; print([(d[:].ravel() == range(5760)).all().item() for d in h5py.File('rows.h5').values()])"
    expect(job.simulate(1, job.python(), "-c", f"from mpi4py import MPI; {counts}"), "[True, True, True]")


def fenicsx(job: Job) -> None:
    expect(job.simulate(4, job.python(), INPUTS / "fenicsx_poisson.py"), "ranks 4 peak 0.0735708043")
    peak = "import h5py; print('%.10f' % h5py.File('solution.h5')['Function/f/0'][:].max())"
    expect(job.simulate(1, job.python(), "-c", f"from mpi4py import MPI; {peak}"), "0.0735708043")


def nwchem(job: Job) -> None:
    usr = job.debian()
    job.variables |= {"ARMCI_USE_WIN_ALLOCATE": "0", "NWCHEM_BASIS_LIBRARY": f"{usr}/share/nwchem/libraries/"}
    output = job.simulate(2, usr / "bin/nwchem.mpich", INPUTS / "water.nw")
    expect(output, "nproc = 2")
    for label, energy in ("Total SCF energy =", -75.983996824), ("Total MP2 energy", -76.112771844):
        found = re.search(rf"{label} +(\S+)", output)
        if not found or abs(float(found[1]) - energy) > 1e-9:
            raise WrongResult(f"expected {label} {energy}, and found {found and found[0]}")


def opencoarrays(job: Job) -> None:
    tests = next(job.debian().glob("lib/*/open-coarrays/mpich/bin/OpenCoarrays-*-tests"))
    for name in COARRAY_TESTS.split():
        expect(job.simulate(4, tests / name), "Test passed")


def gromacs(job: Job) -> None:
    usr = job.debian()
    job.variables["GMXLIB"] = library = f"{usr}/share/gromacs/top"
    job.execute(usr / "bin/gmx_d", "genconf", "-f", f"{library}/spc216.gro", *"-nbox 2 2 1 -o water.gro".split())
    inputs: list[str | Path] = ["-f", INPUTS / "water.mdp", "-p", INPUTS / "water.top"]
    job.execute(usr / "bin/gmx_d", "grompp", *inputs, *"-c water.gro -o water.tpr".split())
    job.simulate(4, usr / "bin/gmx_mpi_d", *"mdrun -ntomp 1 -dlb no -notunepme -pin off -deffnm water".split())
    expect((job.folder / "water.log").read_text(), "Using 4 MPI processes", "-3.33257e+04", "3.0466")


def hpcc(job: Job) -> None:
    usr = job.debian()
    settings = (usr / "share/doc/hpcc/examples/_hpccinf.txt").read_text()
    for name, value in ("Ns", 200), ("Ps", 1), ("Qs", 2):
        settings = re.sub(rf"(?m)^\d+(?= +{name}$)", str(value), settings)
    (job.folder / "hpccinf.txt").write_text(settings)
    job.simulate(2, usr / "bin/hpcc")
    results = (job.folder / "hpccoutf.txt").read_text()
    expect(results, "Success=1", "CommWorldProcs=2", "PTRANS_residual=0 ", "MPIRandomAccess_Errors=0")


def futures_started_beforehand(job: Job) -> None:
    expect(job.simulate(4, job.python(), "-m", "mpi4py.futures", INPUTS / "futures_primes.py"), "workers 3 primes 2262")


def futures_spawned(job: Job) -> None:
    expect(job.simulate(1, job.python(), INPUTS / "futures_primes.py"), "workers 3 primes 2262")


def lammps(job: Job) -> None:
    command: list[str | Path] = [job.prefix("lammps") / "bin/lmp", "-in", INPUTS / "melt.lammps", "-log", "none"]
    expect(job.simulate(256, *command, per_node=16), "50 16384 1.0562508 -5.4191779 2.4402022")


def petsc(job: Job) -> None:
    expect(job.simulate(4, job.python(), INPUTS / "petsc_poisson.py"), "norm 2.6814696294 iterations 13")


def debians_mpi4py(job: Job) -> None:
    """It is built for Open MPI, which Python loads late."""
    job.variables["PYTHONPATH"] = str(job.debian() / "lib/python3/dist-packages")
    script = "from mpi4py import MPI; print('sum', MPI.COMM_WORLD.allreduce(MPI.COMM_WORLD.rank), 'of all')"
    expect(job.simulate(4, "/usr/bin/python3", "-c", script), "sum 6 of all")


APPLICATIONS: Sequence[Callable[[Job], None]] = (h5py, fenicsx, nwchem, opencoarrays, gromacs, hpcc, debians_mpi4py,
                                                 futures_started_beforehand, futures_spawned, lammps, petsc)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--folder", type=Path, default=ROOT / "build/applications", help="for what has to be fetched")
    parser.add_argument("--python", type=Path, metavar="PREFIX", help="an environment with mpi4py, h5py and FEniCSx")
    parser.add_argument("--lammps", type=Path, metavar="PREFIX", help="an environment with bin/lmp")
    parser.add_argument("--debian", type=Path, metavar="PREFIX", help="where the Debian packages are unpacked")
    parser.add_argument("--tutti", type=Path, default=ROOT / "build/bin/tutti")
    parser.add_argument("--patience", type=float, default=600, metavar="SECONDS", help="for each run")
    parser.add_argument("names", nargs="*", metavar="APPLICATION")
    options = parser.parse_args()

    chosen = [each for each in APPLICATIONS if any(name.lower() in each.__name__ for name in options.names or [""])]
    if not chosen:
        parser.error("no application has such a name")
    failures = 0
    for application in chosen:
        start, fault = time.monotonic(), ""
        with tempfile.TemporaryDirectory() as folder:
            try:
                application(Job(options, Path(folder)))
            except (WrongResult, OSError, subprocess.SubprocessError) as error:
                fault = f"\n{error}"
        failures += bool(fault)
        verdict = "FAILED" if fault else "passed"
        print(f"{verdict} {time.monotonic() - start:6.1f} s  {application.__name__}{fault}", flush=True)
    print(f"{len(chosen) - failures} of {len(chosen)} passed")
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
