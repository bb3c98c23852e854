#pragma once

#include <memory>

#include "platform/simgrid/settings.hpp"

namespace tutti::inline platform {

struct ConfiguredPlatform {
  std::unique_ptr<Platform> platform;
  Wishes wishes;
};

// Reads a SimGrid platform. `overrides` win over its <config>, and `file` names it in errors. Throws InputError.
ConfiguredPlatform read_xml_platform(std::string_view xml, const std::string& file,
                                     std::span<const Setting> overrides = {});

}  // namespace tutti::inline platform
