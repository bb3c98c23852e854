#pragma once

#include "native/backend/mpi_executor.hpp"
#include "native/backend/user_call.hpp"

namespace tutti::native {

// A plan, and what is kept from an earlier call that ran it.
struct CachedPlan {
  struct Buffers {
    Count send_count = 0;
    Count receive_count = 0;
    MPI_Datatype send_type = MPI_DATATYPE_NULL;
    MPI_Datatype receive_type = MPI_DATATYPE_NULL;
    Rank root = 0;
    bool in_place = false;
    bool operator==(const Buffers&) const = default;
  };

  CachedPlan(const Selector& selector, const Shape& shape, const Spec& wanted = {}) : plan(selector, shape, wanted) {}

  Plan plan;
  bool has_run = false;
  StepList list;  // for calls with these buffers
  Buffers buffers;
  CallData data;
};

// Runs Tutti's algorithms in place of one communicator's collectives, with messages that its owner cannot see.
class ShadowComm {
 public:
  // On a copy of `comm`. Collective. Throws MpiError.
  explicit ShadowComm(MPI_Comm comm);
  ShadowComm(Route route, Rank rank);

  const Route& route() const { return route_; }

  // The plan's shape is the call's. Throws MpiError.
  void run(CachedPlan& cached, const UserCall& call, Datatypes& datatypes);

 private:
  CachedPlan::Buffers buffers_of(const UserCall& call) const;
  void stage_and_run(CachedPlan& cached, const UserCall& call, Datatypes& datatypes);

  OwnedComm copy_;
  Route route_;
  Rank rank_;
  Scratch scratch_;
  MpiExecutor executor_{route_, scratch_};
  std::vector<Count> send_starts_;
  std::vector<Count> receive_starts_;
};

}  // namespace tutti::native
