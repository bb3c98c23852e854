#pragma once

#include <map>
#include <optional>
#include <vector>

#include "world/observer.hpp"

namespace tutti::trace {

// A stretch of one thread's time. Spans of a thread come in order and do not overlap.
struct TimeSpan {
  enum class Activity : std::uint8_t { computation, sleep, collective, other_call };

  Rank rank;
  std::uint32_t thread;
  Activity activity;
  std::string_view name;  // the MPI call, "computation" or "sleep"
  Seconds begin;
  Seconds end;
  std::string_view algorithm;  // of a collective
  Bytes bytes = 0;             // likewise
};

// Turns the ranks' commands into spans.
class SpanObserver : public world::RunObserver {
 public:
  explicit SpanObserver(Rank ranks) : tracks_(to_size(ranks)) {}

  void on_command(const world::Posted& command) override;
  void on_resume(const world::Posted& wait, Seconds clock) override;
  void on_spawn(const world::Posted& /*spawn*/, const world::Job& job, Seconds now) override {
    tracks_.resize(to_size(job.end()), {.reached = now, .last_command = now});
  }
  void on_entry(const world::CallArguments& own, const world::CollectiveRun& call) override;

  // Ends the waits that never did, as after a deadlock.
  void close_spans(Seconds now);

 private:
  virtual void on_span(const TimeSpan& span) = 0;

  struct Track {
    Seconds reached = 0;
    std::string call;  // whose span is open, or empty
    Seconds last_command = 0;
    bool is_waiting = false;
    bool is_computing = false;  // the wait is for a shared core
    std::string algorithm;
    Bytes bytes = 0;
    std::optional<std::uint32_t> caller{};  // in a rank's first track, once its threads take turns
  };
  using TrackId = std::pair<Rank, std::uint32_t>;

  Track& track_of(TrackId id) { return id.second == 0 ? tracks_[to_size(id.first)] : other_threads_[id]; }
  void on_thread_event(const world::Posted& command);
  void end_span(TrackId id, TimeSpan::Activity activity, std::string_view name, Seconds end);
  void end_call(TrackId id, Seconds end);

  std::vector<Track> tracks_;
  std::map<TrackId, Track> other_threads_;
};

}  // namespace tutti::trace
