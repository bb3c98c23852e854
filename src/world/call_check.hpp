#pragma once

#include <optional>
#include <string>
#include <vector>

#include "collective/arguments.hpp"
#include "world/payloads/arena.hpp"
#include "world/posted.hpp"

namespace tutti::world {

// One rank's collective command, checked and put in the terms of the step model.
struct CallArguments {
  // `counts` are the lists that came before the command.
  CallArguments(const Posted& command, Layout layout, const std::vector<Piece>& counts);

  // Both point into this object.
  Arguments arguments() const;
  // Throws unless they are as large as the input and output that the rank gave.
  Operands checked_operands() const;

  const CallParameters& parameters() const { return command.collective.parameters; }

  Posted command;
  Shape shape;
  std::vector<Count> send_starts;
  std::vector<Count> receive_starts;
};

struct Mismatch {
  std::string text;
  bool is_of_sizes;  // which real libraries report as an error of the call
};
// Nothing if two ranks' arguments can belong to one call.
std::optional<Mismatch> find_mismatch(const CallArguments& first, const CallArguments& second,
                                      std::string_view communicator);
// "mismatched collectives on ...", with the names of both calls.
std::string describe_different_calls(const CallArguments& first, const CallArguments& second,
                                     std::string_view communicator);

// The call's size as --bytes means it, taking the mean where blocks differ.
Bytes nominal_bytes(const Shape& shape, Bytes input_of_all_ranks);

}  // namespace tutti::world
