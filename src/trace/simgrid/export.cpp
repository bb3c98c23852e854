#include "trace/simgrid/export.hpp"

#include <algorithm>
#include <filesystem>

#include "record/run/replay.hpp"
#include "support/error.hpp"
#include "support/files.hpp"
#include "support/quantity.hpp"
#include "trace/profiler.hpp"
#include "trace/simgrid/import.hpp"
#include "world/stop_signals.hpp"

namespace tutti::trace {
namespace {

[[noreturn]] void refuse_to_record(Rank rank, std::string_view what) {
  throw world::RunFailure(
      fmt::format("rank {}: a time-independent trace cannot hold {}; use --record in place of -trace-ti", rank, what));
}

std::string listed_counts(const std::vector<Count>& starts, Rank ranks, Count scale = 1) {
  std::string text;
  for (std::size_t i = 0; i < to_size(ranks); ++i)
    text += fmt::format(" {}", starts.empty() ? 0 : (starts[i + 1] - starts[i]) * scale);
  return text;
}

std::string reduction_line(const world::CallArguments& call) {
  const Shape& shape = call.shape;
  const std::map<Bytes, int> types = {{2, 3}, {4, 1}, {8, 0}, {16, 26}};
  const bool has_type = types.contains(shape.element_bytes);
  const int type = has_type ? types.at(shape.element_bytes) : trace_byte_type;
  const Count scale = has_type ? 1 : shape.element_bytes;
  switch (shape.collective) {
    case Collective::reduce:
      return fmt::format("reduce {} 0 {} {}", shape.count * scale, call.parameters().root, type);
    case Collective::reduce_scatter:
      return fmt::format("reducescatter{} 0 {}", listed_counts(call.send_starts, shape.size(), scale), type);
    case Collective::reduce_scatter_block: {
      std::string line = "reducescatter";
      for (Rank block = 0; block < shape.size(); ++block) line += fmt::format(" {}", shape.count * scale);
      return fmt::format("{} 0 {}", line, type);
    }
    default:
      return fmt::format("{} {} 0 {}", name_of(shape.collective), shape.count * scale, type);
  }
}

std::string movement_line(const world::CallArguments& call) {
  using enum Collective;
  const Collective collective = call.shape.collective;
  const std::string root = has_root(collective) ? fmt::format(" {}", call.parameters().root) : "";
  const auto line = [&](std::string_view verb, const std::string& counts) {
    return fmt::format("{0} {1}{2} {3} {3}", verb, counts, root, trace_byte_type);
  };
  const auto listed = [&](const std::vector<Count>& starts) { return listed_counts(starts, call.shape.size()); };
  switch (collective) {
    case barrier:
      return "barrier";
    case bcast:
      return fmt::format("bcast {}{} {}", call.shape.count, root, trace_byte_type);
    case gatherv:
    case allgatherv:
      return line(name_of(collective), fmt::format("{}{}", call.command.payload_bytes, listed(call.receive_starts)));
    case scatterv:
      return line("scatterv",
                  fmt::format("{} {}", listed(call.send_starts).substr(1), call.command.collective.output_bytes));
    case alltoallv:
    case alltoallw:
      return line("alltoallv", fmt::format("{}{} {}{}", call.send_starts.back(), listed(call.send_starts),
                                           call.receive_starts.back(), listed(call.receive_starts)));
    default:
      return line(name_of(collective), fmt::format("{0} {0}", call.shape.count));
  }
}

}  // namespace

TraceExporter::TraceExporter(const Platform& platform, const Placement& placement) {
  for (const HostId host : placement)
    scripts_.push_back({platform.host(host).flops_per_second * platform.model.cpu_speed, {"init"}});
}

// Time that has passed becomes a line only now, so that the rounds of a loop share one.
std::size_t TraceExporter::add_line(Script& script, std::string line) {
  constexpr Seconds negligible = 1e-6;
  add_waits(script);
  protocol::Interval& passed = script.passed;
  if (passed.polled > negligible) passed.slept += std::exchange(passed.polled, 0);
  if (passed.computed > 0)
    script.lines.push_back(fmt::format("compute {:.9g}", std::exchange(passed.computed, 0) * script.flops_per_second));
  if (passed.slept > 0) script.lines.push_back(fmt::format("sleep {:.9g}", std::exchange(passed.slept, 0)));
  if (!line.empty()) script.lines.push_back(std::move(line));
  return script.lines.size() - 1;
}

void TraceExporter::add_waits(Script& script) {
  const std::vector<Request> collected = std::exchange(script.collected, {});
  if (collected.size() > 1 && script.requests.empty()) return script.lines.emplace_back("waitall"), void();
  for (const Request& request : collected) {
    if (request.line + 1 == script.lines.size() && !request.blocking_line.empty()) {
      script.lines.back() = request.blocking_line;
    } else {
      script.lines.push_back("wait " + request.envelope);
    }
  }
}

void TraceExporter::on_command(const world::Posted& command) {
  using enum protocol::Kind;
  Script& script = scripts_[to_size(command.rank())];
  script.passed.computed += command.before.computed + (command.kind == compute ? command.work : 0);
  script.passed.slept += command.before.slept;
  script.passed.polled += command.before.polled;
  if (command.kind == send) add_send(script, command);
  if (command.kind == receive || command.kind == receive_claimed)
    script.requests[command.operation] = {add_line(script, "#")};
  if (command.kind == collect) add_collect(script, command);
  if (command.kind == thread && command.caller.number > 0 && command.call_name.starts_with("MPI"))
    refuse_to_record(command.rank(), "MPI calls from several threads");
  if (command.kind == cancel) refuse_to_record(command.rank(), "MPI_Cancel");
  if (command.kind == storage || command.kind == window || command.kind == spawn || command.kind == port)
    refuse_to_record(command.rank(), command.call_name);
  if (command.kind == finalize) add_line(script, "finalize");
}

// The format has one communicator, so the tags of the others, and the library's own, move out of the program's way.
int TraceExporter::tag_in_trace(protocol::Context context, int tag) {
  if (context == protocol::Context::world && tag >= 0) return tag;
  const int fresh = std::numeric_limits<int>::max() - static_cast<int>(moved_tags_.size());
  return moved_tags_.try_emplace({context, tag}, fresh).first->second;
}

void TraceExporter::add_send(Script& script, const world::Posted& command) {
  const protocol::MessageFields& send = command.message;
  const Message& message =
      messages_[command.operation] = {command.rank(), tag_in_trace(command.context, send.tag), command.payload_bytes};
  const Rank peer = world_rank_of(send.peer);
  const std::string fields = fmt::format(" {} {} {} {}", peer, message.tag, message.bytes, trace_byte_type);
  const std::string blocking = (send.mode == SendMode::synchronous ? "Ssend" : "send") + fields;
  script.requests[command.operation] = {add_line(script, "isend" + fields),
                                        fmt::format("{} {} {}", command.rank(), peer, message.tag),
                                        send.is_blocking ? blocking : "", send.mode != SendMode::buffered};
}

// Wildcards are pinned to what they matched. The format has no probe, so the receive takes its place.
void TraceExporter::on_match(const world::Posted& receive, protocol::OperationId send, Seconds /*now*/) {
  Script& script = scripts_[to_size(receive.rank())];
  const auto message = messages_.extract(send);
  if (message.empty()) {
    if (const auto request = script.requests.extract(receive.operation)) script.lines[request.mapped().line].clear();
    return;
  }
  const auto [sender, tag, bytes] = message.mapped();
  const std::string line = fmt::format("recv {} {} {} {}", sender, tag, bytes, trace_byte_type);
  if (receive.kind == protocol::Kind::probe) {
    if (!receive.message.is_blocking) script.passed.polled = 0;
    add_line(script, line);
    return;
  }
  Request& request = script.requests.at(receive.operation);
  script.lines[request.line] = 'i' + line;
  request.envelope = fmt::format("{} {} {}", sender, receive.rank(), tag);
  request.blocking_line = line;
}

void TraceExporter::add_collect(Script& script, const world::Posted& command) {
  const auto request = script.requests.find(command.operation);
  if (request == script.requests.end() || !request->second.is_waited_for) return;
  if (command.call_name.starts_with("MPI_Test")) script.passed.polled = 0;  // the wait stands for the polls
  const bool waits_for_all = command.call_name == script.collecting_call && command.call_name != "MPI_Wait" &&
                             command.call_name != "MPI_Waitany";
  if (!waits_for_all || script.passed.computed > 0 || script.passed.slept > 0) add_line(script, "");
  script.collecting_call = command.call_name;
  script.collected.push_back(std::move(script.requests.extract(request).mapped()));
}

void TraceExporter::on_entry(const world::CallArguments& own, const world::CollectiveRun& call) {
  const world::Posted& command = own.command;
  const bool on_world = call.members.size() == scripts_.size() && own.parameters().rank == command.rank();
  if (call.members.size() == 1 || (command.collective.is_internal && !on_world)) return;
  if (!on_world)
    refuse_to_record(command.rank(), fmt::format("{} on some of the ranks, or on reordered ones", command.call_name));
  if (!command.collective.is_blocking)
    refuse_to_record(command.rank(), fmt::format("the non-blocking collective of {}", command.call_name));
  add_line(scripts_[to_size(command.rank())], reduces(own.shape.collective) ? reduction_line(own) : movement_line(own));
}

std::string TraceExporter::text_of(std::size_t rank) const {
  std::string text;
  for (const std::string& line : scripts_[rank].lines) {
    if (!line.empty() && line != "#") text += fmt::format("{} {}\n", rank, line);
  }
  return text;
}

Trace TraceExporter::trace() const {
  Trace trace(scripts_.size());
  for (std::size_t rank = 0; rank < scripts_.size(); ++rank) parse_trace(text_of(rank), "the recorded trace", trace);
  return trace;
}

void TraceExporter::check_replay(const Simulation& run, const Selector& selector, Seconds seconds) const {
  Simulation simulation(run.platform(), run.placement());
  Profiler profiler(static_cast<Rank>(scripts_.size()));
  world::World world(simulation, selector, {{&profiler}});
  std::string outcome = "would deadlock";
  try {
    const world::StopSignals signals;
    record::replay(import_trace(trace()), world);
    const Seconds replayed = *profiler.profile().simulated_seconds;
    if (std::abs(replayed - seconds) <= 0.005 * seconds + 0.5e-6) return;
    outcome = fmt::format("would take {}, not {}", readable_seconds(replayed), readable_seconds(seconds));
  } catch (const world::RunFailure& failure) {
    if (failure.signal != 0) throw;
  }
  throw world::RunFailure(fmt::format(
      "no trace was written, since its replay {}: the format has no buffered or non-blocking synchronous sends, no "
      "probes, no reductions in place and no cost of packing; --record holds all of these",
      outcome));
}

void TraceExporter::save(const std::string& path) const {
  const std::filesystem::path folder = path + "_files";
  std::error_code error;
  std::filesystem::create_directories(folder, error);
  if (error) throw InputError(fmt::format("cannot make the folder '{}': {}", folder.string(), error.message()));
  std::string list;
  for (std::size_t rank = 0; rank < scripts_.size(); ++rank) {
    const std::string name = fmt::format("rank-{}.txt", rank);
    write_file(folder / name, text_of(rank));
    list += (folder.filename() / name).string() + '\n';
  }
  write_file(path, list);
}

}  // namespace tutti::trace
