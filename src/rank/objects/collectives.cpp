#include "rank/objects/collectives.hpp"

#include <algorithm>

namespace tutti::rank {
namespace {

// A collective that the engine runs, on packed bytes.
class EngineCollective final : public Request, client::Transfer {
 public:
  void describe(const CollectiveArguments& arguments);
  void cancel() override { fail(Fault::request, "a collective cannot be cancelled"); }

 private:
  void describe_reduction(const CollectiveArguments& arguments, bool at_root);
  void describe_gather(const Blocks& send, const Blocks& receive, bool receives);
  void describe_scatter(const Blocks& send, const Blocks& receive, bool at_root);
  void describe_alltoall(const Blocks& send, const Blocks& receive);
  void append_all(Region& region, std::vector<Count>& sizes, const Blocks& blocks) const;
  static void check_own_block(const Buffer& sent, const Buffer& received);

  void post(client::Context context, bool blocking) override;
  void on_done() override {
    if (result.ending == protocol::Ending::done) output_.deliver(output_.bytes());
  }
  void apply(const std::byte* left, std::byte* right, Count elements) override {
    reduction_.apply(left, right, elements);
  }
  std::optional<Error> conclude() override;
  void dispose() override;

  protocol::CollectiveFields fields_{};
  CallParameters& call_ = fields_.parameters;
  Region input_, output_;
  std::vector<Count> send_counts_, receive_counts_;
  Reduction reduction_;
};

void EngineCollective::describe(const CollectiveArguments& arguments) {
  const auto& [collective, communicator, send, receive, root, operation, internal] = arguments;
  open(communicator, true);
  fields_ = {.parameters = {.collective = collective, .rank = communicator.rank_in_context(), .root = root},
             .is_internal = internal};
  if (has_root(collective)) {
    if (is_symbolic(root)) fail(Fault::root, "the root must be a rank of the communicator");
    rank_below(communicator.size(), root, "root", Fault::root);
  }
  const bool at_root = !has_root(collective) || root == call_.rank;

  if (collective == Collective::barrier) return;
  if (collective == Collective::bcast) {
    const Buffer buffer = send[0];
    (at_root ? input_ : output_).append(buffer);
    call_.count = buffer.bytes;
  } else if (reduces(collective)) {
    describe_reduction(arguments, at_root);
  } else if (gathers_to_root(collective) || gathers_to_all(collective)) {
    describe_gather(send, receive, at_root);
  } else if (scatters_from_root(collective)) {
    describe_scatter(send, receive, at_root);
  } else {
    describe_alltoall(send, receive);
  }
}

void EngineCollective::describe_reduction(const CollectiveArguments& arguments, bool at_root) {
  const Blocks& receive = arguments.receive;
  reduction_ = Reduction(*arguments.operation, receive.type);
  reduction_.describe(fields_);
  call_.in_place = arguments.send.in_place && at_root;

  const Share share = share_of(arguments);
  Blocks whole{.count = share.total, .type = receive.type};
  const auto vector_in = [&whole](const Blocks& side) {
    whole.address = side.address;
    whole.in_place = side.in_place;
    return whole[0];
  };
  const Buffer contribution = vector_in(call_.in_place ? receive : arguments.send);
  input_.append(contribution);
  if (at_root && !call_.in_place && receive.address != 0 && !(allows_harmless_aliasing && share.total == 1))
    check_distinct(contribution, {receive.address, share.count, receive.type});
  whole.count = share.count;
  if (at_root && (call_.collective != Collective::exscan || call_.rank > 0)) output_.append(vector_in(receive));

  const Count per_element = reduction_.elements_in(receive.type->size());
  call_.count = (receive.counts ? share.total : share.count) * per_element;
  if (!receive.counts) return;
  for (Rank peer = 0; peer < communicator().size(); ++peer) send_counts_.push_back(receive.counts[peer] * per_element);
}

void EngineCollective::describe_gather(const Blocks& send, const Blocks& receive, bool receives) {
  call_.in_place = send.in_place && receives;
  input_.append(call_.in_place ? receive[call_.rank] : send[0]);
  call_.count = input_.bytes();
  if (!receives) return;
  append_all(output_, receive_counts_, receive);
  if (!call_.in_place) check_own_block(send[0], receive[call_.rank]);
}

void EngineCollective::describe_scatter(const Blocks& send, const Blocks& receive, bool at_root) {
  call_.in_place = receive.in_place && at_root;
  if (!call_.in_place) output_.append(receive[0]);
  call_.count = at_root ? send[call_.rank].bytes : output_.bytes();
  if (!at_root) return;
  append_all(input_, send_counts_, send);
  if (!call_.in_place) check_own_block(send[call_.rank], receive[0]);
}

void EngineCollective::describe_alltoall(const Blocks& send, const Blocks& receive) {
  call_.in_place = send.in_place;
  const Blocks& source = send.in_place ? receive : send;
  append_all(input_, send_counts_, source);
  append_all(output_, receive_counts_, receive);
  if (!receive.counts) call_.count = receive[call_.rank].bytes;
  if (call_.in_place) return;
  check_own_block(send[call_.rank], receive[call_.rank]);
  if (send.address != receive.address) return;
  for (Rank peer = 0; peer < communicator().size(); ++peer) check_distinct(send[peer], receive[peer]);
}

void EngineCollective::append_all(Region& region, std::vector<Count>& sizes, const Blocks& blocks) const {
  const Rank peers = communicator().size();
  if (!blocks.counts) return region.append(blocks.first(peers));
  for (Rank peer = 0; peer < peers; ++peer) {
    const Buffer block = blocks[peer];
    region.append(block);
    sizes.push_back(block.bytes);
  }
}

void EngineCollective::check_own_block(const Buffer& sent, const Buffer& received) {
  if (!allows_harmless_aliasing) check_distinct(sent, received);
  if (sent.bytes == received.bytes) return;
  fail(sent.bytes > received.bytes ? Fault::truncation : Fault::count,
       "mismatched sizes: this rank's own block is sent as {} bytes but received as {} bytes", sent.bytes,
       received.bytes);
}

void EngineCollective::post(client::Context context, bool blocking) {
  fields_.is_blocking = blocking;
  fields_.returns_errors = communicator().error_handler && !communicator().error_handler->fatal;
  fields_.output_bytes = output_.bytes();
  if (reduces(call_.collective) && input_.bytes() > 0) fields_.signature = input_.signature(input_.bytes());
  transfers_.push_back(this);
  client::pay_for_packing(input_.runs(), input_.bytes());
  client::post_collective(*this,
                          {context, fields_, {input_.packed()}, output_.landing(), send_counts_, receive_counts_});
}

std::optional<Error> EngineCollective::conclude() {
  if (result.ending == protocol::Ending::mismatched)
    return Error{Fault::truncation, "mismatched sizes: the ranks' counts and datatypes do not agree", &communicator()};
  client::pay_for_packing(output_.runs(), output_.bytes());
  return std::nullopt;
}

void EngineCollective::dispose() {
  input_.clear();
  output_.clear();
  send_counts_.clear();
  receive_counts_.clear();
  reduction_ = {};
  close();
  Pool<EngineCollective>::give(this);
}

Datatype* internal_type(Scalar scalar) {
  const Ref<Datatype> type = make<Datatype>(size_of(scalar), size_of(scalar), scalar);
  type->committed = true;
  return make_predefined(type);
}

Datatype* internal_int() {
  static Datatype* const type = internal_type(Scalar::int32);
  return type;
}

Ref<Request> engine_request(const CollectiveArguments& arguments) {
  const Ref<EngineCollective> request = Pool<EngineCollective>::take();
  request->describe(arguments);
  return request;
}

}  // namespace

Buffer Blocks::operator[](Rank peer) const {
  if (in_place) fail(Fault::buffer, "MPI_IN_PLACE is not allowed for this buffer on this rank");
  Datatype* const block_type = types ? types[peer] : type;
  Buffer block(address + (types ? displacements[peer] : 0), counts ? counts[peer] : count, block_type);
  if (!types && block.bytes > 0) {
    block.address += checked_product(counts ? displacements[peer] : checked_product(peer, count), type->extent());
  }
  return block;
}

Buffer Blocks::first(Rank peers) const { return {address, checked_product((*this)[0].count, peers), type}; }

Share share_of(const CollectiveArguments& arguments) {
  const Blocks& receive = arguments.receive;
  const Rank rank = arguments.communicator.rank(), size = arguments.communicator.size();
  if (receive.counts) {
    Share share{0, 0, receive.counts[rank]};
    for (Rank peer = 0; peer < size; ++peer) {
      if (peer == rank) share.first = share.total;
      share.total = checked_sum(share.total, non_negative(receive.counts[peer], "count"));
    }
    return share;
  }
  const Count count = non_negative(receive.count, "count");
  if (arguments.collective != Collective::reduce_scatter_block) return {count, 0, count};
  const Count total = checked_product(count, size);
  return {total, count * rank, count};
}

Ref<Request> collective_request(const CollectiveArguments& arguments) {
  const bool between_groups = arguments.communicator.is_inter() && arguments.collective != Collective::barrier;
  return between_groups ? intergroup_request(arguments) : engine_request(arguments);
}

Ref<Request> context_id_allreduce(Communicator& communicator) {
  static Operation* const maximum = make_predefined(make<Operation>(Operator::max, "MPI_MAX"));
  static constinit int word = 0;
  const Blocks blocks{.address = address_of(&word), .count = 1, .type = internal_int()};
  return engine_request({Collective::allreduce, communicator, {.in_place = true}, blocks, 0, maximum, true});
}

void broadcast_internally(Communicator& communicator, const Buffer& bytes, Rank root) {
  static Datatype* const byte = internal_type(Scalar::uint8);
  const Blocks blocks{.address = bytes.address, .count = bytes.bytes, .type = byte};
  engine_request({Collective::bcast, communicator, blocks, blocks, root, nullptr, true})->run();
}

void reduce_internally(Communicator& communicator, Collective collective, Operator op, std::span<Count> values) {
  static Datatype* const count = internal_type(Scalar::int64);
  const auto operation = make<Operation>(op, "the library's own operation");
  const Blocks blocks{.address = address_of(values.data()), .count = std::ssize(values), .type = count};
  engine_request({collective, communicator, {.in_place = true}, blocks, 0, operation.get(), true})->run();
}

std::vector<int> alltoall_internally(Communicator& communicator, const std::vector<std::vector<int>>& lists) {
  struct Side {
    Blocks lengths() { return {.address = address_of(counts.data()), .count = 1, .type = internal_int()}; }
    Blocks contents() {
      for (const int count : counts) starts.push_back(starts.back() + count);
      values.resize(to_size(starts.back()));
      return {address_of(values.data()), false, 0, internal_int(), {counts.data(), ""}, {starts.data(), ""}};
    }

    std::vector<int> counts, values;
    std::vector<Count> starts = {0};
  } out, in;
  for (const std::vector<int>& list : lists) {
    out.counts.push_back(static_cast<int>(list.size()));
    out.values.insert(out.values.end(), list.begin(), list.end());
  }
  in.counts.resize(lists.size());
  engine_request({Collective::alltoall, communicator, out.lengths(), in.lengths(), 0, nullptr, true})->run();
  engine_request({Collective::alltoallv, communicator, out.contents(), in.contents(), 0, nullptr, true})->run();
  return in.values;
}

}  // namespace tutti::rank
