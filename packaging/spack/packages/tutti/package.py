"""Builds the checkout that holds this file. See docs/installing.md."""

from pathlib import Path
from typing import Any

from spack.package import CMakePackage, conflicts, depends_on, requires, variant, version


class Tutti(CMakePackage):  # type: ignore[misc]
    """Simulate, verify, explain and tune MPI collectives."""

    git = Path(__file__).resolve().parents[4].as_uri()

    version("main", branch="main")

    # Not a dependency, since a spec can hold only one provider of MPI.
    variant("openmpi_prefix", default="none", values=str,
            description="An installation of Open MPI, to build `tutti exec` and `tutti measure` for it too")

    depends_on("c", type="build")
    depends_on("cxx", type="build")
    depends_on("cmake@3.25:", type="build")
    depends_on("pkgconfig", type="build")
    depends_on("python@3.10:", type="build")
    depends_on("py-pycparser", type="build")
    # For its header. At run time Tutti uses whichever MPI library the program has.
    depends_on("mpich@4.0 ~fortran", type="build")
    for headers in ("boost", "cli11", "eigen@3.4", "protozero"):
        depends_on(headers, type="build")
    for library in ("abseil-cpp cxxstd=20", "elfutils", "fmt@9 +pic", "nlohmann-json", "pugixml", "tomlplusplus@3.3:",
                    "yaml-cpp", "zstd"):
        depends_on(library)

    requires("platform=linux")
    conflicts("%gcc@:11", msg="Tutti needs GCC 12 or later")

    def setup_build_environment(self, env: Any) -> None:
        if (openmpi := self.spec.variants["openmpi_prefix"].value) != "none":
            env.append_path("PKG_CONFIG_PATH", f"{openmpi}/lib/pkgconfig")

    def cmake_args(self) -> list[str]:
        return [self.define("TUTTI_TESTS", False), self.define("CMAKE_UNITY_BUILD", True)]
