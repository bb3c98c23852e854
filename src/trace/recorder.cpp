#include "trace/recorder.hpp"

#include <algorithm>
#include <filesystem>

#include "support/error.hpp"
#include "support/files.hpp"
#include "trace/actions.hpp"
#include "world/failure.hpp"

namespace tutti::trace {
namespace {

[[noreturn]] void refuse_to_record(Rank rank, std::string_view what) {
  throw world::RunFailure(
      fmt::format("rank {}: a time-independent trace cannot hold {}; run without -trace-ti", rank, what));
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
      return fmt::format("reduce {} 0 {} {}", shape.count * scale, call.command.collective.root, type);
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
  const std::string root = has_root(collective) ? fmt::format(" {}", call.command.collective.root) : "";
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

TraceRecorder::TraceRecorder(const Platform& platform, const Placement& placement) {
  for (const HostId host : placement) {
    scripts_.push_back({platform.host(host).flops_per_second});
    add_line(static_cast<Rank>(scripts_.size() - 1), "init");
  }
}

void TraceRecorder::add_line(Rank rank, const std::string& line) {
  Script& script = scripts_[to_size(rank)];
  script.text += fmt::format("{} {}\n", rank, line);
  script.last_post = std::string::npos;
}

void TraceRecorder::on_command(Rank rank, const protocol::Command& command) {
  using enum protocol::Kind;
  Script& script = scripts_[to_size(rank)];
  const Seconds computed = command.computed + (command.kind == compute ? command.work : 0);
  if (computed > 0) add_line(rank, fmt::format("compute {:.9g}", computed * script.flops_per_second));
  if (command.slept > 0) add_line(rank, fmt::format("sleep {:.9g}", command.slept));
  switch (command.kind) {
    case send:
      return add_transfer(rank, true, command.message, command.payload_bytes);
    case receive:
      return add_transfer(rank, false, command.message, command.message.room);
    case probe:
      script.probed = command.message;
      return;
    case receive_claimed:
      return add_transfer(rank, false, script.probed, command.message.room);
    case collect:
      return add_wait(rank, command);
    case cancel:
      refuse_to_record(rank, "MPI_Cancel");
    case finalize:
      return add_line(rank, "finalize");
    default:
      return;
  }
}

void TraceRecorder::add_transfer(Rank rank, bool is_send, const protocol::MessageFields& fields, Bytes bytes) {
  Script& script = scripts_[to_size(rank)];
  const Rank peer = fields.peer == protocol::any_source ? trace_no_rank : fields.peer;
  // The library's own tags are negative, and here move out of programs' way.
  const int tag = fields.tag == protocol::any_tag ? trace_any_tag : fields.tag & std::numeric_limits<int>::max();
  const std::string line =
      fmt::format("{} {} {} {} {}", is_send ? "isend" : "irecv", peer, tag, bytes, trace_byte_type);
  add_line(rank, line);
  script.envelopes[++script.transfers] = fmt::format("{} {} {}", is_send ? rank : peer, is_send ? peer : rank, tag);
  if (!is_send || fields.blocking) script.last_post = script.text.size() - line.size() - 1;
}

void TraceRecorder::add_wait(Rank rank, const protocol::Command& command) {
  Script& script = scripts_[to_size(rank)];
  const auto envelope = script.envelopes.extract(command.serial);
  world::require_sane(!envelope.empty(), rank);
  if (command.serial == script.transfers && script.last_post != std::string::npos) {
    script.text.erase(std::exchange(script.last_post, std::string::npos), 1);  // isend and wait make send
  } else {
    add_line(rank, "wait " + envelope.mapped());
  }
}

void TraceRecorder::on_entry(const world::CallArguments& call, std::span<const Rank> members,
                             std::string_view /*algorithm*/) {
  const std::string_view name = call.command.call_name();
  const bool on_world = members.size() == scripts_.size() && call.command.collective.rank == call.rank;
  if (members.size() == 1 || (call.command.collective.internal && !on_world)) return;
  if (!on_world) refuse_to_record(call.rank, fmt::format("{} on some of the ranks, or on reordered ones", name));
  if (is_nonblocking(call.command)) refuse_to_record(call.rank, fmt::format("the non-blocking collective of {}", name));
  add_line(call.rank, reduces(call.shape.collective) ? reduction_line(call) : movement_line(call));
}

void TraceRecorder::save(const std::string& path) const {
  const std::filesystem::path folder = path + "_files";
  std::error_code error;
  std::filesystem::create_directories(folder, error);
  if (error) throw InputError(fmt::format("cannot make the folder '{}': {}", folder.string(), error.message()));
  std::string list;
  for (std::size_t rank = 0; rank < scripts_.size(); ++rank) {
    const std::string name = fmt::format("rank-{}.txt", rank);
    write_file(folder / name, scripts_[rank].text);
    list += (folder.filename() / name).string() + '\n';
  }
  write_file(path, list);
}

}  // namespace tutti::trace
