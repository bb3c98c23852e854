#pragma once

#include <span>
#include <string>
#include <vector>

#include "platform/platform.hpp"

namespace tutti::inline platform {

// One of SimGrid's configuration keys.
struct Setting {
  std::string key;
  std::string value;
  std::string origin;  // "FILE:LINE", or empty for the command line
};

// From arguments of --cfg, each "KEY:VALUE" or several of these separated by blanks or commas. Throws InputError.
std::vector<Setting> parse_settings(std::span<const std::string> arguments);

// What settings ask of others than the platform.
struct Wishes {
  std::string selector;                      // empty if they name none
  std::vector<std::string> selector_forced;  // like `forced`, but part of the selector, and weaker
  std::vector<std::string> forced;           // "COLLECTIVE=SPEC"
  bool measure_computation = true;
  Bytes fold_threshold = 0;  // 0 if allocations are not to be folded
  Bytes fold_block_bytes = MiB;
  bool folds_annotated = true;
  std::string trace_file;          // empty if they name none
  std::vector<std::string> notes;  // for the user, one line each
};

struct Configuration {
  CostModel model;
  Link loopback{1e10, 0, Sharing::fatpipe};  // for a host that has no other route to itself
  Wishes wishes;
};

// Later settings win. Both throw InputError, also for a key that would change times and is not supported.
Configuration configure_smpi(std::span<const Setting> settings);  // starting from SMPI's defaults
Configuration configure_physical(std::span<const Setting> settings, const CostModel& model);

}  // namespace tutti::inline platform
