#pragma once

#include "cli/run_options.hpp"
#include "record/run/recorder.hpp"
#include "trace/accountant.hpp"
#include "trace/profiler.hpp"
#include "trace/simgrid/export.hpp"
#include "trace/timeline.hpp"

namespace tutti::cli {

// The files that a run writes, and the observers that fill them.
class RunOutputs {
 public:
  // Throws InputError if one cannot be written, or would replace an input or another.
  RunOutputs(const RunOptions& options, const Cluster& cluster);

  const world::Observers& observers() const { return observers_; }
  const report::Profile& profile() const { return profiler_.profile(); }

  // After a run that has ended well. Throws RunFailure if a SimGrid trace would not replay to the run's time.
  void write_recordings(const record::Setting& setting, const Simulation& simulation, const Selector& selector);
  // After any run.
  void write_reports(const std::string& subtitle, const report::Profile& profile, Seconds now);

 private:
  std::vector<std::string> reports_;
  std::string timeline_path_;
  std::string recording_path_;
  std::string simgrid_trace_path_;
  trace::Profiler profiler_;
  std::optional<record::Recorder> recorder_;
  std::optional<trace::TraceExporter> exporter_;
  std::optional<trace::Timeline> timeline_;
  std::optional<trace::Accountant> accountant_;
  world::Observers observers_;
};

}  // namespace tutti::cli
