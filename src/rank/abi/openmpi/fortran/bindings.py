"""Writes the library that takes the place of Open MPI's for mpif.h, which reads the insides of the real C library.

Usage: generate.py MPI_H OUTPUT_FILE

`use mpi` calls the same subroutines. Open MPI's own library for `use mpi_f08` calls them by the names ompi_NAME_f.
Each converts its arguments by their C types and calls PMPI_NAME. Those that take a callback or an attribute are written
by hand, in ../callbacks.cpp, and those that spawn in spawning.h.
"""

import re
import sys
from dataclasses import dataclass, field
from pathlib import Path

KINDS = "Comm Datatype Errhandler File Group Info Message Op Request Session Win".split()
ONLY_IN_C = r"MPI_T_|_c$|_(c2f|f2c|c2f08|f082c)$|^MPI_Pcontrol"
BY_HAND = r"_attr$|^MPI_Attr_(get|put)|eyval_create|create_keyval|rrhandler_create|create_errhandler|Op_create"
BY_HAND += r"|Grequest_start|Register_datarep"
# MPI 1 has INTEGER where C has MPI_Aint.
NARROW = r"MPI_(Address|Type_(extent|lb|ub|hvector|hindexed|struct))$"
SIZES = {"character": 1, "logical": 4, "complex32": 8, "complex64": 16, "complex128": 32}
SIZES |= {f"int{bits}": bits // 8 for bits in (8, 16, 32, 64)} | {f"real{bits}": bits // 8 for bits in (32, 64, 128)}


@dataclass
class Parameter:
    type: str
    name: str
    indirections: int
    is_constant: bool

    @staticmethod
    def of(text: str) -> "Parameter":
        words = [word for word in re.findall(r"[A-Za-z_]\w*", text) if word != "const"]
        return Parameter(words[0], words[-1], text.count("*") + min(text.count("["), 1), "const" in text)


@dataclass
class Subroutine:
    name: str
    names: list[str]  # of its parameters in C
    parameters: list[str] = field(default_factory=list)
    lengths: list[str] = field(default_factory=list)  # of its strings, which follow all else
    before: list[str] = field(default_factory=list)
    after: list[str] = field(default_factory=list)

    def array_length(self, name: str) -> str | None:
        if name in ("sendtypes", "recvtypes"):
            if "eighbor" in self.name:
                return f"neighbours_in(*comm, {int(name == 'sendtypes')})"
            return ("sendbuf == &mpi_fortran_in_place_ ? 0 : " if name == "sendtypes" else "") + "peers_in(*comm)"
        if name.startswith("array_of_") or name == "requests":
            return next(f"*{count}" for count in ("max_datatypes", "incount", "count") if count in self.names)
        return None

    def converted(self, parameter: Parameter, there: str, back: str) -> str:
        """For an INTEGER, or an array of them, that has another type in C."""
        name, length = parameter.name, self.array_length(parameter.name)
        self.parameters.append(f"int* {name}")
        if parameter.indirections == 0:
            return f"{there}(*{name})"
        if length:
            self.before.append(f"const int n_{name} = {length};")
            self.before.append(f"TEMPORARY {parameter.type}* c_{name} = allocate(n_{name}, sizeof *c_{name});")
        else:
            self.before.append(f"const int n_{name} = 1;\n{parameter.type} c_{name}[1];")
        each = f"for (int i = 0; i < n_{name}; ++i)"
        self.before.append(f"{each} c_{name}[i] = {there}({name}[i]);")
        if not parameter.is_constant:  # one that has not changed may be a constant in Fortran
            self.after.append(f"{each} if (c_{name}[i] != {there}({name}[i])) {name}[i] = {back}(c_{name}[i]);")
        return f"c_{name}"

    def text(self, parameter: Parameter) -> str:
        name = parameter.name
        self.parameters.append(f"char* {name}")
        self.lengths.append(f"int {name}_length")
        if parameter.is_constant:
            self.before.append(f"TEMPORARY char* c_{name} = text_in_c({name}, {name}_length);")
            return f"c_{name}"
        conditions = {"flag": "*flag", "buflen": "had_room", "pset_len": "had_room"}
        written = " && ".join(["code == MPI_SUCCESS"] + [text for key, text in conditions.items() if key in self.names])
        self.before.append(f'char c_{name}[MPI_MAX_PORT_NAME + 1] = "";  // the longest of all strings')
        self.after.append(f"if ({written}) write_padded(c_{name}, {name}, {name}_length);")
        return f"c_{name}"

    def argument(self, parameter: Parameter) -> str:
        name, kind = parameter.name, parameter.type.removeprefix("MPI_")
        if name in ("argc", "argv"):
            return "0"
        if kind in KINDS:
            stem = f"PMPI_{kind.replace('Datatype', 'Type')}"
            return self.converted(parameter, f"{stem}_f2c", f"{stem}_c2f")
        if kind == "Aint" and re.match(NARROW, self.name):
            return self.converted(parameter, f"({parameter.type})", "(int)")
        if kind == "char":
            return self.text(parameter)
        self.parameters.append(f"{'void' if kind == 'void' or name == 'ranges' else parameter.type}* {name}")
        if kind == "void":
            # mpif.h has no way to return the address of a buffer that is detached.
            return "&(void*){0}" if re.search("Buffer_detach|detach_buffer", self.name) else f"buffer_in_c({name})"
        if kind == "Status":
            return f"status_in_c({name})"
        if name in ("buflen", "pset_len"):  # C counts the terminator
            self.before.append(f"const int had_room = *{name} > 0;\nint c_{name} = *{name} + had_room;")
            self.after.append(f"if (c_{name} > 0) *{name} = c_{name} - 1;")
            return f"&c_{name}"
        if self.name.endswith("any") and name in ("indx", "index"):
            self.after.append(f"if (*{name} != MPI_UNDEFINED) ++*{name};")
        if self.name.endswith("some") and name.endswith("indices"):
            self.after.append(f"for (int i = 0; i < *outcount; ++i) ++{name}[i];")
        if name.endswith("weights"):
            return f"array_in_c({name})"
        return name if parameter.indirections else f"*{name}"


def aliases(name: str, symbol: str) -> str:
    lower = name.lower()
    names = [f"{lower}_", f"p{lower}_", f"{lower}__"]
    if re.match("MPI_(Alloc_mem|Win_allocate|Win_shared_query)", name):
        names += [f"{lower}_cptr_", f"p{lower}_cptr_"]
    return " ".join(f"ALIAS({each}, {symbol})" for each in names)


def binding(result: str, name: str, declared: str) -> str:
    symbol = f"o{name.lower()}_f"
    if re.search(BY_HAND, name) and "delete_attr" not in name:
        words = ", ".join(f"void* {letter}" for letter in "abcdefg")
        jump = f"static void to_{symbol}({words}) {{ {symbol}(a, b, c, d, e, f, g); }}"
        return f"EXPORTED void {symbol}({words});\n{jump}\n{aliases(name, 'to_' + symbol)}"
    if "_spawn" in name:
        return aliases(name, symbol)
    parameters = [Parameter.of(text) for text in declared.split(",") if text.strip() != "void"]
    subroutine = Subroutine(name, [parameter.name for parameter in parameters])
    call = f"P{name}({', '.join(subroutine.argument(parameter) for parameter in parameters)})"
    if result != "int":
        head, statements = f"{result} {symbol}({', '.join(subroutine.parameters) or 'void'})", [f"return {call};"]
    else:
        head = f"void {symbol}({', '.join(subroutine.parameters + ['int* ierror'] + subroutine.lengths)})"
        statements = [*subroutine.before, f"const int code = {call};", *subroutine.after, "if (ierror) *ierror = code;"]
    return "\n".join([f"EXPORTED {head} {{", *statements, "}", aliases(name, symbol)])


def size_of(type_name: str, size: int) -> str:
    symbol = f"size_of_{type_name}"
    shapes = ["scalar"] + [f"r{rank}" for rank in range(1, 16)]
    names = " ".join(f"ALIAS({p}mpi_sizeof_{type_name}_{shape}_, {symbol})" for shape in shapes for p in ("", "p"))
    body = f"*size = {size}; if (ierror) *ierror = MPI_SUCCESS;"
    return f"static void {symbol}(void* variable, int* size, int* ierror) {{ {body} }}\n{names}"


def main(header: Path, output: Path) -> None:
    lines = ["// Written by src/rank/abi/openmpi/fortran/bindings.py.", '#include "fortran/arguments.h"']
    lines += ['#include "fortran/spawning.h"', "// NOLINTBEGIN"]
    for result, name, declared in re.findall(r"(?m)^(\w+) P(MPIX?_\w+)\((.*)\);$", header.read_text()):
        if not re.search(ONLY_IN_C, name):
            lines.append(binding(result, name, declared))
    for name in "MPI_Pcontrol", "MPI_F_sync_reg":
        lines += [f"EXPORTED void o{name.lower()}_f(void* unused) {{}}", aliases(name, f"o{name.lower()}_f")]
    lines += [size_of(*entry) for entry in SIZES.items()]
    output.write_text("\n".join(lines + ["// NOLINTEND", ""]))


if __name__ == "__main__":
    main(*(Path(argument) for argument in sys.argv[1:]))
