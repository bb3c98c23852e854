#!/usr/bin/env python3
"""Shows that exported rules take effect in the real MPI libraries, at the sizes that they name and no others, and that the
conformance program passes under them.

Usage: tune_libraries.py TUTTI [--quick] [LIBRARY...]    --quick leaves out the conformance run of each single algorithm.
TUTTI_PEERS names a folder of conda prefixes: ompi5, mpi4py (with MPICH 5) and impi. Absent libraries are skipped.
"""

import json
import os
import shlex
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

import native_programs

CONFORMANCE = sorted(Path(__file__).resolve().parents[1].glob("conformance/*.c"))
SECTIONS = ["collectives", "collective_forms", "intercommunicators", "topologies"]
# A launcher that is asked to stop ends its ranks too. The status is then 124.
TIME_LIMIT = ["timeout", "--foreground", "--kill-after=10", "300"]
# An operation of the user's sees the lengths that an algorithm combines, which tell it from others.
PROBE = r"""
#include <mpi.h>
#include <stdio.h>
static int rank, in[4096], out[256], counts[] = {256, 256, 256, 256, 256, 256, 256, 256};
static void note(void* a, void* b, int* length, MPI_Datatype* type) { if (rank == 0) printf("%d ", *length); }
int main(int argc, char** argv) {
  MPI_Op op;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Op_create(note, 1, &op);
  MPI_Reduce_scatter(in, out, counts, MPI_INT, op, MPI_COMM_WORLD);
  return MPI_Finalize();
}
"""
# The same for each collective and size, over all ranks. MPICH's shared memory takes over at the fifth call.
SIZES = [16 << 2 * step for step in range(8)]
SWEEP = r"""
#include <mpi.h>
#include <stdio.h>
static int in[1 << 20], out[1 << 20], mine[2], all[128], counts[64];
static void note(void* a, void* b, int* length, MPI_Datatype* type) { mine[0] += 1, mine[1] += *length; }
int main(int argc, char** argv) {
  const char* names[] = {"allreduce", "reduce", "reduce_scatter"};
  int rank, ranks;
  MPI_Op op;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  MPI_Op_create(note, 1, &op);
  for (int kind = 0; kind < 3; ++kind) for (int count = 4; count <= 1 << 16; count *= 4) {
    for (int i = 0; i < ranks; ++i) counts[i] = count;
    for (int call = 0; call < 6; ++call) {
      mine[0] = mine[1] = 0;
      if (kind == 0) MPI_Allreduce(in, out, count, MPI_INT, op, MPI_COMM_WORLD);
      if (kind == 1) MPI_Reduce(in, out, count, MPI_INT, op, 0, MPI_COMM_WORLD);
      if (kind == 2) MPI_Reduce_scatter(in, out, counts, MPI_INT, op, MPI_COMM_WORLD);
    }
    MPI_Gather(mine, 2, MPI_INT, all, 2, MPI_INT, 0, MPI_COMM_WORLD);
    if (rank == 0) printf("ran %s %d", names[kind], 4 * count);
    for (int i = 0; rank == 0 && i < ranks; ++i) printf(" %d:%d%s", all[2 * i], all[2 * i + 1], i + 1 < ranks ? "" : "\n");
  }
  return MPI_Finalize();
}
"""
# Stands in for ssh: Open MPI takes each host name for a node of its own.
AGENT = """#!/bin/sh
host=$1; shift
exec unshare -u sh -c "hostname $host; $*"
"""
# Its daemons need more than the loopback interface. The namespace is the launcher's own.
CABLE = "ip link add one type veth peer name two && ip addr add 10.9.0.1/24 dev one && ip link set one up && ip link set two up"
INTEL_VALUES = ["8:0-512", "8:0-512@16-32", "0", "2:0-512;8:513-4096;1", "2:0-64;8:4097-65536", "8:513-4096;2:0-512",
                "8:0-64,4097-65536;2:65-4096", "2:0-512;8:0-512;1", "2:0-512@1-3;8:0-512@4-4;1", "2:0-512@2-8;8", "8;2",
                "1:0-512;5:513-4096@64-256;8"]
