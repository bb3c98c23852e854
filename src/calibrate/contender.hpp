#pragma once

#include <string>

#include "collective/spec.hpp"

namespace tutti {

// What a measurement times:
//   ring, openmpi:4      Tutti's implementation of a SPEC (or, in other people's files, whatever bears that name)
//   native               the MPI library's own choice
//   native:openmpi:4     the library's own implementation, forced; settings may follow as in a SPEC
struct Contender {
  bool in_library = false;
  std::string vendor;  // "openmpi" in openmpi:4 and native:openmpi:4; otherwise empty
  Spec spec;           // how Tutti models it: native for the library's choice, auto if Tutti has no such algorithm
};

// Throws InputError if the text starts with no "native:" and is no SPEC.
Contender parse_contender(Collective collective, std::string_view text);

}  // namespace tutti
