// A program such as Python shows its ABI only when it opens a module that needs an MPI library. So before it opens any,
// the substitutes of every ABI are loaded, each in a scope of its own. The loader then gives the module the one whose
// name it asks for, wherever its RPATH points, and the others are never seen.
#include <climits>
#include <cstdlib>
#include <string>

#include "rank/client/launch.hpp"
#include "rank/client/loaded_libraries.hpp"
#include "rank/interposing.hpp"

namespace tutti::client {
namespace {

void load_substitutes() {
  static constinit std::atomic<bool> has_begun = false;
  if (has_begun.exchange(true) || has_own_mpi_library()) return;
  for (const abi::Abi* abi : abi::all) {
    abi::for_each_preloaded(*abi, [](std::string_view folder, const char* name) {
      if (folder.empty()) return;
      TUTTI_REAL(dlopen)(std::string(own_folder()).append(folder).append("/").append(name).c_str(), RTLD_LAZY);
    });
  }
}

// The substitute's name if the path leads to a library that has one, as /usr/lib/libmpi.so may.
const char* substituted(const char* file) {
  std::array<char, PATH_MAX> resolved{};
  if (!std::string_view(file).starts_with('/') || realpath(file, resolved.data()) == nullptr) return file;
  const std::string name = std::string(file_name_of(resolved.data())) + '.';
  for (const abi::Abi* abi : abi::all) {
    for (const char* soname : abi->sonames) {
      if (name.starts_with(std::string(soname) + '.')) return soname;
    }
  }
  return file;
}

[[gnu::noinline]] const char* prepare_to_open(const char* file) {
  if (file == nullptr || launch().header == nullptr) return file;
  load_substitutes();
  return substituted(file);
}

}  // namespace
}  // namespace tutti::client

// It must end in a jump: the real function searches the RPATH of whichever library it would return to.
extern "C" void* dlopen(const char* file, int mode) noexcept {
  const char* const wanted = tutti::client::prepare_to_open(file);
  return TUTTI_REAL(dlopen)(wanted, mode);
}
