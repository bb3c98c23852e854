#pragma once

#include <span>
#include <string>
#include <vector>

#include "collective/catalogue.hpp"

// Users' algorithms in shared libraries. The list of them lies in the environment, as TUTTI_PLUGINS, so that it reaches
// the library that `tutti exec` preloads, which has a catalogue of its own.
namespace tutti::inline collective {

// Adds to that list, and loads the catalogue, which must not have been used yet. Throws InputError.
void use_plugins(std::span<const std::string> paths);

// Absolute, and each once. Throws InputError.
std::vector<std::string> plugin_paths();

// Appends the algorithms of all those plug-ins to a catalogue under construction. Throws InputError.
void append_plugin_algorithms(std::span<std::vector<Algorithm>> by_collective);

// The catalogue's entries that come from no plug-in.
std::span<const Algorithm> built_in_algorithms_of(Collective collective);

}  // namespace tutti::inline collective
