#pragma once

#include <string>

namespace tutti::inline support {

// Looks on PATH and then, as mpirun does, in the current folder. The result has a slash. Throws InputError.
std::string find_executable(const std::string& name);

// True for static programs and for shared objects, which take no preloaded library. Scripts are not ELF files at all.
bool is_elf_without_loader(const std::string& path);

}  // namespace tutti::inline support
