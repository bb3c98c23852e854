"""Runs collective calls in a real MPI library on nodes that one machine emulates, and notes what the library did."""

import os
import re
import subprocess
import tempfile
from dataclasses import dataclass, field
from pathlib import Path

from tune_libraries import AGENT, CABLE, TIME_LIMIT

NODES, CORES = 6, 4
# The functions that are algorithms or move their messages, in the libraries that derive from MPICH.
ALGORITHM = re.compile(
    r"(MPIR|MPIDI_POSIX)_(Allgatherv?|Allreduce|Alltoallv?|Barrier|Bcast|Gather|Reduce|Reduce_scatter|Scan|Scatter)"
    r"_intra_(?!auto|sched)\w+(?<!_check)(?<!_impl)(?<!_generic)"
    r"|MPIR_Ibarrier_intra_sched_(?!auto)\w+|MPIC_(Send|Recv|Isend|Irecv|Sendrecv|Issend|Ssend)"
    r"|MPIDI_POSIX_mpi_\w+_release_gather|MPIDI_\w+_intra_composition_\w+(?<!_check)"
)

Variables = dict[str, str]
Traffic = dict[tuple[int, int], tuple[int, int]]  # (from, to): (messages, bytes)


@dataclass(frozen=True)
class Case:
    collective: str
    size: int  # in bytes
    root: int
    operation: str  # sum, user or ordered
    members: tuple[int, ...]  # ranks of the job, beginning with 0

    @property
    def nodes(self) -> list[int]:
        return [member // CORES for member in self.members]

    def __str__(self) -> str:
        return f"{self.collective} of {self.size} bytes, root {self.root}, {self.operation}, on nodes {self.nodes}"


@dataclass
class Observation:
    traffic: Traffic = field(default_factory=dict)  # under Open MPI
    functions: list[str] = field(default_factory=list)  # that rank 0 entered, under the others
    is_wrong: bool = False


def launch_of(library: str, prefix: Path, folder: Path) -> tuple[list[str], Variables]:
    hosts = [f"n{node}" for node in range(NODES)]
    if library == "openmpi5":
        (folder / "agent").write_text(AGENT)
        (folder / "agent").chmod(0o755)
        # With its collectives monitored too, han cannot step aside, and checks the layout again in every call.
        settings = {"pml": "ob1,monitoring", "pml_monitoring_enable": "1", "coll": "^monitoring", "btl": "self,tcp",
                    "mpi_yield_when_idle": "1"}  # fmt: skip
        command = [f"{prefix}/bin/mpirun", "--allow-run-as-root", "--bind-to", "none", "--prtemca", "plm_ssh_agent",
                   f"{folder}/agent", "--prtemca", "plm_ssh_no_tree_spawn", "1",
                   "--prtemca", "prte_allowed_exit_without_sync", "1",
                   "--host", ",".join(f"{host}:{CORES}" for host in hosts)]  # fmt: skip
        return command, {f"OMPI_MCA_{name}": value for name, value in settings.items()}
    if library == "intel":
        variables = {"I_MPI_ROOT": str(prefix), "I_MPI_FABRICS": "shm:ofi", "FI_PROVIDER": "tcp", "I_MPI_PIN": "0",
                     "FI_PROVIDER_PATH": f"{prefix}/lib", "I_MPI_THREAD_YIELD": "2",
                     "I_MPI_SPIN_COUNT": "1", "LD_LIBRARY_PATH": f"{prefix}/lib"}  # fmt: skip
        hosts = [f"10.9.0.{node + 1}" for node in range(NODES)]
        return [f"{prefix}/bin/mpiexec", "-bootstrap", "fork", "-iface", "one", "-hosts", ",".join(hosts), "-ppn",
                str(CORES)], variables  # fmt: skip
    settings = {"NUM_CLIQUES": str(NODES), "CLIQUES_BY_BLOCK": "1", "CH4_PROGRESS_THROTTLE": "1", "CH4_NETMOD": "ofi",
                "CH4_PROGRESS_THROTTLE_NO_PROGRESS_COUNT": "1", "POSIX_NUM_COLLS_THRESHOLD": "0"}  # fmt: skip
    variables = {f"MPIR_CVAR_{name}": value for name, value in settings.items()} | {"FI_PROVIDER": "tcp"}
    if library == "mvapich":
        variables["SLEEP_IN_POLLS"] = "1"
    return [f"{prefix}/bin/mpiexec", "-launcher", "fork", "-iface", "lo"], variables


def debugger_for(prefix: Path, folder: Path) -> list[str]:
    """Logs each algorithm that is entered, by the names in the library's symbol table."""
    symbols = re.findall(r" [tT] (\w+)\n", subprocess.check_output(["nm", f"{prefix}/lib/libmpi.so"], text=True))
    traced = sorted({name for name in symbols if ALGORITHM.fullmatch(name)}) + ["call_begins", "call_ends"]
    script = [f"set logging file {folder}/trace", "set logging redirect on", "set logging enabled on",
              "set breakpoint always-inserted on", "tbreak main", "run", "set auto-solib-add off",
              *(f'dprintf *{name},"entered {name}\\n"' for name in traced), "continue"]  # fmt: skip
    (folder / "script").write_text("\n".join(script) + "\n")
    return ["gdb", "-q", "-nx", "-batch", "-return-child-result", "-readnever", "-x", f"{folder}/script", "--args"]


def observe(library: str, prefix: Path, cases: list[Case], settings: Variables) -> list[Observation]:
    """One launch, in a network namespace of its own."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        # Intel MPI's package has no header, and takes MPICH's.
        include = (subprocess.check_output(["pkg-config", "--cflags-only-I", "mpich"], text=True).split()
                   if library == "intel" else [f"-I{prefix}/include"])  # fmt: skip
        subprocess.run(["cc", "-O1", "-rdynamic", *include, Path(__file__).with_name("library_choices.c"), "-o",
                        folder / "calls", f"-L{prefix}/lib", f"-Wl,-rpath,{prefix}/lib", "-lmpi",
                        "-Wl,--allow-shlib-undefined"], check=True)  # fmt: skip
        lines = [(case.collective, case.size, case.root, case.operation, *case.members) for case in cases]
        (folder / "cases").write_text("".join(" ".join(map(str, line)) + "\n" for line in lines))
        (folder / "trace").touch()
        program = [f"{folder}/calls", f"{folder}/cases", f"{folder}/log"]
        first = [] if library == "openmpi5" else debugger_for(prefix, folder)
        launcher, variables = launch_of(library, prefix, folder)
        addresses = " && ".join(f"ip addr add 10.9.0.{node + 1}/24 dev one" for node in range(1, NODES))
        network = ["unshare", "-n", "sh", "-c", f'ip link set lo up && {CABLE} && {addresses} && exec "$@"', "sh"]
        subprocess.run([*network, *TIME_LIMIT, *launcher, "-n", "1", *first, *program, ":", "-n",
                        str(NODES * CORES - 1), *program], env=os.environ | variables | settings, check=True,
                       stdin=subprocess.DEVNULL)  # fmt: skip

        observations = [Observation() for _ in cases]
        for kind, *words in map(str.split, (folder / "log").read_text().splitlines()):
            number, *rest = map(int, words)
            observations[number].is_wrong |= kind == "wrong"
            if kind == "sent":
                observations[number].traffic[rest[0], rest[1]] = (rest[2], rest[3])
        calls = re.findall(r"call_begins\n(.*?)entered call_ends", (folder / "trace").read_text(), re.DOTALL)
        for observation, text in zip(observations, calls, strict=bool(first)):
            observation.functions = re.findall(r"entered (\w+)", text)
        return observations
