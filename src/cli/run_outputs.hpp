#pragma once

#include "cli/run_options.hpp"
#include "trace/accountant.hpp"
#include "trace/profiler.hpp"
#include "trace/recorder.hpp"
#include "trace/timeline.hpp"

namespace tutti::cli {

// The files that a run writes, and the observers that fill them.
class RunOutputs {
 public:
  // Throws InputError if one cannot be written, or would replace an input or another.
  RunOutputs(const RunOptions& options, const Cluster& cluster);

  const world::Observers& observers() const { return observers_; }
  const report::Profile& profile() const { return profiler_.profile(); }

  // After a run that has ended well. Throws RunFailure if the trace would not replay to the run's time.
  void write_recording(const Simulation& simulation, const Selector& selector) const;
  // After any run.
  void write_reports(const std::string& subtitle, const report::Profile& profile, Seconds now);

 private:
  std::vector<std::string> reports_;
  std::string timeline_path_;
  std::string recording_path_;
  trace::Profiler profiler_;
  std::optional<trace::TraceRecorder> recorder_;
  std::optional<trace::Timeline> timeline_;
  std::optional<trace::Accountant> accountant_;
  world::Observers observers_;
};

}  // namespace tutti::cli
