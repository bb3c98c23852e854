#pragma once

#include <unordered_map>

#include "platform/platform.hpp"
#include "sim/event_queue.hpp"

namespace tutti::inline sim {

// Computation. The jobs on a host share its cores equally, and none uses more than one.
class Cores {
 public:
  Cores(const Platform& platform, EventQueue& events) : platform_(platform), events_(events) {}

  void compute(HostId host, Seconds work, Callback on_done);
  // Storage is shared by the same law, with as many cores as it can serve accesses at full speed.
  void use_storage(Bytes bytes, Callback on_done);

 private:
  static constexpr HostId storage = -1;

  struct Processor {
    double cores = 1;
    int jobs = 0;
    Seconds progress = 0;  // the work that a job would have done if it had run all along, up to `progress_at`
    Seconds progress_at = 0;
    Seconds alarm = std::numeric_limits<Seconds>::infinity();
    MinHeap<> ends;  // jobs, by the progress at which they end

    double speed() const { return jobs <= cores ? 1 : cores / jobs; }
    void catch_up(Seconds now) { progress += speed() * (now - std::exchange(progress_at, now)); }
    Seconds next_end() const { return progress_at + (ends.top().key - progress) / speed(); }
  };

  void add_job(HostId host, double cores, Seconds work, Callback on_done);
  void set_alarm(HostId host, Processor& processor);
  void on_alarm(std::uint64_t host);

  const Platform& platform_;
  EventQueue& events_;
  std::unordered_map<HostId, Processor> processors_;
  Pool<Callback> jobs_;
};

}  // namespace tutti::inline sim
