#pragma once

#include "native/record/join.hpp"
#include "native/record/window.hpp"
#include "support/error.hpp"

// What the handlers of calls.inc share. Each passes its call on to `next`, and records it if it succeeds.
namespace tutti::native {

using Wide = std::int64_t;
using Offset = long long;  // MPI_Offset or MPI_Aint. It is not Wide, so that it is not taken for a count
template <typename... Parameters>
using Next = int (*)(Parameters...);

struct OpenFile {
  Handles::Communicator communicator;
  Handles::Operation split_access;
};

// From MPI_Init to MPI_Finalize.
struct RecordedProcess {
  explicit RecordedProcess(bool wants_threads) : recorder(file, wants_threads) {}

  record::BlockFile file = open_part();
  RealRecorder recorder;
  Handles handles{recorder};
  std::unordered_map<MPI_File, OpenFile> files;
  std::unordered_map<MPI_Win, Window> windows;
  std::vector<MPI_Request> requests;  // of the present call, before the library changes them
  std::vector<MPI_Status> statuses;
};

inline RecordedProcess* process = nullptr;

inline Handles& handles() { return process->handles; }

int after(int code, const auto& record) {
  if (code == MPI_SUCCESS) record();
  return code;
}

// The recorder may need the status, whether or not the program wants it.
inline MPI_Status* or_own(MPI_Status* statuses, int count = 1) {
  // NOLINTNEXTLINE(misc-redundant-expression): only some ABIs give the two one value
  if (statuses != MPI_STATUS_IGNORE && statuses != MPI_STATUSES_IGNORE) return statuses;
  process->statuses.resize(to_size(std::max(1, count)));
  return process->statuses.data();
}

// The file or window of a handle.
auto& object_of(auto& objects, auto handle) {
  const auto found = objects.find(handle);
  if (found == objects.end()) throw InputError("on an object that it has not seen being made");
  return found->second;
}

}  // namespace tutti::native