# MPICH's waiting ranks spin, which takes minutes where they outnumber the cores.
YIELD = r"""
#define _GNU_SOURCE
#include <dlfcn.h>
#include <sched.h>
unsigned ucp_worker_progress(void* worker) {
  static unsigned (*real)(void*);
  if (!real) real = dlsym(RTLD_NEXT, "ucp_worker_progress");
  unsigned events = real(worker);
  if (!events) sched_yield();
  return events;
}
"""


@dataclass
class Library:
    target: str
    launcher: list[str]
    environment: dict[str, str]
    compiler: list[str]
    link: list[str]
    by_blocks: str  # its reduce_scatter that combines one block at a time


def libraries(peers: Path, folder: Path) -> dict[str, Library]:
    """Those that are installed."""
    mpich_header = subprocess.check_output(["pkg-config", "--cflags-only-I", "mpich"], text=True).split()
    yielding: dict[str, dict[str, str]] = {"openmpi": {},
                "mpich": {"LD_PRELOAD": f"{folder}/yield.so", "MPIR_CVAR_CH4_PROGRESS_THROTTLE": "1"},
                "intel": {"I_MPI_THREAD_YIELD": "2", "I_MPI_SPIN_COUNT": "1", "I_MPI_PIN": "0"}}
    found = {}
    for name, target, compiler, prefix in [
        ("openmpi", "openmpi", ["mpicc.openmpi"], ""),
        ("ompi5", "openmpi", ["cc", f"-I{peers}/ompi5/include"], "ompi5"),
        ("mpich", "mpich", ["mpicc.mpich"], ""),
        ("mpich5", "mpich", ["cc", *mpich_header], "mpi4py"),
        ("intel", "intel", ["cc", *mpich_header], "impi"),
    ]:
        mpi = native_programs.libraries(peers)[name]
        link = [f"-L{peers}/{prefix}/lib", f"-Wl,-rpath,{peers}/{prefix}/lib", "-lmpi", "-Wl,--allow-shlib-undefined"]
        if shutil.which(mpi.launcher[0]):
            found[name] = Library(target, mpi.launcher, mpi.variables | yielding[target], compiler,
                                  link if prefix else [], "ring" if target == "openmpi" else "pairwise")
    return found


def tuned(tutti: str, library: Library, folder: Path, *options: str) -> list[str]:
    """The lines that the tuner prints for using its file, whose name needs quoting."""
    command = [tutti, "tune", *options, "--target", library.target, "-o", f"{folder}/it's tuned"]
    return subprocess.check_output(command, text=True, stderr=subprocess.DEVNULL).partition("To use the rules:\n")[2].splitlines()


def launch(library: Library, usage: list[str], ranks: int, *program: str | Path) -> subprocess.CompletedProcess[str]:
    flags = [word for word in shlex.split(usage[-1])[1:-1] if word != "..."] if usage else []
    command = shlex.join(map(str, [*TIME_LIMIT, *library.launcher, *flags, "-n", ranks, *program]))
    return subprocess.run(["sh", "-c", "\n".join([*usage[:-1], "exec " + command])], text=True, capture_output=True,
                          env=os.environ | library.environment, stdin=subprocess.DEVNULL)


Verdict = Callable[[bool, str, object], None]
Sweep = dict[tuple[str, int], str]


def sweep(library: Library, folder: Path, usage: list[str], ranks: int = 4) -> Sweep:
    result = launch(library, usage, ranks, folder / "sweep")
    rows = [line.split(maxsplit=3) for line in result.stdout.splitlines() if line.startswith("ran ")]
    if result.returncode != 0 or len(rows) != 3 * len(SIZES):
        sys.exit(f"the sweep failed under {usage}: {result.stderr}{result.stdout}")
    return {(collective, int(size)): seen for _, collective, size, seen in rows}


