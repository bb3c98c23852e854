#pragma once

#include <functional>
#include <map>
#include <set>

#include "trace/spans.hpp"

namespace tutti::trace {

// Records a run in the Trace Event format, which Perfetto opens: a track for each rank and each of its threads, grouped
// by host.
class Timeline final : public SpanObserver {
 public:
  // Past this size the rest of the run is left out, since viewers could not open it.
  static constexpr Bytes largest = 512 * MiB;

  Timeline(const Platform& platform, const Placement& placement, bool with_messages);

  bool needs_messages() const override { return with_messages_; }
  void on_spawn(const world::Posted& spawn, const world::Job& job, Seconds now) override;
  void on_exit(const world::CallArguments& own, const world::CollectiveRun& call, Seconds now) override;
  void on_message(Rank from, Rank to, Bytes payload, Seconds sent, Seconds arrived) override;

  bool is_cut_short() const { return std::ssize(text_) > largest; }
  std::string finish(Seconds now, bool is_partial);

 private:
  void on_span(const TimeSpan& span) override;
  void add_track(Rank rank, const std::string& name, std::uint32_t thread = 0);
  void add_event(char phase, std::string_view name, Rank rank, Seconds time, std::string_view more,
                 std::uint32_t thread = 0);
  const std::string& quoted(std::string_view text);

  const Platform& platform_;
  const Placement& placement_;
  std::set<HostId> named_hosts_;
  bool with_messages_;
  std::string text_;
  std::uint64_t next_id_ = 1;
  std::map<std::pair<Rank, std::uint32_t>, Rank> thread_tracks_;  // numbered above all ranks
  std::map<std::string, std::string, std::less<>> quoted_;
};

}  // namespace tutti::trace
