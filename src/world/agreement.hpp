#pragma once

#include <string_view>
#include <vector>

#include "collective/arguments.hpp"
#include "protocol/command.hpp"
#include "world/heap.hpp"

namespace tutti::world {

// One rank's collective command, checked and put in the terms of the step model.
struct CallArguments {
  // `counts` are the lists that came before the command.
  CallArguments(Rank rank, const protocol::Command& command, Layout layout, const std::vector<Piece>& counts);

  // Both point into this object.
  Arguments arguments() const;
  // Throws unless they are as large as the input and output that the rank gave.
  Operands checked_operands() const;

  Rank rank;  // in the world
  protocol::Command command;
  Shape shape;
  std::vector<Count> send_starts;
  std::vector<Count> receive_starts;
};

// Throws a RunFailure that names the difference, unless two ranks' arguments can belong to one call.
void check_agreement(const CallArguments& first, const CallArguments& second, std::string_view communicator);

// The call's size as --bytes means it, taking the mean where blocks differ.
Bytes nominal_bytes(const Shape& shape, Bytes input_of_all_ranks);

}  // namespace tutti::world
