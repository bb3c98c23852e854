#pragma once

#include "tune/sweep.hpp"
#include "tune/tuner.hpp"

// How far the result can be trusted, and what would make it surer.
namespace tutti::tune {

// Whether the baseline's time stands for the default that the user really has.
bool knows_default(const TuningCase& tuning_case, const TuneRequest& request, const Target& target,
                   const Evidence& evidence);

Basis basis_of(const TunedCall& call, const TuneRequest& request, const Target& target, const Evidence& evidence);

// Why some gains have no figure or are only predicted, and which settings in the environment were left out.
std::vector<std::string> notes_on_gains(const Tuning& tuning, const TuneRequest& request, const Evidence& evidence);

// Shell commands that time the rivals which the measurements lack.
std::vector<std::string> measuring_commands(const std::vector<Assignment>& assignments, const Target& target,
                                            const Evidence& evidence);

}  // namespace tutti::tune
