#!/usr/bin/env python3
"""Shows that exported rules take effect in the real MPI libraries, and that the conformance program passes under them.

Usage: tune_libraries.py TUTTI [LIBRARY...]
TUTTI_PEERS names a folder of conda prefixes: ompi5, mpi4py (with MPICH 5) and impi. Absent libraries are skipped.
"""

import json
import os
import shlex
import shutil
import subprocess
import sys
import tempfile
from dataclasses import dataclass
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


def check(tutti: str, name: str, library: Library, folder: Path) -> int:
    failures = 0

    def verdict(passed: bool, what: str, detail: object) -> None:
        nonlocal failures
        failures += not passed
        print(f"{'passed' if passed else 'FAILED'}  {name}: {what}", "" if passed else str(detail)[:1500], flush=True)

    for program, sources in ("probe", [folder / "probe.c"]), ("conformance", CONFORMANCE):
        subprocess.check_call([*library.compiler, "-w", *sources, "-o", folder / program, *library.link])
    for algorithm, lengths in (library.by_blocks, "256 256 256"), ("recursive_halving", "512 256"):
        usage = tuned(tutti, library, folder, "reduce_scatter", "-np", "4", "--ppn", "4", "--bytes", "1KiB",
                      "--commutative", "--candidates", f"{library.target}:{algorithm}")
        seen = launch(library, usage, 4, folder / "probe")
        verdict(seen.stdout.strip() == lengths, f"obeys a rule for reduce_scatter {algorithm}", seen)
    with_rules, without = (launch(library, lines, 8, folder / "probe").stdout for lines in (usage, usage[:0]))
    verdict(with_rules == without != "", "keeps its default on 8 ranks", (with_rules, without))

    def conforms(usage: list[str], ranks: int, sections: list[str], what: str) -> None:
        result = launch(library, usage, ranks, folder / "conformance", *sections)
        verdict(result.returncode == 0 and result.stdout.count("passed") == len(sections),
                f"conformance on {ranks} ranks, {what}", f"status {result.returncode}: {result.stderr}{result.stdout}")

    # Tuned for a network, so that much changes. The ranks then run on one node, which MPICH's rules can tell.
    usage = tuned(tutti, library, folder, "-np", "4", "--ppn", "2" if library.target == "mpich" else "1", "--platform",
                  "ethernet", "--everywhere")
    for ranks in 4, 2, 3, 5:
        conforms(usage, ranks, SECTIONS, "tuned for 4")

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
        subprocess.run(["cc", "-shared", "-fPIC", "-xc", "-", "-o", folder / "yield.so"], input=YIELD, text=True, check=True)
        known = libraries(Path(os.environ.get("TUTTI_PEERS", "/nonexistent")), folder)
        for name in sys.argv[2:] or ["openmpi", "ompi5", "mpich", "mpich5", "intel"]:
            if name in known:
                failures += check(sys.argv[1], name, known[name], folder)
            else:
                print(f"skipped {name}")
    return int(failures > 0)


if __name__ == "__main__":
    sys.exit(main())
