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
void SpanObserver::on_command(Rank rank, const protocol::Command& command) {
  Track& track = tracks_[to_size(rank)];
  if (command.kind == protocol::Kind::collect && command.computed == 0 && command.slept == 0) return;
  const bool continues = track.call == command.call_name() && command.computed == 0 && command.slept == 0;
  if (!continues && !track.is_computing) end_call(rank, track.last_command);
  if (command.computed > 0)
    end_span(rank, TimeSpan::Activity::computation, "computation", track.reached + command.computed);
  if (command.slept > 0) end_span(rank, TimeSpan::Activity::sleep, "sleep", track.reached + command.slept);
  track.call = command.call_name();
  track.last_command = command.time;
  track.is_waiting = command.kind == protocol::Kind::wait;
  track.is_computing = track.is_computing || command.kind == protocol::Kind::compute;
  // A wait for nothing only makes room for the call's data.
  track.goes_on = track.is_waiting && command.payload_bytes == 0 && command.wait.needed == 0;
  if (command.kind == protocol::Kind::finalize) end_call(rank, command.time);
}

void SpanObserver::on_resume(Rank rank, Seconds now) {
  if (!tracks_[to_size(rank)].goes_on) end_call(rank, now);
}

void SpanObserver::on_entry(const world::CallArguments& call, std::span<const Rank> /*members*/,
                            std::string_view algorithm) {
  if (call.command.collective.internal) return;
  Track& track = tracks_[to_size(call.rank)];
  track.algorithm = algorithm;
  track.bytes =
      has_private_counts(call.shape.collective) ? call.command.payload_bytes : world::nominal_bytes(call.shape, 0);
}

void SpanObserver::close_spans(Seconds now) {
  for (Rank rank = 0; rank < std::ssize(tracks_); ++rank) {
    const Track& track = tracks_[to_size(rank)];
    end_call(rank, track.is_waiting ? now : track.last_command);
  }
}

}  // namespace tutti::trace
