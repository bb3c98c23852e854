#!/usr/bin/env python3
"""Compares Tutti's choices with what today's MPI libraries really run, on seeded calls over emulated nodes.

    library_choices.py --openmpi5 PREFIX --mpich5 PREFIX --mvapich PREFIX --intel PREFIX

Each PREFIX is a conda environment with that library. It needs root and gdb. See docs/library-agreement.md.
"""

import argparse
import json
import os
import random
import re
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from library_observer import CORES, NODES, Case, Observation, Variables, observe

COLLECTIVES = ["allreduce", "bcast", "reduce"] * 3 + ["allgather", "gather", "scatter", "barrier", "alltoall"] * 2
COLLECTIVES += ["allgatherv", "alltoallv", "reduce_scatter"]
HAN_RULES = """2
allreduce 1 global_communicator 2
  1 3  0 han @simple  1024 han  65536 tuned
  12 1  0 tuned
bcast 1 global_communicator 1
  1 2  0 tuned  4096 han
"""
# Intel MPI's numbers whose algorithms are functions of their own, and so can be seen.
INTEL_NUMBERS = {"allgather": [1, 2, 3, 6], "allgatherv": [1, 2, 3, 5], "allreduce": [5, 6, 7, 8, 9, 14, 15, 20],
                 "alltoall": [1, 3, 5], "barrier": [1, 11], "bcast": [0, 1, 2, 3, 4, 6, 8, 16], "gather": [0, 1, 3],
                 "reduce": [0, 2, 4, 5, 7, 13], "reduce_scatter": [0, 1, 2, 3, 6], "scatter": [0, 1, 3, 4]}  # fmt: skip
INTEL_NAMES = {"brucks": "bruck", "nb_ring": "ring", "redscat_gather": "rabenseifner", "tree": "knomial",
               "scatter_recursive_doubling_allgather": "scatter_doubling_allgather",
               "noncommutative": "permuted_halving", ("allreduce", "shumilin"): "segmented_ring",
               "shumilin": "direct"}  # fmt: skip

Step = tuple[str, str]  # a collective and its algorithm


def seeded_members(dice: random.Random) -> tuple[int, ...]:
    """Mostly equal nodes filled in blocks; also unequal nodes, and ranks dealt out in turn."""
    nodes, per_node = dice.choice([1, *range(2, NODES + 1), 2, 4]), dice.choice([1, 2, 2, 3, 4, 4])
    per_node = max(per_node, 2 if nodes == 1 else 1)
    kind = dice.choice(["blocked"] * 4 + ["unequal", "in turn"])
    counts = [dice.randint(1, per_node) if kind == "unequal" and node else per_node for node in range(nodes)]
    places = [(node, core) for node in range(nodes) for core in range(counts[node])]
    if kind == "in turn":
        places.sort(key=lambda place: place[::-1])
    return tuple(node * CORES + core for node, core in places)


def seeded_case(dice: random.Random, library: str) -> Case:
    collective = dice.choice([name for name in COLLECTIVES if library != "intel" or name in INTEL_NUMBERS])
    members = seeded_members(dice)
    is_vector = collective in ("allreduce", "bcast", "reduce")
    size = 4 * int(2 ** dice.uniform(0, 18 if is_vector else 14))
    # `bench` has every root and one operation; `explain` has every operation and one root.
    has_root = library == "openmpi5" and collective in ("bcast", "gather", "reduce", "scatter")
    has_operation = library != "openmpi5" and "reduce" in collective
    operation = dice.choice(["sum", "sum", "sum", "user", "ordered"]) if has_operation else "sum"
    return Case(collective, size, dice.randrange(len(members)) if has_root else 0, operation, members)


def intel_variables(dice: random.Random) -> Variables:
    def value(numbers: list[int]) -> str:
        if dice.random() < 0.25:
            return ";".join(f"{dice.choice(numbers)}:0-512@2-{ranks}" for ranks in (4, 9, 12))
        bounds = [2 ** dice.randint(4, 17) for _ in range(4)]
        bounds = sorted(bounds) if dice.random() < 0.75 else bounds
        return ";".join(f"{dice.choice(numbers)}:{bound // 4}-{bound}" for bound in bounds)

    return {f"I_MPI_ADJUST_{name.upper()}": value(numbers) for name, numbers in INTEL_NUMBERS.items()}


