#pragma once

#include "rank/calls/entry.hpp"
#include "rank/objects/partitioned.hpp"

namespace tutti::rank {

template <class Side>
void init_partitioned(const void* address, int partitions, Count count, Datatype* type, int peer, int tag,
                      Communicator& communicator, Info* /*hints*/, Handles<Request> request) {
  const Buffer first(address, partitions == 0 ? std::min<Count>(count, 0) : count, type);
  persistent(make<Side>(communicator, first, partitions, to_rank(peer), checked_tag(tag)), request);
}

template <class Side>
Side& made_by(const char* call, Request& request) {
  auto* const side = dynamic_cast<Side*>(&request);
  if (!side) fail(Fault::request, "the request is not from {}", call);
  return *side;
}

namespace communicating {

inline constexpr auto& Psend_init = init_partitioned<PartitionedSend>;
inline constexpr auto& Precv_init = init_partitioned<PartitionedReceive>;

inline void Pready(Count partition, Request& request) {
  made_by<PartitionedSend>("MPI_Psend_init", request).mark_ready(partition);
}

inline void Pready_range(int low, int high, Request& request) {
  if (low > high) fail(Fault::argument, "the range of partitions is from {} to {}", low, high);
  for (Count partition = low; partition <= high; ++partition) Pready(partition, request);
}

inline void Pready_list(int length, Integers partitions, Request& request) {
  for (Count i = 0; i < non_negative(length, "length", Fault::argument); ++i) Pready(partitions[i], request);
}

inline void Parrived(In<Request> request, int partition, int& flag) {
  flag = request.handle == MPI_REQUEST_NULL ||
         made_by<PartitionedReceive>("MPI_Precv_init", request).has_arrived(partition);
}

}  // namespace communicating
}  // namespace tutti::rank
