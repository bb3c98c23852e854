#include "native/backend/learner.hpp"

#include <absl/strings/str_join.h>

#include "native/backend/link_probe.hpp"
#include "native/backend/synchronized_timer.hpp"
#include "support/text.hpp"

namespace tutti::native {

Learner::Learner(Notebook& notebook, Layout layout, Rank rank)
    : notebook_(&notebook),
      layout_(layout),
      rank_(rank),
      allreduce_(selector_, {.collective = Collective::allreduce,
                             .layout = layout,
                             .count = std::tuple_size_v<Figures>,
                             .element_bytes = sizeof(double),
                             .in_place = true}) {}

learn::Study* Learner::study_of(const Shape& shape) {
  if (!learn::communicates(shape) || !notebook_->leaves_open(shape)) return nullptr;
  const learn::CallClass calls = learn::class_of(shape);
  return &studies_.try_emplace(calls, TimedStudy{learn::Study(calls)}).first->second.study;
}

void Learner::begin_trial(ShadowComm& shadow) {
  arrived_ = local_clock();
  Figures unused{};
  keep_largest(shadow, unused);
  began_ = local_clock();
}

void Learner::end_trial(ShadowComm& shadow, learn::Study& study, const Shape& shape, Bytes bytes) {
  const Seconds ended = local_clock();
  Figures figures{ended - began_, static_cast<double>(bytes),
                  ended - std::exchange(studies_.at(study.calls()).last_trial, ended)};
  keep_largest(shadow, figures);
  const learn::Trial trial{figures[0], static_cast<Bytes>(figures[1]), figures[2]};
  const bool was_racing = study.is_racing();
  study.record(trial);
  if (study.wants_challengers()) {
    const Seconds start = local_clock();
    study.start_race(agree_on_challengers(shadow, shape, trial.bytes));
    study.charge(local_clock() - start);
  }
  if (was_racing) study.charge(local_clock() - arrived_);
  if (rank_ == 0 && was_racing != study.is_racing()) notebook_->note(study.lesson());
}

void Learner::keep_largest(ShadowComm& shadow, Figures& figures) {
  const UserBuffer buffer{figures.data(), std::ssize(figures), MPI_DOUBLE};
  shadow.run(allreduce_, {Collective::allreduce, MPI_COMM_NULL, {MPI_IN_PLACE}, buffer, 0, MPI_MAX}, datatypes_);
}

void Learner::broadcast(ShadowComm& shadow, void* data, Bytes bytes) {
  if (bytes == 0) return;
  CachedPlan plan(selector_, {.collective = Collective::bcast, .layout = layout_, .count = bytes});
  shadow.run(plan, {Collective::bcast, MPI_COMM_NULL, {}, {data, bytes, MPI_BYTE}}, datatypes_);
}

// One rank asks the model, so the others need not load it, and cannot disagree.
std::vector<Spec> Learner::agree_on_challengers(ShadowComm& shadow, const Shape& shape, Bytes bytes) {
  if (!link_) {
    link_ =
        layout_.nodes() == 1 ? LinkFigures() : probe_link(shadow.route(), rank_, layout_.leader(layout_.nodes() - 1));
  }
  std::string list;
  if (rank_ == 0) {
    list = absl::StrJoin(notebook_->challengers_for({shape, bytes, *link_, learn::Race::most_challengers}), "\n");
  }
  Bytes length = std::ssize(list);
  broadcast(shadow, &length, sizeof length);
  list.resize(to_size(length));
  broadcast(shadow, list.data(), length);
  std::vector<Spec> challengers;
  for (const std::string& text : split_fields(list, "\n")) challengers.push_back(parse_spec(shape.collective, text));
  return challengers;
}

}  // namespace tutti::native