def check_intel_sizes(tutti: str, library: Library, folder: Path, verdict: Verdict) -> None:
    """The oracle for each size is the library with that one number set."""
    alone: dict[tuple[str, str], Sweep] = {}

    def under(collective: str, value: str) -> Sweep:
        if (collective, value) not in alone:
            line = f"export I_MPI_ADJUST_{collective.upper()}={shlex.quote(value)}"
            alone[collective, value] = sweep(library, folder, [line, "mpiexec ... PROGRAM"])
        return alone[collective, value]

    for collective, candidates in ("allreduce", "1,2,8"), ("reduce_scatter", "1,2"):
        options = [collective, "-np", "4", "--ppn", "1", "--bytes", ",".join(map(str, SIZES)), "--commutative",
                   "--candidates", ",".join(f"intel:{number}" for number in candidates.split(","))]
        rows = json.loads(subprocess.check_output([tutti, "tune", *options, "--target", "intel", "--json"], stderr=subprocess.DEVNULL))
        picks = {row["bytes"]: row["algorithm"].partition(":")[2] for row in rows}
        seen = sweep(library, folder, tuned(tutti, library, folder, *options))
        wrong = [size for size, number in picks.items() if seen[collective, size] != under(collective, number)[collective, size]]
        verdict(not wrong and len(set(picks.values())) > 1, f"runs the {collective} picked at each size", (picks, wrong))
    for value in INTEL_VALUES:
        explain = [tutti, "explain", "allreduce", "-np", "4", "--selector", "intel", "--bytes", ",".join(map(str, SIZES)), "--json"]
        rows = json.loads(subprocess.check_output(explain, env={"I_MPI_ADJUST_ALLREDUCE": value}, stderr=subprocess.DEVNULL))
        wrong = [size for size, row in zip(SIZES, rows, strict=True)
                 if under("allreduce", value)["allreduce", size] != under("allreduce", row["listed"].partition(":")[0])["allreduce", size]]
        verdict(not wrong, f"reads {value} as Tutti does", wrong)


def on_two_nodes(name: str, library: Library, folder: Path) -> Library:
    if library.target == "mpich":
        return replace(library, environment=library.environment | {"MPIR_CVAR_NUM_CLIQUES": "2", "MPIR_CVAR_CLIQUES_BY_BLOCK": "1"})
    if name != "ompi5":
        return library
    (folder / "agent").write_text(AGENT)
    (folder / "agent").chmod(0o755)
    launcher = [word.replace("ip link set lo up", f"ip link set lo up && {CABLE}").replace("self,sm", "self,sm,tcp")
                for word in library.launcher]
    return replace(library, launcher=[*launcher, "--host", "n1:2,n2:2", "--prtemca", "plm_ssh_agent", f"{folder}/agent"])


def check_untuned_calls(tutti: str, name: str, library: Library, folder: Path, verdict: Verdict) -> None:
    """On two nodes of two ranks, where han and MPICH's device layer split calls, one size of one collective is tuned."""
    library = on_two_nodes(name, library, folder)
    size, pick = (16384, "openmpi:4") if library.target == "openmpi" else (16384, "mpich:recursive_doubling")
    expected = " ".join([f"3:{size // 16 * 3}" if library.target == "openmpi" else f"2:{size // 2}"] * 4)
    usage = tuned(tutti, library, folder, "allreduce", "-np", "4", "--ppn", "2", "--bytes", str(size), "--commutative", "--candidates", pick)
    default, seen = sweep(library, folder, []), sweep(library, folder, usage)
    verdict(seen["allreduce", size] == expected != default["allreduce", size], f"runs {pick} at the tuned size", (seen, default))
    changed = [call for call in seen if seen[call] != default[call]]
    verdict(changed == [("allreduce", size)], "leaves every other size and collective alone", changed)
    verdict(sweep(library, folder, usage, 3) == sweep(library, folder, [], 3), "leaves 3 ranks alone", "")
    if name != "openmpi":
        flat = (["export MPIR_CVAR_DEVICE_COLLECTIVES=none", "mpiexec ... PROGRAM"] if library.target == "mpich"
                else ["mpirun --mca coll ^han PROGRAM"])
        verdict(sweep(library, folder, flat) != default, "would show it if calls were no longer split by node", default)


