#pragma once

#include <deque>

#include "collective/plan.hpp"
#include "verify/rank_memory.hpp"

namespace tutti::inline verify {

// Runs all ranks of one call on symbolic data. No send finishes before its receive is posted. Steps cannot depend on
// timing, so the one order in which it runs the ranks stands for every order.
class SymbolicMachine {
 public:
  // If `log` is given, each rank's steps are written to its entry.
  SymbolicMachine(const Case& call, std::int64_t step_limit, std::vector<std::vector<std::string>>* log);

  // Throws the first Fault.
  void run(const Plan& plan, std::span<const Arguments> arguments);
  std::int64_t steps() const { return steps_; }

 private:
  using Index = std::int32_t;
  static constexpr Index none = -1;
  using RankSet = std::vector<std::uint64_t>;

  // A send or receive, from when it is posted until it has been waited for.
  struct Transfer {
    Rank owner;
    Rank peer;
    bool is_send;
    Slice slice;
    Index batch;
    Index next_in_batch;
    Index next_in_queue = none;
    bool is_matched = false;
    RankSet entered;  // in a barrier: who the sender knew to have entered
  };

  // The machine's own record, because a faulty algorithm's Batch may be gone. Batch::unfinished holds its index + 1.
  struct OpenBatch {
    const Batch* address;
    Index last_posted = none;
    Index unmatched = 0;
  };

  // The unmatched transfers from one rank to another: all sends, or all receives.
  struct Queue {
    Index first;
    Index last;
  };

  // Reuses the places of items that are done with.
  template <typename Item>
  struct Pool {
    Item& operator[](Index index) { return items[to_size(index)]; }
    Index add(Item item);

    std::vector<Item> items;
    std::vector<Index> free;
  };

  struct Process final : Executor {
    Process(SymbolicMachine& machine, Rank rank, const StartingBuffers& start)
        : machine(machine), rank(rank), memory(rank, start) {}
    void post_send(Rank to, Slice data, Batch& batch) override { machine.post(*this, true, to, data, batch); }
    void post_receive(Rank from, Slice into, Batch& batch) override { machine.post(*this, false, from, into, batch); }
    bool suspend_for(Batch& batch, std::coroutine_handle<> handle) override;
    void copy(Slice from, Slice to) override;
    void reduce(Slice left, Slice right, Slice into) override;
    Buffer allocate(Count count) override { return memory.allocate(count); }

    SymbolicMachine& machine;
    Rank rank;
    RankMemory memory;
    RankSet entered;
    Index awaited = none;
    std::coroutine_handle<> waiter;
    Steps steps;
  };

  Process& process(Rank rank) { return processes_[to_size(rank)]; }
  template <typename Describe>
  void count_step(const Process& process, Describe describe);
  Index record_of(const Process& process, const Batch& batch);
  void post(Process& process, bool is_send, Rank peer, Slice slice, Batch& batch);
  void match(Transfer& send, Transfer& receive);
  void finish_wait(Process& process);
  void check_all_ended();
  void check_all_entered(const Process& process) const;
  std::string describe_waits();
  static std::string describe(const Transfer& transfer);

  Rank ranks_;
  bool is_barrier_;
  std::int64_t steps_ = 0;
  std::int64_t step_limit_;
  std::vector<std::vector<std::string>>* log_;
  Postcondition postcondition_;
  Terms terms_;
  Pool<Transfer> transfers_;
  Pool<OpenBatch> batches_;
  absl::flat_hash_map<std::int64_t, Queue> queues_;
  std::vector<Rank> ready_;
  std::deque<Process> processes_;
};

}  // namespace tutti::inline verify
