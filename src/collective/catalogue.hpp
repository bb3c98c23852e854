#pragma once

#include <span>
#include <string>
#include <vector>

#include "collective/call.hpp"

namespace tutti::inline collective {

// A whole-number setting of an algorithm, such as its radix.
struct Parameter {
  std::string_view name;
  std::int64_t default_value;  // the value when a SPEC gives none
  std::int64_t least;
  std::int64_t most;
  std::vector<std::int64_t> worth_trying;  // by the tuner
  bool is_bytes = false;
};

// A collective that an algorithm runs as a part of itself.
struct Phase {
  std::string_view name;
  Collective collective;
  std::string_view default_value = "auto";  // a SPEC; "auto" asks the selector
};

// Something that an algorithm needs of a call.
struct Requirement {
  std::string_view text;  // completes "needs ...": "a commutative operation"
  bool (*holds)(const Shape&);
};

// A vendor's name for an algorithm with certain settings: {"openmpi:5", "segment=1MiB"}.
struct Alias {
  std::string name;
  std::string_view settings;
  std::string_view stands_in_for;  // the vendor's unpublished algorithm, if this one is only a substitute for it
};

// The one declaration from which the command line, the selectors, the verifier and the reference page all work.
struct Algorithm {
  Collective collective;
  std::string_view name;
  Steps (*body)(Call);
  std::string_view summary;
  std::string_view origin;  // the paper or library that it comes from
  // Formulas for the reference page: the messages that follow one another, and the most bytes that one rank sends or
  // receives. P ranks lie on N nodes of L each; n is the vector or one block, S its segments and k the radix.
  std::string_view rounds;
  std::string_view bytes;
  std::vector<Parameter> parameters;
  std::vector<Phase> phases;
  std::vector<Requirement> needs;
  std::string_view fallback;  // the SPEC to try if a need is unmet; empty for the collective's first entry
  // Whether the body is right when input and output overlap. If not, it is given buffers that do not.
  bool works_in_place = false;
  std::vector<Alias> aliases;  // the catalogue adds those of vendors/
};

// A vendor's name that Tutti knows but does not run.
struct Refusal {
  Collective collective;
  std::string_view name;
  std::string_view reason;   // completes "NAME ..."
  std::string_view nearest;  // a SPEC
};

std::span<const Refusal> refusals();

// The first entry of each collective has no needs and no phases, so it can run any call.
std::span<const Algorithm> algorithms_of(Collective collective);

}  // namespace tutti::inline collective
