#pragma once

// How a function that the library does not implement fails.
namespace tutti::rank {

// Ends the run if errors are fatal. Otherwise it returns an error code, so that the program can do without the
// function, but the run can no longer end with status 0.
int refuse(const char* call);
// For a function from whose failure no program can carry on.
[[noreturn]] void refuse_and_end_run(const char* call);
// For a call on a null handle, which is what a refused constructor leaves.
void end_run_if_refusal_was_ignored(const char* call);

}  // namespace tutti::rank
