#pragma once

#include <string>
#include <vector>

#include "world/mailboxes.hpp"

namespace tutti::world {

// This process's environment, with what makes a program started in it a rank, as NAME=VALUE. With an `end`,
// the program forks the ranks from `first` up to that.
std::vector<std::string> rank_environment(const Mailboxes& mailboxes, Rank first, std::optional<Rank> end);

}  // namespace tutti::world
