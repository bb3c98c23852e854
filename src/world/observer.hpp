#pragma once

#include "collective/plan.hpp"
#include "sim/collective_runner.hpp"
#include "world/call_check.hpp"
#include "world/job.hpp"

namespace tutti::world {

// One collective call, as all its ranks share it.
struct CollectiveRun {
  std::uint64_t number;           // unique over the run
  std::span<const Rank> members;  // world ranks
  std::string_view algorithm;
  const Plan& plan;
};

// Watches a run, in the order of simulated time. What the arguments point to lasts only for the call.
class RunObserver : public MessageObserver {
 public:
  virtual ~RunObserver() = default;

  // Whether threads should report when the program sees each operation complete, as Kind::collect.
  virtual bool needs_collects() const { return false; }
  // Whether on_message() should be called, which is for every message inside collectives too.
  virtual bool needs_messages() const { return false; }

  // A command is about to take effect, and to post its operation if it has one. It has not been checked yet.
  virtual void on_command(const Posted& /*command*/) {}
  // The payload of that command, if it is of Kind::counts or Kind::declare.
  virtual void on_list(const Posted& /*command*/, const Piece& /*list*/) {}
  // A receive or probe has found its message.
  virtual void on_match(const Posted& /*receive*/, OperationId /*send*/, Seconds /*now*/) {}
  // A lock that had to wait is granted, since that process has released one.
  virtual void on_grant(const Posted& /*lock*/, ProcessId /*releaser*/) {}
  // An operation has completed. A send that does so at once is reported here too.
  virtual void on_complete(const Posted& /*command*/, const protocol::Result& /*result*/, Seconds /*now*/) {}
  // A wait has ended, and its thread goes on at `clock`.
  virtual void on_resume(const Posted& /*wait*/, Seconds /*clock*/) {}
  // A spawn has added the job's processes to the run and to its placement. They start now.
  virtual void on_spawn(const Posted& /*spawn*/, const Job& /*job*/, Seconds /*now*/) {}
  // A rank has entered a collective call, and has done its part.
  virtual void on_entry(const CallArguments& /*own*/, const CollectiveRun& /*call*/) {}
  virtual void on_exit(const CallArguments& /*own*/, const CollectiveRun& /*call*/, Seconds /*now*/) {}
  // Just before that exit, if the call reduces with an operation of the user's.
  virtual void on_user_operation(const Posted& /*command*/, const CollectiveRun& /*call*/,
                                 const ReductionTime& /*time*/) {}
  void on_message(Rank /*from*/, Rank /*to*/, Bytes /*payload*/, Seconds /*sent*/, Seconds /*arrived*/) override {}
};

class Observers : public std::vector<RunObserver*> {
 public:
  void tell(auto event, const auto&... arguments) const {
    for (RunObserver* observer : *this) (observer->*event)(arguments...);
  }
};

}  // namespace tutti::world
