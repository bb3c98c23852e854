#pragma once

#include "tune/request.hpp"
#include "tune/sweep.hpp"

namespace tutti::tune {

// The request's jobs, with what it leaves open taken from the profile or the measurements where they have it.
std::vector<Job> jobs_to_tune(const TuneRequest& request, const Evidence& evidence);

// `jobs` have their numbers filled in. Adds a note for each candidate that is barred. Throws InputError.
std::vector<Assignment> make_assignments(const TuneRequest& request, const std::set<Job>& jobs, const Target& target,
                                         const Evidence& evidence, std::vector<std::string>& notes);

}  // namespace tutti::tune
