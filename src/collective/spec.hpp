#pragma once

#include <string>
#include <vector>

#include "collective/catalogue.hpp"

namespace tutti::inline collective {

// An algorithm with its settings, written `name` or `name(parameter=4,phase=SPEC)`. Two words name no algorithm:
// `auto` leaves the choice to the selector, and `native` to the real MPI library.
struct Spec {
  const Algorithm* algorithm = nullptr;
  std::vector<std::int64_t> parameters;  // in the order of the catalogue entry
  std::vector<Spec> phases;              // likewise
  bool is_native = false;
  std::string_view stands_in_for;  // set by an alias of an unpublished algorithm; == ignores it

  Spec() = default;                       // auto
  explicit Spec(const Algorithm& entry);  // with default settings; any entry that outlives it, your own too

  bool is_auto() const { return algorithm == nullptr && !is_native; }
  // Leaves out default settings. parse_spec() accepts it back.
  std::string text() const;
  // A sentence that names the substitute, or nothing if this is none.
  std::string substitution() const;
  bool operator==(const Spec& other) const;
};

// Whether the algorithm, or one that it names for a phase, is refused for an operation that does not commute.
bool needs_commutativity(const Spec& spec);

// Takes names and vendors' aliases, in any letter case. Throws InputError.
Spec parse_spec(Collective collective, std::string_view text);

// The same for an algorithm that need not be in the catalogue; `settings` is what stands between the parentheses.
Spec make_spec(const Algorithm& algorithm, std::string_view settings);

// Splits at the commas that are outside parentheses.
std::vector<std::string> split_spec_list(std::string_view text);

}  // namespace tutti::inline collective
