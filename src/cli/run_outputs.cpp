#include "cli/run_outputs.hpp"

#include <fmt/core.h>

#include "report/profile_json.hpp"
#include "support/file_streams.hpp"
#include "support/files.hpp"
#include "support/quantity.hpp"

namespace tutti::cli {

RunOutputs::RunOutputs(const RunOptions& options, const Cluster& cluster)
    : reports_(options.reports),
      timeline_path_(options.timeline),
      recording_path_(options.record),
      profiler_(static_cast<Rank>(cluster.placement.size())) {
  const std::string named = options.trace_file.empty() ? cluster.trace_file : options.trace_file;
  if (options.wants_timeline)
    timeline_path_ = named.empty() || options.wants_simgrid_trace ? "smpi_simgrid.trace.json" : named;
  if (options.wants_simgrid_trace) simgrid_trace_path_ = named.empty() ? "smpi_simgrid.txt" : named;

  // The program's arguments may name its own inputs and outputs.
  std::vector<std::string> named_files;
  for (world::Application application : options.program.applications) {
    world::locate(application);
    named_files.insert(named_files.end(), application.words.begin(), application.words.end());
  }
  std::vector<std::string> outputs = reports_;
  outputs.insert(outputs.end(), {timeline_path_, recording_path_, simgrid_trace_path_});
  for (const std::string& output : outputs) {
    for (const std::string& file : named_files) refuse_to_overwrite(file, output);
    claim_output(output);
  }

  observers_.push_back(&profiler_);
  if (options.wants_simgrid_trace) observers_.push_back(&exporter_.emplace(*cluster.platform, cluster.placement));
  if (!recording_path_.empty()) {
    observers_.push_back(&recorder_.emplace(*cluster.platform, cluster.placement, record::Recorder::OnFailure::end_run,
                                            folder_for_drafts(recording_path_)));
  }
  if (!timeline_path_.empty())
    observers_.push_back(&timeline_.emplace(*cluster.platform, cluster.placement, options.timeline_has_messages));
  if (std::ranges::any_of(reports_, report::names_a_page))
    observers_.push_back(&accountant_.emplace(*cluster.platform, cluster.placement));
}

void RunOutputs::write_recordings(const record::Setting& setting, const Simulation& simulation,
                                  const Selector& selector) {
  if (!recording_path_.empty()) recorder_->finish(setting)->save(recording_path_);
  if (!exporter_) return;
  exporter_->check_replay(simulation, selector, *profile().simulated_seconds);
  exporter_->save(simgrid_trace_path_);
}

void RunOutputs::write_reports(const std::string& subtitle, const report::Profile& profile, Seconds now) {
  if (timeline_) {
    if (timeline_->is_cut_short())
      fmt::print(stderr, "tutti: note: the timeline ends early, at its limit of {}\n",
                 exact_bytes(trace::Timeline::largest));
    write_file(timeline_path_, timeline_->finish(now, profile.is_partial));
  }
  const report::RunAccount account = accountant_ ? accountant_->finish() : report::RunAccount();
  for (const std::string& path : reports_)
    write_file(path, report::names_a_page(path) ? report::run_page(subtitle, profile, &account)
                                                : report::profile_json(profile));
  if (profile.is_partial && (timeline_ || !reports_.empty()))
    fmt::print(stderr, "tutti: note: the files that it wrote cover the run so far, and are marked as partial\n");
}

}  // namespace tutti::cli
