#include "trace/spans.hpp"

#include <algorithm>

namespace tutti::trace {

void SpanObserver::end_span(TrackId id, TimeSpan::Activity activity, std::string_view name, Seconds end) {
  Track& track = track_of(id);
  end = std::max(end, track.reached);
  on_span({id.first, id.second, activity, name, std::exchange(track.reached, end), end, track.algorithm, track.bytes});
}

void SpanObserver::end_call(TrackId id, Seconds end) {
  using enum TimeSpan::Activity;
  Track& track = track_of(id);
  if (track.is_computing) {
    end_span(id, computation, "computation", end);
  } else if (!track.call.empty()) {
    end_span(id, track.call == "sleep" ? sleep : track.algorithm.empty() ? other_call : collective, track.call, end);
  }
  track.call.clear();
  track.algorithm.clear();
  track.is_waiting = track.is_computing = false;
}

// A thread's track is empty while it waits for another, or polls.
void SpanObserver::on_thread_event(const world::Posted& command) {
  using enum protocol::ThreadFields::Event;
  const TrackId id(command.rank(), command.caller.number);
  tracks_[to_size(id.first)].caller = id.second;
  if (command.caller.event == leaves) return end_call(id, command.time);
  if (command.caller.event != enters) return;
  Track& track = track_of(id);
  end_call(id, track.last_command);
  track.reached = std::max(track.reached, command.time - command.caller.own_work);
  if (track.reached < command.time) end_span(id, TimeSpan::Activity::computation, "computation", command.time);
  track.call = command.call_name;
  track.last_command = command.time;
  track.is_waiting = true;
}

// A call's span runs from the end of what came before it, so it includes the CPU time that it spent before posting.
void SpanObserver::on_command(const world::Posted& command) {
  if (command.kind == protocol::Kind::thread) return on_thread_event(command);
  const TrackId id(command.rank(), 0);
  const auto [computed, slept, polled] = command.before;
  Track& track = track_of(id);
  if (track.caller) return;
  if (command.kind == protocol::Kind::collect && computed == 0 && slept == 0) return;
  const bool continues = track.call == command.call_name && computed == 0 && slept == 0;
  if (!continues && !track.is_computing) end_call(id, track.last_command);
  if (computed > 0) end_span(id, TimeSpan::Activity::computation, "computation", track.reached + computed);
  if (slept > 0) end_span(id, TimeSpan::Activity::sleep, "sleep", track.reached + slept);
  track.call = command.call_name;
  track.last_command = command.time;
  track.is_waiting = blocks(command.kind);
  track.is_computing = track.is_computing || command.kind == protocol::Kind::compute;
}

// A loop of polls is one span, and so is a wait that another thread divides.
void SpanObserver::on_resume(const world::Posted& wait, Seconds clock) {
  Track& track = tracks_[to_size(wait.rank())];
  if (wait.kind == protocol::Kind::finalize) return end_call({wait.rank(), track.caller.value_or(0)}, clock);
  if (track.caller) return;
  if (wait.kind != protocol::Kind::wait || !(wait.wait.is_idle || wait.wait.has_threads) || track.is_computing)
    return end_call({wait.rank(), 0}, clock);
  track.last_command = clock;
  track.is_waiting = false;
}

void SpanObserver::on_entry(const world::CallArguments& own, const world::CollectiveRun& call) {
  if (own.command.collective.is_internal) return;
  const Rank rank = own.command.rank();
  Track& track = track_of({rank, tracks_[to_size(rank)].caller.value_or(0)});
  track.algorithm = call.algorithm;
  track.bytes =
      has_private_counts(own.shape.collective) ? own.command.payload_bytes : world::nominal_bytes(own.shape, 0);
}

void SpanObserver::close_spans(Seconds now) {
  for (Rank rank = 0; rank < std::ssize(tracks_); ++rank) {
    const Track& track = tracks_[to_size(rank)];
    end_call({rank, 0}, track.is_waiting ? now : track.last_command);
  }
  for (const auto& [id, track] : other_threads_) end_call(id, now);
}

}  // namespace tutti::trace
