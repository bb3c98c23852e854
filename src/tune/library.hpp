#pragma once

#include <memory>
#include <optional>

#include "collective/plan.hpp"
#include "select/vendors/vendor.hpp"
#include "tune/outcome.hpp"

// What an MPI library does when it is told to use one of its algorithms.
namespace tutti::tune {

// A vendor's algorithms and their fallbacks, without rules. Empty for any other selector.
const CollectiveRules& vendor_table(const std::string& library, Collective collective);

// The library's own choice. `library` is any selector.
Candidate default_of(const std::string& library, const std::string& label);

// Labelled in the vendor's terms: "openmpi:3(segment=16KiB)".
Candidate candidate_of(const std::string& library, const Choice& choice);

// The vendor's name for a SPEC, which was written as `text`; nothing if the vendor has no such algorithm.
std::optional<Choice> vendor_choice(const std::string& library, const Spec& spec, std::string_view text);

// What runs. Null if the candidate is Tutti's own and does not fit the call. Throws InputError for a bad selector.
std::unique_ptr<Plan> plan_of(const Candidate& candidate, const Shape& shape);

}  // namespace tutti::tune
