#include "world/mailboxes.hpp"

#include <algorithm>
#include <cstring>
#include <numeric>
#include <unordered_map>

#include "support/error.hpp"
#include "support/parallel.hpp"
#include "wire/cpu_clock.hpp"
#include "wire/futex.hpp"
#include "world/failure.hpp"

namespace tutti {
namespace {

// Copying this much twice costs less than a system call.
constexpr Bytes largest_inline_reply = 2 * KiB;

wire::OverheadTable table_of(const Overhead& overhead) {
  wire::OverheadTable table{.count = overhead.steps.size()};
  if (table.count > table.steps.size()) {
    throw InputError(fmt::format("a send overhead may have at most {} size ranges", table.steps.size()));
  }
  std::ranges::copy(overhead.steps, table.steps.begin());
  return table;
}

std::int64_t cost_of_reading_cpu_clock() {
  std::array<std::int64_t, 33> readings{};
  for (std::int64_t& reading : readings) reading = wire::cpu_nanoseconds(CLOCK_THREAD_CPUTIME_ID);
  std::adjacent_difference(readings.begin(), readings.end(), readings.begin());
  std::ranges::sort(readings);
  return readings[readings.size() / 2];
}

wire::LocalCosts local_costs(const CostModel& model, bool measure_computation) {
  return {model.buffered_below,
          table_of(model.send_overhead),
          table_of(model.isend_overhead),
          model.overheads_on_rendezvous,
          model.polls_grow,
          measure_computation,
          model.init_seconds,
          model.wtime_seconds,
          model.test_seconds,
          model.iprobe_seconds,
          model.shortest_burst,
          cost_of_reading_cpu_clock()};
}

}  // namespace

Mailboxes::Mailboxes(const Platform& platform, const Placement& placement, const RunSettings& settings, Heap& heap)
    : heap_(heap),
      ranks_(static_cast<Rank>(placement.size())),
      file_("tutti-mailboxes", wire::mailbox_offset(ranks_, ranks_)),
      private_(placement.size()) {
  const CostModel& model = platform.model;
  wire::Header& shared = header();
  shared.signature = wire::signature;
  shared.ranks = shared.running = ranks_;
  shared.wrapped_rank = shared.ring_at = -1;
  shared.heap_file = heap.descriptor();
  shared.ranks_spin = ranks_ <= 2 * usable_cores();
  // The kernel would wake a batch in no useful order, and leave cores idle. But fixed lines suit only ranks that do
  // little between calls.
  const bool is_crowd = ranks_ >= 16 * usable_cores();
  shared.lines = lines_ = is_crowd ? usable_cores() : 1;
  shared.lines_take_turns = is_crowd && !settings.measure_computation;
  if (shared.lines_take_turns) first_in_line_.assign(to_size(shared.lines), -1);
  // Measured computation keeps the cores busy as it is, and a recording needs to see each transfer's end.
  shared.ranks_run_ahead = !settings.measure_computation && !settings.reports_collects;
  shared.costs = local_costs(model, settings.measure_computation);
  shared.reports_collects = settings.reports_collects;

  std::unordered_map<HostId, Rank> ranks_on;
  for (const HostId host : placement) ++ranks_on[host];
  for (Rank rank = 0; rank < ranks_; ++rank) {
    const HostId id = record(rank).host = placement[to_size(rank)];
    const Host host = platform.host(id);
    wire::Mailbox& box = mailbox(rank);
    platform.host_name(id).copy(box.host_name.data(), box.host_name.size() - 1);
    box.seconds_per_cpu_second =
        model.flops_per_cpu_second > 0 ? model.flops_per_cpu_second / host.flops_per_second : 1;
    box.cores = static_cast<double>(host.cores) / ranks_on[id];
    box.burst_nanoseconds = -1;
    box.next_in_line = -1;
  }
}

void Mailboxes::collect(Rank rank, const Receiver& receiver) {
  const wire::Mailbox& box = mailbox(rank);
  Private& own = private_[to_size(rank)];
  own.being_read.clear();
  const std::uint32_t end = box.command_bytes.load(std::memory_order_acquire);
  require_sane(end <= box.data.size() && end >= own.collected_bytes, rank);
  while (own.collected_bytes < end) {
    std::span<const std::byte> rest(box.data.data() + own.collected_bytes, end - own.collected_bytes);
    wire::Command command;
    require_sane(rest.size() >= sizeof command, rank);
    std::memcpy(static_cast<void*>(&command), rest.data(), sizeof command);
    rest = rest.subspan(sizeof command);
    const Bytes bytes = command.payload_bytes;
    const bool is_inline = bytes <= wire::largest_inline_payload;
    require_sane(is_inline ? bytes >= 0 && wire::padded(bytes) <= std::ssize(rest) : bytes == own.reserved.size(),
                 rank);
    own.collected_bytes += static_cast<std::uint32_t>(sizeof command + to_size(is_inline ? wire::padded(bytes) : 0));
    command.time += own.clock;
    receiver(rank, command, is_inline ? heap_.copy_of(rest.first(to_size(bytes))) : std::exchange(own.reserved, {}));
    if (command.kind == wire::Kind::wait) return;
  }
}

bool Mailboxes::write_replies(Rank rank, std::span<Completion>& completions) {
  wire::Mailbox& box = mailbox(rank);
  std::size_t used = 0;
  const auto append = [&](const wire::Reply& reply, std::span<const std::byte> data) {
    const std::size_t size = sizeof reply + to_size(wire::padded(std::ssize(data)));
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
      const wire::Fragment fragment{piece->size(), is_inline ? wire::follows_inline : heap_.offset_of(*piece),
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

void Mailboxes::assign(Rank rank, wire::Errand errand) {
  mailbox(rank).errand = errand;
  private_[to_size(rank)].is_due = true;
  due_.push_back(rank);
}

// Lower ranks go first, since messages tend to flow upwards.
void Mailboxes::give_turns() {
  header().running += static_cast<Rank>(due_.size());
  std::ranges::sort(due_, std::greater());
  for (const Rank rank : due_) {
    wire::Mailbox& box = mailbox(rank);
    private_[to_size(rank)].is_due = false;
    if (!first_in_line_.empty()) box.next_in_line = std::exchange(first_in_line_[to_size(line_of(rank))], rank);
    const bool is_asleep = box.turn.exchange(wire::Turn::rank) == wire::Turn::engine_and_rank_asleep;
    if (is_asleep && first_in_line_.empty()) wake(rank);
  }
  for (Rank& first : first_in_line_) {
    if (first >= 0) wake(std::exchange(first, -1));
  }
  due_.clear();
}

void Mailboxes::resume(Rank rank, Seconds clock) {
  wire::Mailbox& box = mailbox(rank);
  Private& own = private_[to_size(rank)];
  const bool has_stopped = has_stopped_at_its_wait(rank);
  if (needs_replies(rank)) {
    if (const Bytes wanted = box.reserve_bytes; wanted > 0) {
      own.reserved = heap_.allocate(wanted);
      box.reserved_offset = heap_.offset_of(own.reserved);
    }
    box.passed_up_to = 0;
    box.command_bytes.store(own.collected_bytes = 0, std::memory_order_relaxed);
  }
  box.now = own.clock = clock;
  box.heard_up_to.store(own.collected_bytes, std::memory_order_release);
  if (has_stopped) assign(rank, wire::Errand::resume);
}

void Mailboxes::let_the_others_listen() {
  if (due_.empty()) return;
  const auto invite = [&](Rank rank) {
    const bool is_idle = rank >= 0 && rank < ranks_ && !private_[to_size(rank)].is_due && !has_turn(rank);
    if (is_idle && mailbox(rank).would_listen) assign(rank, wire::Errand::listen);
  };
  const std::size_t news_count = std::min<std::size_t>(header().news_count.exchange(0), to_size(ranks_));
  std::ranges::for_each(std::span(wire::news(header(), ranks_), news_count), invite);

  // A few that spin can as well be awake before the news comes.
  constexpr Rank most_listeners = 4;
  for (Rank rank = 0; header().ranks_spin && ranks_ <= most_listeners && rank < ranks_; ++rank) invite(rank);
}

void Mailboxes::wake(Rank rank) const { wire::ring(record(rank).bell); }

bool Mailboxes::is_ahead(Rank rank) const {
  const wire::Mailbox& box = mailbox(rank);
  return box.passed_up_to > box.heard_up_to && box.passed_up_to <= box.data.size() &&
         (has_turn(rank) || box.needs_only_time);
}

void Mailboxes::stop_in_its_place(Rank rank) {
  wire::Mailbox& box = mailbox(rank);
  box.stopped_at = box.passed_up_to;
  box.needs_only_time = 1;
  box.would_listen = box.has_output = 0;
  if (const Rank next = std::exchange(box.next_in_line, -1); next >= 0 && next < ranks_) wake(next);
  if (box.turn.exchange(wire::Turn::engine) == wire::Turn::rank) --header().running;
}

bool Mailboxes::sleep_until(Rank running, std::chrono::microseconds longest) {
  wire::Header& shared = header();
  const std::uint32_t heard = shared.engine_bell;
  shared.ring_at = running;
  const bool is_due = shared.running <= running || shared.alarms != alarms_heard_;
  const bool in_time = is_due || wire::await_ring(shared.engine_bell, heard, longest);
  shared.ring_at = -1;
  alarms_heard_ = shared.alarms;
  return in_time;
}

}  // namespace tutti
