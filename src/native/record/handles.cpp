#include "native/record/handles.hpp"

#include <numeric>

#include "record/file/collective_record.hpp"
#include "support/error.hpp"

namespace tutti::native {
namespace {

using record::Record;
using record::Verb;

// The size of each block, in bytes or else in elements. Returns the bytes of all.
Bytes list_blocks(const UserBuffer& buffer, Rank blocks, std::vector<Count>& sizes, bool in_elements = false) {
  if (!buffer.counts) return blocks * bytes_of(buffer.count, buffer.type);
  Bytes total = 0;
  for (Rank block = 0; block < blocks; ++block) {
    const Bytes bytes = bytes_of(buffer.count_of(block), buffer.type_of(block));
    sizes.push_back(in_elements ? buffer.count_of(block) : bytes);
    total += bytes;
  }
  return total;
}

void describe_reduction(const UserCall& call, Rank size, Record& record) {
  const UserBuffer& vector = call.receive;
  int commutes = 0;
  PMPI_Op_commutative(call.op, &commutes);
  set_unnamed_operation(record, bytes_of(1, vector.type), is_builtin(call.op), commutes != 0);
  const bool scatters = vector.counts || call.collective == Collective::reduce_scatter_block;
  record.bytes = list_blocks(vector, scatters ? size : 1, record.send_counts, true);
  record.count = std::reduce(record.send_counts.begin(), record.send_counts.end(), vector.count);
  record.output_bytes = bytes_of(vector.count_of(record.rank), vector.type);
}

void describe_movement(const UserCall& call, Rank size, Record& record) {
  const Collective collective = call.collective;
  const bool at_root = !has_root(collective) || record.rank == call.root;
  const auto own_block = [&](const UserBuffer& buffer) {
    return bytes_of(buffer.count_of(record.rank), buffer.type_of(record.rank));
  };
  set_unnamed_operation(record, 1, true, true);
  if (collective == Collective::barrier) return;
  if (collective == Collective::bcast) {
    (at_root ? record.bytes : record.output_bytes) = record.count = own_block(call.receive);
  } else if (scatters_from_root(collective)) {
    record.count = own_block(at_root ? call.send : call.receive);
    record.output_bytes = record.in_place ? 0 : record.count;
    if (at_root) record.bytes = list_blocks(call.send, size, record.send_counts);
  } else if (gathers(collective)) {
    record.bytes = record.count = own_block(record.in_place ? call.receive : call.send);
    if (at_root) record.output_bytes = list_blocks(call.receive, size, record.receive_counts);
  } else {
    record.bytes = list_blocks(record.in_place ? call.receive : call.send, size, record.send_counts);
    record.output_bytes = list_blocks(call.receive, size, record.receive_counts);
    if (!call.receive.counts) record.count = own_block(call.receive);
  }
}

struct Neighbours {
  std::vector<int> sources;
  std::vector<int> destinations;
  bool are_directed = false;  // in pairs, down and up each dimension
};

Neighbours neighbours_in(MPI_Comm comm) {
  Neighbours found;
  int kind = 0;
  int count = 0;
  PMPI_Topo_test(comm, &kind);
  if (kind == MPI_DIST_GRAPH) {
    int out = 0;
    int is_weighted = 0;
    PMPI_Dist_graph_neighbors_count(comm, &count, &out, &is_weighted);
    found = {std::vector<int>(to_size(count)), std::vector<int>(to_size(out))};
    std::vector<int> weights(to_size(count + out + 1));
    PMPI_Dist_graph_neighbors(comm, count, found.sources.data(), weights.data(), out, found.destinations.data(),
                              weights.data() + count);
    return found;
  }
  if (kind == MPI_GRAPH) {
    PMPI_Graph_neighbors_count(comm, rank_in(comm), &count);
    found.sources.resize(to_size(count));
    PMPI_Graph_neighbors(comm, rank_in(comm), count, found.sources.data());
  } else {
    PMPI_Cartdim_get(comm, &count);
    found.sources.resize(2 * to_size(count));
    for (int i = 0; i < count; ++i)
      PMPI_Cart_shift(comm, i, 1, &found.sources[2 * to_size(i)], &found.sources[2 * to_size(i) + 1]);
  }
  return {found.sources, found.sources, kind == MPI_CART};
}

// None unless it is an intercommunicator.
std::vector<Rank> remote_world_ranks(MPI_Comm comm) {
  int has_two_groups = 0;
  PMPI_Comm_test_inter(comm, &has_two_groups);
  if (has_two_groups == 0) return {};
  MPI_Group group = MPI_GROUP_NULL;
  PMPI_Comm_remote_group(comm, &group);
  std::vector<Rank> ranks = world_ranks_of(group);
  PMPI_Group_free(&group);
  return ranks;
}

// Below those of the program.
int collective_tag(Rank way = 0) { return -2 - way; }

}  // namespace

Bytes bytes_of(Count count, MPI_Datatype type) {
  MPI_Count size = 0;
  if (count > 0) PMPI_Type_size_x(type, &size);
  return count * size;
}

std::vector<Rank> world_ranks_of(MPI_Group group) {
  Rank size = 0;
  PMPI_Group_size(group, &size);
  std::vector<Rank> ranks(to_size(size));
  std::iota(ranks.begin(), ranks.end(), 0);
  std::vector<Rank> members(ranks.size());
  if (size > 0) PMPI_Group_translate_ranks(group, size, ranks.data(), GroupOf(MPI_COMM_WORLD).get(), members.data());
  return members;
}

Handles::Handles(RealRecorder& recorder) : recorder_(recorder) {
  communicators_[MPI_COMM_WORLD] = std::make_shared<Communicator>(protocol::Context::world, rank_in(MPI_COMM_WORLD));
}

auto Handles::communicator_of(MPI_Comm comm) -> const std::shared_ptr<const Communicator>& {
  if (const auto found = communicators_.find(comm); found != communicators_.end()) return found->second;
  if (comm != MPI_COMM_SELF) throw InputError("on a communicator that it has not seen being made");
  declare(protocol::Context{}, comm, comm);
  return communicators_[comm];
}

// Each member derives the same context, since all make their communicators from one parent in the same order.
void Handles::declare(protocol::Context parent, MPI_Comm made, MPI_Comm like) {
  Communicator communicator{.rank = rank_in(like), .members = world_ranks_of(GroupOf(like).get())};
  std::vector<Rank>& members = communicator.members;
  if (const std::vector<Rank> remote = remote_world_ranks(like); !remote.empty()) {
    communicator.remote_size = static_cast<Rank>(remote.size());
    const bool comes_first = members.front() < remote.front();
    communicator.first_peer = comes_first ? size_of(like) : 0;
    communicator.rank += comes_first ? 0 : communicator.remote_size;
    members.insert(comes_first ? members.end() : members.begin(), remote.begin(), remote.end());
  }
  protocol::Context digest = parent;
  for (const Rank member : members) digest = derive_context(digest, to_size(member));
  communicator.context = derive_context(digest, ~made_[digest]++);
  recorder_.add(Record{.verb = Verb::declare, .context = communicator.context, .members = members});
  communicators_[made] = std::make_shared<Communicator>(std::move(communicator));
}

void Handles::meet_in(MPI_Comm made) {
  if (made == MPI_COMM_NULL) return;
  declare(protocol::Context{}, made, made);
  synchronise(*communicators_[made]);
}

void Handles::add_communicator(MPI_Comm parent, MPI_Comm made, MPI_Comm like) {
  if (made != MPI_COMM_NULL) declare(communicator_of(parent)->context, made, like);
}

void Handles::remove_communicator(MPI_Comm comm) {
  if (const auto known = communicators_.extract(comm)) release(known.mapped()->context);
}

Handles::Communicator Handles::duplicate(MPI_Comm comm) {
  Communicator copy = *communicator_of(comm);
  const protocol::Context original = copy.context;
  copy.context = derive_context(original, ~made_[original]++);
  recorder_.add(Record{.verb = Verb::duplicate, .context = copy.context, .original = original});
  return copy;
}

void Handles::release(protocol::Context context) { recorder_.add(Record{.verb = Verb::release, .context = context}); }

Handles::Operation Handles::send(Count count, MPI_Datatype type, int peer, int tag, MPI_Comm comm, SendMode mode) {
  if (peer == MPI_PROC_NULL) return {};
  const Communicator& communicator = *communicator_of(comm);
  return {{.verb = Verb::send,
           .context = communicator.context,
           .rank = communicator.rank,
           .peer = communicator.world_rank(peer),
           .tag = tag,
           .bytes = bytes_of(count, type),
           .mode = mode}};
}

Handles::Operation Handles::receive(int peer, int tag, MPI_Comm comm) {
  if (peer == MPI_PROC_NULL) return {};
  const auto& communicator = communicator_of(comm);
  return {{.verb = Verb::receive,
           .context = communicator->context,
           .peer = peer == MPI_ANY_SOURCE ? world_rank_of(protocol::any_source) : communicator->world_rank(peer),
           .tag = tag == MPI_ANY_TAG ? protocol::any_tag : tag},
          peer == MPI_ANY_SOURCE || tag == MPI_ANY_TAG ? communicator : nullptr};
}

Handles::Operation Handles::claimed_receive(MPI_Message message) {
  const auto probe = claims_.extract(message);
  if (!probe) return {};  // from MPI_PROC_NULL
  return {{.verb = Verb::receive_claimed, .operations = {probe.mapped()}}};
}

Handles::Operation Handles::collective(const UserCall& call) {
  const Communicator& communicator = *communicator_of(call.comm);
  if (communicator.remote_size > 0) return between_groups(call);
  Record record{.verb = Verb::collective,
                .context = communicator.context,
                .rank = communicator.rank,
                .collective = call.collective,
                .root = call.root,
                .in_place = call.in_place(communicator.rank)};
  (reduces(call.collective) ? describe_reduction : describe_movement)(call, size_of(call.comm), record);
  return {std::move(record)};
}

// As a run does it: each rank sends to every remote rank that needs its data.
Handles::Operation Handles::between_groups(const UserCall& call) {
  const Collective collective = call.collective;
  if (has_root(collective) && call.root == MPI_PROC_NULL) return {};
  const Rank peers = communicator_of(call.comm)->remote_size;
  const bool from_root = collective == Collective::bcast || scatters_from_root(collective);
  const bool is_leaf = has_root(collective) && call.root != MPI_ROOT;
  UserBuffer outgoing = collective == Collective::bcast ? call.receive : call.send;
  if (outgoing.counts && reduces(collective)) {
    for (Rank rank = 0; rank < size_of(call.comm); ++rank) outgoing.count += outgoing.counts[rank];
    outgoing.counts = {};
  }
  if (collective == Collective::reduce_scatter_block) outgoing.count *= size_of(call.comm);

  const Rank partners = is_leaf ? 1 : peers;
  const Rank sources = !has_root(collective) || is_leaf == from_root ? partners : 0;
  const Rank destinations = !has_root(collective) || is_leaf != from_root ? partners : 0;
  std::vector<Record> parts;
  parts.reserve(to_size(sources + destinations));
  for (Rank step = 0; step < sources; ++step)
    parts.push_back(receive(is_leaf ? call.root : step, collective_tag(), call.comm).record);
  for (Rank step = 0; step < destinations; ++step) {
    const Rank peer = is_leaf ? call.root : (rank_in(call.comm) + step) % peers;
    parts.push_back(
        send(outgoing.count_of(peer), outgoing.type_of(peer), peer, collective_tag(), call.comm, SendMode::standard)
            .record);
  }
  return direct(call.comm, std::move(parts));
}

// What is sent down a dimension arrives from above.
Handles::Operation Handles::neighbourhood(const UserCall& call) {
  const auto [sources, destinations, are_directed] = neighbours_in(call.comm);
  const auto tag_of = [directed = are_directed](Rank way) { return collective_tag(directed ? way : 0); };
  std::vector<Record> parts;
  parts.reserve(sources.size() + destinations.size());
  for (Rank way = 0; const int source : sources) parts.push_back(receive(source, tag_of(way++ ^ 1), call.comm).record);
  for (Rank way = 0; way < std::ssize(destinations); ++way) {
    parts.push_back(send(call.send.count_of(way), call.send.type_of(way), destinations[to_size(way)], tag_of(way),
                         call.comm, SendMode::standard)
                        .record);
  }
  return direct(call.comm, std::move(parts));
}

Handles::Operation Handles::direct(MPI_Comm comm, std::vector<Record> parts) {
  std::erase_if(parts, [](const Record& part) { return part.verb == Verb{}; });
  const Communicator& communicator = *communicator_of(comm);
  const Record record{.verb = Verb::direct,
                      .context = communicator.context,
                      .rank = communicator.rank,
                      .bytes = parts.empty() ? 0 : parts.back().bytes,
                      .count = std::ssize(parts)};
  return {.record = record, .parts = std::move(parts)};
}

Handles::Operation Handles::exchange(Operation send, Operation receive) {
  if (send.record.verb == Verb{}) return receive;
  if (receive.record.verb == Verb{}) return send;
  return {.parts = {receive.record, send.record}};
}

Handles::Operation Handles::partitioned(Operation message, Count partitions, MPI_Comm comm) {
  Record& record = message.record;
  const bool sends = record.verb == Verb::send;
  const Rank own = rank_in(MPI_COMM_WORLD);
  protocol::Context channel = communicator_of(comm)->context;
  for (const int salt : {sends ? own : record.peer, sends ? record.peer : own, record.tag})
    channel = derive_context(channel, static_cast<std::uint64_t>(salt));
  record.context = derive_context(channel, made_[derive_context(channel, sends ? 1 : 0)]++);
  message.partitions = sends ? partitions : 0;
  message.is_persistent = true;
  return message;
}

Handles::Operation Handles::internal_barrier(const Communicator& communicator) {
  Record barrier{.verb = Verb::collective,
                 .context = communicator.context,
                 .rank = communicator.rank,
                 .collective = Collective::barrier,
                 .is_internal = true};
  set_unnamed_operation(barrier, 1, true, true);
  return {std::move(barrier)};
}

void Handles::start(Operation& operation) {
  if (operation.record.verb != Verb{}) operation.serial = recorder_.add(operation.record);
  for (const Record& part : operation.parts) operation.serial = recorder_.add(part);
}

void Handles::run_blocking(Operation operation) {
  if (operation.record.verb == Verb::direct) {
    start(operation);
    collect(operation, {});
    return end_wait();
  }
  operation.record.is_blocking = true;
  if (operation.record.verb != Verb{}) recorder_.add(std::move(operation.record));
}

// Ranks may start theirs in any order.
void Handles::keep_persistent_collective(Operation operation, MPI_Comm comm, MPI_Request request) {
  operation.record.context = duplicate(comm).context;
  for (Record& part : operation.parts) part.context = operation.record.context;
  operation.is_persistent = operation.owns_context = true;
  keep(std::move(operation), request);
}

void Handles::keep(Operation operation, MPI_Request request) {
  if (!operation.is_persistent) start(operation);
  requests_.emplace(request, std::move(operation));
}

Handles::Operation& Handles::operation_of(MPI_Request request) {
  const auto oldest = requests_.lower_bound(request);
  if (oldest == requests_.end() || oldest->first != request)
    throw InputError("on a request of a call that it does not know");
  return oldest->second;
}

void Handles::restart(MPI_Request before, MPI_Request request) {
  Operation& operation = operation_of(before);
  operation.unready = operation.partitions;
  if (operation.unready == 0) start(operation);
  if (request == before) return;
  auto entry = requests_.extract(before);
  entry.key() = request;
  requests_.insert(std::move(entry));
}

void Handles::mark_ready(MPI_Request request, Count partitions) {
  Operation& send = operation_of(request);
  send.unready -= partitions;
  if (partitions > 0 && send.unready == 0) start(send);
}

void Handles::forget(MPI_Request request) {
  if (const Operation& operation = operation_of(request); operation.owns_context) release(operation.record.context);
  requests_.erase(requests_.lower_bound(request));
}

void Handles::collect(Operation& operation, const MPI_Status& status) {
  const record::Serial serial = std::exchange(operation.serial, 0);
  if (serial == 0) return;
  int is_cancelled = 0;
  if (std::exchange(operation.may_be_cancelled, false)) PMPI_Test_cancelled(&status, &is_cancelled);
  if (is_cancelled != 0) {
    recorder_.add(record::Outcome{.operation = serial, .is_cancelled = true});
    recorder_.add(Record{.verb = Verb::cancel, .operations = {serial}});
  } else if (operation.communicator) {
    recorder_.add(
        record::Outcome{serial, false, operation.communicator->world_rank(status.MPI_SOURCE), status.MPI_TAG});
  }
  for (std::size_t left = std::max<std::size_t>(1, operation.parts.size()); left > 0; --left)
    collected_.push_back(serial + 1 - left);
}

void Handles::collect(MPI_Request request, const MPI_Status& status) {
  if (request == MPI_REQUEST_NULL) return;
  Operation& operation = operation_of(request);
  collect(operation, status);
  if (!operation.is_persistent) forget(request);
}

void Handles::end_wait(bool is_one_by_one) {
  if (collected_.empty()) return;
  recorder_.add(
      Record{.verb = Verb::wait, .operations = std::exchange(collected_, {}), .is_one_by_one = is_one_by_one});
}

void Handles::probe(MPI_Comm comm, const MPI_Status& status, bool is_blocking, const MPI_Message* claimed) {
  if (status.MPI_SOURCE == MPI_PROC_NULL) return;
  Record record = receive(status.MPI_SOURCE, status.MPI_TAG, comm).record;
  record.verb = Verb::probe;
  record.is_blocking = is_blocking;
  record.claims = claimed != nullptr;
  const record::Serial serial = recorder_.add(std::move(record));
  if (claimed != nullptr) claims_[*claimed] = serial;
}

}  // namespace tutti::native
