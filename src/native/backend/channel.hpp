#pragma once

#include "native/backend/mpi_executor.hpp"
#include "native/backend/user_call.hpp"

namespace tutti::native {

// A plan, and what a channel remembers of the first call that it ran with it.
struct Routine {
  struct Buffers {
    Count send_count = 0;
    Count receive_count = 0;
    MPI_Datatype send_type = MPI_DATATYPE_NULL;
    MPI_Datatype receive_type = MPI_DATATYPE_NULL;
    Rank root = 0;
    bool in_place = false;
    bool operator==(const Buffers&) const = default;
  };

  Routine(const Selector& selector, const Shape& shape, const Spec& wanted = {}) : plan(selector, shape, wanted) {}

  Plan plan;
  bool has_run = false;
  Script script;  // for calls with these buffers
  Buffers buffers;
  CallData data;
};

// A private twin of a communicator, and all that is needed to run Tutti's algorithms in place of its collectives.
class Channel {
 public:
  // Collective. Throws MpiError.
  explicit Channel(MPI_Comm comm);

  // The routine's shape is the call's. Throws MpiError.
  void run(Routine& routine, const UserCall& call, Datatypes& datatypes);

 private:
  static MPI_Comm open(MPI_Comm comm, OwnedComm& twin);
  Routine::Buffers buffers_of(const UserCall& call) const;
  void stage_and_run(Routine& routine, const UserCall& call, Datatypes& datatypes);

  OwnedComm twin_;
  Rank rank_;
  Scratch scratch_;
  MpiExecutor executor_;
  std::vector<Count> send_starts_;
  std::vector<Count> receive_starts_;
};

}  // namespace tutti::native
