#!/usr/bin/env python3
"""Builds the conda package, and from it an archive that needs no conda, no root and only glibc 2.28.

    archive.py FOLDER

Writes FOLDER/conda/, a channel with the package, and FOLDER/tutti-VERSION-linux-ARCH.tar.gz. Needs micromamba.
"""

import argparse
import json
import platform
import shutil
import subprocess
import sys
import tarfile
import tempfile
from collections.abc import Iterable
from pathlib import Path
from typing import Any

RECIPE = Path(__file__).resolve().parent / "conda"
# The C++ library is of use only with the versions of its dependencies that conda has.
LEFT_OUT = ("lib/libtutti_", "lib/cmake/")


def create_environment(prefix: Path, *words: str) -> None:
    subprocess.run(["micromamba", "create", "-qy", "-p", prefix, *words, "-c", "conda-forge"], check=True)


def build_package(channel: Path, work: Path) -> None:
    create_environment(work / "tools", "rattler-build")
    shutil.rmtree(channel, ignore_errors=True)
    subprocess.run([work / "tools/bin/rattler-build", "build", "--recipe", RECIPE, "-c", "conda-forge",
                    "--output-dir", channel], check=True)


def needed_libraries(binary: Path) -> list[str]:
    with binary.open("rb") as file:
        if file.read(4) != b"\x7fELF":
            return []
    headers = subprocess.check_output(["objdump", "--private-headers", binary], text=True)
    return [line.split()[1] for line in headers.splitlines() if line.split()[:1] == ["NEEDED"]]


def bundled_libraries(prefix: Path, files: Iterable[str]) -> set[str]:
    """What the files need from the environment, directly or not. That leaves out glibc, which is the system's."""
    libraries: set[str] = set()
    pending = list(files)
    while pending:
        for name in needed_libraries(prefix / pending.pop()):
            if f"lib/{name}" not in libraries and (prefix / "lib" / name).exists():
                libraries.add(f"lib/{name}")
                pending.append(f"lib/{name}")
    return libraries


def as_nobodys(entry: tarfile.TarInfo) -> tarfile.TarInfo:
    entry.uid = entry.gid = 0
    entry.uname = entry.gname = ""
    entry.mode = 0o755 if entry.mode & 0o100 else 0o644
    return entry


def write_archive(prefix: Path, folder: Path) -> Path:
    packages: list[dict[str, Any]] = [json.loads(path.read_text()) for path in (prefix / "conda-meta").glob("*.json")]
    tutti = next(package for package in packages if package["name"] == "tutti")
    files = [name for name in tutti["files"] if not name.startswith(LEFT_OUT)]
    libraries = bundled_libraries(prefix, files)

    top = f"tutti-{tutti['version']}"
    path = folder / f"{top}-linux-{platform.machine()}.tar.gz"
    draft = path.with_suffix(".draft")
    with tarfile.open(draft, "w:gz", dereference=True, compresslevel=6) as archive:
        for name in sorted([*files, *libraries]):
            archive.add(prefix / name, f"{top}/{name}", filter=as_nobodys)
        for package in packages:
            if libraries.isdisjoint(package["files"]):
                continue
            notices = f"{top}/share/doc/tutti/bundled/{package['name']}-{package['version']}"
            for name in ("about.json", "licenses"):
                if (source := Path(package["extracted_package_dir"]) / "info" / name).exists():
                    archive.add(source, f"{notices}/{name}", filter=as_nobodys)
    return draft.replace(path)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path, metavar="FOLDER")
    parser.add_argument("--channel", type=Path, help="take the package from this channel, and build nothing")
    options = parser.parse_args()
    if shutil.which("micromamba") is None:
        parser.error("the archive is built with conda-forge's tools: install micromamba")

    options.folder.mkdir(parents=True, exist_ok=True)
    channel: Path = (options.channel or options.folder / "conda").resolve()
    with tempfile.TemporaryDirectory() as work:
        try:
            if options.channel is None:
                build_package(channel, Path(work))
            create_environment(Path(work) / "installed", "tutti", "-c", channel.as_uri())
        except subprocess.CalledProcessError as error:
            sys.exit(f"archive.py: {Path(error.cmd[0]).name} failed with status {error.returncode}")
        print(write_archive(Path(work) / "installed", options.folder))
    return 0


if __name__ == "__main__":
    sys.exit(main())
