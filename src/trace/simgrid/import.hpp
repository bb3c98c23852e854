#pragma once

#include "record/file/recording.hpp"
#include "trace/simgrid/actions.hpp"

namespace tutti::trace {

// The same actions as a recording, in a temporary file. Throws InputError if that cannot be written.
record::Recording import_trace(const Trace& trace);

}  // namespace tutti::trace
