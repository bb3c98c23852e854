"""Writes mpi.h for an ABI that is described by a column of constants.txt and handles.txt, and by its own types.h.

Usage: header.py ABI_FOLDER PREPROCESSED_MPICH_H OUTPUT_FOLDER

The standard gives every ABI the same prototypes, so they are taken from MPICH's header. Each ABI thereby has every
function that has a body. It also writes handles.c, which has the functions that turn handles into integers and back,
and the objects whose addresses are Open MPI's handles.
"""

import re
import sys
from dataclasses import dataclass
from pathlib import Path

HERE = Path(__file__).resolve().parent
EXPORTED = '__attribute__((visibility("default")))'

# An executable has its own copy of each object that it names, so the sizes are part of the ABI. The rest have 256.
OBJECT_BYTES = {"Comm": 512, "Datatype": 512, "Errhandler": 1024, "File": 1536, "Op": 2048, "Session": 512, "Win": 512}


@dataclass
class Dialect:
    column: int
    to_integer: str
    from_integer: str
    extensions: str  # a pattern for the functions that it has as MPIX_ too


DIALECTS = {
    "standard": Dialect(0, "toint", "fromint", r"$^"),
    "openmpi": Dialect(1, "c2f", "f2c", r"MPI_(?!.*(send|recv|session)_init|T_)\w+_init$"),
}


@dataclass
class Handle:
    name: str
    kind: str
    value: str  # a number, or the name of an object
    integer: str

    def is_object(self) -> bool:
        return not self.value[0].isdigit()


def read_rows(name: str) -> list[list[str]]:
    return [line.split() for line in (HERE / name).read_text().splitlines() if not line.startswith("#")]


def constants(dialect: Dialect) -> list[str]:
    lines = []
    for name, standard, openmpi, *cast in read_rows("constants.txt"):
        if (value := (standard, openmpi)[dialect.column].rstrip("*")) != "-":
            lines.append(f"#define {name} (({cast[0]}){value})" if cast else f"#define {name} ({value})")
    return lines


def read_handles(dialect: Dialect) -> list[Handle]:
    handles = []
    for name, kind, standard, openmpi, fortran in read_rows("handles.txt"):
        handles.append(Handle(name, kind, *((standard, standard), (openmpi, fortran))[dialect.column]))
    return [handle for handle in handles if handle.value != "-"]


def prototypes(preprocessed: str, dialect: Dialect) -> list[str]:
    lines = []
    for statement in (" ".join(text.split()) for text in preprocessed.split(";")):
        if re.match(r"typedef (\w+ ?\( ?MPI_\w+ ?\)|MPI_\w+_function MPI_)", statement):
            lines.append(f"{statement};")
        elif match := re.match(r"(?!typedef)(\w+) (MPI_\w+) ?(\(.*\))$", statement):
            result, name, parameters = match.groups()
            if re.match(r"MPI_Abi_|MPI_(?!Status)\w+_(c2f|f2c|toint|fromint)$", name):
                continue
            names = [name] + ([name.replace("MPI_", "MPIX_")] if re.match(dialect.extensions, name, re.I) else [])
            lines += [f"{result} {prefix}{each}{parameters};" for each in names for prefix in ("", "P")]
    return lines


def conversions(handles: list[Handle], dialect: Dialect) -> list[tuple[str, str, str, str]]:
    """The result, name, parameter and body of each. A handle that the library has made is a negative integer."""
    functions = []
    for kind in sorted({handle.kind for handle in handles}):
        objects = [handle for handle in handles if handle.kind == kind and handle.is_object()]
        stem = f"MPI_{kind.replace('Datatype', 'Type')}_"
        tests = "".join(f"if (handle == {handle.name}) return {handle.integer};\n" for handle in objects)
        body = f"if ((intptr_t)handle > 0) {{\n{tests}}}\nreturn (int)(intptr_t)handle;"
        functions.append(("int", stem + dialect.to_integer, f"MPI_{kind} handle", body))
        cases = "".join(f"case {handle.integer}: return {handle.name};\n" for handle in objects)
        body = f"switch (number) {{\n{cases}default: return (MPI_{kind})(intptr_t)number;\n}}"
        functions.append((f"MPI_{kind}", stem + dialect.from_integer, "int number", body))
    return functions


def main(abi: Path, preprocessed: Path, output: Path) -> None:
    dialect = DIALECTS[abi.name]
    handles = read_handles(dialect)
    objects = [handle for handle in handles if handle.is_object()]
    converters = conversions(handles, dialect)
    heading = "// Written by src/rank/abi/header.py."

    header = [heading, "#ifndef TUTTI_MPI_H", "#define TUTTI_MPI_H", "#include <stdint.h>"]
    header += ["#ifdef __cplusplus", 'extern "C" {', "#endif", "typedef int MPI_Fint;"]
    header += [f"typedef int64_t MPI_{name};" for name in ("Aint", "Count", "Offset")]
    header += [f"typedef int MPI_T_{name};" for name in ("cb_safety", "source_order")]
    tool_kinds = "T_enum T_cvar_handle T_pvar_handle T_pvar_session T_event_registration T_event_instance".split()
    kinds = sorted({handle.kind for handle in handles}) + tool_kinds
    header += [f"typedef struct MPI_ABI_{kind}* MPI_{kind};" for kind in kinds]
    header += [f"extern char {handle.value}[];" for handle in objects]
    header += [f"#define {handle.name} ((MPI_{handle.kind}){handle.value})" for handle in handles]
    header += ["#define MPI_LONG_LONG MPI_LONG_LONG_INT", "#define MPI_C_COMPLEX MPI_C_FLOAT_COMPLEX"]
    header += [*constants(dialect), (abi / "types.h").read_text(), *prototypes(preprocessed.read_text(), dialect)]
    header += ["#ifndef TUTTI_FUNCTIONS_WITH_BODIES_ONLY"]
    header += [f"{result} {p}{name}({parameter});" for result, name, parameter, _ in converters for p in ("", "P")]
    header += ["#endif", "#ifdef __cplusplus", "}", "#endif", "#endif", ""]
    (output / "include").mkdir(exist_ok=True)
    (output / "include/mpi.h").write_text("\n".join(header))

    source = [heading, "#include <mpi.h>"]
    source += [f"{EXPORTED} _Alignas(64) char {h.value}[{OBJECT_BYTES.get(h.kind, 256)}];" for h in objects]
    for result, name, parameter, body in converters:
        source.append(f"{EXPORTED} {result} P{name}({parameter}) {{\n{body}\n}}")
        source.append(f'{EXPORTED} __attribute__((alias("P{name}"))) {result} {name}({parameter});')
    (output / "handles.c").write_text("\n".join(source + [""]))


if __name__ == "__main__":
    main(*(Path(argument).resolve() for argument in sys.argv[1:]))
