#pragma once

#include <memory>
#include <span>
#include <string>

#include "collective/plan.hpp"
#include "sim/simulation.hpp"

namespace tutti::inline sim {

class LoopSampler;

// The contents of one rank's buffers in one call, for a simulation that carries real data.
class Payloads {
 public:
  // The contents of a slice at one moment.
  enum class Parcel : std::uint32_t {};

  virtual Parcel pack(Slice data) = 0;
  // Consumes a parcel that any rank packed. It may be called as soon as both sides have posted.
  // Throws if the sizes differ.
  virtual void unpack(Parcel parcel, Slice into) = 0;
  virtual void copy(Slice from, Slice to) = 0;
  // Returns the CPU time that it took, if that is known, and otherwise 0.
  virtual Seconds reduce(Slice left, Slice right, Slice into) = 0;

 protected:
  ~Payloads() = default;
};

// The time that one rank's reductions take in a call, where a user's operation does them.
struct ReductionTime {
  Seconds assumed_per_element = 0;  // without payloads
  Seconds seconds = 0;              // so far
  Count elements = 0;
};

// One rank's entry into a collective call. All that it points to must last until `on_done`.
struct Participation {
  std::uint64_t call;             // equal for the ranks of one call, and different from any other call in progress
  std::span<const Rank> members;  // the communicator, as ranks of the placement
  const Plan* plan;
  Arguments arguments;
  Payloads* payloads = nullptr;    // for all ranks of the call, or for none
  Callback on_done;                // called from Simulation::advance()
  Seconds* cpu_seconds = nullptr;  // if given, grows by the CPU time of each step as the step is taken
  ReductionTime* reduction_time = nullptr;
  LoopSampler* sampler = nullptr;  // for all ranks of the call, or for none
  // A rank that waits gives up its coroutine if it can, and later runs it again up to that wait. That takes about half
  // the memory, and more time. Not with payloads or a sampler.
  bool saves_memory = false;
};

// The executor that runs steps on a simulated cluster. A rank may be in several calls at once.
class CollectiveRunner {
 public:
  explicit CollectiveRunner(Simulation& simulation);
  ~CollectiveRunner();

  // Starts the rank's steps now, without waiting for the other ranks.
  void join(const Participation& participation);
  // The same for one of many ranks that differ in nothing else. `common` must last until `on_done`.
  void join(const Participation& common, Rank rank);

  std::int64_t messages_arrived() const;
  // Describes a send or a receive that still lacks its other half, or is empty.
  std::string unmatched_step() const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace tutti::inline sim
