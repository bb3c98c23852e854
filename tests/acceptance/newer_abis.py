#!/usr/bin/env python3
"""Holds Tutti against the ABIs that Debian 12 lacks: the standard one as MPICH 5 has it, and Open MPI 5's.

    newer_abis.py --mpich5 PREFIX --openmpi5 PREFIX

Each PREFIX is an installation, such as conda-forge's mpich=5 and openmpi=5. Programs are built with the system's gcc
and gfortran.
"""

import argparse
import re
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
CONFORMANCE = sorted((ROOT / "tests/conformance").glob("*.c"))
Words = list[str | Path]


def output_of(*command: str | Path) -> str:
    """Empty if it fails."""
    result = subprocess.run(command, text=True, capture_output=True, timeout=300)
    if result.returncode != 0:
        print(f"status {result.returncode}: {' '.join(map(str, command))}\n{result.stderr[-1500:]}")
    return result.stdout if result.returncode == 0 else ""


def rows(table: str) -> list[list[str]]:
    return [line.split() for line in (ROOT / "src/rank/abi" / table).read_text().splitlines() if line[0] != "#"]


def header_agrees(flags: Words, column: int, program: Path) -> bool:
    values = {row[0]: row[1 + column] for row in rows("constants.txt")}
    # These are hidden from programs, or depend on the Fortran compiler.
    unnamed = r"OMPI_|MPI_(LB|UB|REAL2|COMPLEX4|INTEGER16)$"
    handles = [row for row in rows("handles.txt") if not re.match(unnamed, row[0])]
    values |= {row[0]: "&" * column + row[2 + column] for row in handles}
    theirs = {name: value for name, value in values.items() if value[-1] not in "-*"}
    checks = [f'if ((long){name} != (long){value}) puts("{name}");' for name, value in theirs.items()]
    source = program.with_suffix(".c")
    source.write_text("\n".join(["#include <mpi.h>", "#include <stdio.h>", "int main() {", *checks, 'puts("end");}']))
    output_of("gcc", source, *flags, "-o", program)
    return output_of(program) == "end\n"


def checks(options: argparse.Namespace, folder: Path) -> Iterator[tuple[str, bool]]:
    run: Words = [options.tutti, "run", "-np", "3", "--ppn", "3"]

    def flags(prefix: Path, *more: str) -> Words:
        paths = f"-Wl,--disable-new-dtags,-rpath,{prefix}/lib,--allow-shlib-undefined"
        return [f"-I{prefix}/include", f"-L{prefix}/lib", paths, *more, "-lm"]

    standard, openmpi = flags(options.mpich5, "-DMPI_ABI", "-lmpi_abi"), flags(options.openmpi5, "-lmpi")
    for column, (abi, compiler_flags) in enumerate((("standard", standard), ("openmpi", openmpi))):
        yield f"{abi}: constants", header_agrees(compiler_flags, column, folder / f"constants_{abi}")
        output_of("gcc", *CONFORMANCE, *compiler_flags, "-o", folder / abi)
        yield f"{abi}: conformance", "errors: passed" in output_of(*run, folder / abi)
        yield f"{abi}: behind a script", "errors: passed" in output_of(*run, "env", folder / abi, "errors")

    launch: Words = [options.mpich5 / "bin/mpiexec", "-n", "2", options.tutti, "exec", "--report", folder / "report.json"]
    for how in ["--selector", "mpich"], ["--learn", str(folder / "learned.toml")]:
        (folder / "report.json").unlink(missing_ok=True)
        output = output_of(*launch, *how, folder / "standard", "collectives", "sessions")
        yield f"standard: tutti exec {how[0]}", "sessions: passed" in output and (folder / "report.json").exists()

    libraries = flags(options.openmpi5, "-lmpi_usempif08", "-lmpi_usempi_ignore_tkr", "-lmpi_mpifh", "-lmpi")
    # Open MPI 5's mpi_f08 declares the partitioned calls without their info, so no correct program compiles with them.
    included, program = ((ROOT / "tests/rank" / name).read_text() for name in ("bindings.inc", "bindings.F90"))
    (folder / "bindings.inc").write_text(re.sub(r"(?s)call MPI_Psend_init.*?\n\n", "\n", included))
    (folder / "bindings.F90").write_text(program)
    for source in ROOT / "tests/abi/conversions.f90", ROOT / "tests/rank/callbacks.f90", folder / "bindings.F90":
        (folder / "f").unlink(missing_ok=True)
        output_of("gfortran", source, f"-J{folder}", f"-I{options.openmpi5}/lib", *libraries, "-o", folder / "f")
        output = output_of(*run, "sh", "-c", f"{folder}/f {folder}/data && echo end")
        yield f"openmpi: {source.name}", output.count("end") == 3


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--mpich5", type=Path, required=True, metavar="PREFIX")
    parser.add_argument("--openmpi5", type=Path, required=True, metavar="PREFIX")
    parser.add_argument("--tutti", type=Path, default=ROOT / "build/bin/tutti")
    failures = 0
    with tempfile.TemporaryDirectory() as folder:
        for name, passed in checks(parser.parse_args(), Path(folder)):
            print(f"{'passed' if passed else 'FAILED'}  {name}", flush=True)
            failures += not passed
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
