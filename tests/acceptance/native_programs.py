#!/usr/bin/env python3
"""Runs real programs under `tutti exec` and `tutti measure` on every MPI library at hand. Needs the tests built.

A check whose program or library is absent is reported as skipped. TUTTI_PEERS names a folder of conda prefixes:
ompi5, mpi4py (with MPICH), mvapich (with the OSU benchmarks) and impi."""

import argparse
import csv
import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

SELECTORS = ["native", "mvapich2", "intel", "openmpi", "openmpi5", "mpich", "tutti"]
FORTRAN = """
program sums
  use {module}
  integer :: value, rank, error
  call MPI_Init(error)
  call MPI_Comm_rank(MPI_COMM_WORLD, rank, error)
  value = rank + 1
  call MPI_Allreduce(MPI_IN_PLACE, value, 1, MPI_INTEGER, MPI_SUM, MPI_COMM_WORLD, error)
  call MPI_Barrier(MPI_COMM_WORLD, error)
  if (rank == 0) print '(i0)', value
  call MPI_Finalize(error)
end
"""
PYTHON = """
from array import array
from mpi4py import MPI
world, values = MPI.COMM_WORLD, array("d", [MPI.COMM_WORLD.rank + 1, 0, 7])
world.Allreduce(MPI.IN_PLACE, values)
world.Bcast([values, 1, MPI.DOUBLE.Create_vector(2, 1, 2).Commit()])
assert world.allgather(world.rank) == [0, 1]
if world.rank == 0: print(int(values[0]))
"""
MELT = """
units lj
lattice fcc 0.8442
region box block 0 6 0 6 0 6
create_box 1 box
create_atoms 1 box
mass 1 1.0
velocity all create 3.0 87287 loop geom
pair_style lj/cut 2.5
pair_coeff 1 1 1.0 1.0 2.5
fix 1 all nve
run 50
"""


class Absent(Exception):
    """Something that a check needs is not installed."""


@dataclass
class Library:
    name: str
    launcher: list[str]
    variables: dict[str, str]
    forced: str  # an allreduce of its own

    def run(self, ranks: int, *words: object) -> str:
        command = [need(self.launcher[0]), *self.launcher[1:], "-n", str(ranks), *map(str, words)]
        done = subprocess.run(command, env=os.environ | self.variables, capture_output=True, text=True, timeout=900)
        assert done.returncode == 0, f"status {done.returncode}: {done.stdout[-600:]}{done.stderr[-1200:]}"
        return done.stdout


def need(program: object) -> str:
    if not shutil.which(str(program)):
        raise Absent(program)
    return str(program)


def libraries(peers: Path) -> dict[str, Library]:
    openmpi = "--allow-run-as-root --oversubscribe --bind-to none --mca pml ob1 --mca mpi_yield_when_idle 1".split()
    hydra = "-launcher fork -iface lo".split()
    local = {"UCX_TLS": "self,sm", "FI_PROVIDER": "shm"}
    intel = {"I_MPI_ROOT": str(peers / "impi"), "I_MPI_FABRICS": "shm", "I_MPI_HYDRA_BOOTSTRAP": "fork",
             "I_MPI_HYDRA_IFACE": "lo"}
    loopback_only = ["unshare", "-n", "sh", "-c", 'ip link set lo up && exec "$@"', "sh"]
    doubling = "native:mpich:recursive_doubling"
    return {library.name: library for library in [
        Library("openmpi", ["mpirun.openmpi", *openmpi, *"--mca btl self,vader --mca oob_tcp_if_include lo".split()],
                {}, "native:openmpi:4"),
        Library("mpich", ["mpiexec.mpich", *hydra], local, doubling),
        Library("ompi5", [*loopback_only * (peers / "ompi5").exists(), str(peers / "ompi5/bin/mpirun"), *openmpi,
                          *"--mca btl self,sm".split()], {}, "native:openmpi:4"),
        Library("mpich5", [str(peers / "mpi4py/bin/mpiexec"), *hydra], local, doubling),
        Library("mvapich", [str(peers / "mvapich/bin/mpiexec"), *hydra], local, doubling),
        Library("intel", [str(peers / "impi/bin/mpiexec")], intel, "native:intel:8")]}


