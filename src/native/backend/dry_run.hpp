#pragma once

#include <mutex>

#include "native/backend/user_call.hpp"

namespace tutti::native {

// Asks the MPI library whether it accepts some arguments, on a private copy of MPI_COMM_SELF, so that no other rank is
// involved and no error handler of the program runs. Libraries differ in what they check.
class DryRun {
 public:
  struct Block {
    void* address = nullptr;
    int count = 0;
    MPI_Datatype type = MPI_BYTE;
  };

  DryRun() { make_private_copy(MPI_COMM_SELF, self_); }

  MPI_Comm comm() const { return self_.get(); }

  // Whether the handle is that of a committed datatype.
  bool accepts(MPI_Datatype type) const;
  // The collective and the operation of `call`, on these blocks.
  bool accepts(const UserCall& call, Block send, Block receive);

 private:
  int call_library(const UserCall& call, Block send, Block receive) const;

  OwnedComm self_;
  std::mutex mutex_;  // threads must not make collective calls on one communicator at once
};

}  // namespace tutti::native
