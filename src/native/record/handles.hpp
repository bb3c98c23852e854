#pragma once

#include <memory>
#include <unordered_map>

#include "native/backend/user_call.hpp"
#include "native/record/real_recorder.hpp"

namespace tutti::native {

// Records what a real process does with its communicators and requests. Each function is for a call that the library
// has accepted, and throws InputError if that cannot be recorded.
class Handles {
 public:
  struct Communicator {
    protocol::Context context;
    Rank rank;
    std::vector<Rank> members;  // empty for MPI_COMM_WORLD

    Rank world_rank(Rank member) const { return members.empty() ? member : members[to_size(member)]; }
  };
  // It has no verb if its peer is MPI_PROC_NULL.
  struct Operation {
    record::Record record;
    std::shared_ptr<const Communicator> communicator;
    record::Serial serial = 0;  // while it is active
    bool is_persistent = false;
    bool may_be_cancelled = false;
  };

  explicit Handles(RealRecorder& recorder);

  // These only describe.
  Operation send(Count count, MPI_Datatype type, int peer, int tag, MPI_Comm comm, SendMode mode);
  Operation receive(int peer, int tag, MPI_Comm comm);
  Operation claimed_receive(MPI_Message message);
  Operation collective(const UserCall& call);
  Operation internal_barrier(MPI_Comm comm);

  void start(Operation& operation);
  void run_blocking(Operation operation);
  void keep(Operation operation, MPI_Request request);
  // The oldest, since a library may give one handle to all requests that complete at once.
  Operation& operation_of(MPI_Request request);
  void restart(MPI_Request before, MPI_Request request);
  void forget(MPI_Request request);

  // The program has seen these complete. Then end_wait() records all of the present call's.
  void collect(Operation& operation, const MPI_Status& status);
  void collect(MPI_Request request, const MPI_Status& status);
  void end_wait(bool is_one_by_one = false);

  void probe(MPI_Comm comm, const MPI_Status& status, bool is_blocking, const MPI_Message* claimed);
  void exchange_with_neighbours(Count count, MPI_Datatype type, MPI_Comm comm);

  // `like` has the members of `made`, which may not be usable yet.
  void add_communicator(MPI_Comm parent, MPI_Comm made, MPI_Comm like);
  void remove_communicator(MPI_Comm comm);

 private:
  const std::shared_ptr<const Communicator>& communicator_of(MPI_Comm comm);
  void declare(protocol::Context parent, MPI_Comm made, MPI_Comm like);

  RealRecorder& recorder_;
  std::unordered_map<MPI_Comm, std::shared_ptr<const Communicator>> communicators_;
  std::map<protocol::Context, std::uint64_t> made_;  // how many, by a digest of parent and members
  std::multimap<MPI_Request, Operation> requests_;
  std::unordered_map<MPI_Message, record::Serial> claims_;
  std::vector<record::Serial> collected_;
};

}  // namespace tutti::native
