#pragma once

#include "collective/executor.hpp"

namespace tutti::inline collective {

// Does nothing, so that one rank can run to its end alone.
class IdleExecutor : public Executor {
 public:
  virtual ~IdleExecutor() = default;

  void post_send(Rank /*to*/, Slice /*data*/, Batch& /*batch*/) override {}
  void post_receive(Rank /*from*/, Slice /*into*/, Batch& /*batch*/) override {}
  bool suspend_for(Batch& /*batch*/, std::coroutine_handle<> /*waiter*/) override { return false; }
  void copy(Slice /*from*/, Slice /*to*/) override {}
  void copy_strided(Slice /*from*/, Count /*from_stride*/, Slice /*to*/, Count /*to_stride*/, Count /*runs*/) override {
  }
  void reduce(Slice /*left*/, Slice /*right*/, Slice /*into*/) override {}
  Buffer allocate(Count /*count*/) override { return Buffer::first_scratch; }
};

}  // namespace tutti::inline collective
