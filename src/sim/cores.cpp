#include "sim/cores.hpp"

namespace tutti::inline sim {

void Cores::compute(HostId host, Seconds work, Callback on_done) {
  add_job(host, platform_.host(host).cores, work, on_done);
}

void Cores::use_storage(Bytes bytes, Callback on_done) {
  const StorageCosts& costs = platform_.model.storage;
  add_job(storage, costs.bandwidth / costs.rank_bandwidth, static_cast<double>(bytes) / costs.rank_bandwidth, on_done);
}

void Cores::add_job(HostId host, double cores, Seconds work, Callback on_done) {
  Processor& processor = processors_[host];
  processor.cores = cores;
  processor.catch_up(events_.now());
  if (processor.jobs++ == 0) processor.progress = 0;
  processor.ends.push(processor.progress + work, jobs_.add(on_done));
  set_alarm(host, processor);
}

// An alarm cannot be taken back, so one may ring when no job has ended.
void Cores::set_alarm(HostId host, Processor& processor) {
  if (processor.jobs == 0 || processor.alarm <= processor.next_end()) return;
  processor.alarm = processor.next_end();
  events_.push(processor.alarm, Callback::to<&Cores::on_alarm>(this, to_size(host)));
}

void Cores::on_alarm(std::uint64_t host) {
  Processor& processor = processors_.at(static_cast<HostId>(host));
  const Seconds horizon = events_.now() + platform_.model.precision;
  if (processor.alarm > horizon) return;
  processor.alarm = std::numeric_limits<Seconds>::infinity();
  while (processor.jobs > 0 && processor.next_end() <= horizon) {
    processor.catch_up(events_.now());
    const Index job = processor.ends.top().item;
    events_.push(events_.now(), jobs_[job]);
    jobs_.release(job);
    processor.ends.pop();
    --processor.jobs;
  }
  set_alarm(static_cast<HostId>(host), processor);
}

}  // namespace tutti::inline sim
