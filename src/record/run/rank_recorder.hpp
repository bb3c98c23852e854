#pragma once

#include <absl/container/flat_hash_map.h>

#include "record/file/writer.hpp"
#include "world/observer.hpp"

namespace tutti::record {

// Turns one rank's commands into records, leaving out what only this platform made it do. Throws InputError.
class RankRecorder {
 public:
  RankRecorder(RankWriter writer, double seconds_per_cpu_second, Seconds test_seconds)
      : writer_(std::move(writer)), seconds_per_cpu_second_(seconds_per_cpu_second), test_seconds_(test_seconds) {}

  // As in RunObserver
  void on_command(const world::Posted& command);
  void on_list(const world::Posted& command, const world::Piece& list);
  void on_complete(const world::Posted& command, const protocol::Result& result, Seconds now);
  void on_spawn(const world::Posted& spawn, const world::Job& job);
  void on_resume(const world::Posted& wait, Seconds clock);

  // Something has happened that a poll could find: an operation of this rank has completed, or a send to it has begun.
  void note_event(protocol::OperationId operation, Seconds now) {
    if (loop_) loop_->events[operation] = now;
  }

  double work_in(Seconds computed) const { return computed / seconds_per_cpu_second_; }
  void add_work_per_element(protocol::OperationId call, double work);

  Extent finish();

 private:
  // From a poll until the rank does something else.
  struct PollLoop {
    Seconds began;
    Seconds working = 0;  // the time that its computation took
    absl::flat_hash_map<protocol::OperationId, Seconds> events;
  };

  // Takes the time that has passed.
  Record begin(Verb verb, const world::Posted& command);
  void write(Record&& record);
  void write_held();
  void add_thread_event(const world::Posted& command);
  void add_operation(const world::Posted& command);
  void add_wait(const world::Posted& wait);
  void add_collect(const world::Posted& command);
  void add_probe(const world::Posted& probe, const protocol::Result& result);
  void end_wait();
  // Drops the loop's waiting from the time that has passed, and gives how long ago the rank ran out of work.
  Seconds collapse_loop();
  // How long ago that happened, if it was during the loop.
  Seconds age_of(protocol::OperationId event) const;

  RankWriter writer_;
  double seconds_per_cpu_second_;
  Seconds test_seconds_;
  std::vector<const world::CallSite*> origins_;  // by CallId

  // Since the previous record
  protocol::Interval passed_;
  Seconds blocked_ = 0;  // in waits for which the program has not been given anything
  bool has_entered_call_ = false;
  bool has_waited_for_any_ = false;
  std::optional<PollLoop> loop_;

  // A blocking operation, until it is known whether another thread calls before it ends
  std::optional<Record> held_;
  bool has_threads_ = false;
  Seconds now_ = 0;
  std::vector<Seconds> ends_{0};  // of the last record before there were threads, and of each since

  Seconds clock_ = 0;  // before the overheads of the present call
  enum class Awaiting : std::uint8_t { other, own_operation, computation } awaiting_{};
  Serial awaited_by_itself_ = 0;
  std::optional<Record> wait_;  // that further operations may join
  protocol::PackFields unpacked_{};
  world::Posted cancel_{};  // the latest
  std::vector<std::vector<Count>> counts_;
  absl::flat_hash_map<protocol::OperationId, Serial> claims_;  // by the send, the probe
};

}  // namespace tutti::record
