#include "trace/spans.hpp"

#include <algorithm>

namespace tutti::trace {

void SpanObserver::end_span(Rank rank, TimeSpan::Activity activity, std::string_view name, Seconds end) {
  Track& track = tracks_[to_size(rank)];
  end = std::max(end, track.reached);
  on_span({rank, activity, name, std::exchange(track.reached, end), end, track.algorithm, track.bytes});
}

void SpanObserver::end_call(Rank rank, Seconds end) {
  using enum TimeSpan::Activity;
  Track& track = tracks_[to_size(rank)];
  if (track.is_computing) {
    end_span(rank, computation, "computation", end);
  } else if (!track.call.empty()) {
    end_span(rank, track.algorithm.empty() ? other_call : collective, track.call, end);
  }
  track.call.clear();
  track.algorithm.clear();
  track.is_waiting = track.is_computing = false;
}

// A call's span runs from the end of what came before it, so it includes the CPU time that it spent before posting.
void SpanObserver::on_command(const world::Posted& command) {
  const Rank rank = command.rank();
  const auto [computed, slept, polled] = command.before;
  Track& track = tracks_[to_size(rank)];
  if (command.kind == protocol::Kind::collect && computed == 0 && slept == 0) return;
  const bool continues = track.call == command.call_name && computed == 0 && slept == 0;
  if (!continues && !track.is_computing) end_call(rank, track.last_command);
  if (computed > 0) end_span(rank, TimeSpan::Activity::computation, "computation", track.reached + computed);
  if (slept > 0) end_span(rank, TimeSpan::Activity::sleep, "sleep", track.reached + slept);
  track.call = command.call_name;
  track.last_command = command.time;
  track.is_waiting = blocks(command.kind);
  track.is_computing = track.is_computing || command.kind == protocol::Kind::compute;
}

// A loop of polls is one span.
void SpanObserver::on_resume(const world::Posted& wait, Seconds clock) {
  Track& track = tracks_[to_size(wait.rank())];
  if (wait.kind != protocol::Kind::wait || !wait.wait.is_idle || track.is_computing)
    return end_call(wait.rank(), clock);
  track.last_command = clock;
  track.is_waiting = false;
}

void SpanObserver::on_entry(const world::CallArguments& own, const world::CollectiveRun& call) {
  if (own.command.collective.is_internal) return;
  Track& track = tracks_[to_size(own.command.rank())];
  track.algorithm = call.algorithm;
  track.bytes =
      has_private_counts(own.shape.collective) ? own.command.payload_bytes : world::nominal_bytes(own.shape, 0);
}

void SpanObserver::close_spans(Seconds now) {
  for (Rank rank = 0; rank < std::ssize(tracks_); ++rank) {
    const Track& track = tracks_[to_size(rank)];
    end_call(rank, track.is_waiting ? now : track.last_command);
  }
}

}  // namespace tutti::trace
