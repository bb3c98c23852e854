#pragma once

#include <span>
#include <string>
#include <vector>

#include "platform/machine.hpp"
#include "platform/scaled_platform.hpp"
#include "platform/simgrid/settings.hpp"

namespace tutti::inline platform {

// What the arguments of --set ask for. All functions here throw InputError.
struct Overrides {
  std::vector<Setting> figures;  // keys of a TOML platform: adapter.latency
  std::vector<Setting> simgrid;  // keys of --cfg: smpi/host-speed
  LinkScale scale;               // scale.latency and scale.bandwidth
};

// From "KEY=VALUE".
Setting parse_override(const std::string& argument);
Overrides parse_overrides(std::span<const std::string> arguments);

// Like read_machine(), as if the file gave these figures.
Machine read_machine_with(std::span<const Setting> figures, std::string_view toml, const std::string& file);

// A SimGrid platform has no such figures.
void refuse_figures(std::span<const Setting> figures, const std::string& file);

}  // namespace tutti::inline platform
