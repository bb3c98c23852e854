#pragma once

#include <map>
#include <string>
#include <vector>

#include "world/observer.hpp"

namespace tutti::trace {

// Records a run as a time-independent trace. It needs RunSettings::reports_collects, and throws RunFailure at a call
// that the format cannot hold.
class TraceRecorder final : public world::RunObserver {
 public:
  TraceRecorder(const Platform& platform, const Placement& placement);

  void on_command(Rank rank, const protocol::Command& command) override;
  void on_entry(const world::CallArguments& call, std::span<const Rank> members, std::string_view algorithm) override;

  // Writes the list of files to `path`, and one file for each rank into the folder `path`_files.
  void save(const std::string& path) const;

 private:
  struct Script {
    double flops_per_second;
    std::string text;
    std::uint64_t transfers = 0;
    std::map<std::uint64_t, std::string> envelopes;  // of the transfers not yet collected, by serial
    std::size_t last_post = std::string::npos;       // where the latest line's verb starts, if that posts a transfer
    protocol::MessageFields probed{};
  };

  void add_line(Rank rank, const std::string& line);
  void add_transfer(Rank rank, bool is_send, const protocol::MessageFields& fields, Bytes bytes);
  void add_wait(Rank rank, const protocol::Command& command);

  std::vector<Script> scripts_;
};

}  // namespace tutti::trace
