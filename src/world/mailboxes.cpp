#include "world/mailboxes.hpp"

#include "support/quantity.hpp"
#include "world/cpu_share.hpp"

namespace tutti::world {

using protocol::Reply;

Mailboxes::Mailboxes(World& world, bool measures_computation, int cores)
    : world_(world), cores_(cores), file_("tutti-mailboxes", mailbox_offset(processes(), ThreadId{processes()})) {
  const Platform& platform = world.simulation().platform();
  const CostModel& model = platform.model;
  header().signature = protocol::layout_signature;
  header().config = {.processes = processes(),
                     .universe_size = world.jobs().universe_size(),
                     .engine = getpid(),
                     .arena_files = world.arena().descriptors(),
                     .measures_computation = measures_computation,
                     .reports_collects = world.needs_collects(),
                     .shortest_burst = model.shortest_burst,
                     .costs = model.calls};
  header().engine.wake_at = -1;
  open({.size = processes(), .shares = cpu_shares(platform, world.simulation().placement())},
       file_.data() + mailbox_offset(processes(), ThreadId{}));
}

void Mailboxes::add(const Job& job) { open(job, file_.extend(job.size * protocol::mailbox_bytes)); }

void Mailboxes::open(const Job& job, std::byte* memory) {
  header().config.threads_spin = world_.jobs().live_processes() <= 2 * cores_;
  header().config.ranks_share_cores = world_.jobs().live_processes() > cores_;
  header().engine.running += job.size;
  for (Rank rank = job.first; const CpuShare& share : job.shares) {
    protocol::ProcessRecord& process = record(protocol::process_of(rank));
    process.job = {.first = job.first, .size = job.size, .spawner = job.spawner};
    process.host = world_.simulation().placement()[to_size(rank)];
    protocol::Mailbox& box = reinterpret_cast<protocol::Mailbox*>(memory)[rank++ - job.first];
    world_.simulation().platform().host_name(process.host).copy(box.host_name.data(), box.host_name.size() - 1);
    box.seconds_per_cpu_second = share.seconds_per_cpu_second;
    box.cores = share.cores;
    box.state = protocol::RunState::running;
    box.burst.cpu_nanoseconds = -1;
    ports_.push_back({&box, {box.data, box.command_bytes}, {box.data, box.reply_bytes}});
  }
}

bool Mailboxes::collect(ThreadId thread) {
  Port& port = ports_[thread];
  while (!port.has_blocked) {
    const std::optional<protocol::Command> command = port.commands.pop();
    if (!command) return false;
    port.being_read.clear();
    Piece payload;
    if (command->is_blank != 0) {
      require_sane(may_be_blank(command->kind) && command->payload_bytes > 0 && command->payload_bytes <= largest_size,
                   process_of(thread));
      payload = Piece::blank(command->payload_bytes);
    } else if (command->payload_bytes > protocol::largest_inline_payload) {
      payload = std::exchange(port.reserved, {});
    } else if (command->payload_bytes > 0) {
      payload = world_.arena().copy_of(
          port.commands.pop_payload(to_size(command->payload_bytes)).value_or(std::span<std::byte>()));
    }
    require_sane(payload.size() == command->payload_bytes, process_of(thread));
    world_.submit(thread, *command, std::move(payload));
    port.has_blocked = blocks(command->kind);
  }
  return true;
}

bool Mailboxes::reply(ThreadId thread, const Reply& reply, std::span<const std::byte> payload) {
  auto& replies = ports_[thread].replies;
  if (!replies.has_room(payload.size())) return false;
  replies.push(reply, payload);
  return true;
}

bool Mailboxes::reply(ThreadId thread, Completion& completion) {
  constexpr Bytes largest_inline_reply = 2 * KiB;  // copying this much twice costs less than a system call
  Rope& data = completion.data;
  Bytes length = length_of(data);
  const bool is_short = length <= largest_inline_reply;
  auto piece = data.begin();
  for (; piece != data.end(); ++piece) {
    const bool is_blank = piece->is_blank(), is_inline = is_short && !is_blank;
    const protocol::Fragment fragment{
        completion.result.request, is_inline, is_blank, piece->size(), is_blank ? 0 : world_.arena().offset_of(*piece),
        std::exchange(length, 0)};
    if (!reply(thread, {.kind = Reply::Kind::fragment, .fragment = fragment},
               piece->as<std::byte>().first(is_inline ? to_size(piece->size()) : 0)))
      break;
    if (!is_inline) ports_[thread].being_read.push_back(std::move(*piece));
  }
  data.erase(data.begin(), piece);
  return data.empty() && reply(thread, {.kind = Reply::Kind::result, .result = completion.result});
}

Bytes Mailboxes::reserve(ThreadId thread, Bytes room) {
  require_sane(room >= 0 && room <= largest_size, process_of(thread));
  return room == 0 ? 0 : world_.arena().offset_of(ports_[thread].reserved = world_.arena().allocate(room));
}

void Mailboxes::unblock(ThreadId thread, bool resumes) {
  protocol::Mailbox& box = mailbox(thread);
  Port& port = ports_[thread];
  port.commands = {box.data, box.command_bytes};
  port.replies = {box.data, box.reply_bytes};
  port.has_blocked = !resumes;
  box.command_bytes.store(0, std::memory_order_relaxed);
  protocol::unblock(box.state, header().engine);
}

void Mailboxes::dismiss(ThreadId thread) {
  ports_[thread].is_dismissed = true;
  protocol::unblock(mailbox(thread).state, header().engine, false);
}

Seconds Mailboxes::take_acknowledgement(ThreadId thread) {
  const std::optional<protocol::Command> command = ports_[thread].commands.pop();
  require_sane(command && command->kind == Kind::acknowledge && command->work >= 0 && command->work < never,
               process_of(thread));
  return command->work;
}

}  // namespace tutti::world
