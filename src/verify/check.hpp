#pragma once

#include <optional>

#include "collective/selector.hpp"
#include "verify/case.hpp"
#include "verify/fault.hpp"

namespace tutti::inline verify {

struct CheckOptions {
  std::int64_t step_limit = 20'000'000;  // over all ranks
  bool log_steps = false;
};

struct Verdict {
  // False if the case names an algorithm whose needs it does not meet. Nothing is checked then.
  bool fits = true;
  // Whether an algorithm took steps. A call with one rank or no data is checked too, but never reaches one.
  bool ran = false;
  std::optional<Fault> fault;
  std::int64_t steps = 0;
  std::vector<std::vector<std::string>> log;  // each rank's steps, if asked for
};

// Runs one call on symbolic data. The selector chooses whatever the case's SPEC leaves as auto.
Verdict check_case(const Case& call, const Selector& selector = PlainSelector(), const CheckOptions& options = {});

}  // namespace tutti::inline verify
