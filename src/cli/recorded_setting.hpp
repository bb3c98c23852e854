#pragma once

#include "cli/run_options.hpp"
#include "record/file/recording.hpp"
#include "support/carried_files.hpp"

// A run's options, into a recording and out of it.
namespace tutti::cli {

// Adds the options to a setting that has its files already.
void describe_options(const RunOptions& options, bool with_computation, record::Setting& setting);

// Opens a recording or imports a SimGrid trace, and fills in from it what the options leave open. Throws InputError.
record::Recording open_for_replay(const std::string& path, RunOptions& options);

// Whether it was made with --compute off, so that any computation in it was declared by annotations.
bool has_only_declared_work(const record::Recording& recording);

}  // namespace tutti::cli
