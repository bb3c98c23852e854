#pragma once

#include <string_view>

#include "collective/executor.hpp"
#include "collective/group.hpp"
#include "collective/steps.hpp"

namespace tutti::inline collective {

class Plan;

// One rank's buffers in one call. A buffer that has no meaning on this rank, such as a reduce's output off the root,
// is empty. In place the two overlap: bcast's are always the same; gathers take their input from the rank's own block
// of the output; scatters leave their output in the root's block of the input; the rest start at the same element.
struct Operands {
  Slice input;
  Slice output;
  Rank root = 0;
  // Filled in for the regular collectives. The v and w collectives and reduce_scatter bring their own.
  Blocks input_blocks;
  Blocks output_blocks;
};

// The result of a step that must be waited for, with co_await.
struct [[nodiscard]] Wait {
  Executor* executor = nullptr;
  Batch* batch = nullptr;  // none if there is nothing to wait for

  bool await_ready() const { return batch == nullptr; }
  bool await_suspend(std::coroutine_handle<> waiter) const { return executor->suspend_for(*batch, waiter); }
  void await_resume() const {}
};

// A rank's place in a group, and the steps that it can take. A coroutine that needs no more takes less memory with
// this than with a whole Call.
class Messenger {
 public:
  Messenger(Executor& executor, const Group& group)
      : rank(group.rank), size(group.layout.size()), executor_(&executor), group_(group) {}

  Rank rank;
  Rank size;

  const Layout& layout() const { return group_.layout; }

  void post_send(Rank to, Slice data, Batch& batch) const {
    executor_->post_send(group_.in_communicator(to), data, batch);
  }
  void post_recv(Rank from, Slice into, Batch& batch) const {
    executor_->post_receive(group_.in_communicator(from), into, batch);
  }
  Wait wait(Batch& batch) const { return {executor_, &batch}; }

  Wait send(Rank to, Slice data) const {
    post_send(to, data, executor_->immediate);
    return wait(executor_->immediate);
  }
  Wait recv(Rank from, Slice into) const {
    post_recv(from, into, executor_->immediate);
    return wait(executor_->immediate);
  }
  Wait exchange(Rank to, Slice data, Rank from, Slice into) const {
    post_recv(from, into, executor_->immediate);
    return send(to, data);
  }

  void copy(Slice from, Slice to) const {
    if (from != to && !(from.empty() && to.empty())) executor_->copy(from, to);
  }
  void copy_strided(Slice from, Count from_stride, Slice to, Count to_stride, Count runs) const {
    if (runs > 0 && !from.empty()) executor_->copy_strided(from, from_stride, to, to_stride, runs);
  }
  // into = left (op) right, where `left` stands for the lower ranks.
  void reduce(Slice left, Slice right, Slice into) const {
    if (!(left.empty() && right.empty() && into.empty())) executor_->reduce(left, right, into);
  }
  // Reduces this rank's operand with one that came from `peer`, in the order of their ranks.
  void combine(Slice mine, Rank peer, Slice theirs, Slice into) const {
    peer < rank ? reduce(theirs, mine, into) : reduce(mine, theirs, into);
  }
  Slice scratch(Count count) const { return count == 0 ? Slice{} : Slice{executor_->allocate(count), 0, count}; }
  // Scratch that is addressed like a whole vector, but holds only `span` of it.
  Slice scratch_for(Span span) const { return scratch(span.count).part(-span.start, span.start + span.count); }

  // For a loop in which every round has the same peers and about the same sizes, and which all its ranks run for the
  // same number of rounds. Run as many as this returns, and start each with begin_round(). Such loops do not nest.
  template <typename Number>
  Number begin_loop(Number rounds) const {
    return static_cast<Number>(executor_->begin_loop(rounds));
  }
  void begin_round() const { executor_->begin_round(); }

 protected:
  Executor* executor_;
  Group group_;
};

// All that an algorithm sees: its place in a group of ranks, its buffers, and the steps that it can take.
class Call : public Messenger, public Operands {
 public:
  Call(Executor& executor, const Plan& plan, const Group& group, const Operands& operands)
      : Messenger(executor, group), Operands(operands), plan_(&plan) {}

  const Shape& shape() const;
  std::int64_t parameter(std::string_view name) const;

  // Runs one of the phases that the algorithm's catalogue entry declares, over a group that this rank is in.
  Steps phase(std::string_view name, const Group& group, const Operands& operands) const;
  // The same call as a group that this rank is in sees it, for steps that need no choice of algorithm.
  Call within(const Group& group) const { return {*executor_, *plan_, group, *this}; }
  // The same call, with its steps going through another executor.
  Call through(Executor& executor) const { return {executor, *plan_, group_, *this}; }
  Group everyone() const { return group_.everyone(); }
  Group node() const { return group_.node(); }
  Group across_nodes() const { return group_.across_nodes(); }
  bool is_leader() const { return layout().position_of(rank) == 0; }
  bool is_root() const { return rank == root; }
  Rank leader_of(Rank member) const { return layout().leader(layout().node_of(member)); }

 private:
  const Plan* plan_;
};

}  // namespace tutti::inline collective
