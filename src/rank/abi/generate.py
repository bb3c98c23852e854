"""Writes the C entry points of the MPI library for one ABI, and the page that lists them.

Usage: generate.py ABI_FOLDER PREPROCESSED_MPI_H OUTPUT_FOLDER

Each function that mpi.h declares gets an entry point named PMPI_, which wraps its arguments by their C types
(calls/arguments.hpp) and passes them to the body of the same name in calls/ or in the ABI's own calls/.
The names MPI_ are in a library of their own, which forwards to these. It also has the functions without a body, which
fail by name.
"""

import re
import sys
from dataclasses import dataclass
from pathlib import Path
from string import Template

from pycparser import CParser, c_ast, c_generator

HERE = Path(__file__).resolve().parent
SOURCES = HERE.parents[1]

OBJECTS = {
    "MPI_Comm": "Communicator",
    "MPI_Datatype": "Datatype",
    "MPI_Errhandler": "ErrorHandler",
    "MPI_File": "File",
    "MPI_Group": "Group",
    "MPI_Info": "Info",
    "MPI_Message": "Message",
    "MPI_Op": "Operation",
    "MPI_Request": "Request",
    "MPI_Session": "Session",
    "MPI_Win": "Window",
}
# The handles whose objects have an error handler.
ERROR_CONTEXTS = {"MPI_Comm", "MPI_File", "MPI_Session", "MPI_Win"}
# Where these are plain integers they convert to and from Fortran's unchanged, and mpi.h has only macros for that.
CONVERTIBLE = "Comm Errhandler Group Info Message Op Request Session Type Win".split()
EXPORTED = '__attribute__((visibility("default")))'

# The first pattern that matches gives a function's topic.
TOPICS = {
    "MPICH's extensions": r"^MPIX_",
    "Tool interface": r"^MPI_T_|^QMPI_",
    "Other functions of MPI 5.0": r"",
}


@dataclass
class Parameter:
    name: str
    type: str
    indirections: int

    @staticmethod
    def of(declaration: c_ast.Decl) -> "Parameter":
        node, indirections = declaration.type, 0
        while not isinstance(node, c_ast.TypeDecl):
            node, indirections = node.type, indirections + 1
        return Parameter(declaration.name, " ".join(getattr(node.type, "names", ["enum"])), indirections)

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

    def signature(self, prefix: str = "") -> str:
        return f"{self.result} {prefix}{self.name}({self.declared})"


@dataclass
class Body:
    name: str
    kind: str  # anytime, local, communicating or described
    file: Path


def read_functions(header: c_ast.FileAST) -> list[Function]:
    spell = c_generator.CGenerator().visit
    functions = {}
    for node in header.ext:
        if isinstance(node, c_ast.Decl) and isinstance(node.type, c_ast.FuncDecl) and re.match("MPIX?_", node.name):
            named = [Parameter.of(part) for part in node.type.args.params if isinstance(part, c_ast.Decl)]
            functions[node.name] = Function(node.name, Parameter.of(node).type, spell(node.type.args), named)
    return list(functions.values())


def integer_conversions(header: c_ast.FileAST) -> list[str]:
    types = [Parameter.of(node) for node in header.ext if isinstance(node, c_ast.Typedef)]
    integers = {alias.name for alias in types if (alias.type, alias.indirections) == ("int", 0)}
    kinds = [kind for kind in CONVERTIBLE if f"MPI_{kind}".replace("_Type", "_Datatype") in integers]
    return [f"MPI_{kind}_{way}" for kind in kinds for way in ("c2f", "f2c", "toint", "fromint")]


def read_names(file: Path) -> list[str]:
    return re.sub("#.*", "", file.read_text()).split() if file.exists() else []


def read_bodies(abi: Path) -> dict[str, Body]:
    bodies = {}
    for file in sorted(SOURCES.glob("rank/calls/*.hpp")) + sorted(abi.glob("calls/*.hpp")):
        for kind, text in re.findall(r"(?ms)^namespace (\w+) \{$(.*?)^\}  // namespace \1$", file.read_text()):
            for name in re.findall(r"^inline [^(=\n]*?\b([A-Z]\w*)(?:\(| =)", text, re.M):
                bodies[name] = Body(name, kind, file)
    return bodies


def find_body(name: str, bodies: dict[str, Body]) -> tuple[Body, str] | None:
    """The body, and for one that only describes a communication, the form in which the function runs it."""
    exact = name.removeprefix("MPI_").removeprefix("MPIX_")
    plain = re.sub(r"_[cx]$", "", exact)
    if body := bodies.get(exact) or bodies.get(plain):
        # An extension may have a standard function's name, and other parameters.
        return None if name.startswith("MPIX_") and body.file.parent == SOURCES / "rank/calls" else (body, "blocking")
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
        kind = "communicating" if body.kind == "described" else body.kind
        contexts = [p for p in function.parameters if p.type in ERROR_CONTEXTS and p.indirections == 0]
        subject = f"subject_of_call<{OBJECTS[contexts[0].type]}>({contexts[0].name})" if contexts else "{}"
        call = f'enter<EntryKind::{kind}>("{function.name}", {subject}, [&] {{ return {call}; }})'
    elif function.result != "double":  # a conversion of handles; the clocks need no lock
        call = f"(tutti::threads::LibraryLock(), {call})"
    return f"{EXPORTED} {function.signature('P')} {{\n  return {call};\n}}"


