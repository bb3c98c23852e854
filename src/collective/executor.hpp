#pragma once

#include <coroutine>

#include "collective/slice.hpp"

namespace tutti::inline collective {

// Sends and receives that are waited for together. It must stay in place until then, and may be reused afterwards.
// There is no waiting for "any", so an algorithm's steps never depend on timing, and one verified run covers all.
struct Batch {
  std::int32_t unfinished = 0;  // kept by the executor
  Seconds cost_of_waiting = 0;  // kept by the simulator: CPU time that its receives owe
};

// Carries out the steps of one rank in one call. Ranks are those of the user's communicator, and slices count in
// elements of the call's shape. Between two ranks, messages match in the order of posting; there are no tags.
// Empty messages are real messages.
class Executor {
 public:
  virtual void post_send(Rank to, Slice data, Batch& batch) = 0;
  virtual void post_receive(Rank from, Slice into, Batch& batch) = 0;
  // Returns false if the batch has finished. Otherwise returns true, and resumes `waiter` once it has.
  virtual bool suspend_for(Batch& batch, std::coroutine_handle<> waiter) = 0;

  // The slices have equal, non-zero counts and do not overlap.
  virtual void copy(Slice from, Slice to) = 0;
  // Makes `runs` such copies, moving each side on by its stride, which may be negative. An executor that carries no
  // data can account for them all at once.
  virtual void copy_strided(Slice from, Count from_stride, Slice to, Count to_stride, Count runs) {
    for (Count run = 0; run < runs; ++run) {
      copy(from.part(run * from_stride, from.count), to.part(run * to_stride, to.count));
    }
  }
  // into = left (op) right, over equal, non-zero counts. `into` is one of the two, or overlaps neither.
  virtual void reduce(Slice left, Slice right, Slice into) = 0;
  // A new buffer, unset, that lasts until the call ends.
  virtual Buffer allocate(Count count) = 0;

  // A loop begins whose rounds are all alike. Returns how many of them to run: an executor that only times the steps
  // may run a sample.
  virtual Count begin_loop(Count rounds) { return rounds; }
  virtual void begin_round() {}

  // The batch of the steps that wait at once: send, recv and exchange.
  Batch immediate;

 protected:
  ~Executor() = default;
};

}  // namespace tutti::inline collective
