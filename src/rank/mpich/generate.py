"""Writes the C entry points of the MPI library, and the page that lists them.

Usage: generate.py PREPROCESSED_MPI_H OUTPUT_FOLDER

Each function that mpi.h declares gets an entry point, which wraps its arguments by their C types (calls/arguments.hpp)
and passes them to the body of the same name in calls/. A function without a body fails by name.
"""

import re
import sys
from dataclasses import dataclass
from pathlib import Path
from string import Template

HERE = Path(__file__).resolve().parent
CALLS = HERE.parent / "calls"

OBJECTS = {
    "MPI_Comm": "Communicator",
    "MPI_Datatype": "Datatype",
    "MPI_Errhandler": "ErrorHandler",
    "MPI_Group": "Group",
    "MPI_Info": "Info",
    "MPI_Message": "Message",
    "MPI_Op": "Operation",
    "MPI_Request": "Request",
}
# Handles that are plain integers, and so convert to and from Fortran's unchanged. mpi.h has only macros for that.
INTEGER_HANDLES = "Comm Errhandler Group Info Message Op Request Session Type Win".split()

# The first pattern that matches gives a function's topic.
TOPICS = {
    "MPICH's extensions": r"^MPIX_",
    "Tool interface": r"^MPI_T_",
    "One-sided communication": r"^MPI_(Win_|R?(put|get|accumulate|get_accumulate)(_c)?$|Fetch|Compare_and)",
    "Files": r"^MPI_(File_|Register_datarep)",
    "Sessions": r"Session_|session_|_from_group",
    "Process creation": r"spawn|_port$|ublish_name|Lookup_name|Comm_(accept|connect|join)",
    "Partitioned communication": r"^MPI_(Parrived|Pready|Precv|Psend)",
    "Generalised requests": r"^MPI_Grequest",
    "Other functions of MPI 4.1 and 5.0": r"",
}


@dataclass
class Parameter:
    declaration: str
    name: str
    type: str
    indirections: int

    @staticmethod
    def parse(declaration: str) -> "Parameter":
        words = [word for word in re.findall(r"[A-Za-z_]\w*", declaration) if word != "const"]
        return Parameter(declaration, words[-1], words[0], declaration.count("*") + declaration.count("["))

    def wrapped(self) -> str:
        if self.type in OBJECTS and self.indirections == 0:
            return f"In<{OBJECTS[self.type]}>{{{self.name}}}"
        if self.type in OBJECTS:
            return f'Handles<{OBJECTS[self.type]}>({self.name}, "{self.name}")'
        if self.indirections == 1 and self.type != "void" and "function" not in self.type:
            return f'Pointer({self.name}, "{self.name}")'
        return self.name


@dataclass
class Function:
    name: str
    result: str
    declared: str
    parameters: list[Parameter]


@dataclass
class Body:
    name: str
    kind: str  # anytime, local, communicating or described
    file: Path


def read_functions(header: str) -> list[Function]:
    functions = []
    for result, name, declared in re.findall(r"\b(\w+)\s+(MPIX?_\w+)\s*\(([^()]*)\)\s*;", header):
        declared = " ".join(declared.split())
        named = [part.strip() for part in declared.split(",") if part.strip() not in ("void", "...")]
        if result != "typedef":
            functions.append(Function(name, result, declared, [Parameter.parse(part) for part in named]))
    return list({function.name: function for function in functions}.values())


def read_bodies() -> dict[str, Body]:
    bodies = {}
    for file in sorted(CALLS.glob("*.hpp")):
        for kind, text in re.findall(r"(?ms)^namespace (\w+) \{$(.*?)^\}  // namespace \1$", file.read_text()):
            for name in re.findall(r"^inline [^(=\n]*?\b([A-Z]\w*)(?:\(| =)", text, re.M):
                bodies[name] = Body(name, kind, file)
    return bodies


def find_body(name: str, bodies: dict[str, Body]) -> tuple[Body, str] | None:
    """The body, and for one that only describes a communication, the form in which the function runs it."""
    exact = name.removeprefix("MPI_").removeprefix("MPIX_")
    plain = re.sub(r"_[cx]$", "", exact)
    if body := bodies.get(exact) or bodies.get(plain):
        return body, "blocking"
    for form, base in ("persistent", plain.removesuffix("_init")), ("immediate", plain.removeprefix("I").capitalize()):
        if base in bodies and bodies[base].kind == "described":
            return bodies[base], form
    return None


