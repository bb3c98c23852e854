#pragma once

#include <map>
#include <string>
#include <vector>

#include "trace/simgrid/actions.hpp"
#include "world/observer.hpp"

namespace tutti::trace {

// Writes a run or a replay as a time-independent trace. It throws a RunFailure at a call that the format cannot hold.
class TraceExporter final : public world::RunObserver {
 public:
  TraceExporter(const Platform& platform, const Placement& placement);

  bool needs_collects() const override { return true; }
  void on_command(const world::Posted& command) override;
  void on_match(const world::Posted& receive, protocol::OperationId send, Seconds now) override;
  void on_entry(const world::CallArguments& own, const world::CollectiveRun& call) override;

  // Throws RunFailure unless a replay of the trace on the same cluster takes about `seconds`.
  void check_replay(const Simulation& run, const Selector& selector, Seconds seconds) const;
  // Writes the list of files to `path`, and one file for each rank into the folder `path`_files.
  void save(const std::string& path) const;

 private:
  struct Message {
    Rank sender;
    int tag;
    Bytes bytes;
  };
  struct Request {
    std::size_t line;
    std::string envelope;
    std::string blocking_line;  // that stands for it and its wait, if nothing comes between
    bool is_waited_for = true;
  };
  struct Script {
    double flops_per_second;
    std::vector<std::string> lines;
    protocol::Interval passed;  // since the last line
    std::map<protocol::OperationId, Request> requests;
    std::vector<Request> collected;  // by one call, and not written yet
    std::string_view collecting_call;
  };

  static std::size_t add_line(Script& script, std::string line);
  static void add_waits(Script& script);
  static void add_collect(Script& script, const world::Posted& command);
  void add_send(Script& script, const world::Posted& command);
  int tag_in_trace(protocol::Context context, int tag);
  std::string text_of(std::size_t rank) const;
  // As it would be read back.
  Trace trace() const;

  std::vector<Script> scripts_;
  std::map<protocol::OperationId, Message> messages_;  // that nothing has found yet
  std::map<std::pair<protocol::Context, int>, int> moved_tags_;
};

}  // namespace tutti::trace
