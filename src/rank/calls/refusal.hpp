#pragma once

namespace tutti::rank {

// Fails an MPI call that this library does not implement. Returns an error code, unless errors are fatal.
int refuse(const char* call);

}  // namespace tutti::rank
