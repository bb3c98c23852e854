#pragma once

#include "verify/check.hpp"

namespace tutti::inline verify {

struct Failure {
  Case call;
  Fault fault;
  std::string algorithm;                      // a SPEC
  std::vector<std::vector<std::string>> log;  // each rank's steps up to the fault, if they are few
  std::string selector;                       // the one that chose the algorithm, if any

  // Several lines, for a person.
  std::string text() const;
};

// Simplifies a case that fails for as long as it still does: fewer ranks first, then less data, then plainer settings.
Failure smallest_failure(Case failing, const Selector& selector = PlainSelector());

}  // namespace tutti::inline verify
