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

// Copying this much costs less than the rank's first look at a page of the heap.
constexpr Bytes largest_inline_reply = 16 * KiB;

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
      private_(placement.size()),
      sleepers_(header().rank_bells.size()) {
  const CostModel& model = platform.model;
  wire::Header& shared = header();
  shared.signature = wire::signature;
  shared.ranks = shared.running = ranks_;
  shared.wrapped_rank = shared.ring_at = -1;
  shared.heap_file = heap.descriptor();
  shared.ranks_spin = ranks_ <= 2 * usable_cores();
  // The kernel wakes a batch onto whichever cores it last ran on, and leaves others idle. Many ranks dealt out evenly do
  // better, unless their computation matters enough to be measured.
  shared.ranks_keep_to_a_core = ranks_ >= 16 * usable_cores() && !settings.measure_computation;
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
    receiver(rank, command, is_inline ? heap_.copy_of(rest.first(to_size(bytes))) : std::exchange(own.reserved, {}));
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
      const wire::Fragment fragment{piece->size(), is_inline ? wire::follows_inline : heap_.offset_of(*piece), std::exchange(length, 0)};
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

void Mailboxes::give_turn(Rank rank, wire::Errand errand) {
  wire::Mailbox& box = mailbox(rank);
  box.errand = errand;
  ++header().running;
  if (box.turn.exchange(wire::Turn::rank) == wire::Turn::engine) return;  // it is still spinning
  std::uint32_t& sleepers = sleepers_[wire::bell_of(rank)];
  if (sleepers == 0) bells_to_ring_.push_back(wire::bell_of(rank));
  sleepers |= wire::bell_bit_of(rank);
}

void Mailboxes::wake_those_with_the_turn() {
  for (const std::size_t bell : bells_to_ring_) wire::ring(header().rank_bells[bell], std::exchange(sleepers_[bell], 0));
  bells_to_ring_.clear();
}

void Mailboxes::resume(Rank rank, Seconds now) {
  wire::Mailbox& box = mailbox(rank);
  Private& own = private_[to_size(rank)];
  if (const Bytes wanted = box.reserve_bytes; wanted > 0) {
    own.reserved = heap_.allocate(wanted);
    box.reserved_offset = heap_.offset_of(own.reserved);
  }
  box.now = now;
  box.command_bytes.store(own.collected_bytes = 0, std::memory_order_relaxed);
  give_turn(rank, wire::Errand::resume);
}

void Mailboxes::wake_again(Rank rank) const { wire::ring(header().rank_bells[wire::bell_of(rank)], wire::bell_bit_of(rank)); }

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
