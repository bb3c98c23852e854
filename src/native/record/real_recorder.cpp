#include "native/record/real_recorder.hpp"

#include "world/call_sites.hpp"

namespace tutti::native {

void RealRecorder::enter(const char* call, const void* returns_to) {
  entered_ = Clock::now();
  work_ += std::chrono::duration<Seconds>(entered_ - left_).count();
  call_ = call;
  returns_to_ = returns_to;
  origin_.reset();
}

void RealRecorder::leave() {
  left_ = Clock::now();
  const Seconds inside = std::chrono::duration<Seconds>(left_ - entered_).count();
  if (std::exchange(has_failed_poll_, false)) {
    polled_ += inside;
  } else if (!origin_) {
    work_ += inside;
  }
}

record::Serial RealRecorder::add(record::Record record) {
  record.continues_call = origin_.has_value();
  if (!origin_) {
    const protocol::Site site = sites_.find(call_, returns_to_);
    const auto next = static_cast<std::uint32_t>(origins_.size());
    origin_ = origins_.try_emplace({call_, site.text, site.offset}, next).first->second;
  }
  record.origin = *origin_;
  record.work = std::exchange(work_, 0);
  record.polled = std::exchange(polled_, 0);
  failed_polls_ = 0;
  const record::Serial serial = record.operation = starts_operation(record.verb) ? ++operations_ : 0;
  writer_.add(record);
  return serial;
}

void RealRecorder::note_poll(bool has_found) {
  if (has_found) {
    if (work_ < record::least_work_between_polls * static_cast<double>(failed_polls_)) work_ = 0;
    polled_ = 0;
    return;
  }
  if (failed_polls_ == 0) add(record::Record{record::Verb::poll});
  ++failed_polls_;
  has_failed_poll_ = true;
}

record::Extent RealRecorder::finish() {
  world::Symbolizer symbolizer;
  std::vector<record::Origin> origins(origins_.size());
  for (const auto& [place, number] : origins_) {
    const auto [call, text, offset] = place;
    origins[number] = {call, offset == 0 ? text : symbolizer.describe(text, offset)};
  }
  return writer_.finish(std::move(origins));
}

}  // namespace tutti::native
