#include "trace/timeline.hpp"

#include <fmt/core.h>

#include <cmath>
#include <nlohmann/json.hpp>

namespace tutti::trace {
namespace {

// Viewers keep whole nanoseconds. Rounding both ends alike keeps neighbouring spans from overlapping.
double in_microseconds(Seconds time) { return std::round(time * 1e9) / 1e3; }

}  // namespace

// Events are written as text, since a document tree of millions would take ten times the memory.
Timeline::Timeline(const Platform& platform, const Placement& placement, bool with_messages)
    : SpanObserver(static_cast<Rank>(placement.size())),
      platform_(platform),
      placement_(placement),
      with_messages_(with_messages),
      text_(R"({"displayTimeUnit":"ns","traceEvents":[)") {
  for (Rank rank = 0; rank < std::ssize(placement); ++rank) add_track(rank, fmt::format("rank {}", rank));
}

void Timeline::add_track(Rank rank, const std::string& name, std::uint32_t thread) {
  if (const HostId host = placement_[to_size(rank)]; named_hosts_.insert(host).second)
    add_event('M', "process_name", rank, 0, fmt::format(R"("args":{{"name":{}}})", quoted(platform_.host_name(host))));
  add_event('M', "thread_name", rank, 0, fmt::format(R"("args":{{"name":"{}"}})", name), thread);
  add_event('M', "thread_sort_index", rank, 0, fmt::format(R"("args":{{"sort_index":{}}})", rank), thread);
}

void Timeline::on_spawn(const world::Posted& spawn, const world::Job& job, Seconds now) {
  SpanObserver::on_spawn(spawn, job, now);
  for (Rank rank = job.first; rank < job.end(); ++rank)
    add_track(rank, fmt::format("rank {}, spawned by rank {}", rank, spawn.rank()));
}

const std::string& Timeline::quoted(std::string_view text) {
  if (const auto known = quoted_.find(text); known != quoted_.end()) return known->second;
  return quoted_[std::string(text)] =
             nlohmann::json(text).dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
}

// Perfetto takes process and thread 0 for the kernel's idle task, so both count from 1.
void Timeline::add_event(char phase, std::string_view name, Rank rank, Seconds time, std::string_view more,
                         std::uint32_t thread) {
  if (is_cut_short()) return;
  fmt::format_to(std::back_inserter(text_),
                 "\n"
                 R"({{"ph":"{}","name":{},"pid":{},"tid":{},"ts":{:.3f},{}}},)",
                 phase, quoted(name), placement_[to_size(rank)] + 1,
                 thread == 0 ? rank + 1 : thread_tracks_.at({rank, thread}), in_microseconds(time), more);
}

void Timeline::on_span(const TimeSpan& span) {
  constexpr Rank first_thread_track = 1 << 28;
  const Rank next_track = first_thread_track + static_cast<Rank>(thread_tracks_.size());
  if (span.thread > 0 && thread_tracks_.try_emplace({span.rank, span.thread}, next_track).second)
    add_track(span.rank, fmt::format("rank {}, thread {}", span.rank, span.thread), span.thread);
  const std::string extent = fmt::format(R"("dur":{:.3f})", in_microseconds(span.end) - in_microseconds(span.begin));
  if (span.activity != TimeSpan::Activity::collective)
    return add_event('X', span.name, span.rank, span.begin, extent, span.thread);
  add_event('X', span.name, span.rank, span.begin,
            fmt::format(R"({},"args":{{"algorithm":{},"bytes":{}}})", extent, quoted(span.algorithm), span.bytes),
            span.thread);
  add_event('X', span.algorithm, span.rank, span.begin, extent, span.thread);
}

void Timeline::on_exit(const world::CallArguments& own, const world::CollectiveRun& call, Seconds now) {
  const world::Posted& command = own.command;
  if (command.collective.is_blocking || command.collective.is_internal) return;
  const std::string name = fmt::format("{}: {}", name_of(own.shape.collective), call.algorithm);
  const std::string id =
      fmt::format(R"("cat":"non-blocking","id":{},"args":{{"rank":{}}})", next_id_++, command.rank());
  add_event('b', name, command.rank(), command.time, id);
  add_event('e', name, command.rank(), now, id);
}

void Timeline::on_message(Rank from, Rank to, Bytes payload, Seconds sent, Seconds arrived) {
  if (!with_messages_) return;
  const std::string id = fmt::format(R"("cat":"message","id":{},"bp":"e","args":{{"bytes":{}}})", next_id_++, payload);
  add_event('s', "message", from, sent, id);
  add_event('f', "message", to, arrived, id);
}

std::string Timeline::finish(Seconds now, bool is_partial) {
  close_spans(now);
  text_.back() = '\n';
  return std::move(text_ += fmt::format("],\"partial\":{}}}\n", is_partial || is_cut_short()));
}

}  // namespace tutti::trace
