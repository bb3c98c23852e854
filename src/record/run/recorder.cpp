#include "record/run/recorder.hpp"

#include "record/file/envelope.hpp"
#include "record/run/rank_recorder.hpp"
#include "support/error.hpp"
#include "world/cpu_share.hpp"
#include "world/failure.hpp"

namespace tutti::record {

void Recorder::attempt(const auto& step) {
  if (!failure_.empty()) return;
  try {
    step();
  } catch (const InputError& error) {
    failure_ = error.what();
    file_.reset();
    if (on_failure_ == OnFailure::end_run) throw world::RunFailure(failure_);
  }
}

Recorder::Recorder(const Platform& platform, const Placement& placement, OnFailure on_failure,
                   const std::string& folder)
    : on_failure_(on_failure), test_seconds_(platform.model.calls.test_seconds) {
  attempt([&] {
    begin_recording(file_.emplace(BlockFile::temporary(folder)));
    ranks_.reserve(placement.size());
    add_ranks(world::cpu_shares(platform, placement));
  });
}

Recorder::~Recorder() = default;

void Recorder::add_ranks(std::span<const world::CpuShare> shares) {
  const auto ranks = static_cast<Rank>(ranks_.size() + shares.size());
  for (const world::CpuShare& share : shares)
    ranks_.emplace_back(RankWriter(*file_, ranks), share.seconds_per_cpu_second, test_seconds_);
}

RankRecorder& Recorder::of(protocol::ProcessId process) { return ranks_[to_size(world_rank_of(process))]; }

void Recorder::on_command(const world::Posted& command) {
  if (command.kind == protocol::Kind::finalize) seconds_ = std::max(seconds_, command.time);
  attempt([&] {
    of(command.process).on_command(command);
    if (command.kind == protocol::Kind::send && to_size(world_rank_of(command.message.peer)) < ranks_.size())
      of(command.message.peer).note_event(command.operation, command.time);
  });
}

void Recorder::on_list(const world::Posted& command, const world::Piece& list) {
  attempt([&] { of(command.process).on_list(command, list); });
}

void Recorder::on_complete(const world::Posted& command, const protocol::Result& result, Seconds now) {
  attempt([&] { of(command.process).on_complete(command, result, now); });
}

void Recorder::on_resume(const world::Posted& wait, Seconds clock) {
  attempt([&] { of(wait.process).on_resume(wait, clock); });
}

void Recorder::on_spawn(const world::Posted& spawn, const world::Job& job, Seconds /*now*/) {
  attempt([&] {
    of(spawn.process).on_spawn(spawn, job);
    add_ranks(job.shares);
    spawned_ += job.size;
  });
}

// A rank that reduced nothing may have to under another algorithm, and gets the others' mean.
void Recorder::on_user_operation(const world::Posted& command, const world::CollectiveRun& call,
                                 const ReductionTime& time) {
  attempt([&] {
    Reduction& all = reductions_[call.number];
    RankRecorder& rank = of(command.process);
    const double work = rank.work_in(time.seconds);
    all.work += work;
    all.elements += time.elements;
    if (time.elements == 0) all.idle.push_back(command.operation);
    if (time.elements > 0) rank.add_work_per_element(command.operation, work / static_cast<double>(time.elements));
    if (++all.finished < call.members.size()) return;
    const double mean = all.work / static_cast<double>(std::max<Count>(1, all.elements));
    for (const protocol::OperationId idle : all.idle) of(process_of(idle)).add_work_per_element(idle, mean);
    reductions_.erase(call.number);
  });
}

std::optional<Recording> Recorder::finish(Setting setting) {
  std::optional<Recording> recording;
  attempt([&] {
    Contents contents{std::move(setting)};
    contents.setting.seconds = seconds_;
    contents.setting.spawned = spawned_;
    for (RankRecorder& rank : ranks_) contents.ranks.push_back({.directory = rank.finish()});
    end_recording(*file_, contents);
    recording.emplace(std::move(*file_));
  });
  return recording;
}

}  // namespace tutti::record
