#include "collective/plugins.hpp"

#include <dlfcn.h>
#include <elf.h>
#include <fmt/format.h>

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <filesystem>
#include <fstream>

#include "collective/plugin_interface.hpp"
#include "support/error.hpp"
#include "support/text.hpp"

namespace tutti::inline collective {
namespace {

constexpr const char* plugins_variable = "TUTTI_PLUGINS";

std::string plugin_file(const std::string& path) {
  std::error_code error;
  std::string file = std::filesystem::canonical(path, error).string();
  if (error) throw InputError(fmt::format("cannot read the plug-in '{}': {}", path, error.message()));
  if (!std::filesystem::is_regular_file(file)) throw InputError(fmt::format("the plug-in '{}' is not a file", path));
  if (file.find(':') != std::string::npos) throw InputError(fmt::format("move '{}' to a path without a colon", file));
  return file;
}

// The loader would crash on a copy that was broken off. The table of sections comes last in the file.
bool is_cut_short(const std::string& path) {
  std::ifstream file(path, std::ios::binary);
  Elf64_Ehdr header{};
  return file.read(reinterpret_cast<char*>(&header), sizeof header) &&
         std::memcmp(header.e_ident, ELFMAG, SELFMAG) == 0 &&
         header.e_shoff + std::size_t{header.e_shnum} * header.e_shentsize > std::filesystem::file_size(path);
}

// The library stays loaded, since the entries point into it.
std::vector<Algorithm> load_plugin(const std::string& path) {
  constexpr std::string_view advice = "make one with 'tutti plugin SOURCE.cpp -o FILE.so'";
  if (is_cut_short(path)) throw InputError("the file is cut short; copy or compile it again");
  void* library = dlopen(path.c_str(), RTLD_LAZY | RTLD_LOCAL);
  if (library == nullptr) throw InputError(fmt::format("it is not a plug-in ({}); {}", dlerror(), advice));
  const auto* release = static_cast<const char*>(dlsym(library, plugin_release_symbol));
  if (release != nullptr && std::string_view(release) != TUTTI_PLUGIN_RELEASE) {
    throw InputError(fmt::format("this plug-in was built for Tutti {:.60}, and this is {}; compile it again", release,
                                 TUTTI_PLUGIN_RELEASE));
  }
  auto* start = reinterpret_cast<PluginStart*>(dlsym(library, plugin_start_symbol));
  if (release == nullptr || start == nullptr) throw InputError(fmt::format("it is not a plug-in; {}", advice));
  std::vector<Algorithm> algorithms;
  start({&Call::shape, &Call::parameter, &Call::phase}, algorithms);
  if (algorithms.empty()) throw InputError("this plug-in declares no algorithm");
  return algorithms;
}

// A SPEC is read in lower case, and has punctuation of its own.
void check_spelling(std::string_view name) {
  if (!name.empty() && name.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789_") == std::string::npos) return;
  throw InputError(fmt::format("write the name '{}' in lower-case letters, digits and underscores", name));
}

bool has_name(const std::vector<Algorithm>& family, std::string_view name) {
  return std::ranges::any_of(family, [&](const Algorithm& entry) {
    return entry.name == name || std::ranges::count(entry.aliases, name, &Alias::name) > 0;
  });
}

void check_new_name(const std::vector<Algorithm>& family, std::string_view name) {
  check_spelling(name);
  if (has_name(family, name) || name == "all" || name == "auto" || name == "automatic" || name == "native") {
    throw InputError(fmt::format("the name '{}' is taken; choose another", name));
  }
}

// An entry may lead only to earlier ones, so that no chain of fallbacks or phases is endless.
void check_reference(const Algorithm& entry, std::string_view spec, const std::vector<Algorithm>& family) {
  const std::vector<std::string> words = split_fields(lower_trimmed(spec), "(),=");
  if (words.empty() || !has_name(family, words[0]) || std::count(words.begin() + 1, words.end(), entry.name) > 0) {
    throw InputError(fmt::format("'{}' must name an algorithm of Tutti's, or one that is declared earlier", spec));
  }
}

void check_entry(const Algorithm& entry, std::span<const std::vector<Algorithm>> by_collective) {
  const std::vector<Algorithm>& family = by_collective[index_of(entry.collective)];
  check_new_name(family, entry.name);
  for (const Alias& alias : entry.aliases) check_new_name(family, alias.name);
  if (entry.body == nullptr) throw InputError("it has no body");
  for (const Parameter& parameter : entry.parameters) {
    check_spelling(parameter.name);
    if (parameter.default_value < parameter.least || parameter.default_value > parameter.most) {
      throw InputError(fmt::format("the default of {} is outside its range", parameter.name));
    }
  }
  for (const Phase& phase : entry.phases) {
    check_spelling(phase.name);
    if (phase.default_value != "auto") {
      check_reference(entry, phase.default_value, by_collective[index_of(phase.collective)]);
    }
  }
  if (!entry.fallback.empty()) check_reference(entry, entry.fallback, family);
}

std::array<std::size_t, all_collectives.size()> built_in_entries;

}  // namespace

std::vector<std::string> plugin_paths() {
  const char* list = std::getenv(plugins_variable);
  std::vector<std::string> files;
  for (const std::string& path : split_fields(list == nullptr ? "" : list, ":")) {
    const std::string file = plugin_file(path);
    if (std::ranges::count(files, file) == 0) files.push_back(file);
  }
  return files;
}

void use_plugins(std::span<const std::string> paths) {
  std::vector<std::string> files = plugin_paths();
  std::ranges::transform(paths, std::back_inserter(files), plugin_file);
  if (files.empty()) return;
  setenv(plugins_variable, fmt::to_string(fmt::join(files, ":")).c_str(), 1);
  algorithms_of(Collective::barrier);
}

std::span<const Algorithm> built_in_algorithms_of(Collective collective) {
  const std::span<const Algorithm> all = algorithms_of(collective);
  return all.first(built_in_entries[index_of(collective)]);
}

void append_plugin_algorithms(std::span<std::vector<Algorithm>> by_collective) {
  std::ranges::transform(by_collective, built_in_entries.begin(), &std::vector<Algorithm>::size);
  for (const std::string& path : plugin_paths()) {
    for (Algorithm& entry : located(path, [&] { return load_plugin(path); })) {
      located(fmt::format("{}: {} algorithm '{}'", path, name_of(entry.collective), entry.name),
              [&] { check_entry(entry, by_collective); });
      by_collective[index_of(entry.collective)].push_back(std::move(entry));
    }
  }
}

}  // namespace tutti::inline collective