def exported(tutti: str, library: str, folder: Path) -> Variables:
    """The settings that `tutti tune` prints for rules that change many calls."""
    job = "allreduce bcast reduce allgather alltoall -np 8,16 --ppn 4 --platform ethernet --everywhere --commutative"
    command = [tutti, "tune", *job.split(), "--target", library, "-o", f"{folder}/tuned"]
    usage = subprocess.check_output(command, text=True).split("To use the rules:")[1]
    for_open_mpi = {f"OMPI_MCA_{name}": value for name, value in re.findall(r"--mca (\w+) (\S+)", usage)}
    return for_open_mpi | dict(re.findall(r"(MPIR_CVAR_\w+)=(\S+)", usage))


def settings_of(tutti: str, library: str, dice: random.Random, folder: Path) -> Iterator[tuple[str, Variables]]:
    if library == "intel":
        yield from (("seeded I_MPI_ADJUST values", intel_variables(dice)) for _ in range(2))
        return
    yield "default", {}
    if library == "openmpi5":
        (folder / "han").write_text(HAN_RULES)
        prefix = "OMPI_MCA_coll_"
        chosen = {"han_use_dynamic_file_rules": "1", "han_dynamic_rules_filename": f"{folder}/han",
                  "han_use_reduce_algorithm": "simple", "han_bcast_segsize": "20000", "han_allreduce_segsize": "8k",
                  "han_scatter_dynamic_global_communicator_module": "3", "tuned_use_dynamic_rules": "1",
                  "tuned_bcast_algorithm": "5", "tuned_allgather_algorithm": "4"}  # fmt: skip
    else:
        prefix = "MVP_" if library == "mvapich" else "MPIR_CVAR_"
        chosen = {"ALLREDUCE_INTRA_ALGORITHM": "ring", "BCAST_INTRA_ALGORITHM": "pipelined_tree",
                  "BCAST_COMPOSITION": "2", "REDUCE_POSIX_INTRA_ALGORITHM": "mpir", "ALLTOALL_INTRA_ALGORITHM": "k_brucks",
                  "ALLGATHER_INTRA_ALGORITHM": "recursive_doubling", "REDUCE_COMPOSITION": "1"}  # fmt: skip
    yield "with settings", {prefix + name: value for name, value in chosen.items()}
    yield "with exported rules", exported(tutti, library, folder)


@dataclass
class Model:
    tutti: str
    selector: str
    settings: Variables
    folder: Path

    def ask(self, command: str, case: Case, *options: str) -> Any:
        hostfile = self.folder / "hosts"
        hostfile.write_text("".join(f"node{node}\n" for node in case.nodes))
        words = [self.tutti, command, case.collective, "--hostfile", str(hostfile), "--bytes", str(case.size)]
        return json.loads(subprocess.run([*words, "--selector", self.selector, "--json", *options], check=True,
                                         env=os.environ | self.settings, capture_output=True).stdout)  # fmt: skip

    def explain(self, case: Case) -> Any:
        flag = {"sum": "", "user": "--user-operation", "ordered": "--non-commutative"}[case.operation]
        return self.ask("explain", case, *flag.split())


def by_traffic(model: Model, case: Case, seen: Observation) -> tuple[object, object]:
    """The messages and bytes between each pair of ranks."""
    (row,) = model.ask("bench", case, "--traffic", *(["--root", str(case.root)] if case.root else []))
    ours = {(pair["from"], pair["to"]): (pair["messages"], pair["bytes"]) for pair in row["traffic"]}
    return sorted(ours.items() - seen.traffic.items()), sorted(seen.traffic.items() - ours.items())


