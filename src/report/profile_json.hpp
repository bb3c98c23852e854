#pragma once

#include <string>

#include "report/profile.hpp"

namespace tutti::report {

std::string profile_json(const Profile& profile);

// Reads a file that profile_json() wrote. Throws InputError.
Profile read_profile(const std::string& path);

}  // namespace tutti::report
