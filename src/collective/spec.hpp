#pragma once

#include <string>
#include <vector>

#include "collective/catalogue.hpp"

namespace tutti {

// An algorithm with its settings, written `name` or `name(parameter=4,phase=SPEC)`. Two words name no algorithm:
// `auto` leaves the choice to the selector, and `native` to the real MPI library.
struct Spec {
  const Algorithm* algorithm = nullptr;
  std::vector<std::int64_t> parameters;  // in the order of the catalogue entry
  std::vector<Spec> phases;              // likewise
  bool is_native = false;

  Spec() = default;                       // auto
  explicit Spec(const Algorithm& entry);  // with standard settings

  bool is_auto() const { return algorithm == nullptr && !is_native; }
  // Leaves out standard settings. parse_spec() accepts it back.
  std::string text() const;
  bool operator==(const Spec&) const = default;
};

// Takes names and vendors' aliases, in any letter case. Throws InputError.
Spec parse_spec(Collective collective, std::string_view text);

// Splits at the commas that are outside parentheses.
std::vector<std::string> split_spec_list(std::string_view text);

}  // namespace tutti
