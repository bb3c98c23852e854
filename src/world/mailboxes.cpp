#include "world/mailboxes.hpp"

#include <algorithm>
#include <cstring>
#include <unordered_map>

#include "support/quantity.hpp"
#include "world/briefing.hpp"
#include "world/failure.hpp"

namespace tutti::world {
namespace {

// Copying this much twice costs less than a system call.
constexpr Bytes largest_inline_reply = 2 * KiB;

}  // namespace

Mailboxes::Mailboxes(const Platform& platform, const Placement& placement, const RunSettings& settings, Heap& heap)
    : heap_(heap),
      ranks_(static_cast<Rank>(placement.size())),
      file_("tutti-mailboxes", protocol::annex_offset(ranks_, ranks_)),
      first_mailbox_(reinterpret_cast<protocol::Mailbox*>(file_.data() + protocol::mailbox_offset(ranks_, 0))),
      private_(placement.size()) {
  const CostModel& model = platform.model;
  brief_ranks(header(), ranks_, model, settings);
  header().heap_file = heap.descriptor();
  lines_ = protocol::Lines(header());
  // Every rank touches the inboxes of many others, and each page would cost it a fault.
  const Bytes common_bytes = header().ranks_run_ahead && is_crowd(ranks_) ? protocol::mailbox_offset(ranks_, 0) : 0;
  for (Bytes offset = 0; offset < common_bytes; offset += huge_page) file_.use_huge_page(offset);

  std::unordered_map<HostId, Rank> ranks_on;
  for (const HostId host : placement) ++ranks_on[host];
  for (Rank rank = 0; rank < ranks_; ++rank) {
    const HostId id = record(rank).host = placement[to_size(rank)];
    record(rank).line = static_cast<std::uint8_t>(lines_.line_of(rank));
    const Host host = platform.host(id);
    protocol::Mailbox& box = mailbox(rank);
    platform.host_name(id).copy(box.host_name.data(), box.host_name.size() - 1);
    box.seconds_per_cpu_second =
        model.flops_per_cpu_second > 0 ? model.flops_per_cpu_second / host.flops_per_second : 1;
    box.cores = static_cast<double>(host.cores) / ranks_on[id];
    box.burst_nanoseconds = -1;
  }
}

bool Mailboxes::collect(Rank rank, World& world) {
  const protocol::Mailbox& box = mailbox(rank);
  Private& own = private_[to_size(rank)];
  own.being_read.clear();
  const std::uint32_t end = box.command_bytes.load(std::memory_order_acquire);
  require_sane(end <= box.data.size() && end >= own.collected_bytes, rank);
  while (own.collected_bytes < end) {
    std::span<const std::byte> rest(box.data.data() + own.collected_bytes, end - own.collected_bytes);
    protocol::Command command;
    require_sane(rest.size() >= sizeof command, rank);
    std::memcpy(static_cast<void*>(&command), rest.data(), sizeof command);
    rest = rest.subspan(sizeof command);
    const Bytes bytes = protocol::is_sent_as_letter(command) ? 0 : command.payload_bytes;
    const bool is_inline = bytes <= protocol::largest_inline_payload;
    require_sane(command.payload_bytes >= 0, rank);
    require_sane(is_inline ? protocol::padded(bytes) <= std::ssize(rest) : bytes == own.reserved.size(), rank);
    own.collected_bytes +=
        static_cast<std::uint32_t>(sizeof command + to_size(is_inline ? protocol::padded(bytes) : 0));
    command.time += own.clock;
    world.submit(rank, command,
                 bytes == 0  ? Piece()
                 : is_inline ? heap_.copy_of(rest.first(to_size(bytes)))
                             : std::exchange(own.reserved, {}));
    if (command.kind == protocol::Kind::wait || command.kind == protocol::Kind::finalize) return true;
  }
  return false;
}

bool Mailboxes::write_replies(Rank rank, std::span<Completion>& completions) {
  protocol::Mailbox& box = mailbox(rank);
  std::size_t used = 0;
  const auto append = [&](const protocol::Reply& reply, std::span<const std::byte> data) {
    const std::size_t size = sizeof reply + to_size(protocol::padded(std::ssize(data)));
    if (used + size > box.data.size()) return false;
    std::memcpy(&box.data[used], &reply, sizeof reply);
    std::ranges::copy(data, box.data.data() + used + sizeof reply);
    box.reply_bytes = static_cast<std::uint32_t>(used += size);
    return true;
  };
  box.reply_bytes = 0;
  for (; !completions.empty(); completions = completions.subspan(1)) {
    auto& [result, data] = completions.front();
    Bytes length = length_of(data);
    const bool is_inline = length <= largest_inline_reply;
    auto piece = data.begin();
    for (; piece != data.end(); ++piece) {
      const protocol::Fragment fragment{piece->size(), is_inline ? protocol::follows_inline : heap_.offset_of(*piece),
                                        std::exchange(length, 0)};
      if (!append({.ticket = result.ticket, .fragment = fragment},
                  piece->as<std::byte>().first(is_inline ? to_size(piece->size()) : 0)))
        break;
      if (!is_inline) private_[to_size(rank)].being_read.push_back(std::move(*piece));
    }
    data.erase(data.begin(), piece);
    if (!data.empty() || !append({.ticket = result.ticket, .is_result = 1, .result = result}, {})) return false;
  }
  return true;
}

void Mailboxes::give_turns() {
  if (due_.empty()) return;
  header().running += static_cast<Rank>(due_.size());
  for (const Rank rank : due_) lines_.give_turn(rank);
  for (int line = 0; line < lines_.count(); ++line) lines_.start(line);
  due_.clear();
}

void Mailboxes::resume(Rank rank, Seconds clock) {
  protocol::Mailbox& box = mailbox(rank);
  Private& own = private_[to_size(rank)];
  const bool has_stopped = has_stopped_at_its_wait(rank);
  if (needs_replies(rank)) {
    if (const Bytes wanted = box.reserve_bytes; wanted > 0) {
      require_sane(wanted <= largest_size, rank);
      own.reserved = heap_.allocate(wanted);
      box.reserved_offset = heap_.offset_of(own.reserved);
    }
    box.passed_up_to = 0;
    box.command_bytes.store(own.collected_bytes = 0, std::memory_order_relaxed);
  }
  box.now = own.clock = clock;
  box.heard_up_to.store(own.collected_bytes, std::memory_order_release);
  if (!has_stopped) return;
  record(rank).errand = protocol::Errand::resume;
  record(rank).subscription.cancel();
  due_.push_back(rank);
}

bool Mailboxes::is_ahead(Rank rank) const {
  const protocol::Mailbox& box = mailbox(rank);
  return box.passed_up_to > box.heard_up_to && box.passed_up_to <= box.data.size() &&
         (has_turn(rank) || box.needs_only_time);
}

void Mailboxes::stop_in_its_place(Rank rank) {
  protocol::Mailbox& box = mailbox(rank);
  box.stopped_at = box.passed_up_to;
  box.needs_only_time = 1;
  box.has_output = 0;
  if (record(rank).turn.exchange(protocol::Turn::engine) <= protocol::Turn::due) --header().running;
  lines_.pass_on(rank);
}

bool Mailboxes::sleep_until(Rank running, std::chrono::microseconds longest) {
  protocol::Header& shared = header();
  const std::uint32_t heard = shared.engine_bell;
  shared.ring_at = running;
  const bool is_due = shared.running <= running || shared.alarms != alarms_heard_;
  const bool in_time = is_due || protocol::await_ring(shared.engine_bell, heard, longest);
  shared.ring_at = -1;
  alarms_heard_ = shared.alarms;
  return in_time;
}

}  // namespace tutti::world
