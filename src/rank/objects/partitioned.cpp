#include "rank/objects/partitioned.hpp"

#include "rank/objects/exchange.hpp"

namespace tutti::rank {
namespace {

constexpr int header_tag = collective_tag();

// Requests match in the order in which they were made, and apart from all other messages.
client::Context next_channel(client::Context context, Rank sender, Rank receiver, int tag, bool sends) {
  static auto* const made = new std::map<std::pair<client::Context, bool>, std::uint64_t>;
  constexpr std::uint64_t lineage = 0x9a27'0000'0000;
  for (const std::uint64_t salt : {lineage, to_size(sender), to_size(receiver), to_size(tag)})
    context = derive_context(context, salt);
  return derive_context(context, (*made)[{context, sends}]++);
}

}  // namespace

Partitioned::Partitioned(Communicator& communicator, const Buffer& first, Count partitions, Rank peer, int tag,
                         bool sends)
    : first_(first),
      type_(first.type),
      partitions_(non_negative(partitions, "number of partitions", Fault::argument)),
      peer_(peer),
      tag_(tag) {
  open(communicator, false);
  checked_product(partitions, first.bytes);
  if (peer == no_process) return;
  if (is_symbolic(peer)) fail(Fault::rank, "the peer must name one process");
  const Rank own = client::world_rank();
  const Rank other = communicator.peers().world_rank(rank_below(communicator.peers().size(), peer, "peer"));
  channel_ = next_channel(communicator.context(), sends ? own : other, sends ? other : own, tag, sends);
}

Buffer Partitioned::partition(Count index) const {
  Buffer buffer = first_;
  if (buffer.bytes > 0) buffer.address += index * buffer.count * type_->extent();
  return buffer;
}

void PartitionedSend::post(client::Context /*context*/, bool /*blocking*/) {
  is_handled_.assign(to_size(partitions_), false);
  messages_.resize(to_size(partitions_));
  unready_ = partitions_;
  is_held_ = unready_ > 0 && peer_ != no_process;
  if (++rounds_ > 1 || peer_ == no_process) return;
  header_ = {partitions_, first_.bytes};
  send(header_transfer_, header_tag, std::as_bytes(std::span(&header_, 1)));
}

// In the first round the receiver posts its receives only once it looks at the request, which a send must not wait for.
void PartitionedSend::send(client::Transfer& transfer, int tag, std::span<const std::byte> data) {
  const protocol::MessageFields message{.peer = peer_process(),
                                        .tag = tag,
                                        .sender_rank = communicator().rank(),
                                        .mode = rounds_ == 1 ? SendMode::buffered : SendMode::standard};
  transfers_.push_back(&transfer);
  client::post_send(transfer, channel_, message, data);
}

void PartitionedSend::mark_ready(Count index) {
  if (!active()) fail(Fault::request, "the request has not been started");
  rank_below(partitions_, index, "partition", Fault::argument);
  if (is_handled_[to_size(index)]) fail(Fault::argument, "partition {} has been marked ready already", index);
  is_handled_[to_size(index)] = true;
  if (peer_ == no_process) return;
  Region region;
  region.append(partition(index));
  client::pay_for_packing(region.runs(), region.bytes());
  send(messages_[to_size(index)], static_cast<int>(index), region.packed());
  is_held_ = --unready_ > 0;
}

void PartitionedReceive::post(client::Context /*context*/, bool /*blocking*/) {
  is_handled_.assign(to_size(partitions_), false);
  if (peer_ == no_process) return;
  is_held_ = true;
  if (++rounds_ == 1) {
    is_staged_ = room() > 0 && !type_->dense(partitions_ * first_.count);
    landing_ = is_staged_ ? staging_.take(room()) : std::span(bytes_at(first_.start()), to_size(room()));
    transfers_.push_back(&header_transfer_);
    client::post_receive(header_transfer_, {channel_, peer_process(), header_tag},
                         std::as_writable_bytes(std::span(&header_, 1)));
  }
  progress();
}

void PartitionedReceive::progress() {
  if (!is_held_ || !header_transfer_.done) return;
  is_held_ = false;
  client::collect(header_transfer_);
  messages_.resize(to_size(header_.partitions));
  std::span<std::byte> rest = landing_;
  for (int index = 0; client::Transfer & message : messages_) {
    const auto into = rest.first(std::min(rest.size(), to_size(header_.partition_bytes)));
    rest = rest.subspan(into.size());
    transfers_.push_back(&message);
    client::post_receive(message, {channel_, peer_process(), index++}, into);
  }
}

// Collects the others.
std::vector<client::Transfer*> PartitionedReceive::missing_for(Count index) {
  progress();
  if (is_held_) return {&header_transfer_};
  std::vector<client::Transfer*> missing;
  // Empty partitions too arrive only once they are ready, so they get lengths that divide the whole alike.
  const Bytes own = sent() > 0 ? first_.bytes : header_.partitions;
  const Bytes senders = sent() > 0 ? header_.partition_bytes : partitions_;
  const Bytes start = index * own, end = std::min(start + own, header_.partitions * senders);
  for (Count i = start / senders; i * senders < end; ++i) {
    client::Transfer& message = messages_[to_size(i)];
    message.done ? client::collect(message) : missing.push_back(&message);
  }
  return missing;
}

bool PartitionedReceive::has_arrived(Count index) {
  rank_below(partitions_, index, "partition", Fault::argument);
  if (!active()) return true;
  if (const auto missing = missing_for(index); !missing.empty()) client::poll(missing);
  if (!missing_for(index).empty()) return false;
  hand_over(index);
  return true;
}

void PartitionedReceive::hand_over(Count index) {
  if (!is_staged_ || is_handled_[to_size(index)]) return;
  is_handled_[to_size(index)] = true;
  const Bytes start = index * first_.bytes, bytes = std::clamp<Bytes>(sent() - start, 0, first_.bytes);
  type_->unpack(landing_.subspan(to_size(start), to_size(bytes)), partition(index).address);
  client::pay_for_packing(type_->runs(first_.count), bytes);
}

std::optional<Error> PartitionedReceive::conclude() {
  for (Count index = 0; index < partitions_; ++index) hand_over(index);
  if (sent() <= room()) return std::nullopt;
  return Error{Fault::truncation,
               fmt::format("rank {} sends {} bytes in its partitions, but the receive holds {}", peer_, sent(), room()),
               &communicator()};
}

Status PartitionedReceive::status() const {
  return peer_ == no_process ? Status{no_process} : Status{peer_, tag_, std::min(sent(), room())};
}

}  // namespace tutti::rank