class Checks:
    def __init__(self, build: Path, peers: Path) -> None:
        self.build, self.peers, self.tutti = build, peers, str(build / "bin/tutti")
        self.mpi = libraries(peers)

    def exec(self, library: str, ranks: int, options: list[str], *program: object) -> str:
        """The program's output, once the profile shows that Tutti ran its collectives."""
        need(program[0])
        Path("profile.json").unlink(missing_ok=True)
        out = self.mpi[library].run(ranks, self.tutti, "exec", *options, "--report", "profile.json", *program)
        used = {entry["algorithm"] for entry in json.loads(Path("profile.json").read_text())["collectives"]}
        assert used and (used == {"native"}) == (options == ["--selector", "native"]), used
        return out

    def conformance_programs(self, library: str) -> list[Path]:
        conformance = "native/conformance_openmpi" if library == "openmpi" else "conformance/conformance"
        return [self.build / "tests" / conformance, self.build / f"tests/native/against_library_{library}"]

    def selector(self, library: str, name: str) -> None:
        for program in self.conformance_programs(library):
            self.exec(library, 5 if library == "openmpi" else 2, ["--selector", name], program)

    def algorithms(self, position: int, by_collective: dict[str, list[str]]) -> None:
        """One run forces the algorithm at this position in the list of every collective."""
        forced = [f"--algorithm={name}={specs[position % len(specs)]}" for name, specs in by_collective.items()]
        for program in self.conformance_programs("openmpi"):
            self.exec("openmpi", 5, forced, program)
        for library in ("openmpi", "mpich"):
            self.exec(library, 5, forced, "env", "RANKS_PER_NODE=2", self.conformance_programs(library)[1])

    def learning(self, library: str, ranks: int, *program: object) -> None:
        """By a clock on which the library is slow, so that every class of calls that is not rare is raced."""
        Path("learned.toml").unlink(missing_ok=True)
        self.mpi[library].run(ranks, "env", f"LD_PRELOAD={self.build}/tests/native/librigged_clock.so", self.tutti, "exec",
                              "--learn", "learned.toml", "--report", "profile.json", *program)
        used = {(row["collective"], row["algorithm"]) for row in json.loads(Path("profile.json").read_text())["collectives"]}
        print(f"         {len(used)} algorithms ran, and {Path('learned.toml').read_text().count('.rule]]')} rules were saved")
        assert len(used) > 2 * len({collective for collective, _ in used}), used

    def same_bits(self, algorithms: list[str]) -> None:
        scenarios, digests = self.build / "tests/native/scenarios", set()
        for name in algorithms:
            options = ["--selector", "mpich", f"--algorithm=allreduce={name}"]
            simulated = subprocess.run([self.tutti, "run", "-np", "6", "--ppn", "6", *options, f"{scenarios}_mpich", "bits"],
                                       capture_output=True, text=True, check=True).stdout
            assert self.exec("openmpi", 6, options, f"{scenarios}_openmpi", "bits") == simulated, name
            digests.add(simulated)
        assert len(digests) > 2, "the data do not tell orders of summation apart"

    def fortran(self, library: str, module: str) -> None:
        Path("sums.f90").write_text(FORTRAN.format(module=module))
        subprocess.run([need(f"mpif90.{library}"), "sums.f90", "-o", "sums"], check=True)
        assert self.exec(library, 2, ["--selector", "intel"], "./sums") == "3\n"
        seen = [entry["collective"] for entry in json.loads(Path("profile.json").read_text())["collectives"]]
        assert seen == ["allreduce", "barrier"], seen

    def python(self, library: str, python: object) -> None:
        if subprocess.run([need(python), "-c", "import mpi4py"], capture_output=True).returncode:
            raise Absent("mpi4py")
        assert self.exec(library, 2, ["--selector", "openmpi"], python, "-c", PYTHON) == "3\n"

    def hpcc(self) -> None:
        need("hpcc")
        text = Path("/usr/share/doc/hpcc/examples/_hpccinf.txt").read_text()
        Path("hpccinf.txt").write_text(re.sub(r"\d+(?= +Ps)", "1", re.sub(r"\d+(?= +Ns)", "200", text)))
        self.exec("openmpi", 2, ["--selector", "mvapich2"], "hpcc")
        assert "Success=1" in Path("hpccoutf.txt").read_text()

    def lammps(self) -> None:
        Path("in.melt").write_text(MELT)
        program = [need("lmp"), "-in", "in.melt", "-log", "none"]
        usual, ours = (re.findall(r"^ +50 .*", out, re.MULTILINE) for out in (
            self.mpi["openmpi"].run(2, *program), self.exec("openmpi", 2, ["--selector", "mvapich2"], *program)))
        assert usual and usual == ours, (usual, ours)

    def osu(self) -> None:
        program = self.peers / "mvapich/libexec/osu-micro-benchmarks/mpi/collective/osu_allreduce"
        out = self.exec("mvapich", 2, ["--selector", "intel"], program, *"-c -m 4:1024 -i 5 -x 1".split())
        assert out.count("Pass") == 9, out

    def osu_on_debians_mpich(self) -> None:
        """An empty library with the name of MVAPICH's leads the benchmark to MPICH, which has the same ABI."""
        program = need(self.peers / "mvapich/libexec/osu-micro-benchmarks/mpi/collective/osu_allreduce")
        subprocess.run([need("mpicc.mpich"), "-shared", "-Wl,--no-as-needed,-soname,libmpi.so.0", "-x", "c", os.devnull,
                        "-o", "alias.so"], check=True)
        out = self.exec("mpich", 2, ["--selector", "tutti"], "sh", "-c",
                        'LD_PRELOAD=./alias.so:$LD_PRELOAD exec "$0" -c -m 4:1024 -i 5 -x 1', program)
        assert out.count("Pass") == 9, out

    def imb(self) -> None:
        out = self.exec("intel", 2, ["--selector", "mvapich2"], self.peers / "impi/bin/IMB-MPI1",
                        *"-msglog 2:4 -iter 3".split())
        assert "All processes entering MPI_Finalize" in out

    def measure(self, library: Library) -> None:
        wanted = ["ring", library.forced]
        library.run(2, self.tutti, "measure", "allreduce", "--bytes", "4KiB", "--budget", "0", "--candidates",
                    ",".join(wanted), "-o", "timings.csv")
        rows = csv.DictReader(Path("timings.csv").read_text().splitlines())
        assert [row["algorithm"] for row in rows] == wanted

    def all(self) -> Iterator[tuple[str, Callable[[], None]]]:
        catalogue: dict[str, list[str]] = {}
        for entry in json.loads(subprocess.check_output([self.tutti, "list", "--json"])):
            catalogue.setdefault(entry["collective"], []).append(entry["name"])
        for library in ("openmpi", "mpich"):
            for name in SELECTORS:
                yield f"selector {name} on {library}", lambda: self.selector(library, name)
            conformance, against = self.conformance_programs(library)
            ranks = 5 if library == "openmpi" else 2
            yield f"learning: conformance on {library}", lambda: self.learning(library, ranks, conformance)
            yield f"learning: threads on {library}", lambda: self.learning(
                library, 3, "env", "RANKS_PER_NODE=2", "ROUNDS=16,2,2,16", against, "threads")
            for module in ("mpi", "mpi_f08"):
                yield f"fortran use {module} on {library}", lambda: self.fortran(library, module)
        for position in range(max(map(len, catalogue.values()))):
            yield f"algorithms at position {position}", lambda: self.algorithms(position, catalogue)
        yield "bits under run and exec", lambda: self.same_bits(catalogue["allreduce"])
        yield "python on openmpi", lambda: self.python("openmpi", "/usr/bin/python3")
        yield "python on mpich5", lambda: self.python("mpich5", self.peers / "mpi4py/bin/python")
        yield from {"hpcc": self.hpcc, "lammps": self.lammps, "osu": self.osu, "imb": self.imb}.items()
        yield "osu on mpich", self.osu_on_debians_mpich
        for real in self.mpi.values():
            yield f"measure on {real.name}", lambda: self.measure(real)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("only", nargs="?", default="", help="a regular expression for the names of the checks")
    parser.add_argument("--build", type=Path, default=Path(__file__).resolve().parents[2] / "build")
    options = parser.parse_args()
    checks = Checks(options.build.resolve(), Path(os.environ.get("TUTTI_PEERS", "peers")).resolve())
    failed = False
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        for name, check in checks.all():
            if not re.search(options.only, name):
                continue
            try:
                check()
                print(f"passed   {name}", flush=True)
            except Absent as absent:
                print(f"skipped  {name}: no {absent}", flush=True)
            except (AssertionError, OSError, subprocess.SubprocessError) as fault:
                print(f"FAILED   {name}: {fault}", flush=True)
                failed = True
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