def forwarder(function: Function) -> str:
    call = f"P{function.name}({', '.join(parameter.name for parameter in function.parameters)})"
    return f"{EXPORTED} {function.signature('P')};\n{EXPORTED} {function.signature()} {{ return {call}; }}"


def under_both_names(function: Function, statements: str) -> str:
    return (
        f"#undef {function.name}\n#undef P{function.name}\n{EXPORTED} {function.signature('P')} {{ {statements} }}\n"
        f'{EXPORTED} __attribute__((alias("P{function.name}"))) {function.signature()};'
    )


def unsupported_call(function: Function) -> str:
    results = [p for p in function.parameters if p.type == "MPI_Comm" and p.indirections == 1]
    clearing = "".join(f"if ({p.name}) *{p.name} = MPI_COMM_NULL; " for p in results)
    return under_both_names(function, f'{clearing}return tutti_refuse("{function.name}");')


def bare_refusal(name: str, symbols: list[str]) -> str:
    """For a function whose parameters are not known. A symbol may have a version."""
    return "\n".join(
        f'{EXPORTED} int refused_{name}_{i}(void) {{ return tutti_refuse("{name}"); }}\n'
        f'__asm__(".symver refused_{name}_{i}, {symbol}");'
        for i, symbol in enumerate(symbols)
    )


def write_source(file: Path, includes: list[str], lines: list[str]) -> None:
    heading = ["// Written by src/rank/abi/generate.py."] + [f'#include "{path}"' for path in includes]
    file.write_text("\n".join([*heading, "// NOLINTBEGIN", *lines, "// NOLINTEND", ""]))


def table(rows: dict[str, list[str]]) -> str:
    lines = ["| Topic | Functions, without `MPI_` |", "| --- | --- |"]
    for topic, names in rows.items():
        large = {name for name in names if name.endswith("_c") and name[:-2] in names}
        plain = sorted(set(names) - large)
        shown = [name.removeprefix("MPI_") + ("(_c)" if name + "_c" in large else "") for name in plain]
        lines.append(f"| {topic} | {', '.join(f'`{name}`' for name in shown)} |")
    return "\n".join(lines)


def main(abi: Path, preprocessed: Path, output: Path) -> None:
    header = CParser().parse(preprocessed.read_text())
    functions = read_functions(header)
    bodies = read_bodies(abi)
    found = {function.name: find_body(function.name, bodies) for function in functions}
    if unused := bodies.keys() - {match[0].name for match in found.values() if match}:
        sys.exit(f"mpi.h declares nothing for these bodies: {', '.join(sorted(unused))}")

    files = sorted({body.file for body in bodies.values()}, key=lambda file: file.name)
    entry_points, forwarders = [], ["int tutti_refuse(const char* call);"]
    supported: dict[Path, list[str]] = {file: [] for file in files}
    conversions = integer_conversions(header)
    for function in functions:
        if match := found[function.name]:
            entry_points.append(entry_point(function, *match))
            forwarders.append(forwarder(function))
            supported[match[0].file].append(function.name)
        elif function.name not in conversions:
            forwarders.append(unsupported_call(function))
    forwarders += [under_both_names(Function(name, "int", "int handle", []), "return handle;") for name in conversions]

    # The loader binds a symbol whose only version is not a default one, but dlsym does not find it.
    newer = [name for name in read_names(abi / "newer_names.txt") if name not in found]
    forwarders += [bare_refusal(name, [f"{name}@TUTTI", f"P{name}@TUTTI"]) for name in newer]
    others = read_names(abi / "other_names.txt")
    forwarders += [bare_refusal(name, [f"{name}@@TUTTI"]) for name in others]

    includes = ["rank/calls/entry.hpp"] + [str(file.relative_to(SOURCES)) for file in files]
    lines = ["using namespace tutti::rank;", 'extern "C" {', *entry_points, "}"]
    write_source(output / "entry_points.cpp", includes, lines)
    write_source(output / "forwarders.c", ["prototypes.h"], forwarders)

    unsupported = sorted(name for name in {*found, *newer, *others} - {*conversions} if not found.get(name))
    refused: dict[str, list[str]] = {topic: [] for topic in TOPICS}
    for name in unsupported:
        refused[next(topic for topic, pattern in TOPICS.items() if re.search(pattern, name, re.I))].append(name)
    page = Template((HERE / "mpi-support.md.in").read_text()).substitute(
        supported=table({file.stem.replace("_", " ").capitalize(): names for file, names in supported.items()}),
        unsupported=table({topic: names for topic, names in sorted(refused.items()) if names}),
    )
    (output / "mpi-support.md").write_text(page)


if __name__ == "__main__":
    main(*(Path(argument).resolve() for argument in sys.argv[1:]))
