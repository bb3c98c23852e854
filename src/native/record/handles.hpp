#pragma once

#include <memory>
#include <unordered_map>

#include "native/backend/user_call.hpp"
#include "native/record/real_recorder.hpp"

namespace tutti::native {

Bytes bytes_of(Count count, MPI_Datatype type);
std::vector<Rank> world_ranks_of(MPI_Group group);

// Records what a real process does with its communicators and requests. Each function is for a call that the library
// has accepted, and throws InputError if that cannot be recorded.
class Handles {
 public:
  // An intercommunicator's members are those of both its groups.
  struct Communicator {
    protocol::Context context;
    Rank rank;
    std::vector<Rank> members;  // empty for MPI_COMM_WORLD
    Rank first_peer = 0;
    Rank remote_size = 0;

    Rank world_rank(Rank peer) const { return members.empty() ? peer : members[to_size(first_peer + peer)]; }
  };
  // It has no verb if its peer is MPI_PROC_NULL.
  struct Operation {
    record::Record record;
    std::shared_ptr<const Communicator> communicator;  // of a receive with a wildcard
    std::vector<record::Record> parts;                 // if it is an exchange of several messages
    record::Serial serial = 0;                         // while it is active; that of the last part if it has any
    Count partitions = 0;                              // of a send that starts when all are ready
    Count unready = 0;
    bool is_persistent = false;
    bool owns_context = false;
    bool may_be_cancelled = false;
  };

  explicit Handles(RealRecorder& recorder);

  // These only describe.
  Operation send(Count count, MPI_Datatype type, int peer, int tag, MPI_Comm comm, SendMode mode);
  Operation receive(int peer, int tag, MPI_Comm comm);
  Operation claimed_receive(MPI_Message message);
  Operation collective(const UserCall& call);
  Operation neighbourhood(const UserCall& call);
  static Operation exchange(Operation send, Operation receive);
  // Gives it a context of its own, since partitioned calls match in the order in which they were prepared.
  Operation partitioned(Operation message, Count partitions, MPI_Comm comm);
  static Operation internal_barrier(const Communicator& communicator);

  void start(Operation& operation);
  void run_blocking(Operation operation);
  void synchronise(const Communicator& communicator) { run_blocking(internal_barrier(communicator)); }
  void keep(Operation operation, MPI_Request request);
  void keep_persistent_collective(Operation operation, MPI_Comm comm, MPI_Request request);
  // The oldest, since a library may give one handle to all requests that complete at once.
  Operation& operation_of(MPI_Request request);
  void restart(MPI_Request before, MPI_Request request);
  void mark_ready(MPI_Request request, Count partitions);
  void forget(MPI_Request request);

  // The program has seen these complete. Then end_wait() records all of the present call's.
  void collect(Operation& operation, const MPI_Status& status);
  void collect(MPI_Request request, const MPI_Status& status);
  void end_wait(bool is_one_by_one = false);

  void probe(MPI_Comm comm, const MPI_Status& status, bool is_blocking, const MPI_Message* claimed);

  const std::shared_ptr<const Communicator>& communicator_of(MPI_Comm comm);
  // `like` has the members of `made`, which may not be usable yet.
  void add_communicator(MPI_Comm parent, MPI_Comm made, MPI_Comm like);
  // For one that only its members make.
  void meet_in(MPI_Comm made);
  void remove_communicator(MPI_Comm comm);
  // For a file, a window or a persistent collective, which has a context to itself.
  Communicator duplicate(MPI_Comm comm);
  void release(protocol::Context context);

 private:
  Operation between_groups(const UserCall& call);
  Operation direct(MPI_Comm comm, std::vector<record::Record> parts);
  void declare(protocol::Context parent, MPI_Comm made, MPI_Comm like);

  RealRecorder& recorder_;
  std::unordered_map<MPI_Comm, std::shared_ptr<const Communicator>> communicators_;
  std::map<protocol::Context, std::uint64_t> made_;  // how many, by a digest of parent and members
  std::multimap<MPI_Request, Operation> requests_;
  std::unordered_map<MPI_Message, record::Serial> claims_;
  std::vector<record::Serial> collected_;
};

}  // namespace tutti::native
