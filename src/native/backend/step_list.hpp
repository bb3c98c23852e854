#pragma once

#include <vector>

#include "collective/plan.hpp"

namespace tutti::native {

// One rank's steps in a short call, written down. Within a node such a call takes a few hundred nanoseconds, and
// reading the steps back is then measurably quicker than running the algorithm's coroutine again.
struct StepList {
  enum class Action : std::uint8_t { send, receive, wait, copy, reduce, allocate };
  struct Step {
    Action action;
    std::uint8_t batch;  // 0 is the executor's immediate one
    Rank peer;
    Slice first;
    Slice second;
    Slice into;
  };
  static constexpr std::size_t most_batches = 8;

  std::vector<Step> steps;  // empty if the call is too long to gain anything

  static StepList of(const Plan& plan, const Arguments& arguments);
};

}  // namespace tutti::native
