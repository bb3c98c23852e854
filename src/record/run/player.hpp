#pragma once

#include <absl/container/flat_hash_map.h>

#include "collective/steps.hpp"
#include "protocol/client.hpp"
#include "record/run/replay.hpp"
#include "world/cpu_share.hpp"

namespace tutti::record {

// Stands in for one rank's program.
class Player final : protocol::Transport {
 public:
  // It adds the rank's own to `origins`, which all players share.
  Player(const Recording& recording, Rank rank, const world::CpuShare& share, std::set<Origin>& origins,
         world::World& world, const ReplayOptions& options);

  // Each plays until the rank blocks.
  void start() { (steps_ = play()).begin(); }
  void resume();

 private:
  struct Block : std::suspend_always {
    std::coroutine_handle<>* waiter;
    void await_suspend(std::coroutine_handle<> handle) const { *waiter = handle; }
  };

  void post(const protocol::Command& command, std::span<const std::byte> payload) override;
  protocol::ThreadId thread() const { return main_thread_of(protocol::process_of(rank_)); }
  Block block() { return {{}, &waiter_}; }

  Steps play();
  Seconds enter(const Record& record);
  void play_thread_event(const Record& record);
  Steps share_core(Seconds work);
  // Posts the record's commands, and lists in `due_` what it has to wait for.
  void perform(const Record& record);
  void start_operation(const Record& record, protocol::Transfer& transfer);
  protocol::Transfer& new_transfer(Serial operation);
  Steps wait_for_due(bool is_one_by_one);
  void collect_due(const Record& record);

  Rank rank_;
  world::World& world_;
  const ReplayOptions& options_;
  RankReader reader_;
  protocol::Client client_;
  double seconds_per_work_;
  bool shares_core_;
  std::vector<const Origin*> origins_;
  absl::flat_hash_map<const Origin*, std::uint64_t> occurrences_;

  protocol::Transfer own_;                                  // of a record that waits by itself
  std::unordered_map<Serial, protocol::Transfer> started_;  // and not yet collected
  std::size_t next_sweep_ = 0;
  absl::flat_hash_map<Serial, protocol::OperationId> claims_;  // by the probe, the send
  std::vector<protocol::Transfer*> due_;
  std::vector<protocol::Transfer*> pending_;
  std::vector<Seconds> ends_;  // if the rank has threads: of the record before the first of theirs, and of each since
  Steps steps_;
  std::coroutine_handle<> waiter_;
};

}  // namespace tutti::record
