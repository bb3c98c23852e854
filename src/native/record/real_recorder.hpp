#pragma once

#include <chrono>
#include <optional>

#include "rank/client/site_finder.hpp"
#include "record/file/writer.hpp"

namespace tutti::native {

// One real process's records, and the time between its calls. It knows nothing of MPI's handles.
class RealRecorder {
 public:
  RealRecorder(record::BlockFile& file, bool wants_threads) : writer_(file), sites_(wants_threads) {}

  // Around each of the program's calls. The name must stay in place.
  void enter(const char* call, const void* returns_to);
  void leave();
  Seconds elapsed() const { return std::chrono::duration<Seconds>(entered_ - began_).count(); }

  // Returns the operation, or 0 if it starts none.
  record::Serial add(record::Record record);
  void add(const record::Outcome& outcome) { writer_.add(outcome); }
  // The present call is a poll. One that has found something ends a loop, whose waiting is left out.
  void note_poll(bool has_found);

  record::Extent finish();

 private:
  using Clock = std::chrono::steady_clock;
  using Place = std::tuple<const char*, const char*, std::uint64_t>;  // the call, and its protocol::Site

  record::RankWriter writer_;
  client::SiteFinder sites_;
  std::map<Place, std::uint32_t> origins_;
  record::Serial operations_ = 0;

  Clock::time_point began_ = Clock::now();
  Clock::time_point entered_ = began_;
  Clock::time_point left_ = began_;
  const char* call_ = "MPI_Init";
  const void* returns_to_ = nullptr;
  std::optional<std::uint32_t> origin_;  // once the call has a record
  bool has_failed_poll_ = false;

  // Since the previous record
  Seconds work_ = 0;
  Seconds polled_ = 0;
  std::int64_t failed_polls_ = 0;
};

}  // namespace tutti::native
