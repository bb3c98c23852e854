#pragma once

#include "native/backend/mpi_executor.hpp"
#include "native/backend/user_call.hpp"

namespace tutti {

// A private twin of a communicator, and all that is needed to run Tutti's algorithms in place of its collectives.
class Channel {
 public:
  // Collective. Throws MpiError.
  explicit Channel(MPI_Comm comm);

  // The plan's shape is the call's. Throws MpiError.
  void run(const Plan& plan, const UserCall& call, Datatypes& datatypes);

 private:
  static MPI_Comm open(MPI_Comm comm, OwnedComm& twin);
  void stage_and_run(const Plan& plan, const UserCall& call, Datatypes& datatypes);

  OwnedComm twin_;
  Rank rank_;
  Scratch scratch_;
  MpiExecutor executor_;
  std::vector<Count> send_starts_;
  std::vector<Count> receive_starts_;
};

}  // namespace tutti