def check(tutti: str, name: str, library: Library, folder: Path, quick: bool) -> int:
    failures = 0

    def verdict(passed: bool, what: str, detail: object) -> None:
        nonlocal failures
        failures += not passed
        print(f"{'passed' if passed else 'FAILED'}  {name}: {what}", "" if passed else str(detail)[:1500], flush=True)

    for program, sources in ("probe", [folder / "probe.c"]), ("sweep", [folder / "sweep.c"]), ("conformance", CONFORMANCE):
        subprocess.check_call([*library.compiler, "-w", *sources, "-o", folder / program, *library.link])
    for algorithm, lengths in (library.by_blocks, "256 256 256"), ("recursive_halving", "512 256"):
        usage = tuned(tutti, library, folder, "reduce_scatter", "-np", "4", "--ppn", "4", "--bytes", "1KiB",
                      "--commutative", "--candidates", f"{library.target}:{algorithm}")
        seen = launch(library, usage, 4, folder / "probe")
        verdict(seen.stdout.strip() == lengths, f"obeys a rule for reduce_scatter {algorithm}", seen)
    if library.target == "intel":
        check_intel_sizes(tutti, library, folder, verdict)
    else:
        with_rules, without = (launch(library, lines, 8, folder / "probe").stdout for lines in (usage, usage[:0]))
        verdict(with_rules == without != "", "keeps its default on 8 ranks", (with_rules, without))
        check_untuned_calls(tutti, name, library, folder, verdict)

    # MPICH 5.0.2's reductions in shared memory corrupt the heap in the conformance program, with no rules too.
    if name == "mpich5":
        avoiding = {f"MPIR_CVAR_{collective}_POSIX_INTRA_ALGORITHM": "mpir" for collective in ("REDUCE", "ALLREDUCE")}
        library = replace(library, environment=library.environment | avoiding)

    def conforms(usage: list[str], ranks: int, sections: list[str], what: str, where: Library = library) -> None:
        result = launch(where, usage, ranks, folder / "conformance", *sections)
        verdict(result.returncode == 0 and result.stdout.count("passed") == len(sections),
                f"conformance on {ranks} ranks, {what}", f"status {result.returncode}: {result.stderr}{result.stdout}")

    # Tuned for a network, so that much changes. The ranks then run on one node, which MPICH's rules can tell.
    usage = tuned(tutti, library, folder, "-np", "4", "--ppn", "2" if library.target == "mpich" else "1", "--platform",
                  "ethernet", "--everywhere")
    for ranks in (4,) if quick else (4, 2, 3, 5):
        conforms(usage, ranks, SECTIONS, "tuned for 4")

    # Rules for one rank per node also meet the phases of split calls. Open MPI 5's han fails with no rules too.
    spread = on_two_nodes(name, library, folder)
    for job in ("4/2", "2/1") if library.target != "intel" else ():
        usage = tuned(tutti, library, folder, "-np", job, "--platform", "ethernet")
        sweep(spread, folder, usage)
        if launch(spread, [], 4, folder / "conformance", "collectives").returncode == 0:
            conforms(usage, 4, ["collectives"], f"on two nodes, tuned for {job}", spread)
        else:
            print(f"skipped {name}: conformance on two nodes, tuned for {job}, which the library fails by itself")
    if quick:
        return failures

    # Each algorithm that the tuner would ever export, for all collectives that have one of that name or number.
    aliases = {alias for entry in json.loads(subprocess.check_output([tutti, "list", "--json"])) for alias in entry["aliases"]}
    for alias in sorted(alias for alias in aliases if alias.startswith(f"{library.target}:")):
        if alias[-1].isdigit() == (library.target == "mpich"):
            continue
        options = ["-np", "4", "--ppn", "2", "--bytes", "1KiB", "--everywhere", "--candidates", alias]
        try:
            usage = tuned(tutti, library, folder, *options)
        except subprocess.CalledProcessError:
            continue
        for ranks in 4, 5:
            conforms(usage, ranks, ["collectives"], alias)
    return failures


def main() -> int:
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    failures = 0
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "probe.c").write_text(PROBE)
        (folder / "sweep.c").write_text(SWEEP)
        subprocess.run(["cc", "-shared", "-fPIC", "-xc", "-", "-o", folder / "yield.so"], input=YIELD, text=True, check=True)
        known = libraries(Path(os.environ.get("TUTTI_PEERS", "/nonexistent")), folder)
        for name in [word for word in sys.argv[2:] if word != "--quick"] or ["openmpi", "ompi5", "mpich", "mpich5", "intel"]:
            if name in known:
                failures += check(sys.argv[1], name, known[name], folder, "--quick" in sys.argv)
            else:
                print(f"skipped {name}")
    return int(failures > 0)


if __name__ == "__main__":
    sys.exit(main())
