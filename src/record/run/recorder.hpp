#pragma once

#include "record/file/recording.hpp"
#include "world/observer.hpp"

namespace tutti::record {

class RankRecorder;

// Records a run as it goes, into a file without a name.
class Recorder final : public world::RunObserver {
 public:
  // At a call that a recording cannot hold, or a full disk: whether to end the run with a RunFailure, or only to stop
  // recording.
  enum class OnFailure : bool { end_run, give_up };

  // The file lies in `folder`, or else in TMPDIR.
  Recorder(const Platform& platform, const Placement& placement, OnFailure on_failure = OnFailure::end_run,
           const std::string& folder = "");
  ~Recorder() override;

  // Once, after a run that has finished, and while its World lasts. It fills in Setting::seconds.
  // Nothing if it has given up; then failure() says why.
  std::optional<Recording> finish(Setting setting = {});
  const std::string& failure() const { return failure_; }

  bool needs_collects() const override { return true; }
  void on_command(const world::Posted& command) override;
  void on_list(const world::Posted& command, const world::Piece& list) override;
  void on_complete(const world::Posted& command, const protocol::Result& result, Seconds now) override;
  void on_resume(const world::Posted& wait, Seconds clock) override;
  void on_spawn(const world::Posted& spawn, const world::Job& job, Seconds now) override;
  void on_user_operation(const world::Posted& command, const world::CollectiveRun& call,
                         const ReductionTime& time) override;

 private:
  // A call with a user's operation, which some ranks have finished.
  struct Reduction {
    std::size_t finished = 0;
    double work = 0;
    Count elements = 0;
    std::vector<protocol::OperationId> idle;  // the calls of those that reduced nothing
  };

  void attempt(const auto& step);
  void add_ranks(std::span<const world::CpuShare> shares);
  RankRecorder& of(protocol::ProcessId process);

  OnFailure on_failure_;
  Seconds test_seconds_;
  Rank spawned_ = 0;
  std::string failure_;
  std::optional<BlockFile> file_;
  std::vector<RankRecorder> ranks_;
  std::map<std::uint64_t, Reduction> reductions_;
  Seconds seconds_ = 0;
};

}  // namespace tutti::record
