#pragma once

#include <optional>
#include <string_view>

#include "abi/abi.hpp"

// What the loader has put into this process. Nothing here allocates, so it may run before libc has started.
namespace tutti::client {

inline std::string_view file_name_of(std::string_view path) { return path.substr(path.rfind('/') + 1); }

// Empty for the executable, and where there is no library.
std::string_view path_of_library_at(const void* address);

// That of Tutti's private libraries, with its final slash.
std::string_view own_folder();
bool is_in_own_library(const void* address);

// The ABI that was preloaded. Null if that was left to the libraries which the process asks for.
const abi::Abi* preloaded_abi();
bool has_own_mpi_library();

// Grows with each library that is loaded.
unsigned long long count_of_loads();

struct RealLibrary {
  std::string_view path;
  const abi::Abi* abi;  // null if it is none that Tutti has
};

// The first MPI library that is not Tutti's, and is not of the `ignored` ABI. It is told by what it defines.
std::optional<RealLibrary> find_real_library(const abi::Abi* ignored = nullptr);

}  // namespace tutti::client
