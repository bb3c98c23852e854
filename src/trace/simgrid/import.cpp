#include "trace/simgrid/import.hpp"

#include <absl/strings/ascii.h>
#include <fmt/core.h>

#include <deque>
#include <numeric>
#include <set>

#include "record/file/collective_record.hpp"
#include "record/file/envelope.hpp"
#include "record/file/writer.hpp"

namespace tutti::trace {
namespace {

using record::Record;
using record::Serial;
using Envelope = std::tuple<Rank, Rank, int>;  // source, destination, tag

Envelope envelope_of(const Action& action) { return {action.source, action.destination, action.tag}; }

// A trace does not say which tests succeeded. It is the last of a series, if no wait is left for the request.
std::vector<bool> find_successful_tests(const std::vector<Action>& actions) {
  using enum Action::Verb;
  struct Later {
    std::int64_t unmatched_waits = 0;
    bool is_tested_next = false;
  };
  std::map<Envelope, Later> all_later;
  std::vector<bool> succeeds(actions.size());
  for (std::size_t i = actions.size(); i-- > 0;) {
    const Action::Verb verb = actions[i].verb;
    if (verb == waitall) all_later.clear();
    if (verb != test && verb != wait && verb != isend && verb != irecv) continue;
    Later& later = all_later[envelope_of(actions[i])];
    succeeds[i] = verb == test && !later.is_tested_next && later.unmatched_waits == 0;
    later.is_tested_next = verb == test;
    if (verb != test)
      later.unmatched_waits = std::max<std::int64_t>(0, later.unmatched_waits + (verb == wait ? 1 : -1));
  }
  return succeeds;
}

class RankImporter {
 public:
  RankImporter(record::BlockFile& file, Rank rank) : writer_(file), rank_(rank) {}

  record::Extent import(const std::vector<Action>& actions) {
    const std::vector<bool> succeeds = find_successful_tests(actions);
    for (std::size_t i = 0; i < actions.size(); ++i) {
      add(actions[i], succeeds[i]);
      (actions[i].verb == Action::Verb::sleep ? slept_ : flops_) += actions[i].amount;
    }
    enter("MPI_Finalize");
    write({record::Verb::finalize});
    return writer_.finish(std::move(origins_));
  }

 private:
  void enter(const std::string& call) {
    origin_ = static_cast<std::uint32_t>(std::ranges::find(origins_, call, &record::Origin::call) - origins_.begin());
    if (origin_ == origins_.size()) origins_.push_back({call});
    continues_call_ = false;
  }

  // Returns the operation, if it starts one.
  Serial write(Record record) {
    record.origin = origin_;
    record.continues_call = std::exchange(continues_call_, true);
    record.work = std::exchange(flops_, 0);
    record.slept = std::exchange(slept_, 0);
    record.context = protocol::Context::world;
    record.rank = rank_;
    if (starts_operation(record.verb)) record.operation = ++operations_;
    writer_.add(record);
    return operations_;
  }

  void add(const Action& action, bool is_successful_test) {
    using enum Action::Verb;
    switch (action.verb) {
      case init:
      case compute:
      case sleep:
        return;
      case send:
      case ssend:
        enter(action.verb == send ? "MPI_Send" : "MPI_Ssend");
        return void(add_send(action));
      case recv:
        enter("MPI_Recv");
        return add_wait({add_receive(action)});
      case sendrecv:
        enter("MPI_Sendrecv");
        return add_wait({add_receive(action), add_send(action)});
      case isend:
      case irecv:
        enter(action.verb == isend ? "MPI_Isend" : "MPI_Irecv");
        return void(open_.insert(
            pending_[envelope_of(action)].emplace_back(action.verb == isend ? add_send(action) : add_receive(action))));
      case test:
        enter("MPI_Test");
        return void(write({.verb = record::Verb::poll, .operations = {oldest(action, is_successful_test)}}));
      case wait:
        enter("MPI_Wait");
        open_.erase(oldest(action, false));
        return add_wait({oldest(action, true)});
      case waitall:
        enter("MPI_Waitall");
        add_wait({open_.begin(), open_.end()});
        open_.clear();
        return pending_.clear();
      case collective:
        return add_collective(action);
    }
  }

  Serial oldest(const Action& action, bool takes_it) {
    const auto requests = pending_.find(envelope_of(action));
    if (requests == pending_.end()) return no_operation;
    const Serial operation = requests->second.front();
    if (takes_it) requests->second.pop_front();
    if (requests->second.empty()) pending_.erase(requests);
    return operation;
  }

  void add_wait(std::vector<Serial> operations) {
    write({.verb = record::Verb::wait, .operations = std::move(operations)});
  }

  Serial add_send(const Action& action) {
    if (action.destination < 0) return no_operation;
    const bool is_synchronous = action.verb == Action::Verb::ssend;
    return write({.verb = record::Verb::send,
                  .peer = action.destination,
                  .tag = action.tag,
                  .bytes = action.bytes,
                  .mode = is_synchronous ? SendMode::synchronous : SendMode::standard,
                  .is_blocking = is_synchronous || action.verb == Action::Verb::send});
  }

  Serial add_receive(const Action& action) {
    return write({.verb = record::Verb::receive, .peer = action.source, .tag = action.tag});
  }

  void add_collective(const Action& action) {
    const CallParameters& call = action.call;
    Count input =
        action.send_counts.empty() ? call.count : std::reduce(action.send_counts.begin(), action.send_counts.end());
    if ((scatters_from_root(call.collective) || call.collective == Collective::bcast) && rank_ != call.root) input = 0;
    const std::string_view name = name_of(call.collective);
    enter(fmt::format("MPI_{}{}", absl::ascii_toupper(static_cast<unsigned char>(name[0])), name.substr(1)));
    Record record{.verb = record::Verb::collective,
                  .bytes = input * call.element_bytes,
                  .count = call.count,
                  .is_blocking = true,
                  .collective = call.collective,
                  .root = call.root,
                  .output_bytes = call.count,
                  .send_counts = action.send_counts,
                  .receive_counts = action.receive_counts};
    set_unnamed_operation(record, call.element_bytes, true, true);
    write(std::move(record));
  }

  static constexpr Serial no_operation = 0;

  record::RankWriter writer_;
  Rank rank_;
  std::vector<record::Origin> origins_;
  std::uint32_t origin_ = 0;
  bool continues_call_ = false;
  double flops_ = 0;
  Seconds slept_ = 0;
  Serial operations_ = 0;
  std::map<Envelope, std::deque<Serial>> pending_;  // non-blocking requests, oldest first
  std::set<Serial> open_;                           // the same, and those that a test may have missed
};

}  // namespace

record::Recording import_trace(const Trace& trace) {
  record::BlockFile file = record::BlockFile::temporary();
  record::begin_recording(file);
  record::Contents contents{{.work_unit = record::WorkUnit::flops}};
  for (const std::vector<Action>& actions : trace)
    contents.ranks.push_back(
        {.directory = RankImporter(file, static_cast<Rank>(contents.ranks.size())).import(actions)});
  record::end_recording(file, contents);
  return record::Recording(std::move(file), "made from the trace");
}

}  // namespace tutti::trace
