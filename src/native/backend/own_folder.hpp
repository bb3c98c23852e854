#pragma once

#include <dlfcn.h>

#include <filesystem>

namespace tutti::native {

// PREFIX/lib/tutti, where this module and its kin are installed.
inline std::filesystem::path own_folder() {
  static const char inside_this_module = 0;
  Dl_info module{};
  dladdr(&inside_this_module, &module);
  return std::filesystem::path(module.dli_fname).parent_path();
}

}  // namespace tutti::native
