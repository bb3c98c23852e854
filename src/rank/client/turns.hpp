#pragma once

#include <functional>
#include <optional>

#include "protocol/connection.hpp"
#include "rank/threads/horizon.hpp"

namespace tutti::client {

// Lets a rank's threads use its one client, one at a time and in the order of their clocks. A thread that cannot go on
// is *parked*. While no thread has the turn, a parked one advances the client's clock, as far as the threads that run
// allow: by waiting for the engine if any thread waits in MPI. The caller holds the library's lock throughout.
class Turns {
 public:
  // What a thread is parked for.
  struct Need {
    Seconds time = threads::forever;  // it may go on then in any case
    Seconds protocol::Interval::*activity = &protocol::Interval::computed;
    std::optional<protocol::WaitFields> wait{};  // for the transfers
    protocol::Transfers transfers{};
    std::function<bool()> or_else{};  // which another thread makes true
  };

  Turns(protocol::Connection& connection, std::atomic<std::uint8_t>& knock, bool allows_multiple)
      : connection_(connection), client_(connection.client()), knock_(knock), allows_multiple_(allows_multiple) {}

  // Takes the turn if no other thread could want it.
  bool take_if_alone(bool will_sleep);
  // Gives up the turn if the caller has it. Returns true with the turn, or false once the rank has left MPI.
  bool park(Need need);
  // The same for a wait in MPI, which then never ends.
  void wait(Need need);
  void give_up();
  // At MPI_Finalize.
  void close();

  void allow_multiple() { allows_multiple_ = true; }
  // Whether more than one thread has had the turn.
  bool are_shared() const { return are_shared_; }
  int parked() const { return static_cast<int>(parked_.size()); }

 private:
  struct Parked {
    threads::Thread& thread;
    Need need;
    const char* call;
    protocol::Site site;
    std::uint64_t completions;  // when it was last looked at
    std::uint64_t arrivals;
    int engine_waits = 0;
  };

  void take(threads::Thread& thread);
  bool is_over(Parked& parked);
  Parked& earliest();
  bool step();
  bool wait_for_engine(Parked& first, Seconds deadline, bool is_computing);
  bool is_stuck();
  void describe_waits();

  protocol::Connection& connection_;
  protocol::Client& client_;
  std::atomic<std::uint8_t>& knock_;
  bool allows_multiple_;
  std::vector<Parked*> parked_;
  std::vector<protocol::Transfer*> awaited_;
  const threads::Thread* holder_ = nullptr;
  pid_t first_holder_ = gettid();
  std::atomic<bool> are_shared_ = false;
  bool is_closed_ = false;
  Seconds engine_time_ = 0;       // up to which the transfers are known
  bool is_stalled_ = false;       // the engine has had nothing to tell
  std::int64_t stuck_since_ = 0;  // in real time
};

}  // namespace tutti::client
