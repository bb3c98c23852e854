#pragma once

#include <string>
#include <vector>

#include "world/mailboxes.hpp"

namespace tutti::world {

// This process's environment, with what makes a program started in it a rank, as NAME=VALUE.
std::vector<std::string> rank_environment(const Mailboxes& mailboxes, std::string_view rank);

}  // namespace tutti::world
