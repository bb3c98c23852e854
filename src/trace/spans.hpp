#pragma once

#include <vector>

#include "world/observer.hpp"

namespace tutti::trace {

// A stretch of one rank's time. Spans of a rank come in order and do not overlap.
struct TimeSpan {
  enum class Activity : std::uint8_t { computation, sleep, collective, other_call };

  Rank rank;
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
  };
  void end_span(Rank rank, TimeSpan::Activity activity, std::string_view name, Seconds end);
  void end_call(Rank rank, Seconds end);

  std::vector<Track> tracks_;
};

}  // namespace tutti::trace
