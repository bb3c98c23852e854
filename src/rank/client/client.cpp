#include "rank/client/client.hpp"

#include <sys/mman.h>

#include <algorithm>
#include <cstdio>
#include <cstring>
#include <memory>
#include <utility>

#include "protocol/futex.hpp"
#include "protocol/send_terms.hpp"
#include "rank/client/channel.hpp"
#include "rank/client/launch.hpp"
#include "rank/client/shared_files.hpp"
#include "rank/client/stopwatch.hpp"

namespace tutti::client {
namespace {

using protocol::Kind;

// The growing cost of polls that keep failing, which lets a polling loop cross a long wait in few steps.
struct PollStreak {
  static constexpr int steepest = 1000;
  static constexpr Seconds real_work = 10e-6;  // a burst this long between polls is no mere loop

  int length = 0;
  bool futile = false;  // not even the clock has been read since the last poll
};

struct Connection {
  protocol::Mailbox* mailbox = nullptr;
  Channel channel;
  Stopwatch stopwatch;
  CostModel costs;
  bool measuring = false;
  bool open = false;
  bool reports_collects = false;
  std::uint64_t transfers_posted = 0;
  int call_depth = 0;
  PollStreak polls;
};

// Never destroyed: programs call MPI_Finalize from exit handlers.
union Immortal {
  constexpr Immortal() : connection() {}
  ~Immortal() {}
  Connection connection;
};
constinit Immortal immortal;
constinit Connection& self = immortal.connection;

struct LocalTransfer final : Transfer {};

protocol::ProcessRecord& record_of(Rank rank) { return protocol::process_records(*launch().header)[rank]; }
protocol::Context raw(Context context) { return static_cast<protocol::Context>(context); }

void wait_for(Transfer& transfer) {
  Transfer* const one = &transfer;
  wait({&one, 1}, 1);
}

void post_active(const protocol::Command& command, std::span<const std::byte> payload = {}) {
  self.polls = {};
  self.channel.post(command, payload);
}

void post_transfer(Transfer& transfer, const protocol::Command& command, std::span<const std::byte> payload = {}) {
  transfer.serial = self.reports_collects ? ++self.transfers_posted : 0;
  post_active(command, payload);
}

void charge_burst() {
  const Seconds work = self.stopwatch.stop();
  if (work >= PollStreak::real_work) self.polls = {};
  if (self.mailbox->cores >= 1 || work == 0) {
    self.channel.elapsed += work;
    self.channel.computed += work;
    return;
  }
  LocalTransfer computed;  // only the engine knows who else wants the core
  self.channel.post({.kind = Kind::compute, .ticket = self.channel.track(computed), .work = work});
  wait_for(computed);
}

// Returns whether the poll is futile.
bool begin_poll(Seconds cost) {
  self.polls.length = std::min(self.polls.length + 1, self.costs.calls.polls_grow ? PollStreak::steepest : 1);
  self.channel.elapsed += cost * self.polls.length;
  return std::exchange(self.polls.futile, true);
}

bool end_poll(bool succeeded) {
  if (succeeded) self.polls = {};
  return succeeded;
}

std::size_t count_done(std::span<Transfer* const> transfers) {
  return to_size(std::ranges::count_if(transfers, &Transfer::done));
}

void adopt_costs(const protocol::LocalCosts& costs) {
  self.costs.calls = costs.calls;
  self.measuring = costs.measure_computation != 0;
  self.channel.elapsed = costs.calls.init_seconds;
}

}  // namespace

bool launched() { return launch().header != nullptr && launch().rank >= 0 && launch().rank < launch().header->ranks; }

void attach() {
  if (!launched()) abort(1, "this MPI library works only under `tutti run`");
  refuse_open_mpi();
  tie_to_engine();
  protocol::Header& header = *launch().header;
  if (record_of(world_rank()).attached.exchange(1) != 0) abort(1, "a second process of this rank called MPI_Init");
  void* memory = mmap(nullptr, sizeof(protocol::Mailbox), PROT_READ | PROT_WRITE, MAP_SHARED, launch().control_file,
                      protocol::mailbox_offset(header.ranks, world_rank()));
  if (memory == MAP_FAILED) abort(1, closed_file_message);
  self.mailbox = static_cast<protocol::Mailbox*>(memory);
  record_of(world_rank()).pid = getpid();
  self.channel.open(header, *self.mailbox, world_rank());
  self.stopwatch.open(*self.mailbox, header.costs);
  adopt_costs(header.costs);
  self.reports_collects = header.reports_collects != 0;
  self.open = true;
  if (self.measuring && self.call_depth == 0) self.stopwatch.start(self.channel.clock());
}

void finalize() {
  if (self.channel.has_unfinished() || has_buffered_lines()) self.channel.await({}, 0);
  self.open = self.measuring = false;
  record_of(world_rank()).finalized = 1;
  protocol::Header& header = *launch().header;
  if (++header.finalized == header.ranks) protocol::ring(header.reapers_bell, header.line_count);
  self.channel.close();
}

void abort(int status, std::string_view message) {
  std::fflush(nullptr);
  if (!self.open) {
    std::fprintf(stderr, "tutti: %.*s\n", static_cast<int>(message.size()), message.data());
    _exit(status % 256 == 0 ? 1 : status);
  }
  protocol::Mailbox& mailbox = *self.mailbox;
  mailbox.abort_status = status;
  mailbox.abort_message[message.copy(mailbox.abort_message.data(), mailbox.abort_message.size() - 1)] = '\0';
  record_of(world_rank()).aborted = 1;
  protocol::raise_alarm(*launch().header);
  _exit(status);
}

Rank world_rank() { return launch().rank; }
Rank world_size() { return launch().header->ranks; }
std::int32_t host_of(Rank world_rank) { return record_of(world_rank).host; }
std::string_view host_name() { return self.mailbox->host_name.data(); }

InCall::InCall(const char* name) {
  if (self.call_depth++ > 0) return;
  self.channel.call = name;
  if (self.measuring) charge_burst();
}

InCall::~InCall() {
  if (--self.call_depth == 0 && self.measuring) self.stopwatch.start(self.channel.clock());
}

Seconds read_clock() {
  self.polls.futile = false;
  const Seconds now = self.channel.clock();
  self.channel.elapsed += self.costs.calls.wtime_seconds;
  return now;
}

Seconds final_clock() { return self.channel.clock(); }

void sleep(Seconds duration) {
  self.channel.elapsed += duration;
  self.channel.slept += duration;
  self.channel.await({}, 0, self.polls.futile);  // it may be sleeping until another rank has done something
}

Context derive_context(Context parent, std::uint64_t salt) {
  return Context{protocol::derive_context(raw(parent), salt)};
}

void declare_communicator(Context context, std::span<const Rank> world_ranks) {
  post_active({.kind = Kind::declare, .context = raw(context)}, std::as_bytes(world_ranks));
}

void declare_duplicate(Context context, Context original) {
  post_active({.kind = Kind::duplicate, .context = raw(context), .original = raw(original)});
}

void release_communicator(Context context) { post_active({.kind = Kind::release, .context = raw(context)}); }

Split split_communicator(Context parent, Rank rank, int colour, int key) {
  const auto members = std::make_unique_for_overwrite<Rank[]>(to_size(world_size()));
  LocalTransfer transfer;
  const auto room = std::as_writable_bytes(std::span(members.get(), to_size(world_size())));
  post_active({.kind = Kind::split,
               .ticket = self.channel.track(transfer, room),
               .context = raw(parent),
               .split = {rank, colour, key}});
  wait_for(transfer);
  Split split{Context{self.channel.last_handle},
              {members.get(), members.get() + to_size(transfer.outcome.bytes) / sizeof(Rank)}};
  post_collective(transfer, {.collective = Collective::barrier, .context = parent, .rank = rank, .internal = true});
  wait_for(transfer);
  return split;
}

void post_send(Transfer& transfer, const Envelope& envelope, std::span<const std::byte> data, Mode mode,
               bool blocking) {
  protocol::MessageFields send{envelope.peer,          envelope.tag, envelope.sender_rank, mode == Mode::synchronous,
                               mode == Mode::buffered, blocking};
  const auto [at_once, overhead] = protocol::terms_of_send(self.costs, send, std::ssize(data));
  self.channel.elapsed += overhead;
  send.letter = self.channel.put_letter(envelope.peer, {raw(envelope.context), world_rank(), envelope.tag},
                                        envelope.sender_rank, data);
  post_transfer(transfer,
                {.kind = Kind::send,
                 .ticket = at_once ? protocol::no_ticket : self.channel.track(transfer),
                 .context = raw(envelope.context),
                 .message = send},
                data);
  if (!at_once) return;
  transfer.done = true;
  transfer.outcome = {};
  transfer.unpaid_overhead = 0;
  transfer.on_done();
}

void post_receive(Transfer& transfer, const Envelope& envelope, std::span<std::byte> into) {
  post_transfer(transfer, {.kind = Kind::receive,
                           .ticket = self.channel.track(transfer, into),
                           .context = raw(envelope.context),
                           .message = {.peer = envelope.peer, .tag = envelope.tag, .room = std::ssize(into)}});
  if (envelope.peer == any_source || envelope.tag == any_tag) return;
  self.channel.expect(transfer.ticket, {{raw(envelope.context), envelope.peer, envelope.tag}});
}

void post_claimed_receive(Transfer& transfer, std::uint64_t claim, std::span<std::byte> into) {
  post_transfer(transfer, {.kind = Kind::receive_claimed,
                           .ticket = self.channel.track(transfer, into),
                           .message = {.room = std::ssize(into), .claim = claim}});
}

void cancel(Transfer& transfer) {
  if (transfer.done) return;
  self.channel.expect(transfer.ticket, std::nullopt);
  post_active({.kind = Kind::cancel, .ticket = transfer.ticket});
}

void wait(std::span<Transfer* const> transfers, std::size_t needed) {
  const std::size_t done = count_done(transfers);
  if (needed == transfers.size()) {
    for (Transfer* transfer : transfers) collect(*transfer);
  }
  if (done < needed) self.channel.await(transfers, needed - done);
}

bool test(std::span<Transfer* const> transfers, std::size_t needed) {
  const bool futile = begin_poll(self.costs.calls.test_seconds);
  // The engine needs the tickets only to explain a deadlock, and a few do for that.
  constexpr std::size_t most_named = 8;
  if (count_done(transfers) < needed)
    self.channel.await(transfers.first(std::min(transfers.size(), most_named)), 0, futile);
  return end_poll(count_done(transfers) >= needed);
}

void collect(Transfer& transfer) {
  if (!transfer.done) return;
  self.channel.elapsed += std::exchange(transfer.unpaid_overhead, 0);
  if (transfer.serial != 0) self.channel.post({.kind = Kind::collect, .serial = std::exchange(transfer.serial, 0)});
}

std::optional<Probed> probe(const Envelope& envelope, bool block, bool claim) {
  const bool futile = !block && begin_poll(self.costs.calls.iprobe_seconds);
  LocalTransfer transfer;
  self.channel.post({.kind = Kind::probe,
                     .ticket = self.channel.track(transfer),
                     .context = raw(envelope.context),
                     .message = {.peer = envelope.peer, .tag = envelope.tag, .blocking = block, .claiming = claim}});
  Transfer* const one = &transfer;
  if (!transfer.done) self.channel.await({&one, 1}, 1, futile);
  if (!end_poll(!transfer.outcome.cancelled)) return std::nullopt;
  return Probed{transfer.outcome, self.channel.last_handle};
}

void post_collective(Transfer& transfer, const CollectiveCall& call) {
  for (const std::span<const Count> counts : {call.send_counts, call.receive_counts}) {
    if (!counts.empty()) self.channel.post({.kind = Kind::counts}, std::as_bytes(counts));
  }
  post_active({.kind = Kind::collective,
               .ticket = self.channel.track(transfer, call.output, call.user_operation),
               .context = raw(call.context),
               .collective = {call.collective, call.op, call.scalar, call.in_place, call.commutative, call.internal,
                              call.rank, call.root, call.count, call.element_bytes, std::ssize(call.output)}},
              call.input);
}

}  // namespace tutti::client
