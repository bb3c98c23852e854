#pragma once

#include "rank/objects/integers.hpp"
#include "rank/objects/reduction.hpp"
#include "rank/objects/request.hpp"

namespace tutti::rank {

// Whether a rank may send its own block from where it receives it, and reduce a single element onto itself.
inline constinit bool allows_harmless_aliasing = false;

// One side of a collective call: a buffer with a block for each peer, or just one. It is checked as it is used, since
// MPI lets the arguments be rubbish wherever they do not matter.
struct Blocks {
  Buffer operator[](Rank peer) const;
  // The first `peers` blocks together, if they are regular.
  Buffer first(Rank peers) const;

  Address address = 0;
  bool in_place = false;
  Count count = 0;  // of every block, unless there are `counts`
  Datatype* type = nullptr;
  Integers counts;
  Integers displacements;  // in extents of `type`, or in bytes if there are `types`
  Datatypes types;
};

struct CollectiveArguments {
  Collective collective;
  Communicator& communicator;
  Blocks send;     // for a broadcast, the same as `receive`
  Blocks receive;  // a reduce_scatter's has `counts` but no displacements
  Rank root = 0;
  Operation* operation = nullptr;
  bool internal = false;
};

// The elements of a reduction: how many each rank contributes, and which of the result this rank gets.
struct Share {
  Count total;
  Count first;
  Count count;
};
Share share_of(const CollectiveArguments& arguments);

// Each of these gives a request that has not been started.

Ref<Request> collective_request(const CollectiveArguments& arguments);
// The part of it for intercommunicators, in which every block goes straight to the rank that needs it.
Ref<Request> intergroup_request(const CollectiveArguments& arguments);
// `same_for_all` tells an allgather from an alltoall.
Ref<Request> neighbourhood_request(Communicator& communicator, const Blocks& send, const Blocks& receive,
                                   bool same_for_all);
// Stands for the small allreduce by which real libraries agree on a new communicator's identity.
Ref<Request> context_id_allreduce(Communicator& communicator);

// The library's own calls on plain bytes. They block.
void broadcast_internally(Communicator& communicator, const Buffer& bytes, Rank root);
// An allreduce or a scan, in place.
void reduce_internally(Communicator& communicator, Collective collective, Operator op, std::span<Count> values);
// Sends a list to each rank, and returns those from each rank joined in order.
std::vector<int> alltoall_internally(Communicator& communicator, const std::vector<std::vector<int>>& lists);

}  // namespace tutti::rank
