// The collectives that are exchanges of plain messages: between two groups, and among neighbours.

#include <memory>

#include "rank/objects/collectives.hpp"
#include "rank/objects/exchange.hpp"

namespace tutti::rank {
namespace {

// Receives every remote rank's vector, and combines this rank's share of them in rank order.
void receive_and_reduce(Exchange& exchange, const CollectiveArguments& arguments, const Share& share) {
  struct Pending {
    Reduction reduction;
    Region result;
    Scratch vectors;
  };
  Datatype* const type = arguments.receive.type;
  const auto pending = std::make_shared<Pending>(Reduction(*arguments.operation, type));
  pending->result.append({arguments.receive.address, share.count, type});

  const Rank peers = arguments.communicator.peers().size();
  const Bytes vector_bytes = checked_product(share.total, type->size());
  std::byte* const vectors = pending->vectors.take(checked_product(vector_bytes, peers)).data();
  for (Rank peer = 0; peer < peers; ++peer) {
    exchange.add_receive({vectors + peer * vector_bytes, vector_bytes}, peer, collective_tag());
  }
  exchange.epilogue = [pending, peers, vector_bytes, shares = vectors + share.first * type->size()] {
    const Bytes bytes = pending->result.bytes();
    std::byte* const result = pending->result.landing().data();
    std::copy_n(shares + (peers - 1) * vector_bytes, bytes, result);
    for (Rank peer = peers - 2; peer >= 0; --peer) {
      pending->reduction.apply(shares + peer * vector_bytes, result, pending->reduction.elements_in(bytes));
    }
    pending->result.deliver(bytes);
  };
}

}  // namespace

Ref<Request> intergroup_request(const CollectiveArguments& arguments) {
  using enum Collective;
  const auto& [collective, communicator, send, receive, root, operation, internal] = arguments;
  if (is_scan(collective)) fail(Fault::communicator, "scans need an intracommunicator");
  const Ref<Exchange> exchange = Exchange::on(communicator, true);
  const Rank peers = communicator.peers().size();
  const bool rooted = has_root(collective);
  const bool from_root = collective == bcast || scatters_from_root(collective);

  if (rooted && root == no_process) return exchange;
  if (rooted && root != this_process) {
    rank_below(peers, root, "root", Fault::root);
    if (from_root) {
      exchange->add_receive(receive[0], root, collective_tag());
    } else {
      exchange->add_send(send[0], root, collective_tag());
    }
    return exchange;
  }

  Blocks outgoing = send;
  if (reduces(collective)) {
    const Share share = share_of(arguments);
    receive_and_reduce(*exchange, arguments, share);
    outgoing.count = share.total;
    if (!rooted) check_distinct(outgoing[0], {receive.address, share.count, receive.type});
  } else if (!from_root) {
    for (Rank peer = 0; peer < peers; ++peer) exchange->add_receive(receive[peer], peer, collective_tag());
  }
  if (rooted && !from_root) return exchange;
  const bool same_for_all = collective == bcast || gathers_to_all(collective) || reduces(collective);
  for (Rank step = 0; step < peers; ++step) {
    const Rank peer = (communicator.rank() + step) % peers;
    exchange->add_send(outgoing[same_for_all ? 0 : peer], peer, collective_tag());
  }
  return exchange;
}

Ref<Request> neighbourhood_request(Communicator& communicator, const Blocks& send, const Blocks& receive,
                                   bool same_for_all) {
  if (!communicator.topology) fail(Fault::topology, "the communicator has no topology");
  const Topology& topology = *communicator.topology;
  // In a periodic dimension of one or two ranks both neighbours are the same rank, and only the direction tells their
  // messages apart: what is sent downwards arrives from above.
  const bool directed = topology.kind == Topology::Kind::cartesian;
  const Ref<Exchange> exchange = Exchange::on(communicator, true);
  for (Rank i = 0; i < std::ssize(topology.sources); ++i) {
    const Rank source = topology.sources[to_size(i)];
    if (source != no_process) exchange->add_receive(receive[i], source, collective_tag(directed ? i ^ 1 : 0));
  }
  for (Rank i = 0; i < std::ssize(topology.destinations); ++i) {
    const Rank destination = topology.destinations[to_size(i)];
    if (destination == no_process) continue;
    exchange->add_send(send[same_for_all ? 0 : i], destination, collective_tag(directed ? i : 0));
  }
  return exchange;
}

}  // namespace tutti::rank
