#pragma once

#include <array>
#include <map>

#include "learn/study.hpp"
#include "native/backend/notebook.hpp"
#include "native/backend/shadow_comm.hpp"

namespace tutti::native {

// The studies of one communicator, and the messages by which its ranks time a call and keep their studies alike.
// Those go by the communicator's shadow, so they still work if an error handler has freed it.
class Learner {
 public:
  Learner(Notebook& notebook, Layout layout, Rank rank);

  // Null for a call that is not to be learned.
  learn::Study* study_of(const Shape& shape);

  // Both are collective, and go round one call. All ranks must have arrived already, so that they leave the first
  // nearly together. They throw MpiError.
  void begin_trial(ShadowComm& shadow);
  void end_trial(ShadowComm& shadow, learn::Study& study, const Shape& shape, Bytes bytes);

 private:
  using Figures = std::array<double, 3>;
  struct TimedStudy {
    learn::Study study;
    Seconds last_trial = 0;
  };

  void keep_largest(ShadowComm& shadow, Figures& figures);
  void broadcast(ShadowComm& shadow, void* data, Bytes bytes);
  std::vector<Spec> agree_on_challengers(ShadowComm& shadow, const Shape& shape, Bytes bytes);

  Notebook* notebook_;
  Layout layout_;
  Rank rank_;
  std::map<learn::CallClass, TimedStudy> studies_;
  std::optional<LinkFigures> link_;
  Seconds arrived_ = 0;
  Seconds began_ = 0;

  Datatypes datatypes_;
  PlainSelector selector_;
  CachedPlan allreduce_;
};

}  // namespace tutti::native
