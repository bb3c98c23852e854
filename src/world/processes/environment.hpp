#pragma once

#include <string>
#include <vector>

#include "abi/abi.hpp"
#include "world/mailboxes.hpp"

namespace tutti::world {

// This process's environment, with what makes a program started in it a rank, as NAME=VALUE. With an `end`,
// the program forks the ranks from `first` up to that. Without an `abi`, each process finds its own.
std::vector<std::string> rank_environment(const Mailboxes& mailboxes, const Job& job, Rank first,
                                          std::optional<Rank> end, const abi::Abi* abi);

}  // namespace tutti::world
