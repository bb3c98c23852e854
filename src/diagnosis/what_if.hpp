#pragma once

#include "diagnosis/changes.hpp"

namespace tutti::diagnosis {

// What the replays may cost.
enum class Effort : std::uint8_t {
  beside_replay,  // a small part of simulating the run, or one sample if running its program would have paid for that
  beside_run,     // a small part of running the program
  unlimited,
};

// Replays the samples with each promising change. The profile has the analyst's diagnosis.
report::WhatIf try_changes(const Setting& setting, const report::Profile& profile, const Analyst& analyst,
                           Sampler& sampler, Effort effort);

}  // namespace tutti::diagnosis
