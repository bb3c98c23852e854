#pragma once

#include <algorithm>
#include <array>
#include <span>
#include <string_view>

// The binary interfaces of MPI libraries. Everything here is constant, so code that runs before libc may use it too.
namespace tutti::abi {

using Names = std::span<const char* const>;

struct Abi {
  const char* name;               // as users know it
  const char* keyword;            // as they type it
  Names sonames;                  // of the libraries that have it, in the order in which to try them
  Names kept_bindings;            // libraries for other languages, which work on top of Tutti's
  Names replaced_bindings;        // those that reach into the real library, so that Tutti has its own
  const char* marker_symbol;      // defined by each library that has it, and by none of an ABI later in `all`
  const char* simulated_library;  // Tutti's MPI for `tutti run`, which defines the names PMPI_
  const char* forwarders;         // and the names MPI_
  const char* native_library;     // Tutti's collectives on top of the real library
};

// src/rank/CMakeLists.txt reads the lists named FOLDER_sonames, for each folder of src/rank/abi.
inline constexpr std::array mpich_sonames = {"libmpi.so.12", "libmpi.so.0", "libmpi_cray.so.12", "libmpich.so.12"};
inline constexpr std::array mpich_bindings = {"libmpifort.so.12", "libmpichfort.so.12", "libmpicxx.so.12",
                                              "libmpichcxx.so.12"};
inline constexpr Abi mpich{.name = "MPICH",
                           .keyword = "mpich",
                           .sonames = mpich_sonames,
                           .kept_bindings = mpich_bindings,
                           .marker_symbol = "MPIR_Dup_fn",
                           .simulated_library = "libtutti.so",
                           .forwarders = "libtutti_mpich_forwarders.so",
                           .native_library = "libtutti_mpich.so"};

inline constexpr std::array openmpi_sonames = {"libmpi.so.40"};
inline constexpr std::array openmpi_bindings = {"libmpi_usempif08.so.40", "libmpi_cxx.so.40"};
inline constexpr std::array openmpi_fortran = {"libmpi_mpifh.so.40"};
inline constexpr Abi openmpi{.name = "Open MPI",
                             .keyword = "openmpi",
                             .sonames = openmpi_sonames,
                             .kept_bindings = openmpi_bindings,
                             .replaced_bindings = openmpi_fortran,
                             .marker_symbol = "ompi_mpi_comm_world",
                             .simulated_library = "libtutti_run_openmpi.so",
                             .forwarders = "libtutti_openmpi_forwarders.so",
                             .native_library = "libtutti_openmpi.so"};

inline constexpr std::array standard_sonames = {"libmpi_abi.so.1"};
inline constexpr Abi standard{.name = "MPI 5",
                              .keyword = "standard",
                              .sonames = standard_sonames,
                              .marker_symbol = "PMPI_Abi_get_version",
                              .simulated_library = "libtutti_run_standard.so",
                              .forwarders = "libtutti_standard_forwarders.so",
                              .native_library = "libtutti_standard.so"};

// In the order in which to look for their markers.
inline constexpr std::array all = {&openmpi, &mpich, &standard};

// Where the ABI is not known as a program starts, only this library is preloaded. It has all that makes a process a
// rank, but no MPI function. Those come with whichever library of the folder below the process asks for.
inline constexpr const char* runtime_library = "libtutti_runtime.so";
// Has libraries under the names of the real ones.
inline constexpr std::string_view substitutes_folder = "mpi";

inline bool contains(Names names, std::string_view name) { return std::ranges::count(names, name) > 0; }

// Of a program that needs the library, or null if that says nothing.
inline const Abi* implied_by(std::string_view soname) {
  for (const Abi* abi : all) {
    for (const Names names : {abi->sonames, abi->kept_bindings, abi->replaced_bindings}) {
      if (contains(names, soname)) return abi;
    }
  }
  return nullptr;
}

// Calls `visit` with the subfolder, which may be empty, and the name of each library that makes a process take Tutti
// for a library of this ABI. Once the substitutes are loaded, the loader looks no further for their names.
void for_each_preloaded(const Abi& abi, const auto& visit) {
  visit(std::string_view(), abi.simulated_library);
  for (const Names names : {abi.sonames, abi.replaced_bindings}) {
    for (const char* name : names) visit(substitutes_folder, name);
  }
}

}  // namespace tutti::abi
