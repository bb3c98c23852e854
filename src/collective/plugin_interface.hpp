#pragma once

#include "collective/catalogue.hpp"

// The two symbols that a plug-in exports. A plug-in carries its own copy of the patterns and moves, which have no
// state.
namespace tutti::inline collective {

// The steps of a Call that need the catalogue, and so are taken by whoever loaded the plug-in.
struct PluginHost {
  decltype(&Call::shape) shape;
  decltype(&Call::parameter) parameter;
  decltype(&Call::phase) phase;
};

// A C string. Its name and type never change, so that any release can refuse another's plug-in.
inline constexpr const char* plugin_release_symbol = "tutti_plugin_release";

inline constexpr const char* plugin_start_symbol = "tutti_plugin_start";
using PluginStart = void(const PluginHost& host, std::vector<Algorithm>& algorithms);

}  // namespace tutti::inline collective
