#include "native/backend/gpu_runtime.hpp"

#include <dlfcn.h>
#include <link.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <string_view>

namespace tutti::native {
namespace {

// Not OpenCL: its buffers are not pointers, and hwloc loads it into jobs that have no GPU.
constexpr std::array runtime_libraries = {"libcuda",          "libcudart",    "libamdhip64",     "libhip_hcc",
                                          "libhsa-runtime64", "libze_loader", "libze_intel_gpu", "libsycl",
                                          "libmusa",          "libascendcl"};
// For a runtime that is linked into a file of another name.
constexpr std::array runtime_functions = {"cuInit", "cudaMalloc", "hipMalloc", "hsa_init", "zeInit"};

// As in libcudart.so.12, or libcudart-45da57e3.so in a Python wheel.
bool names_a_runtime(std::string_view path) {
  const std::string_view file = path.substr(path.rfind('/') + 1);
  return std::ranges::any_of(runtime_libraries, [&](std::string_view name) {
    return file.starts_with(name) && file.find_first_of(".-", name.size()) == name.size();
  });
}

std::uint64_t libraries_ever_loaded() {
  std::uint64_t count = 0;
  dl_iterate_phdr(
      [](dl_phdr_info* object, std::size_t, void* result) {
        *static_cast<std::uint64_t*>(result) = object->dlpi_adds;
        return 1;
      },
      &count);
  return count;
}

bool find_runtime() {
  const auto is_runtime = [](dl_phdr_info* object, std::size_t, void*) {
    return names_a_runtime(object->dlpi_name) ? 1 : 0;
  };
  if (dl_iterate_phdr(is_runtime, nullptr) != 0) return true;
  const bool found = std::ranges::any_of(runtime_functions, [](const char* name) { return dlsym(RTLD_DEFAULT, name); });
  dlerror();  // the program must not find our failed look-ups there
  return found;
}

}  // namespace

bool has_gpu_runtime() {
  static std::atomic<bool> found = false;
  static std::atomic<std::uint64_t> searched = 0;
  if (const std::uint64_t loaded = libraries_ever_loaded(); loaded != searched && !found) {
    if (find_runtime()) found = true;
    searched = loaded;
  }
  return found;
}

}  // namespace tutti::native
