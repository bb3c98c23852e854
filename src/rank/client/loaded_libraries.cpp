#include "rank/client/loaded_libraries.hpp"

#include <dlfcn.h>
#include <link.h>

#include <cstdint>

namespace tutti::client {

std::string_view path_of_library_at(const void* address) {
#if __GLIBC_PREREQ(2, 35)
  dl_find_object found{};
  return _dl_find_object(const_cast<void*>(address), &found) == 0 ? found.dlfo_link_map->l_name : "";
#else
  using Search = std::pair<ElfW(Addr), const char*>;
  const auto visit = [](dl_phdr_info* library, std::size_t /*size*/, void* state) {
    auto& [wanted, path] = *static_cast<Search*>(state);
    for (const ElfW(Phdr) & segment : std::span(library->dlpi_phdr, library->dlpi_phnum)) {
      if (segment.p_type == PT_LOAD && wanted - library->dlpi_addr - segment.p_vaddr < segment.p_memsz)
        return path = library->dlpi_name, 1;
    }
    return 0;
  };
  Search search{reinterpret_cast<ElfW(Addr)>(address), ""};
  dl_iterate_phdr(visit, &search);
  return search.second;
#endif
}

namespace {

std::string_view own_path() { return path_of_library_at(reinterpret_cast<const void*>(&own_path)); }

// Null if the library has no such table.
template <class T>
const T* dynamic_table(const dl_phdr_info& library, ElfW(Sxword) tag) {
  for (const ElfW(Phdr) & segment : std::span(library.dlpi_phdr, library.dlpi_phnum)) {
    if (segment.p_type != PT_DYNAMIC) continue;
    for (auto* entry = reinterpret_cast<ElfW(Dyn)*>(library.dlpi_addr + segment.p_vaddr); entry->d_tag; ++entry) {
      if (entry->d_tag != tag) continue;
      const ElfW(Addr) address = entry->d_un.d_ptr;  // the loader does not always relocate it
      return reinterpret_cast<const T*>(address < library.dlpi_addr ? address + library.dlpi_addr : address);
    }
  }
  return nullptr;
}

// dlsym allocates when it fails, and searches other libraries too.
bool defines(const dl_phdr_info& library, std::string_view name) {
  const auto is_it = [&](std::uint32_t index) {
    const ElfW(Sym)& symbol = dynamic_table<ElfW(Sym)>(library, DT_SYMTAB)[index];
    return symbol.st_shndx != SHN_UNDEF && dynamic_table<char>(library, DT_STRTAB) + symbol.st_name == name;
  };
  if (const auto* table = dynamic_table<std::uint32_t>(library, DT_GNU_HASH)) {
    std::uint32_t hash = 5381;
    for (const char letter : name) hash = hash * 33 + static_cast<unsigned char>(letter);
    const std::uint32_t bucket_count = table[0], first_hashed = table[1], filter_words = table[2];
    const std::uint32_t* buckets = table + 4 + filter_words * (sizeof(ElfW(Addr)) / sizeof *table);
    for (std::uint32_t index = buckets[hash % bucket_count]; index != 0; ++index) {
      const std::uint32_t link = buckets[bucket_count + index - first_hashed];
      if ((link | 1) == (hash | 1) && is_it(index)) return true;
      if ((link & 1) != 0) break;
    }
  } else if (const auto* old_table = dynamic_table<std::uint32_t>(library, DT_HASH)) {
    for (std::uint32_t index = 0; index < old_table[1]; ++index) {
      if (is_it(index)) return true;
    }
  }
  return false;
}

template <class Predicate>
bool any_mpi_library(Predicate predicate) {
  const auto visit = [](dl_phdr_info* library, std::size_t /*size*/, void* state) -> int {
    return *library->dlpi_name != '\0' && defines(*library, "PMPI_Comm_rank") &&
           (*static_cast<Predicate*>(state))(*library);
  };
  return dl_iterate_phdr(visit, &predicate) != 0;
}

bool is_own(std::string_view path) { return path.starts_with(own_folder()); }

}  // namespace

std::string_view own_folder() { return own_path().substr(0, own_path().rfind('/') + 1); }

bool is_in_own_library(const void* address) { return is_own(path_of_library_at(address)); }

const abi::Abi* preloaded_abi() {
  const auto found = std::ranges::find(abi::all, file_name_of(own_path()), &abi::Abi::simulated_library);
  return found == abi::all.end() ? nullptr : *found;
}

bool has_own_mpi_library() {
  return any_mpi_library([](const dl_phdr_info& library) { return is_own(library.dlpi_name); });
}

unsigned long long count_of_loads() {
  unsigned long long count = 0;
  const auto read = [](dl_phdr_info* library, std::size_t /*size*/, void* result) {
    *static_cast<unsigned long long*>(result) = library->dlpi_adds;
    return 1;
  };
  dl_iterate_phdr(read, &count);
  return count;
}

std::optional<RealLibrary> find_real_library(const abi::Abi* ignored) {
  RealLibrary real{};
  const bool found = any_mpi_library([&](const dl_phdr_info& library) {
    if (is_own(library.dlpi_name)) return false;
    const auto marked =
        std::ranges::find_if(abi::all, [&](const abi::Abi* abi) { return defines(library, abi->marker_symbol); });
    real = {library.dlpi_name, marked == abi::all.end() ? nullptr : *marked};
    return ignored == nullptr || real.abi != ignored;
  });
  return found ? std::optional(real) : std::nullopt;
}

}  // namespace tutti::client
