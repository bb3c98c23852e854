#pragma once

#include <span>
#include <string>
#include <vector>

#include "collective/call.hpp"

namespace tutti {

// A whole-number setting of an algorithm, such as its radix.
struct Parameter {
  std::string_view name;
  std::int64_t standard;  // the value when a SPEC gives none
  std::int64_t least;
  std::int64_t most;
  std::vector<std::int64_t> worth_trying;  // by the tuner
  bool is_bytes = false;
};

// A collective that an algorithm runs as a part of itself.
struct Phase {
  std::string_view name;
  Collective collective;
  std::string_view standard = "auto";  // a SPEC; "auto" asks the selector
};

// Something that an algorithm needs of a call.
struct Requirement {
  std::string_view text;  // completes "needs ...": "a commutative operation"
  bool (*holds)(const Shape&);
};

// A vendor's name for an algorithm with certain settings: {"openmpi:5", "segment=1MiB"}.
struct Alias {
  std::string_view name;
  std::string_view settings;
};

// The one declaration from which the command line, the selectors, the verifier and the reference page all work.
struct Algorithm {
  Collective collective;
  std::string_view name;
  Steps (*body)(Call);
  std::string_view summary;
  std::string_view origin;  // the paper or library that it comes from
  std::string_view rounds;  // formulas, for the reference page
  std::string_view bytes;
  std::vector<Parameter> parameters;
  std::vector<Phase> phases;
  std::vector<Requirement> needs;
  std::string_view fallback;  // the SPEC to try if a need is unmet; empty for the collective's first entry
  // Whether the body is right when input and output overlap. If not, it is given a copy of the input.
  bool works_in_place = false;
  std::vector<Alias> aliases;
};

// The first entry of each collective has no needs and no phases, so it can run any call.
std::span<const Algorithm> algorithms_of(Collective collective);

}  // namespace tutti
