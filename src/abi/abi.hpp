#pragma once

#include <array>
#include <span>
#include <string_view>

// The binary interfaces of MPI libraries. Everything here is constant, so code that runs before libc may use it too.
namespace tutti::abi {

struct Abi {
  const char* name;                      // as users know it
  std::span<const char* const> sonames;  // of the libraries that have it, in the order in which to try them
  const char* marker_symbol;             // defined by each of them, and by no library of another ABI
  const char* support_library;           // part of the path of a library that only these load, or null
  const char* simulated_library;         // Tutti's MPI for `tutti run`, or null if such programs are refused
  const char* native_library;            // Tutti's collectives on top of the real library
};

// src/rank/CMakeLists.txt reads the lists named FOLDER_sonames, for each folder of src/rank/abi.
inline constexpr std::array mpich_sonames = {"libmpi.so.12", "libmpi.so.0", "libmpi_cray.so.12", "libmpich.so.12"};
inline constexpr Abi mpich{.name = "MPICH",
                           .sonames = mpich_sonames,
                           .marker_symbol = "MPIR_Dup_fn",
                           .support_library = nullptr,
                           .simulated_library = "libtutti.so",
                           .native_library = "libtutti_mpich.so"};

inline constexpr std::array openmpi_sonames = {"libmpi.so.40"};
inline constexpr Abi openmpi{.name = "Open MPI",
                             .sonames = openmpi_sonames,
                             .marker_symbol = "ompi_mpi_comm_world",
                             .support_library = "/libopen-pal.so",
                             .simulated_library = nullptr,
                             .native_library = "libtutti_openmpi.so"};

inline constexpr std::array all = {&openmpi, &mpich};

// The ABI that a loaded library gives away, if it is one that cannot be simulated. Otherwise null.
constexpr const Abi* foreign_abi_of(std::string_view library_path) {
  for (const Abi* abi : all) {
    if (abi->simulated_library != nullptr || abi->support_library == nullptr) continue;
    if (library_path.find(abi->support_library) != std::string_view::npos) return abi;
  }
  return nullptr;
}

}  // namespace tutti::abi