def steps_seen(seen: Observation) -> list[Step]:
    """Leaves out algorithms that sent nothing themselves: those among one rank, and those that only call another."""
    steps = []
    for function, following in zip(seen.functions, [*seen.functions[1:], ""]):
        if match := re.fullmatch(r"MPIDI_POSIX_mpi_(\w+)_(release_gather)|MPIR_(\w+)_intra_(\w+)", function):
            if match[1] or following.startswith("MPIC_"):
                steps.append(((match[1] or match[3]).lower(), match[2] or match[4]))
        if function == "MPIR_Ibarrier_intra_sched_recursive_doubling":  # which sends the messages of this one
            steps.append(("barrier", "dissemination"))
    return steps


def leaves_of(explanation: Any) -> Iterator[Any]:
    if explanation["listed"] == "release_gather" or not explanation["phases"]:
        yield explanation
    else:
        for phase in explanation["phases"]:
            yield from leaves_of(phase)


def by_mpich_functions(model: Model, case: Case, seen: Observation) -> tuple[object, object]:
    """The composition, and the algorithms of rank 0's phases in their order."""
    whole = model.explain(case)
    ours = [(leaf["collective"], leaf["listed"].replace("k_dissem", "dissem")) for leaf in leaves_of(whole)]
    theirs = steps_seen(seen)
    if case.collective == "allreduce":  # the second half of its ring is a function of its own
        theirs = [step for step in theirs if step != ("allgatherv", "ring")]
    if case.collective == "barrier":  # whose last broadcast is no phase in Tutti
        return ours, [step for step in theirs if step[0] != "bcast"]
    splits = ("Allreduce_intra_composition_alpha", "Bcast_intra_composition_[ab]", "Reduce_intra_composition_[ab]")
    split = [name.split("_")[-1] for name in seen.functions if re.match(f"MPIDI_({'|'.join(splits)})", name)]
    return ([whole["listed"]] * (whole["listed"] in ("alpha", "beta")), ours), (split, theirs)


def by_intel_functions(model: Model, case: Case, seen: Observation) -> tuple[object, object]:
    """The algorithms of rank 0's phases in their order."""
    ours = [(leaf["collective"], leaf["algorithm"].split("(")[0]) for leaf in leaves_of(model.explain(case))]
    return ours, [(step[0], INTEL_NAMES.get(step, INTEL_NAMES.get(step[1], step[1]))) for step in steps_seen(seen)]


COMPARISONS: dict[str, Callable[[Model, Case, Observation], tuple[object, object]]] = {
    "openmpi5": by_traffic, "mpich5": by_mpich_functions, "mvapich": by_mpich_functions, "intel": by_intel_functions,
}  # fmt: skip


def compare(library: str, options: argparse.Namespace, folder: Path) -> int:
    """Prints each difference and the agreement, and returns the number of differences."""
    dice = random.Random(f"{library} {options.seed}")
    differences = 0
    for title, settings in settings_of(options.tutti, library, dice, folder):
        cases = [seeded_case(dice, library) for _ in range(options.calls)]
        model = Model(options.tutti, library, settings, folder)
        agreed = 0
        for case, seen in zip(cases, observe(library, getattr(options, library).resolve(), cases, settings)):
            ours, theirs = COMPARISONS[library](model, case, seen)
            agreed += ours == theirs and not seen.is_wrong
            if seen.is_wrong:
                print(f"{case}: the library's result is wrong")
            if ours != theirs:
                print(f"{case}\n  Tutti:   {ours}\n  library: {theirs}")
        print(f"{library}, {title}: {agreed} of {len(cases)} calls agree", flush=True)
        differences += len(cases) - agreed
    return differences


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--tutti", default="build/bin/tutti")
    parser.add_argument("--calls", type=int, default=120, help="for each library and each of its settings")
    parser.add_argument("--seed", type=int, default=1)
    for library in COMPARISONS:
        parser.add_argument(f"--{library}", type=Path, metavar="PREFIX")
    options = parser.parse_args()
    libraries = [library for library in COMPARISONS if getattr(options, library)]
    if not libraries:
        parser.error("give the prefix of at least one library")
    with tempfile.TemporaryDirectory() as folder:
        return 1 if sum(compare(library, options, Path(folder)) for library in libraries) else 0


if __name__ == "__main__":
    sys.exit(main())