def entry_point(function: Function, body: Body, form: str) -> str:
    arguments = [parameter.wrapped() for parameter in function.parameters]
    own = 0
    if body.kind == "described":
        own = {"blocking": int(function.parameters[-1].type == "MPI_Status"), "immediate": 1, "persistent": 1}[form]
        own += form == "persistent" and function.parameters[-2].type == "MPI_Info"
    split = len(arguments) - own
    call = f"{body.kind}::{body.name}({', '.join(arguments[:split])})"
    if body.kind == "described":
        call = f"{form}({', '.join([call] + arguments[split:])})"
    if function.result == "int":
        communicators = [p.name for p in function.parameters if (p.type, p.indirections) == ("MPI_Comm", 0)]
        kind = "communicating" if body.kind == "described" else body.kind
        communicator = communicators[0] if communicators else "MPI_COMM_NULL"
        call = f'enter<EntryKind::{kind}>("{function.name}", {communicator}, [&] {{ return {call}; }})'
    return definition(function.result, function.name, function.declared, call)


def definition(result: str, name: str, parameters: str, value: str) -> str:
    """A function under its profiling name, and under its own."""
    exported = 'gnu::visibility("default")'
    return (
        f"[[{exported}]] {result} P{name}({parameters}) {{\n  return {value};\n}}\n"
        f'[[{exported}, gnu::alias("P{name}")]] {result} {name}({parameters});\n'
    )


def source_file(includes: list[str], definitions: list[str]) -> str:
    lines = ["// Written by mpich/generate.py."] + [f'#include "{path}"' for path in includes]
    return "\n".join(lines + ["using namespace tutti::rank;",  'extern "C" {'] + definitions + ["}", ""])


def table(rows: dict[str, list[str]]) -> str:
    lines = ["| Topic | Functions, without `MPI_` |", "| --- | --- |"]
    for topic, names in rows.items():
        large = {name for name in names if name.endswith("_c") and name[:-2] in names}
        plain = sorted(set(names) - large)
        shown = [name.removeprefix("MPI_") + ("(_c)" if name + "_c" in large else "") for name in plain]
        lines.append(f"| {topic} | {', '.join(f'`{name}`' for name in shown)} |")
    return "\n".join(lines)


def main(header: Path, output: Path) -> None:
    functions = read_functions(header.read_text())
    bodies = read_bodies()
    found = {function.name: find_body(function.name, bodies) for function in functions}
    if unused := bodies.keys() - {match[0].name for match in found.values() if match}:
        sys.exit(f"mpi.h declares nothing for these bodies: {', '.join(sorted(unused))}")

    files = sorted({body.file for body in bodies.values()})
    definitions = []
    supported: dict[Path, list[str]] = {file: [] for file in files}
    for function in functions:
        if match := found[function.name]:
            definitions.append(entry_point(function, *match))
            supported[match[0].file].append(function.name)
    includes = ["rank/calls/entry.hpp"] + [f"rank/calls/{file.name}" for file in files]
    (output / "entry_points.cpp").write_text(source_file(includes, definitions))

    conversions = {f"MPI_{kind}_{way}" for kind in INTEGER_HANDLES for way in ("c2f", "f2c", "toint", "fromint")}
    newer = re.findall(r"\bMPIX?_\w+", (HERE / "newer_names.txt").read_text())
    unsupported = sorted(name for name in {*found, *newer} - conversions if not found.get(name))
    definitions = [definition("int", name, "int handle", "handle") for name in sorted(conversions)]
    definitions += [definition("int", name, "", f'refuse("{name}")') for name in unsupported]
    text = source_file(["rank/calls/refusal.hpp"], definitions)
    (output / "unsupported_calls.cpp").write_text(text)

    refused: dict[str, list[str]] = {topic: [] for topic in TOPICS}
    for name in unsupported:
        refused[next(topic for topic, pattern in TOPICS.items() if re.search(pattern, name, re.I))].append(name)
    page = Template((HERE / "mpi-support.md.in").read_text()).substitute(
        supported=table({file.stem.replace("_", " ").capitalize(): names for file, names in supported.items()}),
        unsupported=table({topic: names for topic, names in sorted(refused.items()) if names}),
    )
    (output / "mpi-support.md").write_text(page)


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]))
