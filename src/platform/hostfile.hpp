#pragma once

#include <functional>

#include "platform/platform.hpp"

namespace tutti::inline platform {

// The host of each slot that a hostfile lists. `file` names the text in errors, and `find_host` throws InputError for a
// name that it does not know. Throws InputError.
std::vector<HostId> read_hostfile(std::string_view text, const std::string& file,
                                  const std::function<HostId(const std::string&)>& find_host);

}  // namespace tutti::inline platform
