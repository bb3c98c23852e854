#pragma once

#include "native/record/handles.hpp"

namespace tutti::native {

// Records what a real process does with one window, in the steps that docs/one-sided.md times.
class Window {
 public:
  struct Access {
    protocol::Update update;
    Bytes sent;
    Bytes at_target;
    bool fetches;
  };

  Window(RealRecorder& recorder, Handles& handles, MPI_Comm comm);
  void free();

  // Gives the operation if a request for the access has to wait for it, or else 0.
  record::Serial access(Rank target, Access access);

  // Each takes the arguments of its MPI function.
  void fence(int assertion);
  void lock(int kind, Rank target, int assertion);
  void unlock(Rank target);
  void lock_all(int assertion);
  void unlock_all();
  void flush(Rank target);
  void flush_all();
  void flush_local(Rank target);
  void flush_local_all();
  void post(MPI_Group origins, int assertion);
  void start(MPI_Group targets, int assertion);
  void complete();
  void wait();

 private:
  // Operations that the program has not waited for, by their peer's world rank.
  using Pending = std::multimap<Rank, record::Serial>;

  Rank world_rank(Rank target) const { return target == MPI_PROC_NULL ? nobody : communicator_.world_rank(target); }
  record::Serial add(record::Record record);
  void notify(Rank peer, int tag);
  record::Serial expect(Rank peer, int tag);
  void take_lock(Rank peer, bool is_exclusive, int assertion);
  void release_lock(Rank peer);
  void await(Rank peer, std::initializer_list<Pending*> lists);

  static constexpr Rank everybody = world_rank_of(protocol::all_targets);
  static constexpr Rank nobody = everybody - 1;

  RealRecorder& recorder_;
  Handles& handles_;
  Handles::Communicator communicator_;
  Pending fetches_;
  Pending updates_;  // they complete at the origin at once
  Pending posts_;
  Pending completions_;
  std::vector<Rank> targets_;   // of MPI_Win_start
  std::map<Rank, bool> locks_;  // whether each is exclusive
};

}  // namespace tutti::native
