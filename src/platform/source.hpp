#pragma once

#include <span>

#include "platform/machine.hpp"
#include "platform/simgrid/settings.hpp"

// What --platform names. All functions here throw InputError.
namespace tutti::inline platform {

struct PlatformSource {
  enum class Kind : std::uint8_t { built_in, toml, xml, topology };

  std::string name;
  std::string text;
  Kind kind;
};

// An empty name is the default platform.
PlatformSource find_platform(const std::string& given);

// With its fabric, if it has one, and as if it gave these figures. A topology file takes the figures that it lacks from
// the default platform. Not for XML.
Machine load_machine(const PlatformSource& source, std::span<const Setting> figures = {});

// Those figures of such a machine that neither the topology file nor `figures` gave.
std::vector<Setting> assumed_figures(const Machine& machine, std::span<const Setting> figures);

}  // namespace tutti::inline platform
